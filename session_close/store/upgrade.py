"""Taking over a store of format 1 or 2, which had a JSON file for each of today's rows.

store.json changes first, so that older releases stop writing. One transaction adds the rows, and only files whose rows
read back the same are deleted. A row that is there already stays, so the next command can carry on after a crash.

Format 1 also named files by absolute paths, made item ids from those paths, and had one source for a whole proposal.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import msgspec
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError, explain
from session_close.base.text import digest
from session_close.markdown.document import item_id, read_document
from session_close.markdown.sections import Headings
from session_close.model import places
from session_close.model.project import KnownProject, Project
from session_close.model.proposal import MAIN_FILE_DESCRIPTION, Change, Proposal, Write
from session_close.store import images
from session_close.store.database import (
    FORGOTTEN,
    OLD_PLACES,
    UNREAD,
    DamagedError,
    Database,
    Row,
    decode,
    encode,
    save_format,
)
from session_close.store.images import Images
from session_close.store.journal import Journal
from session_close.store.live import LoggedEvent, State
from session_close.store.proposals import Rejections
from session_close.store.sessions import MARKER, Sessions, StoredConversation, Ticket, TrackedSession, nameless
from session_close.store.sync_state import SyncState

Json = dict[str, Any]
_ORIGINS = {"events": "caller", "rules": "rules", "tidy": "tidy"}
_MOST_EQUAL_ITEMS = 100


def take_in_old_files(database: Database, journal: Journal, headings: Headings, records: Path) -> None:
    """A store that cannot be written, as in an agent's sandbox, is read into memory instead."""
    home = database.home
    try:
        with journal.lock_only():
            save_format(home)
            with database.transaction():
                damaged = _OldFiles(database, journal, headings).copy(_old_files(home, records))
            _clear_away(home, records, damaged)
    except SessionCloseError as refusal:
        with database.standing_in(refusal):
            _OldFiles(database, journal, headings).copy(_old_files(home, records))


def _old_files(home: Path, records: Path) -> list[Path]:
    """The user may have put `records_dir` in one of the old folders, or have named that very folder."""
    paths = [path for place in OLD_PLACES for path in fs.files_in(home / place)]
    if home in (records, records.parent):
        return [path for path in paths if path.parent != records or path.suffix != ".md"]
    return [path for path in paths if home.is_relative_to(records) or not path.is_relative_to(records)]


def _clear_away(home: Path, records: Path, damaged: list[Path]) -> None:
    fs.remove_drafts(home)
    try:
        for path in damaged:
            kept = home / UNREAD / path.relative_to(home)
            fs.make_private(kept.parent)
            fs.move(path, kept)
        # The pending entry tells what its images mean, so it goes after them.
        for path in sorted(_old_files(home, records), key=lambda path: path.name == "pending.entry"):
            path.unlink()
        for path in [*home.glob("cache/*.json"), *home.glob("cache/*.index")]:
            path.unlink()
        for folder in (home / place for place in OLD_PLACES if not records.is_relative_to(home / place)):
            for inner in sorted(folder.rglob("*"), reverse=True):
                inner.rmdir()
            if folder.is_symlink():
                folder.unlink()
            elif folder.is_dir():
                folder.rmdir()
    except OSError as error:
        raise explain(error) from None


class _OldFiles:
    def __init__(self, database: Database, journal: Journal, headings: Headings) -> None:
        self._database = database
        self._journal = journal
        self._headings = headings
        self._named: list[tuple[float, Project]] = []  # in format 1, only the journal knew of --memory-file
        self._tracked: set[str] = set()

    def copy(self, paths: list[Path]) -> list[Path]:
        """Add the rows, and return the files that cannot be read."""
        damaged = []
        # Images come last, since their write tells whether they count.
        for path in sorted(paths, key=lambda path: path.suffix in (".images", ".packed")):
            if path.name.startswith(".") or path.suffix in (".lock", ".entry"):
                continue
            try:
                rows = list(self._rows(path, fs.read_bytes(path) or b""))
            except (DamagedError, ValueError, TypeError, AttributeError, LookupError, msgspec.ValidationError):
                damaged.append(path)
                continue
            for row in rows:
                self._add(row)
        return damaged

    def _add(self, row: Row) -> None:
        if self._database.row(row.kind, row.key) is None:
            self._database.put(row)
            if self._database.row(row.kind, row.key) != row:
                raise SessionCloseError(f"{self._database.path} does not hold what it was given.", "Check the disk.")

    def _rows(self, path: Path, data: bytes) -> Iterator[Row]:
        folder = path.relative_to(self._database.home).parts[0]
        key = path.stem
        if path.suffix in (".images", ".packed"):
            yield from self._images(path, data)
            return
        if path.suffix == ".jsonl":
            yield from _events(key, data)
            return

        content = decode(data, Json, path)
        version = content.pop("format")
        if path.suffix != ".json" or version not in (1, 2):
            raise DamagedError(path)
        # Writes and rejections keep their very JSON, so that `sync` sees no change in them.
        if folder == "journal":
            if version == 1:
                self._note_named_files(content)
                content = msgspec.to_builtins(msgspec.convert(_write(content), Write))
            yield Row("write", key, "", msgspec.convert(content, Write).position, encode(content))
        elif folder == "rejections":
            rejections = msgspec.convert(_rejections(content) if version == 1 else content, Rejections)
            yield Row("rejection", key, "", 0, encode(rejections if version == 1 else content))
        elif folder == "proposals":
            proposal = self._rekeyed(msgspec.convert(_proposal(content) if version == 1 else content, Proposal))
            yield Row("proposal", key, "", proposal.position, encode(proposal))
        elif folder == "projects":
            yield self._of_project(path, content)
        elif folder == "seen":
            # Those releases passed over a session that had only talk. It is looked at again, unless it lost a text.
            is_erased = MARKER.encode() in (fs.read_bytes(self._database.home / "conversations" / path.name) or b"")
            if content["stamp"] == FORGOTTEN or key in self._tracked or is_erased:
                yield Row("seen", nameless(key), "", 0, encode(content["stamp"]))
        elif folder == "conversations":
            if MARKER.encode() in data:
                Sessions(self._database).note_erasure()
            session = content | {"turns": _turns(content), "warnings": ()}
            kept = msgspec.convert({"session": session, "projects": content["projects"]}, StoredConversation)
            yield Row("conversation", key, "", fs.modified_at(path), encode(kept))
        elif folder == "live":
            state = msgspec.convert(content | {"project": msgspec.to_builtins(_project(content["project"]))}, State)
            yield Row("live", key, "", 0, encode(state))
        else:
            shapes = {"disputes": ("dispute", Change), "tickets": ("ticket", Ticket), "sync": ("sync", SyncState)}
            kind, shape = shapes[folder]
            yield Row(kind, key, "", fs.modified_at(path), encode(msgspec.convert(content, shape)))

    def _of_project(self, path: Path, content: Json) -> Row:
        if path.name != "project.json":
            session = msgspec.convert(content, TrackedSession)
            owner, state = path.parts[-3:-1]
            self._tracked.add(path.stem)
            return Row(state, f"{owner}/{path.stem}", owner, session.at, encode(session))
        known = msgspec.convert(content, KnownProject)
        if not known.named_files:
            for _, project in sorted(self._named, key=lambda named: named[0]):
                if project.key == known.key:
                    known = known.with_named_file(project)
        return Row("project", known.key, "", 0, encode(known))

    def _note_named_files(self, write: Json) -> None:
        if not write.get("undone"):
            self._named += [(write["at"], project) for project in map(_project, write["projects"]) if project.chosen]

    def _images(self, path: Path, data: bytes) -> Iterator[Row]:
        if path.suffix == ".packed":
            found = images.unpacked(data.partition(b"\n")[2], path)
        elif path.stem == "pending" and not data:
            return  # the write had only begun
        else:
            found = [decode(data, Images, path)]
            texts = [repr((edit.before, edit.after)) + edit.path for edit in found[0].edits]
            if json.loads(data)["checksum"] != digest(*texts, size=16):
                raise DamagedError(path)

        if path.stem == "pending" and path.with_suffix(".entry").exists():
            yield Row("pending", found[0].id, "", 0, images.packed(found))
            return
        for one in found:
            write = self._journal.entries.find(one.id)
            if write and not write.undone and one.edits and not self._journal.images.key_of(one.id):
                self._journal.images.add(one)
                if self._journal.images.of_write(one.id) != one:
                    raise SessionCloseError(f"{self._database.path} does not hold {path}.", "Check the disk.")

    def _rekeyed(self, proposal: Proposal) -> Proposal:
        """An item's id holds its section's name, and today's release knows more labels as the start of a section."""

        def target(change: Change, place: str, old_id: str, text: str | None) -> str:
            with contextlib.suppress(SessionCloseError):
                items = read_document(places.path_of(proposal.project_of(change), place), self._headings, place).items
                alike = [item.id for item in items if item.text == text]
                if old_id and len(alike) == 1:
                    return alike[0]
            return old_id

        def rekeyed(change: Change) -> Change:
            merged = tuple(replace(one, target=target(change, one.file, one.target, one.text)) for one in change.merged)
            return replace(change, target=target(change, change.file, change.target, change.before), merged=merged)

        dropped = tuple(replace(one, rescue=one.rescue and rekeyed(one.rescue)) for one in proposal.dropped)
        return replace(proposal, changes=tuple(map(rekeyed, proposal.changes)), dropped=dropped)


def _events(session_id: str, log: bytes) -> Iterator[Row]:
    size = 0
    for line in log.split(b"\n"):
        size += len(line)
        # A line that a crash tore was never acknowledged.
        with contextlib.suppress(DamagedError):
            stored = decode(line, Json, session_id)
            fields = {"number": stored["n"], "turns": _turns(stored), "bytes_so_far": size}
            event = msgspec.convert(fields, LoggedEvent)
            yield Row("event", f"{session_id}/{event.number}", session_id, event.number, encode(event))


def _turns(stored: Json) -> list[Json]:
    return [{"id": "", "text": ""} | turn for turn in stored["turns"]]


def _project(stored: Json) -> Project:
    return msgspec.convert(stored | {"settings": {}}, Project)


def _proposal(old: Json) -> Json:
    changes = list(old.get("changes", ()))
    for dropped in old.get("dropped", ()):
        if dropped.get("rescue"):
            changes.append(dropped["rescue"])
    projects = _projects(old, changes)
    new = _with_sessions(old, projects)
    for change in changes:
        _upgrade_change(change, projects, old.get("source", {}))
    new["projects"] = msgspec.to_builtins(list(projects.values()))
    new["index_lines"] = _index_lines(changes, projects)
    return new


def _write(old: Json) -> Json:
    changes = [*old["applied"], *old.get("declined", ())]
    projects = _projects(old, changes)
    new = _with_sessions(old, projects)
    new["projects"] = {key: project.name for key, project in projects.items()}
    new["files"] = []
    for path in old["files"]:
        owner = _owner(path, projects, changes)
        new["files"].append({"project": owner.key, "place": places.place_of(owner, path)})
    for change in changes:
        _upgrade_change(change, projects, old["source"])
    return new


def _rejections(old: Json) -> Json:
    """Only a rejection's text is ever compared, and its file does not say where its project was."""
    for change in old["changes"]:
        change["file"] = f"{places.NAMED}:{PurePath(change['file']).name}"
        change["target"] = ""
        change["deletes"] = []
    return old


def _projects(old: Json, changes: list[Json]) -> dict[str, Project]:
    projects = {}
    for stored in old["projects"]:
        project = _project(stored)
        projects[project.key] = project
    for change in changes:
        folder = PurePath(change["file"]).parent
        if change["op"] == "delete" and folder.name in ("plans", "tasks"):
            key = change["project"]
            projects[key] = replace(projects[key], host_dir=str(folder.parent))
    return projects


def _with_sessions(old: Json, projects: dict[str, Project]) -> Json:
    """Copy the content, with its one source as the one session that it closes."""
    new = dict(old)
    new["origin"] = _ORIGINS.get(old["extractor"], "model")
    source = old.get("source", {})
    if not source.get("at"):
        return new
    kept = []
    for path, text in old.get("kept", ()):
        owner = _owner(path, projects, [])
        kept.append({"project": owner.key, "file": places.place_of(owner, path), "text": text})
    session = {name: source[name] for name in ("turns", "heads", "checked_out") if name in source}
    session.update(source=source, projects=list(projects), kept=kept, handoff=old.get("handoff", {}))
    new["sessions"] = [session]
    return new


def _owner(path: str, projects: dict[str, Project], changes: list[Json]) -> Project:
    """Find the project that a file was changed for."""
    for change in changes:
        if change["file"] == path or path in dict(change.get("deletes", ())):
            return projects[change["project"]]
    for project in projects.values():
        if path == project.memory_file:
            return project
    for project in projects.values():
        if PurePath(path).parent == PurePath(project.memory_dir):
            return project
    return list(projects.values())[0]  # noqa: RUF015  # no project at all is a damaged file


def _upgrade_change(change: Json, projects: dict[str, Project], source: Json) -> None:
    project = projects[change["project"]]
    place = places.place_of(project, change["file"])
    if change.get("target"):
        change["target"] = _new_target(change, place)
    change["deletes"] = [(places.place_of(project, path), digest) for path, digest in change.get("deletes", ())]
    change["file"] = place
    change["source"] = source


def _new_target(change: Json, place: str) -> str:
    """Make the id that the targeted item has now, by finding which of several equal items the old id meant."""
    text = change["before"]
    for occurrence in range(1, _MOST_EQUAL_ITEMS):
        if item_id(change["file"], change["section"], text, occurrence) == change["target"]:
            return item_id(place, change["section"], text, occurrence)
    return str(change["target"])


def _index_lines(changes: list[Json], projects: dict[str, Project]) -> list[Json]:
    lines = []
    changed_files = [(change["project"], change["file"]) for change in changes]
    for key, place in dict.fromkeys(changed_files):
        project = projects[key]
        if places.path_of(project, place) == project.memory_file:
            title = project.name
            description = MAIN_FILE_DESCRIPTION
        else:
            title = places.name_of(place).removesuffix(".md")
            description = f"notes on {project.name}"
        lines.append({"project": key, "file": place, "title": title, "description": description})
    return lines
