"""`catch-up`: the open sessions, oldest first, and the waiting notes as one proposal."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from session_close.agents import discovery
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import count, iso_date
from session_close.close import batches, index, pipeline, present, read, reconcile
from session_close.close.batches import Extractions
from session_close.close.extractors import table
from session_close.close.extractors.calls import STILL_OPEN
from session_close.close.identify import Subject
from session_close.close.trial import Trial, net_proposal
from session_close.context import Context
from session_close.git.repository import Repository
from session_close.memory.project_memory import ProjectMemory
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Proposal
from session_close.model.session import FULL_OUTPUT, OUTCOME_LIMIT, Session
from session_close.projects import settings
from session_close.projects import touched as touching
from session_close.projects.finder import register
from session_close.projects.touched import Touched
from session_close.review import log
from session_close.review.approval import Review
from session_close.sessions import intake, notes, open_sessions
from session_close.store.sessions import TrackedSession


class Planned(Struct, frozen=True):
    project: Project
    session: TrackedSession
    with_it: Sequence[TrackedSession] = ()  # the later ones that go to the model in the same call


class Plan(Struct):
    projects: Sequence[Project]
    extractor: str  # as the caller named it; empty for the setting
    sessions: list[Planned] = []  # oldest first
    calls: Counter[str] = field(default_factory=Counter)  # by extractor
    characters: int = 0  # that they send
    paid_for: int = 0  # how many of the sessions an earlier try has the events of


def plan(context: Context, projects: Sequence[Project], since: float = 0, extractor: str = "") -> Plan:
    """List the open sessions and count the model calls for them, without making one."""
    trial = Trial(context)
    extractions = Extractions(context, extractor)
    made = Plan(projects, extractor)

    def add_call(project: Project, sessions: Sequence[Session], memories: list[ProjectMemory]) -> None:
        first, *later = map(open_sessions.as_tracked, sessions)
        made.sessions += [Planned(project, first, later), *(Planned(project, one) for one in later)]
        chosen = extractions.extractor(sessions[0])
        brief = extractions.brief(batches.joined(sessions, memories), memories)
        is_paid_for = extractions.kept(sessions[0], memories) is not None
        calls = 0 if is_paid_for or not brief.turns else table.count_calls(chosen, brief, context.store.cache)
        made.calls[chosen.name] += calls
        made.characters += sum(map(len, brief.pieces())) if calls else 0
        made.paid_for += is_paid_for

    for project in projects:
        short: dict[tuple[str, ProjectMemory], list[tuple[Session, int]]] = defaultdict(list)
        for session in _open_since(context, project, since):
            touched = [one.project for one in _subject(context, session, project).touched]
            memories = [trial.memory(one, GitFacts()) for one in touched]
            chosen = extractions.extractor(session)
            size = sum(map(len, extractions.brief(session, memories).turn_texts()))
            needs_a_call = chosen.origin == "model" and size and not extractions.kept(session, memories)
            if needs_a_call and size <= batches.SHORT and len(touched) == 1:
                # Only the start of a tool's output is sent, and many sessions are held here.
                turns = tuple(replace(turn, output=turn.output[:OUTCOME_LIMIT]) for turn in session.turns)
                short[chosen.name, trial.real[touched[0].key]].append((replace(session, turns=turns), size))
            else:
                add_call(project, [session], memories)
        for (_, memory), found in short.items():
            found.sort(key=lambda one: one[0].ended)
            for positions in batches.packed([size for _, size in found]):
                add_call(project, [found[position][0] for position in positions], [memory])
    made.sessions.sort(key=lambda planned: planned.session.at)
    return made


def every_project(context: Context, since: float) -> list[Project]:
    """List the projects that are switched on, with those that only transcripts know of."""
    intake.take_in_all(context, since)
    return [project for project in context.projects.all() if not project.why_off]


def dismiss(context: Context, project: Project, since: float = 0) -> list[TrackedSession]:
    """Mark the open sessions as closed, with no extractor and no change to memory."""
    dismissed = []
    for session in _open_since(context, project, since):
        tracked = open_sessions.as_tracked(session)
        for one in _subject(context, session, project).touched:
            register(context.projects, one.project)
            context.store.sessions.track(one.project.key, tracked, is_open=False)
        dismissed.append(tracked)
    return sorted(dismissed, key=lambda session: session.at)


def _subject(context: Context, session: Session, project: Project) -> Subject:
    """Say what a session is to be closed for: the project or, in a folder of repositories, those that it worked on."""
    everywhere = touching.identify(session, context.projects).touched
    within = open_sessions.part_of(everywhere, project)
    still_open = [one for one in within if not open_sessions.is_closed(context, one.project, session)]
    touched = still_open or [Touched(project, ())]
    keys = [one.project.key for one in touched]
    others = [one for one in everywhere if one.project.key not in keys]
    return Subject(session, touched, session.warnings, named=True, others=others)


def _open_since(context: Context, project: Project, since: float) -> Iterator[Session]:
    settings.require_on(project)
    calling = discovery.calling_session()  # it has not ended
    for session in open_sessions.sessions_of(context, project, FULL_OUTPUT, only_open=True, since=since):
        if session.id == calling or session.ended < since:
            continue
        touched, _, switched_off = touching.identify(session, context.projects)
        if not switched_off:
            notes.take_in(context.store, session, touched)
            yield session.unclaimed()
        elif any(one.tells == "nothing" for one in switched_off):  # or it would be said to wait for ever
            context.store.sessions.track(project.key, open_sessions.as_tracked(session), is_open=False)
        else:
            context.report(f"Session {session.id} is left out. {settings.off_notice(switched_off[0])}")


def catch_up(context: Context, planned: Plan, starting: Callable[[int], None]) -> Proposal:
    """Save one proposal for the planned sessions. `starting` is told the position of each before it is read."""
    trial = Trial(context)
    extractions = Extractions(context, planned.extractor)
    closes = []
    for position, (project, tracked, with_it) in enumerate(map(astuple, planned.sessions)):
        starting(position)
        try:
            session, *others = (_read(context, one) for one in (tracked, *with_it))
            close = _close(context, trial, extractions, [one.unclaimed() for one in (session, *others)], project)
        except SessionCloseError as error:
            raise _stopped_at(tracked, position, error) from None
        trial.take(close)
        _note_as_open(context, session, close)
        closes.append(close)

    for project in with_notes(context, planned.projects):
        trial.memory(project, GitFacts())
    proposal = net_proposal(context, trial, closes)
    pipeline.save_proposal(context, proposal)
    if not proposal.changes:
        _close_without_review(context, proposal)
    return proposal


def with_notes(context: Context, projects: Sequence[Project], besides: Collection[str] = ()) -> list[Project]:
    """Pick the projects in which a note waits."""

    def has_one(project: Project) -> bool:
        found = context.store.notes.all(project.key)
        return any(note.event and not note.settled_by and note.id not in besides for note in found)

    return [project for project in projects if not project.why_off and has_one(project)]


def propose_notes(context: Context) -> None:
    """Save a proposal for each project whose notes are not all in one that waits."""
    held = {note_id for proposal in Review(context).waiting() for note_id in proposal.notes}
    for project in with_notes(context, context.projects.all(), besides=held):
        trial = Trial(context)
        trial.memory(context.projects.current(project, context.cwd), GitFacts())
        pipeline.save_proposal(context, net_proposal(context, trial, []))


def _read(context: Context, tracked: TrackedSession) -> Session:
    session = open_sessions.load(context, tracked.id, tracked.transcript, FULL_OUTPUT)
    if session is None or not session.turns:
        hint = "Put the file back, or mark the sessions closed unread with --dismiss."
        raise NotFoundError("Its transcript can no longer be read.", hint)
    return session


def _close(
    context: Context, trial: Trial, extractions: Extractions, together: list[Session], project: Project
) -> Proposal:
    """Make the proposal of the first session, which is never saved. The others go to the model with it."""
    session = together[0]
    subject = _subject(context, session, project)
    touched = []
    memories = []
    for one in subject.touched:
        git = Repository(one.project).facts(session.started, session.ended, session.branch)
        # The session may have run in a worktree that is gone, and the files are those of the project as it is now.
        memory = trial.memory(project if one.project.key == project.key else one.project, git)
        touched.append(replace(one, project=memory.project, git=git))
        read.add_surroundings(context, session, memory)
        memories.append(memory)
    subject = replace(subject, touched=touched)

    extracted = extractions.extract(subject, together, memories)
    reconciled = reconcile.reconcile(context, subject, extracted, with_notes=False)
    proposal = present.present(context, subject, extracted, reconciled)
    if reconciled.session.turns and not proposal.changes and proposal.proves_nothing:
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
