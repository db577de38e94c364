"""`stats`: what one store holds. Its tenants are other stores, and are not counted."""

import contextlib

from session_close.base.errors import SessionCloseError
from session_close.context import Context
from session_close.memory.traces import personal_traces, traces
from session_close.model.proposal import Write
from session_close.review.approval import Review
from session_close.store.live import State

SessionKey = tuple[str, str]  # an agent and its id for the session


def stats(context: Context) -> dict[str, int]:
    """Count a store. `events` are recorded turns, `observations` current facts, and `summaries` session records."""
    writes = context.store.journal.writes()
    records = list(context.store.records.latest())
    live_sessions = context.store.live.states.all()
    events = _events_by_session(context, live_sessions)
    open_sessions = _tracked_sessions(context, is_open=True)
    closed_sessions = _tracked_sessions(context, is_open=False)
    recorded_sessions = {(record.agent, record.session) for record in records}
    all_sessions = set(events) | open_sessions | closed_sessions | recorded_sessions
    standing_writes = [write for write in writes if write.files and not write.undone]
    running_sessions = [state for state in live_sessions if not state.report]
    return {
        "sessions": len(all_sessions),
        "events": sum(events.values()),
        "observations": _count_facts(context, writes),
        "summaries": len(records),
        "projects": len(context.projects.known),
        "writes": len(standing_writes),
        "live_sessions": len(running_sessions),
        "open_sessions": len(open_sessions),
        "waiting_proposals": len(Review(context).waiting()),
    }


def _events_by_session(context: Context, live_sessions: list[State]) -> dict[SessionKey, int]:
    conversations = context.store.sessions.conversations
    events = {}
    for kept in filter(None, map(conversations.find, conversations.times())):
        events[kept.session.agent, kept.session.id] = len(kept.session.turns)
    for state in live_sessions:
        if state.report:
            # The report also counts the tool calls that the kept conversation leaves out.
            events[state.agent, state.id] = state.report.events
        else:
            events[state.agent, state.id] = context.store.live.count(state.id)
    return events


def _tracked_sessions(context: Context, *, is_open: bool) -> set[SessionKey]:
    return {(session.agent, session.id) for session in context.store.sessions.tracked(None, is_open=is_open)}


def _count_facts(context: Context, writes: list[Write]) -> int:
    found = []
    with contextlib.suppress(SessionCloseError):
        found += personal_traces(context, writes)
    for project in context.projects.all():
        # `doctor` names a memory file that cannot be read.
        with contextlib.suppress(SessionCloseError):
            found += traces(context, project, writes)
    return sum(trace.state != "superseded" for trace in found)
