"""What one sync will do, and the secrets that it holds back. Making a plan changes nothing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from session_close.base import fs
from session_close.base.text import shorten
from session_close.model.project import KnownProject, Project
from session_close.model.proposal import Change, FileEdit
from session_close.redact import redact
from session_close.redact.scan import MARK
from session_close.store.database import Row
from session_close.store.sync_state import Bases

_LONGEST_SHOWN = 100


class Incoming(Struct, frozen=True):
    """An edit to a memory file of this machine."""

    project: Project
    place: str
    edit: FileEdit


class Question(Struct, frozen=True):
    """A conflict, as the change that would take the other machine's version."""

    id: str
    project: Project
    change: Change


class Doubt(Struct, frozen=True):
    """What only the user can tell about a project. Until they do, the answer counts as no."""

    id: str
    text: str
    question: str
    join: tuple[str, str, str] | None = None  # a key here, its key on the remote, and the one that a yes gives it


class Secret(Struct, frozen=True):
    file: str
    line: int  # from 1; 0 in a file that is not written by hand
    text: str  # redacted


class Plan(Struct):
    # What comes in
    incoming: list[Incoming] = []
    incoming_records: list[FileEdit] = []
    incoming_entries: list[tuple[Row | None, Row]] = []  # each as it is, and as it will be
    new_projects: list[KnownProject] = []  # that this machine has not met
    replaced_copies: list[str] = []  # keys of such projects that it has met since
    emptied_folders: list[Path] = []
    questions: list[Question] = []
    answered: list[str] = []  # ids of conflicts

    # What goes out
    outgoing: dict[str, bytes | None] = {}  # by name on the remote; None deletes
    sent_memory: list[FileEdit] = []  # what changes on the remote, by the path here
    sent_history: int = 0
    sent_writes: dict[str, bool] = {}  # this machine's, by id: whether it is the first time
    is_first_push: bool = False
    secrets: list[Secret] = []

    # What is remembered
    keys: dict[str, str] = {}
    used_keys: set[str] = set()  # on the remote, by what goes out
    bases_after_write: Bases = {}
    bases_after_undo: Bases = {}
    bases_after_push: Bases = {}
    local_bases: list[bytes] = []  # those of `bases_after_write` that no commit has
    conflict_bases: dict[str, bytes] = {}  # by name; the remote's history must hold them

    held: list[str] = []  # paths of the files that an undo keeps out of the sync
    doubts: list[Doubt] = []
    warnings: list[str] = []

    @property
    def edits(self) -> list[FileEdit]:
        return [one.edit for one in self.incoming]

    @property
    def incoming_history(self) -> int:
        return len(self.incoming_records) + len(self.incoming_entries)

    @property
    def needs_approval(self) -> bool:
        return bool(self.incoming or self.incoming_history or self.outgoing)


def in_text(path: str, data: bytes) -> list[Secret]:
    """Name each line of a file that holds a secret. A secret of many lines is named by its first."""
    text = fs.readable(data)
    if not _has_secret(text):
        return []
    lines = text.split("\n")
    found = []
    for number, line in enumerate(lines, 1):
        if _has_secret(line):
            found.append(Secret(path, number, _shown(line)))
    if found:
        return found
    # The secret spans lines. Alone, its first does not show what it is, so none of it can be printed.
    return [Secret(path, _first_redacted_line(text), MARK)]


def in_json(path: str, content: Any) -> list[Secret]:
    """Look at each text by itself, since a field's name and an id beside it would look like a secret."""
    texts = [text for text in dict.fromkeys(_texts(content)) if _has_secret(text)]
    return [Secret(path, 0, _shown(text)) for text in texts]


def in_name(path: str, name: str) -> list[Secret]:
    """Look at the name of a file in a folder, or at a project's name or origin."""
    return [Secret(redact(path), 0, _shown(name))] if _has_secret(name) else []


def _first_redacted_line(text: str) -> int:
    """Return the number, from 1, of the first line that redaction changes; 0 if that cannot be told."""
    redacted_lines = set(redact(text).split("\n"))
    for number, line in enumerate(text.split("\n"), 1):
        if line not in redacted_lines:
            return number
    return 0


def _shown(text: str) -> str:
    return shorten(redact(text), _LONGEST_SHOWN)


def _has_secret(text: str) -> bool:
    return redact(text).count(MARK) > text.count(MARK)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _texts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
