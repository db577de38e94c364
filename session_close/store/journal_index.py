"""A cache of each journal entry's place in the order and of its projects, so that few entries need to be read."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from session_close.base import fs, home
from session_close.base.errors import SessionCloseError
from session_close.model.proposal import Write
from session_close.store import files, typed


class IndexedWrite(NamedTuple):
    """It sorts as the journal does."""

    position: float
    id: str
    projects: list[str]  # keys
    stamp: str  # of the entry's file


def read(journal: Path, cache: Path) -> list[IndexedWrite]:
    """List the journal's sound entries, oldest first. Only those that have changed since the last time are read."""
    cached = _load(cache)
    current = {}
    for name in fs.names_in(journal, ".json"):
        stamp = home.stamp(f"{journal}{os.sep}{name}")
        if name in cached and cached[name].stamp == stamp:
            current[name] = cached[name]
            continue
        with contextlib.suppress(files.DamagedError):
            write = typed.load(journal / name, Write)
            if write:
                current[name] = IndexedWrite(write.position, write.id, list(write.projects), stamp)

    if current != cached:
        # A cache that cannot be written is only slower.
        with contextlib.suppress(SessionCloseError):
            fs.write(cache, msgspec.json.encode(current), durable=False)
    return sorted(current.values())


def _load(cache: Path) -> dict[str, IndexedWrite]:
    try:
        return msgspec.json.decode(fs.read_bytes(cache) or b"{}", type=dict[str, IndexedWrite])
    except (SessionCloseError, ValueError, msgspec.DecodeError):
        return {}
