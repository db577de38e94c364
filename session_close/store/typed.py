"""Storing typed values as JSON objects with named fields, so that a later release can add one."""

import contextlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from session_close import fs
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.store import files

T = TypeVar("T")


def plain(value: Any) -> dict[str, Any]:
    """msgspec would write the two NamedTuples in our values as arrays."""
    content: dict[str, Any] = msgspec.to_builtins(value)
    if "projects" in content:
        content["projects"] = [project._asdict() for project in value.projects]
    if "handoff" in content:
        content["handoff"] = value.handoff._asdict()
    return content


def save(path: Path, value: object) -> None:
    files.save(path, plain(value))


def load(path: Path, kind: type[T]) -> T | None:
    content = files.load(path)
    if content is None:
        return None
    try:
        if "projects" in content:
            content["projects"] = [_named(Project, project) for project in content["projects"]]
        if "handoff" in content:
            content["handoff"] = _named(Handoff, content["handoff"])
        return msgspec.convert(content, kind)
    except (ValueError, TypeError, AttributeError, msgspec.ValidationError):
        raise files.DamagedError(path) from None


def load_all(folder: Path, kind: type[T]) -> list[T]:
    """Without damaged files, which `doctor` names."""
    found = []
    for name in fs.names_in(folder, ".json"):
        with contextlib.suppress(files.DamagedError):
            if (value := load(folder / name, kind)) is not None:
                found.append(value)
    return found


def _named(kind: type[Project] | type[Handoff], fields: dict[str, Any]) -> object:
    return kind(**{name: value for name, value in fields.items() if name in kind._fields})
