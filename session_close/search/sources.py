"""What search covers. Surveying only looks at stamps; a source is read once the index finds that it has changed."""

import contextlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from session_close.base import fs, home
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, digest
from session_close.context import Context
from session_close.model.project import Project
from session_close.model.proposal import Write
from session_close.redact import redact
from session_close.search.index import FIRST_FACT, FIRST_RECORD, FIRST_TURN, Indexed, Source, Survey
from session_close.store import records
from session_close.store.root import Store

if TYPE_CHECKING:
    from session_close.memory.traces import Trace

# By file name: the time of change in nanoseconds, the size and the inode.
Stamps = dict[str, tuple[int, int, int]]
Writes = Callable[[], Sequence[Write]]  # the journal is read only if some memory has changed


def of_conversation(store: Store, key: str) -> Iterator[Indexed]:
    """Yield what the user and the assistant said in a kept conversation."""
    kept = store.sessions.conversations.find(key)
    if not kept:
        return
    session = kept.session
    for turn in session.turns:
        if turn.role == "tool" or not turn.text.strip():
            continue
        yield Indexed(
            kind="conversation",
            text=turn.text,
            at=turn.at or session.ended,
            projects=kept.projects,
            source=str(store.database.path),
            agent=session.agent,
            session=session.id,
            role=turn.role,
            turn=turn.id,
        )


def of_records(folder: Path, names: list[str]) -> Iterator[Indexed]:
    """Yield each session's last record, which is its best. `names` has the oldest first."""
    latest = {}
    for name in names:
        record = records.read(folder / name)
        if record:
            latest[record.project_key, record.agent, record.session] = record
    for record in latest.values():
        handoff = record.handoff
        lines = [handoff.last_task, *handoff.decisions, *handoff.open_threads, handoff.next_action]
        distinct = dict.fromkeys(line for line in lines if line)
        # A record in a vault may have had a secret pasted into it.
        text = redact("\n".join(distinct))
        if text:
            projects = {record.project_key: record.project}
            yield Indexed("record", text, record.at, projects, record.path, record.agent, record.session)


def of_memory(context: Context, project: Project | None, names: dict[str, str], journal: Writes) -> Iterator[Indexed]:
    """Yield a project's facts, current and superseded, or else the personal ones, for a search in any of `names`."""
    # Most searches find memory unchanged, and need no markdown.
    from session_close.markdown import sections
    from session_close.memory.traces import personal_traces, traces

    writes = journal()
    writes_by_id = {write.id: write for write in writes}
    for trace in traces(context, project, writes) if project else personal_traces(context, writes):
        role = sections.role_of(trace.section, context.config.headings)
        entry = Indexed(
            kind="superseded" if trace.state == "superseded" else "fact",
            text=f"{trace.label} › {trace.text}" if trace.label else trace.text,
            at=0.0,
            projects=names,
            source=trace.file,
            type="decision" if role == "decisions" else "",
            section=trace.section,
        )
        yield _with_origin(entry, trace, writes_by_id)


def _with_origin(entry: Indexed, trace: "Trace", writes_by_id: dict[str, Write]) -> Indexed:
    """Add when, and in which session, a fact was said."""
    applied = [step for step in trace.history if step.applied]
    if not applied:
        # Of a line written by hand, only its file's date is known.
        return replace(entry, at=fs.modified_at(trace.file))
    in_these_words = [step for step in applied if step.text == trace.text]
    step = (in_these_words or applied)[0]
    write = writes_by_id[step.write]
    change = next(change for change in write.applied if step.text in (change.after, change.before))
    return replace(
        entry,
        at=change.evidence.at or change.source.at or write.at,
        agent=step.agent,
        session=step.session,
        type=change.type.lower() or entry.type,
    )


def survey(context: Context, cwd: Path | None) -> Survey:
    store = context.store
    days = store.config.keep_conversations_days
    oldest_kept = context.now() - days * DAY
    # The oldest comes first, so that the latest turns have the highest ids.
    kept = {key: at for key, at in store.sessions.conversations.times().items() if days and at >= oldest_kept}
    folder = store.records.folder
    stamps = _stamps(folder)
    facts = _facts(context, _projects(context, cwd))

    def sources() -> dict[str, Source]:
        found = {}
        for key, stored_at in kept.items():
            found[f"conversation {key}"] = _source(context, FIRST_TURN, stored_at, partial(of_conversation, store, key))
        for session, names in _record_names_by_session(stamps).items():
            stamp = [(str(folder), name, stamps[name]) for name in names]
            found[f"records {session}"] = _source(context, FIRST_RECORD, stamp, partial(of_records, folder, names))
        return found | facts

    # A hash of numbers is the same in every process, and far quicker than one of their text.
    numbers = hash((*kept.values(), *stamps.values()))
    state = (numbers, time.tzname, store.home, home.stamp(folder), [source.stamp for source in facts.values()])
    return Survey(digest(repr(state), size=32), sources)


def _source(context: Context, first: int, stamp: object, read: Callable[[], Iterator[Indexed]]) -> Source:
    def read_or_report() -> list[Indexed]:
        try:
            return list(read())
        except SessionCloseError as error:
            context.report(f"Left out of the search: {error}")
            return []

    # An entry holds its local date and its path.
    state = (stamp, time.tzname, context.store.home)
    return Source(first, digest(repr(state), size=32), read_or_report)


def _projects(context: Context, cwd: Path | None) -> list[Project]:
    """List the known projects, and the one at `cwd`."""
    projects = {project.key: project for project in context.projects.all()}
    if cwd and not context.store.is_tenant:
        here = context.projects.at(cwd)
        projects[here.key] = here
    return list(projects.values())


def _facts(context: Context, projects: list[Project]) -> dict[str, Source]:
    """List the memory of each project that is known or has any, and the personal file."""
    known = {project.key for project in context.projects.known}
    writes = cache(context.store.journal.writes)
    for_all = (home.stamp(context.store.database.signal("history")), context.config.headings)
    found = {}
    for project in projects:
        own_files = [home.stamp(file) for file in project.main_files]
        in_folder = _stamps(Path(project.memory_dir))
        if in_folder or any(own_files) or project.key in known:
            # A memory file outside the memory folder has its topics in a folder of its own name.
            topics = [_stamps(Path(os.path.splitext(file)[0])) for file in project.main_files]
            state = (project.memory_file, own_files, in_folder, topics, for_all)
            read = partial(of_memory, context, project, {project.key: project.name}, writes)
            found[f"memory {project.key}"] = _source(context, FIRST_FACT, state, read)

    personal = home.stamp(context.store.personal_file)
    if personal:
        keys = [project.key for project in projects]
        read = partial(of_memory, context, None, dict.fromkeys(keys, "personal"), writes)
        found["personal"] = _source(context, FIRST_FACT, (personal, keys, for_all), read)
    return found


def _record_names_by_session(stamps: Stamps) -> dict[str, list[str]]:
    """Group the names of record files by session, the oldest first."""
    dated = []
    for name in stamps:
        parts = re.fullmatch(records.NAME, name)
        if parts:
            order = (parts["day"], parts["clock"], int(parts["number"] or 1))
            dated.append((order, parts["session"], name))
    names = defaultdict(list)
    for _, session, name in sorted(dated):
        names[session].append(name)
    return names


def _stamps(folder: Path) -> Stamps:
    """Stamp each of a folder's markdown files. There may be thousands, and every search does this."""
    found = {}
    with contextlib.suppress(OSError), os.scandir(folder) as files:
        for file in files:
            if not file.name.endswith(".md") or file.name.startswith("."):
                continue
            try:
                info = file.stat()
            except OSError:
                continue
            found[file.name] = (info.st_mtime_ns, info.st_size, info.st_ino)
    return found
