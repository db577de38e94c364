"""The snapshot: all that the hooks need of one checkout's memory, with the stamps of what it was made from.

The file has a header in JSON, one sorted row for each cue's key, one row for each line, and then the memory in full
for the application. Its size must not matter, so a look-up decodes only what it finds.
"""

from __future__ import annotations

import json
import mmap
import os
import time
from zlib import crc32

from session_close.base.home import are_current

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Json = dict[str, Any]

# What decides, besides the files that were read, which memory a folder has and how its resume reads.
_VARIABLES = ("HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME")
_START_VARIABLES = ("TZ", "CLAUDE_CODE_DISABLE_AUTO_MEMORY")


class Line:
    """One line of memory."""

    def __init__(self, text: str, file: str, role: str, as_told: str) -> None:
        self.text = text
        self.file = file
        self.role = role
        self.as_told = as_told  # with its label, cut to size, and with no tag that works


class Snapshot:
    def __init__(self, header: Json, data: bytes | mmap.mmap, body_start: int = 0) -> None:
        self.header = header
        self._data = data
        self._keys_start = body_start
        self._lines_start: int = body_start + header["keys_size"]

    @property
    def is_empty(self) -> bool:
        return self._keys_start == self._lines_start

    def has_fresh_lines(self) -> bool:
        """Whether it still serves a tool call. A new commit can change only its marks, which wait for a start."""
        return bool(self.header["variables"] == variables()) and are_current(self.header["stamps"])

    def has_fresh_marks(self) -> bool:
        return self.has_fresh_lines() and are_current(self.header["head_stamps"])

    def fresh_start(self, agent: str, cwd: str, session: str) -> Json | None:
        """Return what a session that starts now is told, unless anything that it depends on has changed."""
        start: Json | None = self.header.get("starts", {}).get(agent)
        if not start or start["variables"] != start_variables() or not start["made"] <= time.time() < start["until"]:
            return None
        if start["cwd"] not in ("", os.path.realpath(cwd)) or set(start["waiting"]) - {session}:
            return None
        return start if self.has_fresh_marks() and are_current(start["stamps"]) else None

    def entries(self, key: str) -> list[tuple[int, str, str]]:
        """Look up a key. Each entry is a line's position, its cue as written, and what else must fit."""
        wanted = _row_start(key)
        low, high = self._keys_start, self._lines_start
        while low < high:
            start = max(self._data.rfind(b"\n", low, (low + high) // 2) + 1, low)
            row = self._row(start)
            if row.startswith(wanted):
                return list(json.loads(row[len(wanted) :]))
            if row < wanted:
                low = start + len(row) + 1
            else:
                high = start
        return []

    def line(self, position: int) -> Line:
        return Line(*json.loads(self._row(self._lines_start + position)))

    def memory(self) -> bytes:
        return self._data[self._lines_start + self.header["lines_size"] :]

    def encoded(self) -> bytes:
        return json.dumps(self.header).encode() + b"\n" + self._data[self._keys_start :]

    def _row(self, start: int) -> bytes:
        return self._data[start : self._data.find(b"\n", start)]


def make(header: Json, lines: Iterable[tuple[Line, Iterable[tuple[str, str, str]]]], memory: bytes) -> Snapshot:
    """Index lines by their cues: each a key, the cue as written, and what else must fit."""
    line_rows = bytearray()
    by_key: dict[str, list[tuple[int, str, str]]] = {}
    for line, cues in lines:
        for key, written, detail in cues:
            by_key.setdefault(key, []).append((len(line_rows), written, detail))
        line_rows += json.dumps([line.text, line.file, line.role, line.as_told]).encode() + b"\n"
    key_rows = b"".join(sorted(_row_start(key) + json.dumps(found).encode() + b"\n" for key, found in by_key.items()))
    body = key_rows + line_rows + memory
    return Snapshot(header | {"keys_size": len(key_rows), "lines_size": len(line_rows), "size": len(body)}, body)


def path_for(store_folder: str, folder: str) -> str:
    return os.path.join(store_folder, "cache", "snapshots", f"{crc32(os.fsencode(folder)):08x}")


def load(store_folder: str, folder: str) -> Snapshot | None:
    """Read a folder's snapshot, fresh or not. None if there is none, or it is damaged."""
    try:
        with open(path_for(store_folder, folder), "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        header = json.loads(data.readline())
        is_whole = header["size"] == len(data) - data.tell() and header["folder"] == folder
        return Snapshot(header, data, data.tell()) if is_whole else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def folder_of(place: str, cwd: str) -> str:
    """Name the folder whose snapshot serves a place: the checkout around it, or else the working folder's."""
    home = os.path.realpath(os.path.expanduser("~"))
    for start in (place, cwd):
        folder = os.path.realpath(start)
        while folder not in (home, os.path.dirname(folder)):
            if os.path.exists(os.path.join(folder, ".git")):
                return folder
            folder = os.path.dirname(folder)
    return os.path.realpath(cwd)


def variables() -> list[str]:
    return [os.environ.get(name, "") for name in _VARIABLES]


def start_variables() -> list[str]:
    return [os.environ.get(name, "") for name in _START_VARIABLES]


def _row_start(key: str) -> bytes:
    return json.dumps(key).encode() + b"\t"
