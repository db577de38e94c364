"""The live lifecycle, for agents that have no transcript: start, record, stop, end. A stop is an ordinary close."""

import json
import os
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import echoes, fields
from session_close.agents.conversation import Conversation
from session_close.base.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.base.text import digest
from session_close.close import pipeline
from session_close.close.extractors import table
from session_close.close.identify import LiveSession, Request
from session_close.context import Context
from session_close.deliver import snapshots
from session_close.deliver.fitting import tokens
from session_close.model import checked
from session_close.model.event import Extraction
from session_close.model.project import Project
from session_close.model.session import FULL_OUTPUT, Session, Turn
from session_close.projects import settings
from session_close.projects.finder import register
from session_close.redact import redact
from session_close.sessions import intake
from session_close.store import root
from session_close.store.live import LoggedEvent, Report, State
from session_close.store.sessions import key_of

DEEPEST = 100
Moment = datetime | float | str | None


def moment(value: Moment, default: float) -> float:
    """Read a caller's timestamp as seconds since the epoch."""
    if value is None:
        return default
    if isinstance(value, datetime):
        value = value.isoformat()
    at = fields.moment(value)
    if at:
        return at
    raise SessionCloseError("timestamp is not a time after 1970.", "Give ISO 8601, or seconds since the epoch.")


def _message_turn(content: str, role: str) -> Turn:
    """Make a message's turn. A system message is the host's text: searchable, but never the user's word."""
    if role not in ("user", "assistant", "system"):
        raise SessionCloseError("role is not allowed.", "It must be user, assistant or system.")
    if not checked.text(content, "content").strip():
        raise SessionCloseError("content is empty.", "Send the message's text.")
    said = redact(echoes.without_injected(content))
    if role == "user":
        return Turn("user", said, "", kind="prose")
    if role == "system":
        return Turn("assistant", said, "", kind="recap")
    return Turn("assistant", said, "", kind="prose")


def _tool_turns(tool: str, given: Any, returned: Any, cwd: str, *, failed: bool = False) -> list[Turn]:
    """Make a tool call's turns; none for a call of our own. Without a `cwd`, the paths in it stay mere text."""
    tool = checked.name(tool, "tool_name")
    conversation = Conversation(FULL_OUTPUT)
    conversation.move(cwd)
    arguments = _arguments(tool, _as_text(given, "tool_input"))
    call = conversation.call(tool, arguments)
    conversation.complete(call, _as_text(returned, "tool_output"), failed)
    if call.mark:
        return []
    turns = []
    for entry in conversation.entries:
        turn = Turn(entry.role, entry.text, "", kind=entry.kind, output=entry.output, failed=entry.failed)
        if cwd:
            turn = replace(turn, paths=entry.paths, cwd=entry.cwd)
        turns.append(turn)
    return turns


def _arguments(tool: str, given: str) -> fields.Record:
    # A reader shows an argument without its name, and only the name tells that "hunter2" is a password.
    given = redact(given)
    table = fields.embedded(given)
    if table:
        return dict(_cleaned(table, "tool_input"))
    kind = fields.kind_of(tool, {})
    if kind == "shell":
        field = "command"
    elif kind == "write" and "\n" not in given:
        field = "path"
    else:
        field = "input"
    return {field: given.replace("\0", "")}


def _as_text(value: Any, field: str) -> str:
    if value is None or isinstance(value, str):
        return checked.text(value or "", field)
    as_json = json.dumps(_cleaned(value, field), ensure_ascii=False, indent=1)
    return checked.text(as_json, field)


def _cleaned(value: Any, field: str, depth: int = 0) -> Any:
    """Redact each string before JSON escapes it, and take out the one character that no path may hold."""
    if depth > DEEPEST:
        raise SessionCloseError(f"{field} is nested more than {DEEPEST} deep.", "Send it as a string.")
    if isinstance(value, dict):
        return {str(key): _cleaned(item, field, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, field, depth + 1) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    text = checked.text(str(value), field)
    return redact(text.replace("\0", ""))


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
    intake.take_in_recent(context, project)
    return snapshots.resume_of(context, project, budget, checked.text(prompt, "prompt"))


def start(
    context: Context,
    project_name: str,
    prompt: str,
    content_id: str,
    agent: str,
    timestamp: Moment,
    budget: int | None = None,
) -> Started:
    """Begin a session. Each start has an id of ours, so a caller's repeated id overwrites nothing."""
    project = project_for(context, project_name)
    settings.require_on(project)
    text = resume_for(context, project_name, prompt, budget)
    now = context.now()
    started = moment(timestamp, now)
    state = State(
        id=root.new_session_id(context.store),
        agent=checked.name(agent, "agent"),
        content_session_id=checked.name(content_id, "content_session_id") if content_id else "",
        project=project,
        started=started,
        lag=now - started,
        cwd=project.checkout if context.cwd else "",
    )
    turns = []
    if prompt.strip():
        first_turn = _message_turn(prompt, "user")
        turns.append(replace(first_turn, at=started))
    register(context.projects, project)
    context.store.live.save(state, turns)
    return Started(state.id, text, tokens(text))


def message(context: Context, session_id: str, content: str, role: str, timestamp: Moment) -> int:
    """Record a message, and return its event's number."""
    turn = _message_turn(content, role)
    at = moment(timestamp, 0.0)
    return _add(context, session_id, [replace(turn, at=at)])


def tool_use(context: Context, session_id: str, tool: str, given: Any, returned: Any, *, failed: bool = False) -> int:
    """Record a tool call, and return its event's number."""
    state = context.store.live.get(session_id)
    turns = _tool_turns(tool, given, returned, state.cwd, failed=failed)
    return _add(context, session_id, turns)


def file_change(context: Context, session_id: str, path: str) -> int:
    """Record that a file changed, and return the event's number."""
    if not checked.text(path, "path", checked.LONGEST_PATH).strip():
        raise SessionCloseError("path is empty.", "Name the file that changed.")
    return tool_use(context, session_id, "Edit", {"path": path}, "")


def _add(context: Context, session_id: str, turns: Sequence[Turn]) -> int:
    live = context.store.live
    with live.locked(session_id) as state:
        if state.report:
            raise ConflictError(f"Session {state.id} is stopped.", "Start a new session to record more.")
        session_time = context.now() - state.lag
        dated_turns = [replace(turn, at=turn.at or session_time) for turn in turns]
        return live.append(state.id, dated_turns)


def stop(context: Context, session_id: str, events: Extraction | None = None, extractor: str = "rules") -> Report:
    """Close a session. A failure leaves it running, and a second stop only returns the first one's report."""
    live = context.store.live
    with live.locked(session_id) as state:
        report = state.report
        if report is None:
            report = _close(context, state, events, extractor)
            live.save(replace(state, report=report))
    return report


def end(context: Context, session_id: str) -> Report:
    """Finish a session, stopping it first if need be."""
    report = stop(context, session_id)
    live = context.store.live
    state = live.get(session_id)
    if not state.ended:
        live.save(replace(state, ended=True))
    return report


def _close(context: Context, state: State, given: Extraction | None, extractor: str) -> Report:
    store = context.store
    project = context.projects.with_present_settings(state.project)
    if given is None:
        table.choose(extractor)  # a wrong name fails here, before anything is stored
    events = store.live.events.all(state.id)
    session = _as_session(state, events)
    records = intake.take_in(context, session, project)
    request = Request(events=given, extractor=extractor, live=LiveSession(session, project))
    proposal = pipeline.propose_and_save(context, request)

    observations = sum(change.origin == "event" for change in proposal.changes)
    entries = 0
    if key_of(session.agent, session.id) in store.sessions.conversations.times():
        entries = sum(turn.role != "tool" for turn in session.turns)
    recorded = bool(records)
    # A close with nothing to review writes the caller's handoff as a record at once.
    if not recorded and proposal.sessions[0].handoff:
        recorded = any(state.id in path.name for path in store.records.paths())
    return Report(state.id, len(events), observations, recorded, entries, proposal.id)


def _as_session(state: State, events: Sequence[LoggedEvent]) -> Session:
    turns = []
    for event in events:
        for position, turn in enumerate(event.turns):
            if turn.text.strip():
                turn_id = digest(state.id, f"{event.number}/{position}", size=16)
                turns.append(replace(turn, id=turn_id))
    times = [turn.at for turn in turns] or [state.started]
    return Session(state.id, state.agent, tuple(turns), min(times), max(times), cwd=state.cwd)
