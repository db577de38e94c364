"""Several machines of one person: each a home of its own, with its projects at other paths."""

import contextlib
import os
import shutil
import subprocess
from unittest import mock

from session_close.markdown.document import Document
from tests import kit

BRANCH = "session-close-sync"


class Machine:
    def __init__(self, home, remote):
        self.home = home
        self.remote = remote
        home.mkdir(parents=True)
        shutil.copy(os.path.expanduser("~/.gitconfig"), home)
        self.shop = None

    @contextlib.contextmanager
    def in_use(self):
        with mock.patch.dict(os.environ, HOME=str(self.home), USERPROFILE=str(self.home)):
            yield

    def clone(self, origin, path):
        self.shop = self.home / path
        kit.git(self.home, "clone", "-q", str(origin), str(self.shop))
        return self

    def run(self, *arguments, cwd=None, stdin=""):
        with self.in_use():
            return kit.run(*arguments, cwd=cwd or self.shop or self.home, stdin=stdin)

    def sync(self, *options, cwd=None):
        return self.run("sync", self.remote, "--yes", "--json", *options, cwd=cwd).json

    def sync_in_terminal(self, *answers):
        """Sync as a person does, and return all that was shown."""
        import pty

        ours, theirs = pty.openpty()
        os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())
        with self.in_use():
            command = [*kit.COMMAND, "sync", str(self.remote)]
            done = subprocess.run(
                command, cwd=self.home, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, timeout=120
            )
        os.close(ours)
        os.close(theirs)
        assert done.returncode == 0, done.stderr
        return done.stderr.decode()

    def move(self, line, topic):
        with self.in_use():
            return kit.close(kit.Chat(self.shop, "Tidy up"), {"op": "move", "target": line, "topic": topic})

    def topic(self, name):
        return self.file.with_name(f"{self.file.stem}_{name}.md")

    @property
    def memory(self):
        return {path.name: path.read_text("utf-8") for path in self.file.parent.iterdir()}

    def decide(self, claim, **fields):
        """Close a session in which the user said something."""
        with self.in_use():
            chat = kit.Chat(self.shop, claim)
            return kit.close(chat, kit.event(claim, **fields), handoff={"last_task": f"Settled: {claim}"})

    @property
    def store(self):
        with self.in_use():
            return kit.context(self.home).store

    @property
    def file(self):
        with self.in_use():
            return kit.memory_file(self.shop)

    @property
    def text(self):
        return self.file.read_text("utf-8")

    @property
    def facts(self):
        document = Document(str(self.file), self.file.read_bytes(), {})
        return sorted(item.line.box + item.text for item in document.items)

    def write(self, text):
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_text(text, "utf-8")

    def edit(self, old, new):
        assert old in self.text
        self.write(self.text.replace(old, new))


def sync(*machines):
    """Sync each in turn, and return what the last one reports."""
    return [machine.sync() for machine in machines][-1]


def everything_on(remote):
    """All that the remote has ever been sent, as text."""
    return kit.git(remote, "log", "--all", "--patch", "--format=%an %ae %B")


def head_of(remote):
    return kit.git(remote, "for-each-ref", "--format=%(objectname)")


@contextlib.contextmanager
def tampering(remote):
    """Yield a checkout of the remote's branch, and push what is made of it."""
    folder = remote.parent / "tampered"
    kit.git(remote.parent, "clone", "-q", "--branch", BRANCH, str(remote), str(folder))
    yield folder
    kit.commit(folder, "Tamper")
    kit.git(folder, "push", "-q")
    shutil.rmtree(folder)
