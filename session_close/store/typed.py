"""Storing typed values as JSON objects with named fields, so that a later release can add one."""

import contextlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from session_close import fs
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.proposal import Proposal
from session_close.store import files

T = TypeVar("T")


def plain(value: Any) -> dict[str, Any]:
    """Turn a value into JSON's types. msgspec alone would write the NamedTuples in it as arrays."""
    content: dict[str, Any] = msgspec.to_builtins(value)
    if isinstance(value, Proposal):
        content["projects"] = [_without_settings(project) for project in value.projects]
    for session in content.get("sessions", ()):
        session["handoff"] = Handoff(*session["handoff"])._asdict()
    return content


def _without_settings(project: Project) -> dict[str, Any]:
    """Settings are read again when a proposal is, since they may change while it waits."""
    fields = project._asdict()
    del fields["settings"]
    return fields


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
        if kind is Proposal:
            content["projects"] = [_in_field_order(Project, project) for project in content["projects"]]
        for session in content.get("sessions", ()):
            session["handoff"] = _in_field_order(Handoff, session.get("handoff", {}))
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


def _in_field_order(kind: type[Project] | type[Handoff], stored: dict[str, Any]) -> list[Any]:
    """List a NamedTuple's values, which is the form that msgspec checks and converts."""
    return list(kind(**files.known_fields(stored, kind._fields)))
