"""The sessions that a catch-up is about. They are read one at a time, since together they may not fit in memory."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from session_close.context import Context
from session_close.flows import open_sessions
from session_close.flows.catch_up.extraction import Extractions
from session_close.flows.catch_up.trial import Trial
from session_close.model.outcome import FULL_OUTPUT
from session_close.model.project import GitFacts, Project
from session_close.model.session import Session
from session_close.projects import settings
from session_close.projects.register import register
from session_close.projects.touched import Touched
from session_close.sources import transcripts
from session_close.store.sessions import TrackedSession


class Plan(Struct, frozen=True):
    project: Project
    extractor: str  # as the caller named it; empty for the setting
    sessions: list[TrackedSession]  # oldest first
    calls: Counter[str]  # by extractor
    paid_for: int  # how many of the sessions an earlier try has the events of


def plan(context: Context, project: Project, since: float = 0, extractor: str = "") -> Plan:
    """List the open sessions and count the model calls for them, without making one."""
    trial = Trial(context)
    extractions = Extractions(context, extractor)
    sessions = []
    calls: Counter[str] = Counter()
    paid_for = 0
    for session in _open_since(context, project, since):
        sessions.append(open_sessions.as_tracked(session))
        memories = [trial.memory(one.project, GitFacts()) for one in touched(context, session, project)]
        calls[extractions.extractor(session).name] += extractions.count_calls(session, memories)
        paid_for += extractions.is_kept(session, memories)
    sessions.sort(key=lambda session: session.at)
    return Plan(project, extractor, sessions, calls, paid_for)


def dismiss(context: Context, project: Project, since: float = 0) -> list[TrackedSession]:
    """Mark the open sessions as closed, with no extractor and no change to memory."""
    dismissed = []
    for session in _open_since(context, project, since):
        tracked = open_sessions.as_tracked(session)
        for one in touched(context, session, project):
            register(context.projects, one.project)
            context.store.sessions.track(one.project.key, tracked, is_open=False)
        dismissed.append(tracked)
    return sorted(dismissed, key=lambda session: session.at)


def touched(context: Context, session: Session, project: Project) -> list[Touched]:
    """List what a session is to be closed for: the project or, in a folder of repositories, those that it worked on."""
    within = open_sessions.touched_within(context, session, project)
    still_open = [one for one in within if not open_sessions.is_closed(context, one.project, session)]
    return still_open or [Touched(project, ())]


def _open_since(context: Context, project: Project, since: float) -> Iterator[Session]:
    settings.require_on(project)
    calling = transcripts.calling_session()  # it has not ended
    for session in open_sessions.sessions_of(context, project, FULL_OUTPUT, only_open=True, since=since):
        if session.id != calling and session.ended >= since:
            yield session.unclaimed()
