"""A text, prepared once for all of the searches."""

import re
from collections.abc import Iterator
from functools import cache

MARK = "[REDACTED]"
LETTERS_AND_DIGITS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

Span = tuple[int, int]

_ALL_BYTES = bytes(range(256))
_USUAL_BYTES = bytes(range(32, 127)) + b"\t\n\r"
_CONTROL_BYTES = bytes(range(128)).translate(None, _USUAL_BYTES)
_CONTROL = 0  # stands for any of them


def translation(kept: bytes, replacement: bytes) -> bytes:
    """Make a table for `bytes.translate` that turns `kept` into `replacement`, and any other byte into a space."""
    others = _ALL_BYTES.translate(None, kept)
    return bytes.maketrans(kept + others, replacement + b" " * len(others))


_TO_WORDS = translation(
    LETTERS_AND_DIGITS + _CONTROL_BYTES,
    LETTERS_AND_DIGITS.lower() + bytes([_CONTROL]) * len(_CONTROL_BYTES),
)


class Scan:
    """A text in the forms that are quick to search. An offset in `ascii` or `lower` holds in `text` too."""

    __slots__ = ("ascii", "lower", "text", "unusual", "words")

    def __init__(self, text: str, watched_words: frozenset[bytes]) -> None:
        self.text = text
        # One byte for each character, so that offsets hold: str.lower can change a string's length.
        self.ascii = text.encode("ascii", "replace")
        self.lower = self.ascii.lower().decode()

        # In JSON, a word at the start of a line follows the "n" of an escape.
        unescaped = self.ascii.replace(b"\\n", b"  ") if "\\" in text else self.ascii
        words = unescaped.translate(_TO_WORDS)
        # Looking up every word once is much faster than searching the text for each of a hundred words.
        self.words = watched_words.intersection(words.split())

        # Control characters and all that is not ASCII. Most texts have few or none.
        self.unusual = ""
        if not text.isascii() or _CONTROL in words:
            self.unusual = text.encode("utf-8", "replace").translate(None, _USUAL_BYTES).decode()


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on its first use."""
    return re.compile(pattern, re.ASCII)


def offsets(text: str, word: str) -> Iterator[int]:
    """Yield each place where `word` starts in `text`."""
    offset = text.find(word)
    while offset >= 0:
        yield offset
        offset = text.find(word, offset + 1)
