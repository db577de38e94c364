"""Which agents to set up, and their files as they will be after `install` or `uninstall`: edited, or copied whole."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from session_close.agents.known import AGENTS, DEFAULT, agent_named
from session_close.agents.record import Agent
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM
from session_close.base.text import digest
from session_close.install.settings import NEW_FILE, Settings, parse
from session_close.install.steps import InstalledFile, Step, load_ledger

NAMES = tuple(agent.name for agent in AGENTS)
_PACKAGE = Path(__file__).parent.parent
# A wheel has it inside the package, a checkout beside it.
_SOURCES = (_PACKAGE / "SKILL.md", _PACKAGE.parent / "SKILL.md")
_SETUP_LINE = rb"(?m)^const SETUP = (\{.*\})"


class Target(Struct, frozen=True):
    """One agent's files, in the home folder or in a repository."""

    agent: Agent
    skill: Path
    hooks: Path | None
    mcp: Path
    mcp_mode: int | None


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


def mentions_us(data: bytes | None) -> bool:
    """Whether a file's content has our name. A file without it is none of our business, even if it is broken."""
    if data is None:
        return False
    narrow = data.replace(b"\0", b"")  # in case it is UTF-16
    return PROGRAM.encode() in narrow.replace(b"_", b"-")


class Draft:
    """The files and the ledger as they will be. Nothing is written until the steps are carried out."""

    def __init__(self) -> None:
        self.ledger = load_ledger()
        self.notes: list[str] = []  # what was left alone, and why
        self.todo: list[str] = []  # what the user must still do
        self._files: dict[Path, Step] = {}

    @property
    def steps(self) -> list[Step]:
        return [step for step in self._files.values() if step.before != step.after]

    def read(self, path: Path) -> bytes | None:
        if path not in self._files:
            data = fs.read_bytes(path)
            self._files[path] = Step(path, before=data, after=data)
        return self._files[path].after

    def write(self, path: Path, data: bytes | None, subject: str = "") -> None:
        """Give a file that was read new content, or with None remove it."""
        step = self._files[path]
        if subject and data != step.after:
            step.subjects.append(subject)
        step.after = data

    def open(self, path: Path) -> str:
        """A settings file's text. The ledger notes how the file was before it had anything of ours."""
        data = self.read(path)
        text = fs.decode(data or b"", path)
        key = str(path)
        if data is None:
            self.ledger.files[key] = InstalledFile(created=True)
        elif not mentions_us(data):
            self.ledger.files[key] = InstalledFile(created=False, blank=None if text.strip() else text)
        elif key not in self.ledger.files:
            # The ledger was lost, so the file can go once nothing is left in it.
            self.ledger.files[key] = InstalledFile()
        return text

    def put(self, path: Path, text: str, subject: str = "") -> None:
        """Give an open file new text, in the encoding that it had."""
        self.write(path, fs.encoded_like(self._files[path].before or b"", text), subject)

    @contextmanager
    def settings(self, path: Path, subject: str, new_file: str = NEW_FILE) -> Iterator[Settings]:
        text = self.open(path)
        settings = parse(path, text, self.ledger.files[str(path)].empty, new_file)
        yield settings
        self.put(path, settings.text, subject)

    def restore_if_empty(self, path: Path, new_file: str = NEW_FILE) -> None:
        """Once our entries are out, a file that holds nothing else goes back to how it was."""
        data = self.read(path)
        if data == self._files[path].before:
            return
        words = fs.decode(data or b"", path).split()
        if words and words != new_file.split():
            return
        entry = self.ledger.files.get(str(path), InstalledFile())
        if entry.created and not path.is_symlink():  # a link is the user's, and must lead somewhere
            self.write(path, None)
        elif entry.blank is not None:
            self.put(path, entry.blank)

    def set_mode(self, path: Path, mode: int | None) -> None:
        """Choose the permissions that an open file gets if it is new."""
        self._files[path].mode = mode

    def forget(self, path: Path) -> InstalledFile | None:
        """Take a file's entry out of the ledger."""
        return self.ledger.files.pop(str(path), None)


def skill_content() -> bytes:
    for path in _SOURCES:
        data = fs.read_bytes(path)
        if data:
            return data
    raise SessionCloseError("This installation has no SKILL.md.", "Install session-close again.")


class ScriptSetup(Struct, frozen=True):
    program: list[str]
    recall: bool


def _filled(template: bytes, setup: ScriptSetup | None) -> bytes:
    """A plugin's template with its set-up. The skill has none, and is copied as it is."""
    if setup is None:
        return template
    line = f"const SETUP = {json.dumps(asdict(setup))}".encode()
    return re.sub(_SETUP_LINE, lambda _: line, template, count=1)


def setup_of(data: bytes) -> ScriptSetup | None:
    """What a copy was filled in with. None if that cannot be told."""
    line = re.search(_SETUP_LINE, data)
    if not line:
        return None
    try:
        fields = json.loads(line[1])
        first, *rest = map(str, fields["program"])
        return ScriptSetup([first, *rest], bool(fields["recall"]))
    except (ValueError, KeyError, TypeError):
        return None


def add_copies(draft: Draft, path: Path, subject: str, template: bytes, setup: ScriptSetup | None = None) -> None:
    """Write a copy, or bring ours up to date."""
    content = _filled(template, setup)
    data = draft.read(path)
    if data is None or _is_ours(path, data, template, draft.ledger.files.get(str(path))):
        draft.write(path, content, subject)
        entry = draft.ledger.files.setdefault(str(path), InstalledFile())
        entry.created |= data is None
        entry.digest = digest(content)
    elif data != content:
        what = "plugin" if setup else "skill"
        draft.notes.append(f"Kept your own {path}. To get this version's {what}, move it away and install again.")


def remove_copies(draft: Draft, path: Path, subject: str, template: bytes) -> None:
    data = draft.read(path)
    entry = draft.forget(path) or InstalledFile()
    if data is None or path.resolve() in [step.path.resolve() for step in draft.steps]:
        return
    if entry.created and _is_ours(path, data, template, entry):
        draft.write(path, None, subject)
    else:
        draft.notes.append(f"Kept {path}: you edited it or put it there. Delete it if you no longer want it.")


def is_outdated(path: Path, template: bytes) -> bool:
    """Whether `add_copies` would replace a plugin of ours that an earlier release wrote."""
    data = fs.read_bytes(path) or b""
    is_current = data == _filled(template, setup_of(data))
    return not is_current and _is_ours(path, data, template, load_ledger().files.get(str(path)))


def _is_ours(path: Path, data: bytes, template: bytes, entry: InstalledFile | None) -> bool:
    """Whether the file can be replaced or removed with nothing lost. A link or a clone leads to an original."""
    if path.is_symlink():
        return False
    folder = path.parent
    if folder.name == PROGRAM and (folder.is_symlink() or os.path.exists(folder / ".git")):
        return False
    if entry and digest(data) == entry.digest:
        return True
    return data == _filled(template, setup_of(data))
