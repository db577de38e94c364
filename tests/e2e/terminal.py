"""A real terminal: a tmux server of the test's own."""

import shlex
import subprocess
import time

PATIENCE = 60


class Terminal:
    def __init__(self, socket, folder):
        self.socket = str(socket)
        # The shell is not a login shell, which would replace PATH.
        shell = "env PS1='ready> ' sh"
        self.tmux("-u", "-f", "/dev/null", "new-session", "-d", "-x", "140", "-y", "50", "-c", folder, shell)
        self.wait_for("ready>")

    def tmux(self, *arguments):
        command = ["tmux", "-S", self.socket, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout

    def type(self, line, pause=0):
        """Some programs need a `pause` in seconds before Enter, or they take it for part of a paste."""
        self.tmux("send-keys", "-l", line)
        time.sleep(pause)
        self.press("Enter")

    def run(self, *command):
        self.type(f"clear; {shlex.join(map(str, command))}; echo status=$?")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, text):
        deadline = time.monotonic() + PATIENCE
        while text not in (screen := self.tmux("capture-pane", "-p", "-J")):
            assert time.monotonic() < deadline, f"never saw {text!r} in:\n{screen}"
            time.sleep(0.05)
        return screen

    def finish(self, status=0):
        """The screen once the command has ended."""
        return self.wait_for(f"status={status}\n")

    def attach(self, other):
        """Show `other` in this terminal. Only a client sees a popup."""
        self.type(shlex.join(["env", "-u", "TMUX", "tmux", "-u", "-S", other.socket, "attach"]))
        self.wait_for("[0]")
