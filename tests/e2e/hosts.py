"""The same few actions in each client's own terms, so that one scenario runs in all of them.

`run` is one headless turn, in which reading, writing and shell commands are allowed beforehand. `open` starts the
same on the client's own screen, where `question` shows once it asks about a call.
"""

from tests.e2e.clients import in_codex
from tests.model_server import Call


class ClaudeCode:
    agent = "claude-code"
    question = "Do you want to proceed?"
    resume_option = "--resume"

    def __init__(self, clients):
        self.clients = clients

    def run(self, prompt, script, *options):
        self.clients.claude(prompt, script, "--allowedTools", "Bash,Write,Edit,Skill", *options)

    def open(self, terminal, prompt):
        self.clients.onboard_claude()
        terminal.run("claude", prompt, "--permission-mode", "manual", "--allowedTools", "Bash,Write,Edit")

    def edit(self, path, old, new):
        return Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def read(self, path):
        return Call("Read", {"file_path": str(path)})

    def write(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def skill(self, name):
        return Call("Skill", {"skill": name})


class Codex:
    agent = "codex"

    def __init__(self, clients):
        self.clients = clients

    def run(self, prompt, script, *options):
        self.clients.codex(prompt, script, *options)

    def open(self, terminal, prompt):
        self.clients.trust_in_codex()
        terminal.run("codex", "--dangerously-bypass-hook-trust", "-s", "workspace-write", prompt)

    def edit(self, path, old, new):
        return in_codex("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch")

    def read(self, path):
        return self.shell(f"cat {path}")

    def write(self, path, text):
        return in_codex("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text.strip()}\n*** End Patch")

    def shell(self, command):
        return in_codex("exec_command", {"cmd": command, "login": False})


class Gemini:
    agent = "gemini-cli"
    question = "Allow once"
    resume_option = "--resume"

    def __init__(self, clients):
        self.clients = clients
        clients.set_up_gemini()

    def run(self, prompt, script, *options):
        self.clients.run("gemini", ["--approval-mode", "yolo", "-p", prompt, *options], script)

    def open(self, terminal, prompt):
        # With `-i`, the first request races the start hook.
        terminal.run("gemini", "--approval-mode", "yolo")
        terminal.wait_for("Type your message")
        terminal.type(prompt, pause=1)

    def edit(self, path, old, new):
        return Call("replace", {"file_path": str(path), "old_string": old, "new_string": new, "instruction": "Edit"})

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def skill(self, name):
        return Call("activate_skill", {"name": name})


class Copilot:
    agent = "copilot-cli"
    question = "Do you want to"
    resume_option = "--resume"

    def __init__(self, clients):
        self.clients = clients
        clients.set_up_copilot()

    def run(self, prompt, script, *options):
        self.clients.run("copilot", ["-p", prompt, "--allow-all-tools", *options], script)

    def open(self, terminal, prompt):
        self.clients.trust_in_copilot()
        terminal.run("copilot", "--allow-all-tools", "-i", prompt)

    def edit(self, path, old, new):
        return Call("edit", {"path": str(path), "old_str": old, "new_str": new})

    def read(self, path):
        return Call("view", {"path": str(path)})

    def write(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def skill(self, name):
        return Call("skill", {"skill": name})


class OpenCode1:
    agent = "opencode"
    resume_option = "--session"

    def __init__(self, clients):
        self.clients = clients
        clients.set_up_opencode()

    def run(self, prompt, script, *options):
        self.clients.run("opencode", ["run", *options, prompt], script)

    def open(self, terminal, prompt):
        terminal.run("opencode", "--prompt", prompt)

    def edit(self, path, old, new):
        return Call("edit", {"filePath": str(path), "oldString": old, "newString": new})

    def read(self, path):
        return Call("read", {"filePath": str(path)})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def skill(self, name):
        return Call("skill", {"name": name})


class OpenCode2(OpenCode1):
    question = "Allow once"

    def run(self, prompt, script, *options):
        self.clients.run("opencode2", ["run", "--standalone", *options, prompt], script)

    def open(self, terminal, prompt):
        terminal.run("opencode2", "--standalone", "--prompt", prompt)

    def edit(self, path, old, new):
        return Call("edit", {"path": str(path), "oldString": old, "newString": new})

    def read(self, path):
        return Call("read", {"path": str(path)})

    def write(self, path, text):
        return Call("write", {"path": str(path), "content": text})

    def shell(self, command):
        return Call("shell", {"command": command})

    def skill(self, name):
        return Call("skill", {"id": name})


# By the program's name in SESSION_CLOSE_CLIENTS.
HOSTS = {
    "claude": ClaudeCode,
    "codex": Codex,
    "gemini": Gemini,
    "copilot": Copilot,
    "opencode": OpenCode1,
    "opencode2": OpenCode2,
}
