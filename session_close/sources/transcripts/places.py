"""Listing the files in an agent's folders, any of which may be missing."""

import os
from pathlib import Path
from typing import NamedTuple

from session_close.errors import SessionCloseError


class Place(NamedTuple):
    """Where a session may be."""

    path: Path
    hint: str  # what the file's name tells of the session's id: all of it, or its start
    modified: float = 0.0  # if the file's own time does not tell
    problem: str = ""  # why the sessions there cannot be listed


def in_database(path: Path) -> Path | None:
    """The database that a path of the form `<database>#<session id>` points into."""
    database = path.parent / path.name.rpartition("#")[0]
    if os.path.isfile(database) and not os.path.exists(path):
        return database
    return None


def matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []


def modified_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def unknown_shape(path: Path, agent_title: str, detail: str = "") -> SessionCloseError:
    """The error for a transcript or a store that would otherwise pass for an empty one."""
    return SessionCloseError(
        f"{path} is in a form of {agent_title}'s that this version cannot read{detail}.",
        'Upgrade session-close, or give the session as JSON Lines such as {"role": "user", "text": "..."}.',
    )
