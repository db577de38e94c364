"""Teammates, each with a home and a clone of their own, around one bare remote."""

import contextlib
import os
import subprocess
from unittest import mock

from tests import kit
from tests.kit import Chat, event

SHARED = "docs/project-memory.md"
MEMORY = """\
# shop

## Status

- Deployed to staging

## Rules

- Never run `make reset` on a shared database

## Backlog

- [x] Add OAuth
- [ ] Rotate the signing keys

## Decisions

- Carts expire after 30 days
  - Guests' carts too
- Prices are stored in cents

## Gotchas

- `payments.py` retries twice on a timeout
"""


class Teammate:
    def __init__(self, name, remote, *clone_options):
        self.home = remote.parent / name.lower()
        self.home.mkdir()
        (self.home / ".gitconfig").write_text(f"[user]\nname = {name}\nemail = {name}@example.com\n")
        self.root = self.home / "shop"
        kit.git(self.home, "clone", *clone_options, remote.as_uri(), "shop")
        self.shared = self.root / SHARED

    @contextlib.contextmanager
    def at_home(self):
        with mock.patch.dict(os.environ, HOME=str(self.home), USERPROFILE=str(self.home)), contextlib.chdir(self.root):
            yield

    @property
    def private(self):
        with self.at_home():
            return kit.memory_file(self.root)

    @property
    def never_shared(self):
        return self.private.with_name("project_shop_private.md")

    def start_with(self, memory):
        with self.at_home():
            kit.memory_file(self.root, memory)

    def run(self, *arguments):
        with self.at_home():
            return kit.run(*arguments)

    def git(self, *arguments, at=None):
        with self.at_home():
            return kit.git(self.root, *arguments, at=at)

    def tries(self, *arguments):
        """Run a git command that may stop at a conflict, and return whether it went through."""
        try:
            self.git(*arguments)
        except subprocess.CalledProcessError:
            return False
        return True

    def commit(self, at=None):
        self.git("add", "-A")
        self.git("commit", "-m", "Work", at=at)
        return self.git("rev-parse", "HEAD")

    def publish(self, at=None):
        commit = self.commit(at)
        self.git("push")
        return commit

    def propose(self, *events):
        with self.at_home():
            return kit.propose(Chat(self.root, *(one["quote"] for one in events)), *events)

    def close(self, *events):
        proposal = self.propose(*events)
        self.run("apply", proposal["id"], "--json").json  # noqa: B018
        return proposal

    def decide(self, *claims):
        return self.close(*map(event, claims))

    def edit(self, old, new):
        text = self.shared.read_bytes().decode()
        assert old in text
        self.shared.write_bytes(text.replace(old, new).encode())
