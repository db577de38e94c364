"""Our durable JSON files. Each carries the format version, so that an older release refuses a newer store."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from session_close.base import fs
from session_close.base.errors import SessionCloseError

FORMAT = 2


class DamagedError(SessionCloseError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged.", "Restore it from a backup, or delete it; your memory files are intact.")


def load_with_format(path: Path) -> tuple[dict[str, Any], int] | None:
    """Read a file's content and the format that it was written in. None if there is no such file."""
    data = fs.read_bytes(path)
    if data is None:
        return None
    try:
        content = json.loads(data)
    except (ValueError, RecursionError):
        raise DamagedError(path) from None
    if not isinstance(content, dict):
        raise DamagedError(path)
    version = content.pop("format", None)
    if not isinstance(version, int):
        raise DamagedError(path)
    if version > FORMAT:
        raise SessionCloseError(
            f"{path} has format {version}, from a newer session-close; this one reads format {FORMAT}.",
            "Upgrade session-close. Nothing was changed.",
        )
    return content, version


def load(path: Path) -> dict[str, Any] | None:
    """Read a file whose shape is the same in every format."""
    loaded = load_with_format(path)
    return loaded[0] if loaded else None


def load_or_skip(path: Path) -> dict[str, Any] | None:
    """Read one of many files, where a damaged one must not hide the rest. `doctor` names it."""
    try:
        return load(path)
    except DamagedError:
        return None


def known_fields(stored: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Leave out the fields that a later release added."""
    return {name: value for name, value in stored.items() if name in names}


def encode(content: dict[str, Any]) -> bytes:
    """Turn content into one line of JSON."""
    text = json.dumps({"format": FORMAT, **content}, ensure_ascii=False)
    # A path that is not valid Unicode survives as a JSON escape.
    return text.encode("utf-8", "backslashreplace") + b"\n"


def save(path: Path, content: dict[str, Any], *, durable: bool = True) -> None:
    fs.write(path, encode(content), durable=durable)
