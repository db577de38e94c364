"""Listing the files in an agent's folders, any of which may be missing."""

import os
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """Where a session may be. `hint` is what the file's name tells of its id: all of it, or its start."""

    path: Path
    hint: str
    modified: float = 0.0  # if the file's own time does not tell


def in_database(path: Path) -> Path | None:
    """The database that a path of the form `<database>#<session id>` points into."""
    database = path.parent / path.name.rpartition("#")[0]
    return database if os.path.isfile(database) and not os.path.exists(path) else None


def matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []
