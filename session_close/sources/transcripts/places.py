"""Listing the files in an agent's folders, any of which may be missing."""

import os
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """Where a session may be. `hint` is what the file's name tells of its id: all of it, or its start."""

    path: Path
    hint: str


def agent_home(variable: str, default: str) -> Path:
    chosen = os.environ.get(variable)
    return Path(os.path.expanduser(chosen)).absolute() if chosen else Path.home() / default


def matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []
