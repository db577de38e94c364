"""A text to forget, in each form that a stored copy of it can take."""

import contextlib
import json
import re
from pathlib import Path

from session_close import fs
from session_close.errors import SessionCloseError

MARKER = "[forgotten]"
_SHORTEST = 6  # in bytes, so two CJK characters are enough
_SHORTEST_CUT = 12
_SPACE = r"(?:\s|\\[nrt])+"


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

    def is_in(self, data: bytes) -> bool:
        """Look for the leak in data of any Unicode encoding, or of Windows's legacy one."""
        _, own_encoding = fs.sniff(data)
        texts = (data.decode(encoding, "replace") for encoding in (own_encoding, "cp1252"))
        return any(self._whole.search(text) for text in texts)

    def is_in_file(self, path: Path) -> bool:
        """Look for the leak in a file. One that cannot be read counts as free of it."""
        with contextlib.suppress(SessionCloseError):
            return path.is_file() and self.is_in(fs.read_bytes(path) or b"")
        return False


def _pattern_of(words: list[str]) -> str:
    """Make a pattern for the words as JSON escapes them, in both of its ways, and as they are."""
    in_ascii_json = [json.dumps(word)[1:-1] for word in words]
    in_json = [json.dumps(word, ensure_ascii=False)[1:-1] for word in words]
    forms = []
    for spelling in (in_ascii_json, in_json, words):
        form = _SPACE.join(map(re.escape, spelling))
        if form not in forms:
            forms.append(form)
    return "|".join(forms)
