"""What search covers. Surveying only looks at stamps; a file is read once the index finds that it has changed."""

import contextlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.model.hit import Entry
from session_close.model.project import Project
from session_close.store import records
from session_close.store.search.index import FIRST_FACT, FIRST_RECORD, FIRST_TURN, Source
from session_close.text import DAY, digest

if TYPE_CHECKING:
    from session_close.model.write import Write

Stamps = dict[str, tuple[int, int, int]]
_RECORD_NAME = re.compile(r"(.{10})-(.*)-(\d{6})(?:\.(\d+))?\.md")


class Survey:
    def __init__(self, context: Context, cwd: Path | None, now: float, report: Callable[[str], None]) -> None:
        self.context, self.store, self.report = context, context.store, report
        store, self.now = self.store, now
        self.records = _stamps(store.records.folder, ".md")
        projects = [*context.projects.all(), *([context.projects.at(cwd)] if cwd and not store.is_tenant else [])]
        journal = fs.stamp(store.home / "journal")
        self.memory: dict[str, tuple[Project, str]] = {}
        for project in {project.key: project for project in projects}.values():
            named = [fs.stamp(file) for file in project.own_files]
            beside = _stamps(Path(project.memory_dir), ".md")
            if beside or any(named) or any(known.key == project.key for known in context.projects.known):
                stamp = digest(repr((project.memory_file, named, beside, journal, store.config.headings)))
                self.memory[project.key] = project, stamp
        parts = (
            _replacements(store.sessions.conversations),
            (now // DAY, store.config.keep_conversations_days, time.tzname, store.home),
            # A hash of numbers is the same in every process, and far quicker than one of their text.
            (fs.stamp(store.records.folder), hash(tuple(self.records.values()))),
            [stamp for _, stamp in self.memory.values()],
        )
        self.fingerprint = digest(repr(parts), size=32)

    def sources(self) -> dict[str, Source]:
        found, days = {}, self.store.config.keep_conversations_days
        for name, stamp in sorted(_stamps(self.store.sessions.conversations, ".json").items(), key=lambda s: s[1]):
            if days and stamp[0] / 1e9 >= self.now - days * DAY:
                found[f"conversation {name}"] = self._source(FIRST_TURN, stamp, partial(self._turns, name))
        sessions = defaultdict(list)
        for name in sorted(self.records):
            if parts := _RECORD_NAME.fullmatch(name):
                sessions[parts[2]].append((parts[1], parts[3], int(parts[4] or 1), name))
        for session, versions in sessions.items():
            names = [name for *_, name in sorted(versions)]
            stamps = [(str(self.store.records.folder), name, self.records[name]) for name in names]
            found[f"records {session}"] = self._source(FIRST_RECORD, stamps, partial(self._records, names))
        for key, (project, memory) in self.memory.items():
            found[f"memory {key}"] = self._source(FIRST_FACT, memory, partial(self._facts, project))
        return found

    def _source(self, first: int, stamp: object, read: Callable[[], Iterator[Entry]]) -> Source:
        def entries() -> list[Entry]:
            try:
                return list(read())
            except SessionCloseError as error:
                self.report(f"Left out of the search: {error}")
                return []

        return Source(first, digest(repr((stamp, time.tzname, self.store.home)), size=32), entries)

    def _turns(self, name: str) -> Iterator[Entry]:
        path = self.store.sessions.conversations / name
        if kept := self.store.sessions.kept(path):
            session = kept.session
            whole = Entry("conversation", "", session.ended, kept.projects, str(path), session.agent, session.id)
            for turn in session.turns:
                if turn.role != "tool" and turn.text.strip():
                    yield whole._replace(text=turn.text, at=turn.at or whole.at, role=turn.role, turn=turn.id)

    def _records(self, names: list[str]) -> Iterator[Entry]:
        """The last of a session's records is its best. One in a vault may have had a secret pasted into it."""
        from session_close.redact import redact

        read = filter(None, (records.read(self.store.records.folder / name) for name in names))
        for record in {(one.project_key, one.agent, one.session): one for one in read}.values():
            task, decisions, threads, action = record.handoff
            if text := redact("\n".join(dict.fromkeys(filter(None, (task, *decisions, *threads, action))))):
                project = {record.project_key: record.project}
                yield Entry("record", text, record.at, project, record.path, record.agent, record.session)

    def _facts(self, project: Project) -> Iterator[Entry]:
        from session_close.flows import history
        from session_close.memory import sections

        by_id = {write.id: write for write in self._writes}
        for trace in history.traces(self.context, project, self._writes):
            kind = "superseded" if trace.state == "superseded" else "fact"
            is_decision = sections.role_of(trace.section, self.store.config.headings) == "decisions"
            entry = Entry(kind, trace.text, 0.0, {project.key: project.name}, trace.file, section=trace.section)
            entry = entry._replace(type="decision" if is_decision else "")
            steps = [step for step in trace.history if step.applied]
            if step := next((step for step in steps if step.text == trace.text), steps[0] if steps else None):
                write = by_id[step.write]
                change = next(change for change in write.applied if step.text in (change.after, change.before))
                at, event = change.evidence.at or change.source.at or write.at, change.type.lower() or entry.type
                yield entry._replace(at=at, agent=step.agent, session=step.session, type=event)
            else:
                # Of a line written by hand, only its file's date is known.
                with contextlib.suppress(OSError):
                    entry = entry._replace(at=os.path.getmtime(trace.file))
                yield entry

    @cached_property
    def _writes(self) -> list["Write"]:
        return self.store.journal.writes()


def _replacements(folder: Path) -> tuple[str, int]:
    """A stamp for a folder whose files are only ever replaced whole. Inodes tell apart two changes in a clock tick."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return fs.stamp(folder), sum(map(os.DirEntry.inode, entries))
    return "", 0


def _stamps(folder: Path, suffix: str) -> Stamps:
    """As fs.stamp, for thousands of files at each search. Going through the open folder halves the time."""
    found = {}
    with contextlib.suppress(OSError), contextlib.ExitStack() as held:
        place: Path | int = folder
        if os.scandir in os.supports_fd:
            held.callback(os.close, place := os.open(folder, os.O_RDONLY))
        for entry in held.enter_context(os.scandir(place)):
            name = entry.name
            if name.endswith(suffix) and name[0] != ".":
                try:
                    info = entry.stat()
                except OSError:
                    continue
                found[name] = (info.st_mtime_ns, info.st_size, info.st_ino)
    return found
