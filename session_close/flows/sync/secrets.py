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
    found = []
    for number, line in enumerate(lines, 1):
        if _has_secret(line):
            found.append(Secret(path, number, _shown(line)))
    if found:
        return found
    # The secret spans lines. Alone, its first does not show what it is, so none of it can be printed.
    return [Secret(path, _first_redacted_line(text), MARK)]


def in_json(path: str, content: Any) -> list[Secret]:
    """Look at each text by itself, since a field's name and an id beside it would look like a secret."""
    texts = [text for text in dict.fromkeys(_texts(content)) if _has_secret(text)]
    return [Secret(path, 0, _shown(text)) for text in texts]


def in_name(path: str, name: str) -> list[Secret]:
    """Look at the name of a file in a folder, or at a project's name or origin."""
    return [Secret(redact(path), 0, _shown(name))] if _has_secret(name) else []


def _first_redacted_line(text: str) -> int:
    """Return the number, from 1, of the first line that redaction changes; 0 if that cannot be told."""
    redacted_lines = set(redact(text).split("\n"))
    for number, line in enumerate(text.split("\n"), 1):
        if line not in redacted_lines:
            return number
    return 0


def _shown(text: str) -> str:
    return shorten(redact(text), _LONGEST_SHOWN)


def _has_secret(text: str) -> bool:
    return redact(text).count(MARK) > text.count(MARK)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _texts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
