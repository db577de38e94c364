"""Taking a session in without a model: write its record, note it as open, and store its conversation.

The hooks do as much of this as they have time for. It is safe to stop anywhere, and a later command does the rest.
"""

import contextlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import discovery
from session_close.base import fs, home
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY
from session_close.context import Context
from session_close.memory import hand_edits
from session_close.merging.planted import PlantedTextCheck
from session_close.model.event import Handoff
from session_close.model.note import has_notes, without_notes
from session_close.model.project import Project
from session_close.model.session import Session, Transcript, Turn
from session_close.projects import touched as touching
from session_close.projects.finder import register
from session_close.projects.touched import Identified, Touched
from session_close.review import inbox
from session_close.sessions import errors, habits, open_sessions, rules
from session_close.store.database import FORGOTTEN
from session_close.store.records import Record
from session_close.store.root import Store
from session_close.store.sessions import Sessions, Ticket

_LONGEST_STORED_COMMAND = 600
_LAST_TURNS = 3


# A resume tells of the last few sessions, so only those need to be in before it.
_RECENT_DAYS = 2
_RECENT_SESSIONS = 3
_RECENT_FILES = 30  # to find them among, since most agents keep all projects' transcripts together
# The start hook has about half a second, and needs some of it to start Python and to make the resume.
_START_HOOK_SECONDS = 0.35


def take_in(context: Context, session: Session, project: Project | None = None, *, stamp: str = "") -> list[Record]:
    """Take a session in, for one project or for all that it touched. Returns the records that it has.

    `stamp` is the transcript's from before it was read, so that lines added meanwhile do not count as seen.
    """
    if context.store.sessions.is_forgotten(session):
        return []
    touched, _, switched_off = _identify(context, session, project)
    # Talk about one project cannot be told apart from the rest, so none of the session is kept.
    if switched_off:
        return []
    if has_notes(session):
        from session_close.sessions import notes  # most end hooks need nothing of memory

        notes.take_in(context.store, session, touched)
    records = _record_and_open(context, without_notes(session), touched)
    projects = [one.project for one in touched]
    with context.store.database.transaction():
        keep_conversation(context.store, session, projects, context.now())
        context.store.sessions.note_seen(session.agent, session.id, stamp or home.stamp(session.path))
    return records


def keep_conversation(store: Store, session: Session, projects: Sequence[Project], now: float) -> None:
    """Store enough of a conversation to search it, and to close it once its transcript is gone."""
    days = store.config.keep_conversations_days
    if days and session.turns and not session.condensed:
        store.sessions.save_conversation(condensed(session), projects)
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
    work = tuple(number for number, turn in enumerate(session.turns) if touching.work_of(turn, session.cwd))
    return Identified([Touched(project, work)], [])


def _record_and_open(context: Context, session: Session, touched: list[Touched]) -> list[Record]:
    """A project in which the session made no edit or commit and stated no fact gets no record."""
    if not session.turns:
        return []
    planted_check = PlantedTextCheck(session)
    records = []
    for one in touched:
        project = one.project
        register(context.projects, project)
        own = touching.part_about(session, touched, project)
        with context.store.database.transaction():
            errors.note(context, project, session, own.turns)
            habits.note(context, project, session)
            hand_edits.note(context.store, project, min(max(session.ended, session.turns[-1].at), context.now()))
        if open_sessions.is_closed(context, project, session) or not open_sessions.is_worth_reading(session, one):
            continue
        context.store.sessions.track(project.key, open_sessions.as_tracked(session), is_open=True)
        context.store.changed.add(project.key)

        extraction = rules.extract(own.unclaimed())
        if not one.turns and all(planted_check.planted(event.claim) for event in extraction.events):
            continue
        handoff = extraction.handoff
        if any(turn.headless for turn in own.turns):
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


def condensed(session: Session) -> Session:
    """Keep the prose and what was done, without tool output. The last turn stays: it tells where a close ended."""
    turns = []
    for turn in session.turns:
        if turn.kind == "call" and turn is not session.turns[-1]:
            continue
        if turn.role == "tool":
            turn = replace(turn, text=turn.text[:_LONGEST_STORED_COMMAND], output="")
        turns.append(turn)
    return replace(session, turns=tuple(turns), condensed=True)


class Budget(Struct, frozen=True):
    """How much work a caller can afford."""

    largest: float = float("inf")  # the size of a transcript, in bytes
    deadline: float = float("inf")  # by time.monotonic; no further session is begun after it

    def is_spent(self) -> bool:
        return time.monotonic() > self.deadline

    def allows(self, transcript: str) -> bool:
        try:
            return os.path.getsize(transcript) <= self.largest
        except OSError:
            return True  # it may be a session in a database, and otherwise reading it says what is wrong


_UNLIMITED = Budget()
# Hosts give the end hook as little as a second. What is larger waits, as a ticket, for a later command.
IN_A_HOOK = Budget(largest=4 * fs.MB)
# The stop hook has ten seconds, and gets this far only for a note.
FOR_A_NOTE = Budget(largest=64 * fs.MB)


def in_start_hook(context: Context, project: Project, calling: str) -> None:
    """Take in what fits the start hook's time, first the sessions that this project's resume needs."""
    budget = replace(IN_A_HOOK, deadline=time.monotonic() + _START_HOOK_SECONDS)
    take_in_recent(context, project, calling, budget)
    finish_tickets(context, budget)


def waiting(context: Context, project: Project, read_stamps: dict[str, str]) -> list[str]:
    """List the sessions that a start hook would take in. Adds the stamps of the folders and files that tell."""
    recent = open_sessions.on_disk(project, context.now() - _RECENT_DAYS * DAY, _RECENT_FILES, watched=read_stamps)
    sessions = context.store.sessions
    found = [one for one in recent if is_new(sessions, one)]
    paths = {one.id: one.path for one in found} | {one.session: one.transcript for one in sessions.tickets.all()}
    return [session_id for session_id, path in paths.items() if IN_A_HOOK.allows(path)]


def finish_tickets(context: Context, budget: Budget = _UNLIMITED) -> None:
    """Do the work that end hooks have left, newest first."""
    for ticket in reversed(context.store.sessions.tickets.all()):
        try:
            finish_ticket(context, ticket, budget)
        except SessionCloseError as error:
            context.report(str(error))
        if budget.is_spent():
            return


def finish_ticket(context: Context, ticket: Ticket, budget: Budget, reply: str = "") -> None:
    """Take in a ticket's session. `reply` is the agent's last, which may not be in the transcript yet.

    A ticket whose transcript cannot be read is dropped. One that fails in our own store waits for the next try.
    """
    session_id = ticket.session
    transcript = ticket.transcript
    if not os.path.exists(transcript):
        found = discovery.find(session_id)
        transcript = found.path if found else transcript
    if not budget.allows(transcript):
        return

    sessions = context.store.sessions
    stamp = home.stamp(transcript)
    if stamp and not reply and stamp == sessions.seen(ticket.agent, session_id):
        sessions.tickets.remove(ticket.key)
        return
    try:
        if not transcript:
            hint = "If you have its file, `session-close import FILE` takes it in."
            raise SessionCloseError(f"No transcript was found for session {session_id!r}.", hint)
        session = discovery.read(Path(transcript))
    except SessionCloseError:
        sessions.tickets.remove(ticket.key)
        raise

    if not os.path.isdir(session.cwd):
        session = replace(session, cwd=ticket.cwd)
    if reply and not any(turn.role == "assistant" and turn.text == reply for turn in session.turns[-_LAST_TURNS:]):
        session = replace(session, turns=(*session.turns, Turn("assistant", reply, "reply", context.now())))
    take_in(context, session, stamp=stamp)
    inbox.leave(session.cwd, session.id)
    sessions.tickets.remove(ticket.key)


def take_in_recent(context: Context, project: Project, calling: str = "", budget: Budget = _UNLIMITED) -> None:
    """Take in a project's last few sessions before a resume, in case they crashed."""
    found = open_sessions.on_disk(project, context.now() - _RECENT_DAYS * DAY, _RECENT_FILES)
    unreported = _unreported(context, found, calling)
    _take_in_all(context, unreported[:_RECENT_SESSIONS], budget)


def take_in_unreported(context: Context, project: Project, since: float) -> None:
    """Take in a project's sessions that no hook reported: they crashed, or ran before the hooks were installed."""
    found = open_sessions.on_disk(project, since)
    _take_in_all(context, _unreported(context, found), _UNLIMITED)


def take_in_all(context: Context, since: float) -> None:
    """Do the same for every project, known or not."""
    _take_in_all(context, _unreported(context, discovery.discover(since=since)), _UNLIMITED)


def is_new(sessions: Sessions, transcript: Transcript) -> bool:
    """Whether a transcript may hold something that has not been taken in."""
    seen = sessions.seen(transcript.agent, transcript.id)
    if seen == FORGOTTEN:
        return False
    return not seen or seen != home.stamp(transcript.path)


def _unreported(context: Context, found: list[Transcript], calling: str = "") -> list[Transcript]:
    """Pick the new transcripts, but for that of the session which is calling us: it has not ended."""
    calling = calling or discovery.calling_session()
    sessions = context.store.sessions
    return [one for one in found if one.id != calling and is_new(sessions, one)]


def _take_in_all(context: Context, found: list[Transcript], budget: Budget) -> None:
    for transcript in found:
        if not budget.allows(transcript.path):
            continue
        with contextlib.suppress(SessionCloseError):
            stamp = home.stamp(transcript.path)
            session = discovery.read(Path(transcript.path))
            take_in(context, session, stamp=stamp)
        if budget.is_spent():
            return


def with_tickets_finished(context: Context) -> Context:
    """Take in the sessions that an end hook had no time for."""
    finish_tickets(context)
    return context
