"""A leaked text: finding it in each form that the store may hold, and taking it out without breaking that form."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.store.sessions import MARKER

_SHORTEST = 6  # in bytes, so two CJK characters are enough
_SHORTEST_CUT = 12
_SPACE = r"(?:\s|\\{1,4}[nrt])+"
_DEEPEST_JSON = 3
# Ids, keywords, names of projects and places of memory. Changing one would break the file or lose a project.
_STRUCTURE = frozenset(
    {"id", "key", "project", "agent", "session", "session_id", "proposal_id", "turn", "turns", "last_turn", "target"}
    | {"op", "strategy", "origin", "role", "kind", "type", "speaker", "line", "extractor", "stamp"}
    | {"failed_gates", "passed_gates", "tells", "note", "notes", "settled_by", "scope", "name", "remote", "transcript"}
    | {"root", "roots", "checkout", "memory_file", "memory_dir", "file", "to_file", "files", "deletes"}
    | {"place", "projects", "named_files", "earlier_files", "personal_file", "host_dir", "shared_file", "git_config"}
)
_RECORD_STRUCTURE = (
    r"(?:format|time|project_key|agent|session|via): \S+\s*|## (?:Last task|Decisions|Open threads|Next action)\s*"
)
_RECORD_LINE_STARTS = ("project: ", "branch: ", "- ")


class Leak:
    """A leaked text. Letter case and spacing do not count, since records and titles put text on one line."""

    def __init__(self, text: str) -> None:
        words = text.split()
        size = len("".join(words).encode("utf-8", "replace"))
        if size < _SHORTEST or text.strip().lower() in MARKER:
            raise SessionCloseError(
                "That text is too short or too common to forget: erasing it everywhere would shred the store.",
                f"Give at least {_SHORTEST} characters, with the words around it if need be.",
            )
        self._whole = re.compile(_pattern_of(words), re.IGNORECASE)
        self._line = " ".join(words).lower()
        self.as_topic = "-".join(words).lower().encode("utf-8", "replace")
        start = re.escape(self._line[:_SHORTEST_CUT])
        self._shortened = re.compile(rf"{start}[^…\n]{{0,{len(text)}}}…", re.IGNORECASE)

    def erased(self, text: str) -> str:
        """Return `text` without the leak, and without a start of it that was left where a line was shortened."""
        text = self._whole.sub(MARKER, text)
        if "…" not in text:
            return text
        return self._shortened.sub(self._erase_if_start_of_leak, text)

    def _erase_if_start_of_leak(self, found: re.Match[str]) -> str:
        kept_part = found[0].removesuffix("…")
        if self._line.startswith(kept_part.lower()):
            return MARKER
        return found[0]

    def erased_file(self, data: bytes) -> bytes:
        """Erase it from a record or a log, in that file's own encoding."""
        mark, encoding = fs.codec_of(data)
        try:
            text = data[len(mark) :].decode(encoding)
        except UnicodeDecodeError:
            # Latin-1 maps every byte to itself, so even a damaged file keeps its other bytes.
            mark, encoding, text = b"", "latin-1", data.decode("latin-1")
        return mark + "\n".join(map(self._erased_line, text.split("\n"))).encode(encoding, "backslashreplace")

    def _erased_line(self, line: str) -> str:
        if re.fullmatch(_RECORD_STRUCTURE, line):
            return line
        start = next(filter(line.startswith, _RECORD_LINE_STARTS), "")
        return start + self.erased(line.removeprefix(start))

    def erased_json(self, text: str) -> str:
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError):
            return self.erased(text)
        erased = self._erased_value(stored, "")
        return text if erased == stored else json.dumps(erased, ensure_ascii=False)

    def _erased_value(self, value: Any, field: str) -> Any:
        if isinstance(value, dict):
            return {name: self._erased_value(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._erased_value(inner, field) for inner in value]
        return self.erased(value) if isinstance(value, str) and field not in _STRUCTURE else value

    def is_in(self, data: bytes) -> bool:
        """Look for the leak in data of any Unicode encoding, or of Windows's legacy one."""
        return any(map(self._whole.search, (fs.readable(data), data.decode("cp1252", "replace"))))

    def is_in_file(self, path: Path) -> bool:
        """Look for the leak in a file. One that cannot be read counts as free of it."""
        with contextlib.suppress(SessionCloseError):
            return path.is_file() and self.is_in(fs.read_bytes(path) or b"")
        return False


def _pattern_of(words: list[str]) -> str:
    """Make a pattern for the words as they are, and as JSON escapes them in both of its ways, also within JSON."""
    spellings = [words]
    for _ in range(_DEEPEST_JSON):
        escaped = [
            [json.dumps(word, ensure_ascii=is_ascii)[1:-1] for word in spelling]
            for spelling in spellings
            for is_ascii in (True, False)
        ]
        spellings = escaped + spellings
    return "|".join(dict.fromkeys(_SPACE.join(map(re.escape, spelling)) for spelling in spellings))
