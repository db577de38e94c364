"""The cached index of a project's lines by cue. Its size must not matter, so a look-up decodes only what it finds.

The file has a header in JSON, then one sorted row for each key, and then one row for each line.
"""

import json
import os
from bisect import bisect_left
from zlib import crc32

from session_close.stamps import stamps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_VERSION = 2
# What decides, besides the files that were read, which memory a folder has.
_VARIABLES = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PROJECT_DIR_NAME")


class Line:
    """One line of memory, as it is delivered."""

    def __init__(self, text: str, file: str, role: str, is_teams: bool) -> None:
        self.text = text
        self.file = file
        self.role = role
        self.is_teams = is_teams


class Index:
    def __init__(self, data: bytes) -> None:
        """Raises ValueError if the data is damaged."""
        head_end = data.index(b"\n")
        header = json.loads(data[:head_end])
        if not isinstance(header, dict) or header.get("checksum") != crc32(memoryview(data)[head_end + 1 :]):
            raise ValueError("the recall index is damaged")
        self.stamps: dict[str, str] = header["stamps"]
        self.made_for: list[object] = header["made_for"]
        self.guards: list[list[Any]] = header["guards"]  # a rule, and then the fields of its Guard
        self._lines_start = head_end + 1 + header["keys_size"]
        self._rows = data[head_end + 1 : self._lines_start].splitlines()
        self._data = data

    @property
    def is_empty(self) -> bool:
        return not self._rows

    def is_fresh(self, folder: str) -> bool:
        return self.made_for == _made_for(folder) and self.stamps == stamps(list(self.stamps))

    def entries(self, key: str) -> list[tuple[int, str, str]]:
        """Look up a key. Each entry is a line's position, its cue as written, and what else must fit."""
        prefix = _row_start(key)
        at = bisect_left(self._rows, prefix)
        if at == len(self._rows) or not self._rows[at].startswith(prefix):
            return []
        return list(json.loads(self._rows[at][len(prefix) :]))

    def line(self, position: int) -> Line:
        start = self._lines_start + position
        return Line(*json.loads(self._data[start : self._data.index(b"\n", start)]))


def encode(
    folder: str,
    read_stamps: dict[str, str],
    lines: "Sequence[tuple[Line, Sequence[tuple[str, str, str]]]]",
    guards: "list[list[Any]]",
) -> bytes:
    """Make an index of lines, each with its cues: a key, the cue as written, and what else must fit."""
    line_rows = bytearray()
    by_key: dict[str, list[tuple[int, str, str]]] = {}
    for line, cues in lines:
        for key, written, detail in cues:
            by_key.setdefault(key, []).append((len(line_rows), written, detail))
        line_rows += json.dumps([line.text, line.file, line.role, line.is_teams]).encode() + b"\n"
    key_rows = b"".join(sorted(_row_start(key) + json.dumps(found).encode() + b"\n" for key, found in by_key.items()))
    header = {
        "made_for": _made_for(folder),
        "stamps": read_stamps,
        "guards": guards,
        "keys_size": len(key_rows),
        "checksum": crc32(key_rows + line_rows),
    }
    return json.dumps(header).encode() + b"\n" + key_rows + line_rows


def path_for(store_folder: str, folder: str) -> str:
    return os.path.join(store_folder, "cache", "recall", f"{crc32(os.fsencode(folder)):08x}.index")


def load(path: str, folder: str) -> Index | None:
    """Read the index that was made for a folder. None if there is none, it is damaged, or memory has changed since."""
    try:
        with open(path, "rb") as file:
            index = Index(file.read())
    except (OSError, ValueError, KeyError):
        return None
    return index if index.is_fresh(folder) else None


def _made_for(folder: str) -> list[object]:
    return [_VERSION, folder, *(os.environ.get(name, "") for name in _VARIABLES)]


def _row_start(key: str) -> bytes:
    return json.dumps(key).encode() + b"\t"
