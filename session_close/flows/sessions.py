"""Session records by hand, from past transcripts, and as a list."""

import contextlib
import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import capture, open_sessions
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


class Listing(NamedTuple):
    records: list[Record]
    open: list[tuple[Project, TrackedSession]]


class Imported(NamedTuple):
    records: list[Record]
    problems: list[str]


def handoff(context: Context, project: Project, written: Handoff, agent: str, session_id: str) -> Record:
    if not any(written):
        raise SessionCloseError(
            "The handoff is empty.", "Give at least one of --task, --decision, --thread and --next."
        )
    session_id = session_id or ("" if context.store.is_tenant else transcripts.calling_session())
    if not agent:
        found = transcripts.find(session_id) if not context.store.is_tenant else None
        agent = found.agent if found else "manual"
    register(context.projects, project)
    who = (one_line(redact(agent)), one_line(redact(session_id)) or os.urandom(4).hex())
    return context.store.records.add(Record(project.name, project.key, *who, context.now(), "handoff", written))


def listing(context: Context, project: Project | None, limit: int) -> Listing:
    """Sessions that ended without the hook are taken in first."""
    projects = [project] if project else context.projects.all()
    for one in projects:
        capture.sweep(context, one, context.now() - HISTORY_DAYS * DAY, skip=transcripts.calling_session())
    store = context.store
    marks = [(one, mark) for one in projects for mark in store.sessions.marks(one.key, is_open=True)]
    return Listing(list(islice(store.records.latest(project), limit)), sorted(marks, key=lambda pair: -pair[1].at))


def import_past(context: Context, paths: Sequence[Path], project: Project | None, days: int) -> Imported:
    """The given transcripts or, with none, every agent's own of the last `days`. A bad file does not stop the rest."""
    since = context.now() - days * DAY
    result = Imported([], [])
    sessions = context.store.sessions
    if not paths:
        found = open_sessions.on_disk(project, since) if project else transcripts.discover(since=since)
        paths, project = [Path(one.path) for one in found if capture.is_new(sessions, one)], None
    for path in (file for given in paths for file in _transcripts_in(given)):
        try:
            session = transcripts.read(path)
            result.records.extend(capture.take_in(context, session, project or _from_elsewhere(context, session)))
        except SessionCloseError as error:
            result.problems.append(str(error))
    return result


def _transcripts_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in sorted(path.rglob("*.json*")) if file.suffix in (".json", ".jsonl"))
    return [file for file in files if "subagents" not in file.relative_to(path).parts]


def _from_elsewhere(context: Context, session: Session) -> Project | None:
    """A session whose folder is not on this machine goes by the folder's name."""
    if os.path.isdir(session.cwd):
        return None
    name = re.split(r"[\\/]", session.cwd.rstrip("\\/"))[-1]
    if not name:
        return context.projects.at(context.path("."))
    with contextlib.suppress(SessionCloseError):
        return context.projects.named(name, context.path("."))
    return context.projects.by_name_only(name)
