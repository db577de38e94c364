"""Listing the files in an agent's folders, any of which may be missing."""

import fnmatch
import heapq
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import stamps


class Place(Struct, frozen=True):
    """Where a session may be."""

    path: Path
    modified: float = 0.0  # if the file's own time does not tell
    problem: str = ""  # why the sessions there cannot be listed


class Recent(Struct, frozen=True):
    """Which files a listing is narrowed to. An agent keeps thousands, and the start hook wants the last few."""

    since: float
    most: int  # of each listing
    stamps: dict[str, str]  # of the folders and files that were looked into, to tell when a listing would differ

    def watch(self, *paths: Path | str) -> None:
        self.stamps.update(stamps([str(path) for path in paths]))


class Patterns(Struct, frozen=True):
    """The places of an agent whose file names do not tell where a session was launched."""

    patterns: Sequence[str]

    def __call__(self, folder: Path, under: Sequence[str] = (), recent: Recent | None = None) -> Iterator[Place]:
        for pattern in self.patterns:
            for path in matching(folder, pattern, recent):
                if path.name.endswith((".json", ".jsonl", ".jsonl.zst")) and path.parent.name != "subagents":
                    yield Place(path)


def in_database(path: Path) -> Path | None:
    """The database that a path of the form `<database>#<session id>` points into."""
    database = path.parent / path.name.rpartition("#")[0]
    if os.path.isfile(database) and not os.path.exists(path):
        return database
    return None


def matching(folder: Path, pattern: str, recent: Recent | None = None) -> list[Path]:
    try:
        if recent:
            return _recent_matching(folder, pattern, recent)
        return sorted(folder.glob(pattern))
    except OSError:
        return []


def _recent_matching(folder: Path, pattern: str, recent: Recent) -> list[Path]:
    """Work on plain strings, because making a Path of every file costs more than asking for its time."""
    folder_pattern, _, name_pattern = pattern.rpartition("/")
    parents = folder.glob(folder_pattern) if folder_pattern else [folder]
    found = []
    for parent in parents:
        recent.watch(parent, parent.parent)
        prefix = os.path.join(parent, "")
        for name in fnmatch.filter(_names_in(prefix), name_pattern):
            modified = fs.modified_at(prefix + name)
            if modified >= recent.since:
                found.append((modified, prefix + name))
    newest = [Path(path) for _, path in heapq.nlargest(recent.most, found)]
    recent.watch(*newest)
    return newest


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def unknown_shape(path: Path, agent_title: str, detail: str = "") -> SessionCloseError:
    """The error for a transcript or a store that would otherwise pass for an empty one."""
    return SessionCloseError(
        f"{path} is in a form of {agent_title}'s that this version cannot read{detail}.",
        'Upgrade session-close, or give the session as JSON Lines such as {"role": "user", "text": "..."}.',
    )
