"""`catch-up`: all of a project's open sessions, oldest first and read one at a time, as one proposal."""

from collections import Counter
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import discovery
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import count, digest, iso_date
from session_close.close import extract, index, pipeline, present, read, reconcile
from session_close.close.extract import Extracted
from session_close.close.extractors import table
from session_close.close.extractors.brief import Brief
from session_close.close.extractors.calls import STILL_OPEN
from session_close.close.extractors.chunks import Answer, KeptAnswers
from session_close.close.extractors.table import Extractor
from session_close.close.identify import Request, Subject
from session_close.close.read import unclosed_turns
from session_close.close.trial import Trial, net_proposal
from session_close.context import Context
from session_close.git.repository import Repository
from session_close.memory.project_memory import ProjectMemory
from session_close.model.event import Extraction
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Proposal
from session_close.model.session import FULL_OUTPUT, Session
from session_close.projects import settings
from session_close.projects.finder import register
from session_close.projects.touched import Touched
from session_close.review import log
from session_close.review.approval import Review
from session_close.sessions import intake, open_sessions
from session_close.store.sessions import TrackedSession


class Extractions:
    """Gives each session's events, from the cache or else from the extractor."""

    def __init__(self, context: Context, extractor_name: str) -> None:
        self._context = context
        self.request = Request(extractor=extractor_name or context.config.extractor)
        self._kept = KeptAnswers(context.store.cache)

    def extractor(self, session: Session) -> Extractor:
        return table.choose(self.request.extractor, session.agent)

    def is_kept(self, session: Session, memories: list[ProjectMemory]) -> bool:
        return self._kept.get(self._key(session, memories)) is not None

    def count_calls(self, session: Session, memories: list[ProjectMemory]) -> int:
        context = self._context
        turns = unclosed_turns(session, memories)
        if not turns or self.is_kept(session, memories):
            return 0
        brief = Brief(session, memories, turns, session.warnings, context.config, context.now())
        return table.count_calls(self.extractor(session), brief, context.store.cache)

    def extract(self, session: Session, subject: Subject, memories: list[ProjectMemory]) -> Extracted:
        key = self._key(session, memories)
        answer = self._kept.get(key)
        if answer:
            extractor = self.extractor(session)
            extraction = Extraction(answer.events, answer.handoff)
            return Extracted(extraction, extractor.origin, extractor.name, memories)

        extracted = extract.extract(self._context, self.request, subject, memories)
        if extracted.origin == "model" and unclosed_turns(session, memories):
            extraction = extracted.extraction
            self._kept.keep(key, Answer(extraction.events, extraction.handoff, withdrawn=()))
        return extracted

    def _key(self, session: Session, memories: list[ProjectMemory]) -> str:
        """Make a session's key in the cache.

        The memory's content is left out: an event about a line that has changed since is dropped, and says so.
        """
        extractor = self.extractor(session)
        model = self._context.config.model
        last_turn = session.turns[-1]
        projects = [memory.project.key for memory in memories]
        return digest("session", session.key, last_turn.id, extractor.name, model, *projects, size=32)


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
        memories = [trial.memory(one.project, GitFacts()) for one in _touched(context, session, project)]
        calls[extractions.extractor(session).name] += extractions.count_calls(session, memories)
        paid_for += extractions.is_kept(session, memories)
    sessions.sort(key=lambda session: session.at)
    return Plan(project, extractor, sessions, calls, paid_for)


def dismiss(context: Context, project: Project, since: float = 0) -> list[TrackedSession]:
    """Mark the open sessions as closed, with no extractor and no change to memory."""
    dismissed = []
    for session in _open_since(context, project, since):
        tracked = open_sessions.as_tracked(session)
        for one in _touched(context, session, project):
            register(context.projects, one.project)
            context.store.sessions.track(one.project.key, tracked, is_open=False)
        dismissed.append(tracked)
    return sorted(dismissed, key=lambda session: session.at)


def _touched(context: Context, session: Session, project: Project) -> list[Touched]:
    """List what a session is to be closed for: the project or, in a folder of repositories, those that it worked on."""
    within = open_sessions.touched_within(context, session, project)
    still_open = [one for one in within if not open_sessions.is_closed(context, one.project, session)]
    return still_open or [Touched(project, ())]


def _open_since(context: Context, project: Project, since: float) -> Iterator[Session]:
    settings.require_on(project)
    calling = discovery.calling_session()  # it has not ended
    for session in open_sessions.sessions_of(context, project, FULL_OUTPUT, only_open=True, since=since):
        if session.id != calling and session.ended >= since:
            yield session.unclaimed()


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

    proposal = net_proposal(context, trial, closes)
    pipeline.save_proposal(context, proposal)
    if not proposal.changes:
        _close_without_review(context, proposal)
    return proposal


def propose_notes(context: Context) -> None:
    """Save a proposal for each project whose notes are not all in one that waits."""
    waiting = Review(context).waiting()
    held = {note_id for proposal in waiting for note_id in proposal.notes}
    for project in context.projects.all():
        unheld = [
            one
            for one in context.store.notes.all(project.key)
            if one.event and not one.settled_by and one.id not in held
        ]
        if unheld and not project.why_off:
            trial = Trial(context)
            trial.memory(context.projects.current(project, context.cwd), GitFacts())
            pipeline.save_proposal(context, net_proposal(context, trial, []))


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
    for one in _touched(context, session, project):
        git = Repository(one.project).facts(session.started, session.ended, session.branch)
        # The session may have run in a worktree that is gone, and the files are those of the project as it is now.
        memory = trial.memory(project if one.project.key == project.key else one.project, git)
        touched.append(replace(one, project=memory.project, git=git))
        read.add_surroundings(context, extractions.request, session, memory)
        memories.append(memory)
    subject = Subject(session, touched, session.warnings, named=True)

    extracted = extractions.extract(session, subject, memories)
    reconciled = reconcile.reconcile(context, subject, extracted, with_notes=False)
    proposal = present.present(context, subject, extracted, reconciled)
    if reconciled.session.turns and not proposal.changes and pipeline.proves_nothing(proposal):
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
    intake.keep_conversation(context.store, session, close.projects, context.now())


def _close_without_review(context: Context, proposal: Proposal) -> None:
    sessions = context.store.sessions
    for closed in proposal.sessions:
        for project in proposal.projects:
            tracked = sessions.find_tracked(project.key, closed.source.agent, closed.source.id, is_open=True)
            if tracked and project.key in closed.projects:
                sessions.track(project.key, tracked, is_open=False)
                log.write_record(context.store, project, closed.source, closed.handoff, "model")
