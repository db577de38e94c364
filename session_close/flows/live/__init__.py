"""The live lifecycle, for agents that have no transcript: start, record, stop, end. A stop is an ordinary close."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from session_close import checked
from session_close.context import Context
from session_close.deliver import snapshots
from session_close.deliver.fitting import tokens
from session_close.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.extract import extractors
from session_close.flows import capture, missed_sessions, saving
from session_close.flows.close.identify import LiveSession, Request
from session_close.flows.live import intake
from session_close.model.event import Extraction
from session_close.model.project import Project
from session_close.model.session import Session, Turn
from session_close.projects import settings
from session_close.projects.register import register
from session_close.store import tenants
from session_close.store.live import Live, Report, State
from session_close.store.sessions import file_name
from session_close.text import digest


class Started(Struct, frozen=True):
    session_id: str
    context: str
    context_tokens: int


def project_for(context: Context, name: str) -> Project:
    """Find a caller's project. A name that nothing here has becomes a project without a folder."""
    name = checked.text(name, "project", checked.LONGEST_PATH)
    try:
        return context.project(name)
    except NotFoundError:
        if "/" in name or os.sep in name or name.startswith("~"):
            raise
        return context.projects.by_name_only(checked.name(name, "project"))


def resume_for(context: Context, project_name: str, prompt: str, budget: int | None = None) -> str:
    """Make a project's resume, after taking in its latest sessions."""
    project = project_for(context, project_name)
    missed_sessions.take_in_recent(context, project)
    return snapshots.resume_of(context, project, budget, checked.text(prompt, "prompt"))


def start(
    context: Context,
    project_name: str,
    prompt: str,
    content_id: str,
    agent: str,
    timestamp: intake.Moment,
    budget: int | None = None,
) -> Started:
    """Begin a session. Each start has an id of ours, so a caller's repeated id overwrites nothing."""
    project = project_for(context, project_name)
    settings.require_on(project)
    text = resume_for(context, project_name, prompt, budget)
    now = context.now()
    started = intake.moment(timestamp, now)
    state = State(
        id=tenants.new_session_id(context.store),
        agent=checked.name(agent, "agent"),
        content_session_id=checked.name(content_id, "content_session_id") if content_id else "",
        project=project,
        started=started,
        lag=now - started,
        cwd=project.checkout if context.cwd else "",
    )
    turns = []
    if prompt.strip():
        first_turn = intake.message(prompt, "user")
        turns.append(replace(first_turn, at=started))
    register(context.projects, project)
    Live(context.store.home).begin(state, turns)
    return Started(state.id, text, tokens(text))


def message(context: Context, session_id: str, content: str, role: str, timestamp: intake.Moment) -> int:
    """Record a message, and return its event's number."""
    turn = intake.message(content, role)
    at = intake.moment(timestamp, 0.0)
    return _add(context, session_id, [replace(turn, at=at)])


def tool_use(context: Context, session_id: str, tool: str, given: Any, returned: Any, *, failed: bool = False) -> int:
    """Record a tool call, and return its event's number."""
    state = Live(context.store.home).get(session_id)
    turns = intake.tool_use(tool, given, returned, state.cwd, failed=failed)
    return _add(context, session_id, turns)


def file_change(context: Context, session_id: str, path: str) -> int:
    """Record that a file changed, and return the event's number."""
    if not checked.text(path, "path", checked.LONGEST_PATH).strip():
        raise SessionCloseError("path is empty.", "Name the file that changed.")
    return tool_use(context, session_id, "Edit", {"path": path}, "")


def _add(context: Context, session_id: str, turns: Sequence[Turn]) -> int:
    live = Live(context.store.home)
    with live.locked(session_id) as state:
        if state.report:
            raise ConflictError(f"Session {state.id} is stopped.", "Start a new session to record more.")
        session_time = context.now() - state.lag
        dated_turns = [replace(turn, at=turn.at or session_time) for turn in turns]
        return live.append(state.id, dated_turns)


def stop(context: Context, session_id: str, events: Extraction | None = None, extractor: str = "rules") -> Report:
    """Close a session. A failure leaves it running, and a second stop only returns the first one's report."""
    live = Live(context.store.home)
    with live.locked(session_id) as state:
        report = state.report
        if report is None:
            report = _close(context, state, events, extractor)
            live.save(replace(state, report=report))
        live.drop_log(state.id)
    return report


def end(context: Context, session_id: str) -> Report:
    """Finish a session, stopping it first if need be."""
    report = stop(context, session_id)
    live = Live(context.store.home)
    state = live.get(session_id)
    if not state.ended:
        live.save(replace(state, ended=True))
    return report


def _close(context: Context, state: State, given: Extraction | None, extractor: str) -> Report:
    store = context.store
    project = context.projects.with_present_settings(state.project)
    if given is None:
        extractors.choose(extractor)  # a wrong name fails here, before anything is stored
    events = Live(store.home).events(state.id)
    session = _as_session(state, events)
    records = capture.take_in(context, session, project)
    request = Request(events=given, extractor=extractor, live=LiveSession(session, project))
    proposal = saving.propose_and_save(context, request)

    # The kept conversation is about to be the only copy of acknowledged events, and is not flushed when written.
    kept = store.sessions.conversations / file_name(session.agent, session.id)
    with contextlib.suppress(FileNotFoundError), open(kept, "r+b") as file:
        os.fsync(file.fileno())
    observations = sum(change.origin == "event" for change in proposal.changes)
    entries = 0
    if kept.exists():
        entries = sum(turn.role != "tool" for turn in session.turns)
    recorded = bool(records)
    # A close with nothing to review writes the caller's handoff as a record at once.
    if not recorded and proposal.sessions[0].handoff:
        recorded = any(state.id in path.name for path in store.records.paths())
    return Report(state.id, len(events), observations, recorded, entries, proposal.id)


def _as_session(state: State, events: Sequence[tuple[int, Sequence[Turn]]]) -> Session:
    turns = []
    for number, event_turns in events:
        for position, turn in enumerate(event_turns):
            if turn.text.strip():
                turn_id = digest(state.id, f"{number}/{position}", size=16)
                turns.append(replace(turn, id=turn_id))
    times = [turn.at for turn in turns] or [state.started]
    return Session(state.id, state.agent, tuple(turns), min(times), max(times), cwd=state.cwd)
