"""Storing typed values as JSON objects with named fields, so that a later release can add one."""

import contextlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from session_close.base import fs
from session_close.model.proposal import Proposal
from session_close.store import files

T = TypeVar("T")


def plain(value: Any) -> dict[str, Any]:
    """Turn a value into JSON's types. A project's settings are left out, since they may change while it waits."""
    content: dict[str, Any] = msgspec.to_builtins(value)
    if isinstance(value, Proposal):
        for project in content["projects"]:
            del project["settings"]
    return content


def save(path: Path, value: object) -> None:
    files.save(path, plain(value))


def load(path: Path, kind: type[T]) -> T | None:
    """Read a value, in any format up to today's. None if there is no such file."""
    loaded = files.load_with_format(path)
    if loaded is None:
        return None
    content, version = loaded
    value = convert(content, kind, version)
    if value is None:
        raise files.DamagedError(path)
    return value


def convert(content: dict[str, Any], kind: type[T], version: int = files.FORMAT) -> T | None:
    """Turn stored JSON into a value, using up `content`. None if it has the wrong shape."""
    try:
        if version == 1:
            from session_close.store import format1

            content = format1.upgraded(content, kind)
        return msgspec.convert(content, kind)
    except (ValueError, TypeError, AttributeError, LookupError, msgspec.ValidationError):
        return None


def load_all(folder: Path, kind: type[T]) -> list[T]:
    """Read every value in a folder, but for damaged files, which `doctor` names."""
    values = []
    for name in fs.names_in(folder, ".json"):
        with contextlib.suppress(files.DamagedError):
            value = load(folder / name, kind)
            if value is not None:
                values.append(value)
    return values
