"""Journal entries and rejections on their way to another machine. They stay JSON, so that no field is lost."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Struct

from session_close.model import places
from session_close.model.proposal import VERBATIM_ORIGINS, Change, Write
from session_close.sharing.sync import folders
from session_close.sharing.sync.folders import Renaming
from session_close.sharing.sync.matching import Link
from session_close.sharing.sync.remote import KEY
from session_close.store.proposals import Rejections

Json = dict[str, Any]
_PLACE_FIELDS = ("file", "to_file", "place")
_CHANGE_FIELDS = ("applied", "declined", "changes")
_LATEST_TIME = 2**35  # seconds; every platform can still print it as a date


class _Target(Struct, frozen=True):
    """What a project is on the other side."""

    key: str
    renaming: Renaming


class Translation:
    """Turns the projects' keys and file names into the remote's, and back."""

    def __init__(self, links: Sequence[Link]) -> None:
        self._switched_off = {project.key for link in links if link.project.why_off for project in link.projects}
        self._outward: dict[str, _Target] = {}
        self._inward: dict[str, _Target] = {}
        for link in links:
            for project in link.projects:
                renaming = folders.to_remote(project, link.identity)
                if link.copy or project.key != link.key or renaming.old != renaming.new:
                    self._outward[project.key] = _Target(link.key, renaming)
                    self._inward[link.key] = _Target(project.key, renaming.reversed())

    def travels(self, content: Json) -> bool:
        """A sync's own writes stay here, and so does all that is about a project which is switched off."""
        return content.get("origin") != "sync" and self._switched_off.isdisjoint(keys_in(content))

    def to_remote(self, content: Json) -> Json:
        return _translated_entry(_without_verbatim_changes(content), self._outward)

    def to_here(self, content: Json) -> Json:
        return _translated_entry(content, self._inward)


def read(data: bytes) -> Json | None:
    """Parse an entry or a proposal's rejections. None if it is damaged, which `doctor` reports."""
    try:
        content = json.loads(data)
        # Both fail on a shape that sync could not work with.
        keys_in(content)
        _without_verbatim_changes(content)
    except (ValueError, RecursionError, TypeError, LookupError, AttributeError):
        return None
    return dict(content)


def keys_in(content: Json) -> set[str]:
    """List the projects that an entry or a file of rejections is about."""
    return {*content.get("projects", ()), *(change["project"] for change in content.get("changes", ()))}


def last_event(content: Json) -> float:
    times = [content.get("at"), content.get("undone")]
    return max((time for time in times if isinstance(time, int | float)), default=0.0)


def is_sound(name: str, content: Json) -> bool:
    """Whether a file from the remote is what its name says, and names no file outside its projects' folders."""
    try:
        if name.startswith("rejections/"):
            return all(map(_is_sound_change, msgspec.convert(content, Rejections).changes))
        write = msgspec.convert(content, Write)
    except msgspec.ValidationError:
        return False
    if name != f"journal/{write.id}.json" or write.origin == "sync":
        return False
    keys = [*write.projects]
    times = [write.at, write.undone, write.moved_to]
    for session in write.sessions:
        keys += session.projects
        times.append(session.source.at)
    for file in write.files:
        if file.project not in write.projects or not _is_sound_place(file.place):
            return False
    if not all(re.fullmatch(KEY, key) for key in keys) or not all(map(_is_sound_time, times)):
        return False
    return all(map(_is_sound_change, (*write.applied, *write.declined)))


def _is_sound_change(change: Change) -> bool:
    own_places = [change.file, change.to_file]
    own_places += [place for place, _ in change.deletes]
    own_places += [line.file for line in change.merged]
    return all(map(_is_sound_place, own_places)) and all(map(_is_sound_time, (change.source.at, change.evidence.at)))


def _is_sound_place(place: str) -> bool:
    relative = place.partition(":")[2]
    for path in (PurePosixPath(relative), PureWindowsPath(relative)):
        if path.anchor or ".." in path.parts:
            return False
    return "\0" not in place


def _is_sound_time(at: float) -> bool:
    return 0 <= at < _LATEST_TIME


def _without_verbatim_changes(content: Json) -> Json:
    """Leave out set-up and the sides of git's conflicts. They state no fact, and can name this machine's programs."""
    result = dict(content)
    for field in _CHANGE_FIELDS:
        if field in content:
            result[field] = [change for change in content[field] if change.get("origin") not in VERBATIM_ORIGINS]
    return result


def _translated_entry(content: Json, targets: Mapping[str, _Target]) -> Json:
    if keys_in(content).isdisjoint(targets):
        return content
    return dict(_translated(content, targets, None))


def _translated(value: Any, targets: Mapping[str, _Target], target: _Target | None) -> Any:
    """Translate a value at any depth. `target` is the project of the nearest object around it."""
    if isinstance(value, list):
        return [_translated(inner, targets, target) for inner in value]
    if not isinstance(value, dict):
        return value
    if "project" in value:
        target = targets.get(str(value["project"]))

    result = {}
    for field, inner in value.items():
        if field == "project" and target:
            result[field] = target.key
        elif field in ("projects", "heads"):
            result[field] = _with_other_keys(inner, targets)
        elif field in _PLACE_FIELDS and target and str(inner).startswith(f"{places.MEMORY}:"):
            result[field] = f"{places.MEMORY}:{target.renaming.name(inner.partition(':')[2])}"
        else:
            result[field] = _translated(inner, targets, target)
    return result


def _with_other_keys(keyed: Any, targets: Mapping[str, _Target]) -> Any:
    """Translate a list of keys, or the keys of a dictionary."""
    keys = [targets[key].key if key in targets else key for key in keyed]
    if isinstance(keyed, dict):
        return dict(zip(keys, keyed.values(), strict=True))
    return keys
