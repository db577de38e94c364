"""What search covers. Surveying only looks at stamps; a file is read once the index finds that it has changed."""

import contextlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.search import entries
from session_close.model.hit import Entry
from session_close.model.project import Project
from session_close.store.search.tables import FIRST_FACT, FIRST_RECORD, FIRST_TURN, Source
from session_close.text import DAY, digest

if TYPE_CHECKING:
    from session_close.model.write import Write

# By file name: the time of change in nanoseconds, the size and the inode.
Stamps = dict[str, tuple[int, int, int]]
_RECORD_NAME = re.compile(r"(?P<date>.{10})-(?P<session>.*)-(?P<clock>\d{6})(?:\.(?P<number>\d+))?\.md")
_NANOSECONDS = 1e9


class _Memory(NamedTuple):
    project: Project
    stamp: str


class Survey:
    """The files to index, as they are now. `fingerprint` changes whenever any of them does."""

    def __init__(self, context: Context, cwd: Path | None, now: float) -> None:
        self._context = context
        store = context.store
        self._store = store
        self._now = now
        self._record_stamps = _stamps(store.records.folder, ".md")
        projects = _projects(context, cwd)
        self._project_keys = [project.key for project in projects]
        self._memories = _memories(context, projects)
        self._personal_stamp = self._stamp_personal_file()
        state = (
            _folder_stamp(store.sessions.conversations),
            now // DAY,
            store.config.keep_conversations_days,
            time.tzname,
            store.home,
            fs.stamp(store.records.folder),
            # A hash of numbers is the same in every process, and far quicker than one of their text.
            hash(tuple(self._record_stamps.values())),
            [memory.stamp for memory in self._memories],
            self._personal_stamp,
        )
        self.fingerprint = digest(repr(state), size=32)

    def sources(self) -> dict[str, Source]:
        """List everything to index, by a name that stays the same when it changes."""
        return self._conversations() | self._records() | self._facts()

    def _conversations(self) -> dict[str, Source]:
        days = self._store.config.keep_conversations_days
        if not days:
            return {}
        oldest_kept = self._now - days * DAY
        folder = self._store.sessions.conversations
        stamps = _stamps(folder, ".json")
        found = {}
        # The oldest comes first, so that the latest turns have the highest ids.
        for name in sorted(stamps, key=stamps.__getitem__):
            changed_at = stamps[name][0] / _NANOSECONDS
            if changed_at >= oldest_kept:
                read = partial(self._read_conversation, name)
                found[f"conversation {name}"] = self._source(FIRST_TURN, stamps[name], read)
        return found

    def _records(self) -> dict[str, Source]:
        folder = self._store.records.folder
        found = {}
        for session, names in _record_names_by_session(self._record_stamps).items():
            stamp = [(str(folder), name, self._record_stamps[name]) for name in names]
            read = partial(entries.of_records, folder, names)
            found[f"records {session}"] = self._source(FIRST_RECORD, stamp, read)
        return found

    def _facts(self) -> dict[str, Source]:
        found = {}
        for project, stamp in self._memories:
            read = partial(self._read_memory, project)
            found[f"memory {project.key}"] = self._source(FIRST_FACT, stamp, read)
        if self._personal_stamp:
            found["personal"] = self._source(FIRST_FACT, self._personal_stamp, self._read_personal_file)
        return found

    def _stamp_personal_file(self) -> str:
        file = fs.stamp(self._store.personal_file)
        if not file:
            return ""
        journal = fs.stamp(self._store.home / "journal")
        return digest(repr((file, journal, self._project_keys, self._store.config.headings)))

    def _source(self, first: int, stamp: object, read: Callable[[], Iterator[Entry]]) -> Source:
        def read_or_report() -> list[Entry]:
            try:
                return list(read())
            except SessionCloseError as error:
                self._context.report(f"Left out of the search: {error}")
                return []

        # An entry holds its local date and its path.
        state = (stamp, time.tzname, self._store.home)
        return Source(first, digest(repr(state), size=32), read_or_report)

    def _read_conversation(self, name: str) -> Iterator[Entry]:
        return entries.of_conversation(self._store, self._store.sessions.conversations / name)

    def _read_memory(self, project: Project) -> Iterator[Entry]:
        return entries.of_memory(self._context, project, self._writes)

    def _read_personal_file(self) -> Iterator[Entry]:
        return entries.of_personal_file(self._context, self._project_keys, self._writes)

    @cached_property
    def _writes(self) -> list["Write"]:
        return self._store.journal.writes()


def _projects(context: Context, cwd: Path | None) -> list[Project]:
    """List the known projects, and the one at `cwd`."""
    projects = {project.key: project for project in context.projects.all()}
    if cwd and not context.store.is_tenant:
        here = context.projects.at(cwd)
        projects[here.key] = here
    return list(projects.values())


def _memories(context: Context, projects: list[Project]) -> list[_Memory]:
    """Stamp the memory of each project that is known, or has any."""
    known = {project.key for project in context.projects.known}
    journal = fs.stamp(context.store.home / "journal")
    memories = []
    for project in projects:
        own_files = [fs.stamp(file) for file in project.main_files]
        in_folder = _stamps(Path(project.memory_dir), ".md")
        if in_folder or any(own_files) or project.key in known:
            # A memory file outside the memory folder has its topics in a folder of its own name.
            topics = [_stamps(Path(os.path.splitext(file)[0]), ".md") for file in project.main_files]
            state = (project.memory_file, own_files, in_folder, topics, journal, context.config.headings)
            memories.append(_Memory(project, digest(repr(state))))
    return memories


def _record_names_by_session(stamps: Stamps) -> dict[str, list[str]]:
    """Group the names of record files by session, the oldest first."""
    dated = []
    for name in stamps:
        parts = _RECORD_NAME.fullmatch(name)
        if parts:
            order = (parts["date"], parts["clock"], int(parts["number"] or 1))
            dated.append((order, parts["session"], name))
    names = defaultdict(list)
    for _, session, name in sorted(dated):
        names[session].append(name)
    return names


def _folder_stamp(folder: Path) -> tuple[str, int]:
    """Stamp a folder whose files are only ever replaced whole. Inodes tell apart two changes in one clock tick."""
    with contextlib.suppress(OSError), os.scandir(folder) as files:
        return fs.stamp(folder), sum(map(os.DirEntry.inode, files))
    return "", 0


def _stamps(folder: Path, suffix: str) -> Stamps:
    """Stamp each of a folder's files. There may be thousands, and every search does this."""
    found = {}
    with contextlib.suppress(OSError), _opened(folder) as opened, os.scandir(opened) as files:
        for file in files:
            if not file.name.endswith(suffix) or file.name.startswith("."):
                continue
            try:
                info = file.stat()
            except OSError:
                continue
            found[file.name] = (info.st_mtime_ns, info.st_size, info.st_ino)
    return found


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[Path | int]:
    """Open a folder, where the system allows it. Looking at its files through a descriptor halves the time."""
    if os.scandir not in os.supports_fd:
        yield folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
