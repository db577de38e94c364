"""Finding the secrets in what would be pushed. Redaction decides what one is."""

from collections.abc import Iterator
from typing import Any

from session_close import fs
from session_close.flows.sync.plan import Secret
from session_close.redact import MARK, redact
from session_close.text import shorten

_LONGEST_SHOWN = 100


def in_text(path: str, data: bytes) -> list[Secret]:
    """Name each line of a file that holds a secret. A secret of many lines is named by its first."""
    mark, encoding = fs.sniff(data)
    text = data[len(mark) :].decode(encoding, "replace")
    if not _has_secret(text):
        return []
    lines = text.split("\n")
    found = [number for number, line in enumerate(lines) if _has_secret(line)]
    if not found:
        redacted = set(redact(text).split("\n"))
        found = [number for number, line in enumerate(lines) if line not in redacted][:1]
        # Alone, that line does not show what it is, so none of it can be printed.
        return [Secret(path, found[0] + 1 if found else 0, MARK)]
    return [Secret(path, number + 1, shorten(redact(lines[number]), _LONGEST_SHOWN)) for number in found]


def in_json(path: str, content: Any) -> list[Secret]:
    """Look at each text by itself, since a field's name and an id beside it would look like a secret."""
    texts = [text for text in dict.fromkeys(_texts(content)) if _has_secret(text)]
    return [Secret(path, 0, shorten(redact(text), _LONGEST_SHOWN)) for text in texts]


def _has_secret(text: str) -> bool:
    return redact(text).count(MARK) > text.count(MARK)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
