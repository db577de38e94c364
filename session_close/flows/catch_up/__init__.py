"""`catch-up`: all of a project's open sessions, oldest first, as one proposal.

Each session goes through the phases of a close, against the memory as the earlier ones would leave it (`trial`).
"""

from collections.abc import Callable

from msgspec.structs import replace

from session_close.context import Context
from session_close.errors import NotFoundError, SessionCloseError
from session_close.extract.calls import STILL_OPEN
from session_close.flows import capture, open_sessions, record, saving
from session_close.flows.catch_up import backlog, net_result
from session_close.flows.catch_up.backlog import Plan, dismiss, plan
from session_close.flows.catch_up.extraction import Extractions
from session_close.flows.catch_up.trial import Trial
from session_close.flows.close import index, present, read, reconcile
from session_close.flows.close.identify import Subject
from session_close.git.repository import Repository
from session_close.model.outcome import FULL_OUTPUT
from session_close.model.project import Project
from session_close.model.proposal import Proposal
from session_close.model.session import Session
from session_close.projects.register import register
from session_close.store.sessions import TrackedSession
from session_close.text import count, iso_date

__all__ = ["Plan", "catch_up", "dismiss", "plan"]


def catch_up(context: Context, planned: Plan, starting: Callable[[int], None]) -> Proposal:
    """Save one proposal for the planned sessions. `starting` is told the position of each before it is read."""
    trial = Trial(context)
    extractions = Extractions(context, planned.extractor)
    closes = []
    for position, tracked in enumerate(planned.sessions):
        starting(position)
        try:
            session = _read(context, tracked)
            close = _close(context, trial, extractions, session.unclaimed(), planned.project)
        except SessionCloseError as error:
            raise _stopped_at(tracked, position, error) from None
        trial.take(close)
        _note_as_open(context, session, close)
        closes.append(close)

    proposal = net_result.proposal(context, trial, closes)
    saving.save_proposal(context, proposal)
    if not proposal.changes:
        _close_without_review(context, proposal)
    return proposal


def _read(context: Context, tracked: TrackedSession) -> Session:
    session = open_sessions.load(context, tracked.id, tracked.transcript, FULL_OUTPUT)
    if session is None or not session.turns:
        hint = "Put the file back, or mark the sessions closed unread with --dismiss."
        raise NotFoundError("Its transcript can no longer be read.", hint)
    return session


def _close(context: Context, trial: Trial, extractions: Extractions, session: Session, project: Project) -> Proposal:
    """Make the proposal of one session, which is never saved."""
    touched = []
    memories = []
    for one in backlog.touched(context, session, project):
        git = Repository(one.project).facts(session.started, session.ended, session.branch)
        # The session may have run in a worktree that is gone, and the files are those of the project as it is now.
        memory = trial.memory(project if one.project.key == project.key else one.project, git)
        touched.append(replace(one, project=memory.project, git=git))
        read.add_surroundings(context, extractions.request, session, memory)
        memories.append(memory)
    subject = Subject(session, touched, session.warnings, named=True)

    extracted = extractions.extract(session, subject, memories)
    reconciled = reconcile.reconcile(context, subject, extracted)
    proposal = present.present(context, subject, extracted, reconciled)
    if reconciled.session.turns and not proposal.changes and saving.proves_nothing(proposal):
        left_open = replace(reconciled.session, projects=())
        proposal = replace(proposal, sessions=(left_open,))
    return index.index(proposal, memories)


def _stopped_at(session: TrackedSession, sessions_done: int, error: SessionCloseError) -> SessionCloseError:
    message = f"Stopped at {session.agent} session {session.id} of {iso_date(session.at)}. {error.message}"
    hint = error.hint.replace(STILL_OPEN, "")
    if sessions_done:
        hint += f" What is done ({count(sessions_done, 'session')}) is kept, and is not paid for again."
    return SessionCloseError(message, f"{hint} Run this again to go on.".strip())


def _note_as_open(context: Context, session: Session, close: Proposal) -> None:
    """Track a session that no hook may have reported, so that approving the proposal closes it."""
    for project in close.projects:
        register(context.projects, project)
        context.store.sessions.track(project.key, open_sessions.as_tracked(session), is_open=True)
    capture.keep_conversation(context.store, session, close.projects, context.now())


def _close_without_review(context: Context, proposal: Proposal) -> None:
    sessions = context.store.sessions
    for closed in proposal.sessions:
        for project in proposal.projects:
            tracked = sessions.find_tracked(project.key, closed.source.agent, closed.source.id, is_open=True)
            if tracked and project.key in closed.projects:
                sessions.track(project.key, tracked, is_open=False)
                record.write(context.store, project, closed.source, closed.handoff, "model")
