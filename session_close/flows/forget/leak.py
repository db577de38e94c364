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


class Leak:
    """Letter case and spacing do not count, since records and titles put text on one line."""

    def __init__(self, text: str) -> None:
        words = text.split()
        if len("".join(words).encode("utf-8", "replace")) < _SHORTEST or text.strip().lower() in MARKER:
            raise SessionCloseError(
                "That text is too short or too common to forget: erasing it everywhere would shred the store.",
                f"Give at least {_SHORTEST} characters, with the words around it if need be.",
            )
        escaped = ([json.dumps(word, ensure_ascii=plain)[1:-1] for word in words] for plain in (False, True))
        forms = dict.fromkeys(r"(?:\s|\\[nrt])+".join(map(re.escape, form)) for form in (words, *escaped))
        self._whole = re.compile("|".join(reversed(forms)), re.IGNORECASE)
        self._line = " ".join(words).lower()
        self._cut = re.compile(rf"{re.escape(self._line[:_SHORTEST_CUT])}[^…\n]{{0,{len(text)}}}…", re.IGNORECASE)

    def erased(self, text: str) -> str:
        """Also without a start of the leak that was left where a line was shortened."""
        text = self._whole.sub(MARKER, text)
        if "…" not in text:
            return text
        return self._cut.sub(lambda cut: MARKER if self._line.startswith(cut[0][:-1].lower()) else cut[0], text)

    def is_in(self, data: bytes) -> bool:
        """In UTF-16 and UTF-32 too, and in a file that was saved in a legacy encoding."""
        texts = (data.decode(encoding, "replace") for encoding in {fs.sniff(data)[1], "cp1252"})
        return any(map(self._whole.search, texts))

    def is_in_file(self, path: Path) -> bool:
        with contextlib.suppress(SessionCloseError):
            return path.is_file() and self.is_in(fs.read_bytes(path) or b"")
        return False
