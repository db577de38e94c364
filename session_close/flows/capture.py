"""Taking a session in without a model: write its record, note it as open, and store its conversation."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.flows import open_sessions
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.session import Session, Turn
from session_close.projects import touched as touching
from session_close.projects.register import register
from session_close.projects.touched import Identified, Touched
from session_close.reconcile.planted import PlantedTextCheck
from session_close.store.records import Record
from session_close.store.root import Store

_LONGEST_STORED_COMMAND = 600


def take_in(context: Context, session: Session, project: Project | None = None, *, stamp: str = "") -> list[Record]:
    """Take a session in, for one project or for all that it touched. Returns the records that it has.

    `stamp` is the transcript's from before it was read, so that lines added meanwhile do not count as seen.
    """
    touched, _, switched_off = _identify(context, session, project)
    # Talk about one project cannot be told apart from the rest, so none of the session is kept.
    if switched_off:
        return []
    records = _record_and_open(context, session, touched)
    projects = [one.project for one in touched]
    keep_conversation(context.store, session, projects, context.now())
    context.store.sessions.note_seen(session.agent, session.id, stamp or fs.stamp(session.path))
    return records


def keep_conversation(store: Store, session: Session, projects: Sequence[Project], now: float) -> None:
    """Store enough of a conversation to search it, and to close it once its transcript is gone."""
    days = store.config.keep_conversations_days
    if days and session.turns and not session.condensed:
        condensed = replace(session, turns=_condensed(session.turns), condensed=True)
        store.sessions.save_conversation(condensed, projects)
    store.sessions.expire(days, now)


def without_planted(handoff: Handoff, planted_check: PlantedTextCheck | None) -> Handoff:
    """Drop the instructions that a file or web page planted: the next session reads a record unreviewed."""
    if planted_check is None:
        return handoff

    def is_planted(line: str) -> bool:
        return bool(line and planted_check.planted(line))

    return Handoff(
        last_task="" if is_planted(handoff.last_task) else handoff.last_task,
        decisions=tuple(line for line in handoff.decisions if not is_planted(line)),
        open_threads=tuple(line for line in handoff.open_threads if not is_planted(line)),
        next_action="" if is_planted(handoff.next_action) else handoff.next_action,
    )


def _identify(context: Context, session: Session, project: Project | None) -> Identified:
    if project is None:
        return touching.identify(session, context.projects)
    if project.why_off:
        return Identified([], [], switched_off=(project,))

    # A remote caller's session has no folder, and its paths mean nothing on this machine.
    if session.cwd:
        for one in touching.identify(session, context.projects).touched:
            if one.project.key == project.key:
                return Identified([one], [])
    edits = []
    for number, turn in enumerate(session.turns):
        if turn.kind == "write" and not turn.failed:
            edits.append(number)
    return Identified([Touched(project, tuple(edits))], [])


def _record_and_open(context: Context, session: Session, touched: list[Touched]) -> list[Record]:
    """A project in which the session made no edit or commit and stated no fact gets no record."""
    from session_close.extract import rules

    if not session.turns:
        return []
    owners = touching.owners(session, touched)
    planted_check = PlantedTextCheck(session)
    records = []
    for one in touched:
        project = one.project
        register(context.projects, project)
        if open_sessions.is_closed(context, project, session) or not open_sessions.is_worth_reading(session, one):
            continue
        context.store.sessions.track(project.key, open_sessions.as_tracked(session), is_open=True)

        own_turns = []
        for turn, projects in zip(session.turns, owners, strict=True):
            if project in projects:
                own_turns.append(turn)
        own = replace(session, turns=tuple(own_turns))
        extraction = rules.extract(own.unclaimed())
        if not one.turns and all(planted_check.planted(event.claim) for event in extraction.events):
            continue
        handoff = extraction.handoff
        if any(turn.headless for turn in own_turns):
            # Whoever wrote the prompt, it says what the task was.
            handoff = replace(handoff, last_task=rules.extract(own).handoff.last_task)

        record = Record(
            project=project.name,
            project_key=project.key,
            agent=session.agent,
            session=session.id,
            at=session.ended,
            via="rules",
            handoff=without_planted(handoff, planted_check),
            branch=session.branch,
        )
        records.append(context.store.records.add(record))
    return records


def _condensed(turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
    """Keep the prose and what was done, without tool output. The last turn stays: it tells where a close ended."""
    condensed = []
    for turn in turns:
        if turn.kind == "call" and turn is not turns[-1]:
            continue
        if turn.role == "tool":
            turn = replace(turn, text=turn.text[:_LONGEST_STORED_COMMAND], output="")
        condensed.append(turn)
    return tuple(condensed)
