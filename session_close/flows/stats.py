"""`stats`: what one store holds. Its tenants are other stores, and are not counted."""

import contextlib

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import history
from session_close.flows.review import Review
from session_close.store.live import Live


def stats(context: Context) -> dict[str, int]:
    """`events` are recorded turns, `observations` are current facts, and `summaries` are sessions' records."""
    store, writes = context.store, context.store.journal.writes()
    events = {}
    for name in fs.names_in(store.sessions.conversations, ".json"):
        if kept := store.sessions.kept(store.sessions.conversations / name):
            events[kept.session.agent, kept.session.id] = len(kept.session.turns)
    live = Live(store.home)
    states = list(live.all())
    # A stopped session's report also counts the tool calls that its kept conversation leaves out.
    events |= {(one.agent, one.id): one.report.events if one.report else live.count(one.id) for one in states}
    records = list(store.records.latest())
    opened, closed = (
        {
            (mark.agent, mark.id)
            for known in context.projects.known
            for mark in store.sessions.marks(known.key, is_open=state)
        }
        for state in (True, False)
    )
    facts = 0
    for project in context.projects.all():
        # `doctor` names a memory file that cannot be read.
        with contextlib.suppress(SessionCloseError):
            facts += sum(trace.state != "superseded" for trace in history.traces(context, project, writes))
    return {
        "sessions": len({*events, *opened, *closed, *((record.agent, record.session) for record in records)}),
        "events": sum(events.values()),
        "observations": facts,
        "summaries": len(records),
        "projects": len(context.projects.known),
        "writes": sum(bool(write.files) and not write.undone for write in writes),
        "live_sessions": sum(not one.report for one in states),
        "open_sessions": len(opened),
        "waiting_proposals": len(Review(context).waiting()),
    }
