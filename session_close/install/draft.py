"""Which agents to set up, and their files as they will be after `install` or `uninstall`."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents.known import AGENTS, DEFAULT, agent_named
from session_close.agents.record import Agent
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM
from session_close.base.text import digest
from session_close.install import copies, steps
from session_close.install.settings import Settings
from session_close.install.steps import Entry, Step

NAMES = tuple(agent.name for agent in AGENTS)


EMPTY_SETTINGS = "{}\n"


class Target(Struct, frozen=True):
    """One agent's files, in the home folder or in a repository."""

    agent: Agent
    skill: Path
    hooks: Path | None
    mcp: Path
    mcp_mode: int | None

    @property
    def mcp_is_toml(self) -> bool:
        return self.mcp.suffix == ".toml"


def target(agent: Agent, root: Path | None) -> Target:
    """An agent's files in the repository `root`, or else in the user's home."""
    files = agent.setup.project_files(root) if root else agent.setup.user_files()
    skill = files.skills / PROGRAM / "SKILL.md"
    return Target(agent, skill, files.hooks, files.mcp, files.mcp_mode)


def is_present(agent: Agent) -> bool:
    """Whether this machine has the agent."""
    return os.path.isdir(agent.folder()) or bool(shutil.which(agent.program))


def choose(names: Sequence[str]) -> list[str]:
    """The agents that `names` stand for; with no names, those on this machine."""
    if not names:
        present = [agent.name for agent in AGENTS if is_present(agent)]
        return present or [DEFAULT]

    chosen: set[str] = set()
    for name in names:
        agent = agent_named(name)
        if agent:
            chosen.add(agent.name)
        elif name.lower() == "all":
            chosen.update(NAMES)
        else:
            raise SessionCloseError(f"Unknown agent {name!r}.", f"Choose from {', '.join(NAMES)} or all.")
    return [name for name in NAMES if name in chosen]


def repository(folder: Path) -> Path:
    """The checkout that holds `folder`, or `folder` itself. A home kept in git does not count as its project."""
    for parent in (folder, *folder.parents):
        if parent != Path.home() and os.path.exists(parent / ".git"):
            return parent
    return folder


def mentions_us(path: Path) -> bool:
    """Whether a file holds our name. One that does not is none of our business, even if it is broken."""
    return _holds_our_name(fs.read_bytes(path))


def _holds_our_name(data: bytes | None) -> bool:
    if data is None:
        return False
    narrow = data.replace(b"\0", b"")  # in case it is UTF-16
    return PROGRAM.encode() in narrow.replace(b"_", b"-")


class Draft:
    def __init__(self) -> None:
        self.ledger = steps.load()
        self.notes: list[str] = []
        self._steps: dict[Path, Step] = {}

    def changes(self) -> list[Step]:
        return [step for step in self._steps.values() if step.before != step.after]

    def open(self, path: Path) -> str:
        """A settings file's text. The ledger notes how the file was before it had anything of ours."""
        data = self._read(path)
        text = fs.decode(data or b"", path)
        key = str(path)
        if data is None:
            self.ledger.files[key] = Entry(created=True)
        elif not _holds_our_name(data):
            self.ledger.files[key] = Entry(created=False, blank=None if text.strip() else text)
        elif key not in self.ledger.files:
            # The ledger was lost. A link is surely the user's; any other file can go once nothing is left in it.
            self.ledger.files[key] = Entry(created=not path.is_symlink())
        return text

    def put(self, path: Path, text: str) -> None:
        """Give an open file new text, in the encoding that it had."""
        byte_order_mark, encoding = fs.sniff(self._steps[path].before or b"")
        self._write(path, byte_order_mark + text.encode(encoding))

    @contextmanager
    def settings(self, path: Path, new_file: str = EMPTY_SETTINGS) -> Iterator[Settings]:
        """Edit a JSON file, which starts as `new_file` if it is missing or blank."""
        text = self.open(path)
        if not text.strip():
            text = new_file
        settings = Settings(path, text, self.ledger.files[str(path)].empty)
        yield settings
        self.put(path, settings.text)

    def restore_if_empty(self, path: Path, new_file: str = EMPTY_SETTINGS) -> None:
        """Once our entries are out, a file that holds nothing else goes back to how it was."""
        data = self._read(path)
        if data == self._steps[path].before:
            return
        words = fs.decode(data or b"", path).split()
        if words and words != new_file.split():
            return
        entry = self.ledger.files.get(str(path), Entry())
        if entry.created:
            self._write(path, None)
        elif entry.blank is not None:
            self.put(path, entry.blank)

    def set_mode(self, path: Path, mode: int | None) -> None:
        """Choose the permissions that an open file gets if it is new."""
        self._steps[path] = replace(self._steps[path], mode=mode)

    def still_mentions_us(self, path: Path) -> bool:
        return _holds_our_name(self._read(path))

    def forget(self, path: Path) -> None:
        self.ledger.files.pop(str(path), None)

    def add_skill(self, target: Target) -> None:
        path = target.skill
        data = self._read(path)
        entry = self.ledger.files.setdefault(str(path), Entry(created=False))
        entry.agents = sorted({*entry.agents, target.agent.name})
        if data is None:
            entry.created = True
        if data is None or copies.is_our_skill(path, data, entry):
            self._write(path, copies.skill_content())
            entry.digest = digest(copies.skill_content())
        elif data != copies.skill_content():
            self.notes.append(f"Kept your own {path}. To get this version's skill, move it away and install again.")

    def remove_skill(self, path: Path, sharers: list[Target]) -> None:
        """Remove a copy of the skill, unless one of the other agents that read it is still set up."""
        data = self._read(path)
        entry = self.ledger.files.get(str(path))
        users = [] if data is None else _still_set_up(sharers, entry)
        if users:
            self.notes.append(f"Kept {path} for {', '.join(users)}.")
            if entry:
                entry.agents = users
            return

        self.forget(path)
        if data is None:
            return
        if copies.is_our_skill(path, data, entry) and (entry is None or entry.created):
            self._write(path, None)
        else:
            self._note_kept(path)

    def add_script(self, path: Path, template: Path, setup: copies.ScriptSetup) -> None:
        data = self._read(path)
        entry = self.ledger.files.get(str(path))
        if data is not None and not copies.is_our_script(path, data, template, entry):
            self.notes.append(f"Kept your own {path}. To get this version's plugin, move it away and install again.")
            return
        content = copies.script_content(template, setup)
        self._write(path, content)
        self.ledger.files[str(path)] = Entry(digest=digest(content))

    def remove_script(self, path: Path, template: Path) -> None:
        data = self._read(path)
        entry = self.ledger.files.get(str(path))
        self.forget(path)
        if data is None:
            return
        if copies.is_our_script(path, data, template, entry):
            self._write(path, None)
        else:
            self._note_kept(path)

    def _note_kept(self, path: Path) -> None:
        self.notes.append(f"Kept {path}: you edited it or put it there. Delete it if you no longer want it.")

    def _read(self, path: Path) -> bytes | None:
        if path not in self._steps:
            data = fs.read_bytes(path)
            self._steps[path] = Step(path, before=data, after=data)
        return self._steps[path].after

    def _write(self, path: Path, data: bytes | None) -> None:
        self._steps[path] = replace(self._steps[path], after=data)


def _still_set_up(targets: list[Target], skill_entry: Entry | None) -> list[str]:
    """The names of those that use a skill: by the ledger, or without one by their hooks."""
    names = []
    for target in targets:
        if skill_entry:
            is_set_up = target.agent.name in skill_entry.agents
        else:
            is_set_up = target.hooks is not None and mentions_us(target.hooks)
        if is_set_up:
            names.append(target.agent.name)
    return names
