"""Planning the history: journal entries, rejections and session records, each of which travels as a whole file.

A file that is deleted on one side stays on the other, and does not come back.

A record has its project's key in its frontmatter, and its project's name in its own, after the day. On the remote it
has the remote's key, and its folder stands for the name.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Struct

from session_close.base import fs
from session_close.base.text import slug
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import VERBATIM_ORIGINS, Change, FileEdit, Write
from session_close.sharing.sync import folders, plan
from session_close.sharing.sync.clone import blob_id
from session_close.sharing.sync.folders import Renaming
from session_close.sharing.sync.matching import Link
from session_close.sharing.sync.plan import Plan, Secret
from session_close.sharing.sync.remote import KEY, SIZE_LIMIT, Remote, encode, file_name, is_allowed, key_in
from session_close.store import database, records
from session_close.store.database import Row
from session_close.store.proposals import Rejections
from session_close.store.root import Store
from session_close.store.sync_state import Bases

_KINDS = {"journal": "write", "rejections": "rejection"}  # of rows, by their folder on the remote
_KEY_LINE = rb"(?m)^project_key: (\S+)$"
Json = dict[str, Any]
_PLACE_FIELDS = ("file", "to_file", "place")
_CHANGE_FIELDS = ("applied", "declined", "changes")
_LATEST_TIME = 2**35  # seconds; every platform can still print it as a date


class LocalFile(Struct, frozen=True):
    name: str  # on the remote
    path: Path  # of a record, or of the database
    data: bytes
    as_sent: bytes
    content: Json | None = None  # as it is sent; a record has none
    is_from_elsewhere: bool = False


class HistoryPlanner:
    """Adds the history to a plan."""

    def __init__(self, store: Store, remote: Remote, plan: Plan, bases: Bases, links: Sequence[Link]) -> None:
        self._store = store
        self._remote = remote
        self._plan = plan
        self._bases = bases
        self._translation = Translation(links)
        self._links = {link.key: link for link in links if not link.project.why_off}
        self._copies = [link.copy.key for link in self._links.values() if link.copy]
        self._switched_off = {link.key for link in links if link.project.why_off}

    def add_all(self) -> None:
        local_names = set()
        for file in (*self._local_entries(), *self._local_records()):
            if is_allowed(file.name):
                local_names.add(file.name)
                self._add(file)

        folders = [*_KINDS, *(f"projects/{key}/records" for key in self._links)]
        for folder in folders:
            for name in self._remote.names_in(folder):
                if name not in local_names and name not in self._bases and not self._is_switched_off(name):
                    self._take(name, None)

    def _is_switched_off(self, name: str) -> bool:
        """Whether an entry on the remote is about a project that is switched off here."""
        if key_in(name) or not self._switched_off:
            return False
        content = _read_entry(self._remote.data(name) or b"") or {}
        return not self._switched_off.isdisjoint(_keys_in(content))

    def _add(self, local: LocalFile) -> None:
        """Send one of this machine's files, take the remote's version of it, or leave both as they are."""
        base = self._bases.get(local.name, "")
        theirs = self._remote.blobs.get(local.name, "")
        ours = blob_id(local.as_sent)
        if ours == theirs:
            self._plan.bases_after_write[local.name] = theirs
            # What came in for a copy now belongs to the project that replaces it.
            if any(key.encode() in local.data for key in self._copies):
                self._take(local.name, local)
        elif ours == base:
            if theirs:
                self._take(local.name, local)
        elif theirs and theirs != base and self._is_older(local):
            self._take(local.name, local)
        else:
            self._send(local)

    def _is_older(self, local: LocalFile) -> bool:
        """Decide between two changed versions of an entry: a write can be undone, and then approved again."""
        if local.content is None:
            return False
        theirs = self._remote.json(local.name) or {}
        return _last_event(local.content) < _last_event(theirs)

    def _send(self, local: LocalFile) -> None:
        plan = self._plan
        if len(local.as_sent) > SIZE_LIMIT:
            plan.warnings.append(f"{local.path} is not synced. It is over {SIZE_LIMIT // fs.MB} MB.")
            return
        found = _secrets_in(local)
        if found:
            plan.secrets += found
            return
        plan.outgoing[local.name] = local.as_sent
        plan.sent_history += 1
        plan.bases_after_push[local.name] = blob_id(local.as_sent)
        if local.content is None:
            plan.used_keys.add(key_in(local.name))
        else:
            plan.used_keys |= _keys_in(local.content)
        if local.name.startswith("journal/") and not local.is_from_elsewhere:
            plan.sent_writes[Path(local.name).stem] = local.name not in self._bases

    def _take(self, name: str, local: LocalFile | None) -> None:
        """Plan to write the remote's version of a file here, in place of `local` if there is one."""
        is_taken = self._take_record(name, local) if key_in(name) else self._take_entry(name, local)
        if is_taken:
            self._plan.bases_after_write[name] = self._remote.blobs[name]

    def _local_entries(self) -> Iterator[LocalFile]:
        for folder, kind in _KINDS.items():
            for row in self._store.database.rows(kind):
                content = _read_entry(row.data)
                if content is None or not self._translation.travels(content):
                    continue
                is_from_elsewhere = bool(content.pop("elsewhere", False))
                content = self._translation.to_remote(content)
                name = f"{folder}/{row.key}.json"
                yield LocalFile(name, self._store.database.path, row.data, encode(content), content, is_from_elsewhere)

    def _take_entry(self, name: str, local: LocalFile | None) -> bool:
        content = self._remote.json(name)
        if content is None or not _is_sound(name, content):
            self._remote.ignore(name)
            return False
        kind = _KINDS[Path(name).parent.name]
        old = self._store.database.row(kind, Path(name).stem)
        if old and not local:
            return False  # a write that stays on this machine
        content = self._translation.to_here(content)
        if kind == "write":
            content["elsewhere"] = local is None or local.is_from_elsewhere
        position = content.get("moved_to") or content.get("at", 0)
        self._plan.incoming_entries.append((old, Row(kind, Path(name).stem, "", position, database.encode(content))))
        return True

    def _local_records(self) -> Iterator[LocalFile]:
        owners: dict[str, tuple[Project, Link]] = {}
        for link in self._links.values():
            for project in link.projects:
                owners[project.key] = (project, link)

        for path in self._store.records.paths():
            # The folder can be a vault, with many notes of the user's.
            parts = re.fullmatch(records.NAME, path.name)
            data = _read(path) if parts else b""
            if parts and _key_of(data) in owners:
                project, link = owners[_key_of(data)]
                rest = parts["rest"].removeprefix(f"{slug(project.name)}-")
                name = f"projects/{link.key}/records/{parts['day']}-{rest}"
                yield LocalFile(name, path, data, _with_key(data, link.key))

    def _take_record(self, name: str, local: LocalFile | None) -> bool:
        link = self._links[key_in(name)]
        data = self._remote.data(name) or b""
        parts = re.fullmatch(records.NAME, file_name(name))
        if not parts or _key_of(data) != link.key:
            self._remote.ignore(name)
            return False
        record = records.parse(data, Path(name))
        if record and self._store.sessions.seen(record.agent, record.session) == database.FORGOTTEN:
            return False
        path = self._store.records.folder / f"{parts['day']}-{slug(link.project.name)}-{parts['rest']}"
        data = _with_key(data, link.project.key)
        edits = self._plan.incoming_records
        if local and local.path == path:
            edits.append(FileEdit(str(path), local.data, data))
        elif os.path.lexists(path):
            return False  # not ours to replace: a link, or a note of the user's
        else:
            edits.append(FileEdit(str(path), None, data))
            if local:
                edits.append(FileEdit(str(local.path), local.data, None))
        return True


def _read(path: Path) -> bytes:
    """Read a regular file. Anything else, such as a link, counts as empty."""
    if path.is_symlink() or not path.is_file():
        return b""
    return fs.read_bytes(path) or b""


def _key_of(record: bytes) -> str:
    found = re.search(_KEY_LINE, record)
    return found[1].decode("utf-8", "replace") if found else ""


def _with_key(record: bytes, key: str) -> bytes:
    line = f"project_key: {key}".encode()
    return re.sub(_KEY_LINE, lambda _: line, record, count=1)


def _secrets_in(local: LocalFile) -> list[Secret]:
    if local.content is None:
        in_name = plan.in_name(str(local.path.parent), local.path.name)
        # The key's line would be taken for a secret.
        return in_name or plan.in_text(str(local.path), re.sub(_KEY_LINE, b"", local.as_sent, count=1))
    return plan.in_json(f"{local.path} ({local.name})", local.content)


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
        return content.get("origin") != "sync" and self._switched_off.isdisjoint(_keys_in(content))

    def to_remote(self, content: Json) -> Json:
        return _translated_entry(_without_verbatim_changes(content), self._outward)

    def to_here(self, content: Json) -> Json:
        return _translated_entry(content, self._inward)


def _read_entry(data: bytes) -> Json | None:
    """Parse an entry or a proposal's rejections. None if it is damaged, which `doctor` reports."""
    try:
        content = json.loads(data)
        # Both fail on a shape that sync could not work with.
        _keys_in(content)
        _without_verbatim_changes(content)
    except (ValueError, RecursionError, TypeError, LookupError, AttributeError):
        return None
    return dict(content)


def _keys_in(content: Json) -> set[str]:
    """List the projects that an entry or a file of rejections is about."""
    return {*content.get("projects", ()), *(change["project"] for change in content.get("changes", ()))}


def _last_event(content: Json) -> float:
    times = [content.get("at"), content.get("undone")]
    return max((time for time in times if isinstance(time, int | float)), default=0.0)


def _is_sound(name: str, content: Json) -> bool:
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
    if _keys_in(content).isdisjoint(targets):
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
