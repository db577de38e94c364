"""Session records by hand, from past transcripts, and as a list."""

import contextlib
import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import capture, missed_sessions, open_sessions
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.session import Session
from session_close.projects.register import register
from session_close.redact import redact
from session_close.sources import transcripts
from session_close.store.records import Record
from session_close.store.sessions import TrackedSession
from session_close.text import DAY, one_line

HISTORY_DAYS = 31


class Listing(Struct, frozen=True):
    records: list[Record]
    open: list[tuple[Project, TrackedSession]]


class Imported(Struct, frozen=True):
    records: list[Record]
    problems: list[str]


def handoff(context: Context, project: Project, written: Handoff, agent: str, session_id: str) -> Record:
    """Store a record that the caller wrote. The session and the agent default to the calling ones."""
    if not written:
        raise SessionCloseError(
            "The handoff is empty.", "Give at least one of --task, --decision, --thread and --next."
        )
    if not context.store.is_tenant:
        session_id = session_id or transcripts.calling_session()
        agent = agent or _agent_of(session_id)
    register(context.projects, project)
    record = Record(
        project=project.name,
        project_key=project.key,
        agent=one_line(redact(agent or "manual")),
        session=one_line(redact(session_id)) or os.urandom(4).hex(),
        at=context.now(),
        via="handoff",
        handoff=written,
    )
    return context.store.records.add(record)


def listing(context: Context, project: Project | None, limit: int) -> Listing:
    """List the latest records and the open sessions, after taking in those that ended without the hook."""
    projects = [project] if project else context.projects.all()
    since = context.now() - HISTORY_DAYS * DAY
    for one in projects:
        missed_sessions.take_in_unreported(context, one, since)

    still_open = []
    for one in projects:
        for session in context.store.sessions.tracked(one.key, is_open=True):
            still_open.append((one, session))
    still_open.sort(key=lambda pair: pair[1].at, reverse=True)
    records = list(islice(context.store.records.latest(project), limit))
    return Listing(records, still_open)


def import_past(context: Context, paths: Sequence[Path], project: Project | None, days: int) -> Imported:
    """Take in the given transcripts or, with none, the agents' own of the last `days`. A bad file stops no other."""
    imported = Imported([], [])
    if not paths:
        paths = _new_transcripts(context, project, context.now() - days * DAY, imported.problems)
        project = None  # it narrowed the search, but each session goes to the projects that it touched

    for given in paths:
        for path in _transcripts_in(given):
            try:
                session = transcripts.read(path)
                records = capture.take_in(context, session, project or _from_elsewhere(context, session))
                imported.records.extend(records)
            except SessionCloseError as error:
                imported.problems.append(str(error))
    return imported


def _agent_of(session_id: str) -> str:
    found = transcripts.find(session_id)
    return found.agent if found else ""


def _new_transcripts(context: Context, project: Project | None, since: float, problems: list[str]) -> list[Path]:
    if project:
        found = open_sessions.on_disk(project, since, problems=problems)
    else:
        found = transcripts.discover(since=since, problems=problems)
    sessions = context.store.sessions
    return [Path(one.path) for one in found if missed_sessions.is_new(sessions, one)]


def _transcripts_in(path: Path) -> list[Path]:
    """List a folder's transcripts, without those of subagents. A file stands for itself."""
    if not path.is_dir():
        return [path]
    found = []
    for file in sorted(path.rglob("*.json*")):
        is_subagents = "subagents" in file.relative_to(path).parts
        if file.name.endswith((".json", ".jsonl", ".jsonl.zst")) and not is_subagents:
            found.append(file)
    return found


def _from_elsewhere(context: Context, session: Session) -> Project | None:
    """Find the project of a session whose folder is not on this machine, by that folder's name."""
    if os.path.isdir(session.cwd):
        return None
    name = re.split(r"[\\/]", session.cwd.rstrip("\\/"))[-1]
    if not name:
        return context.projects.at(context.path("."))
    with contextlib.suppress(SessionCloseError):
        return context.projects.named(name, context.path("."))
    return context.projects.by_name_only(name)
