"""Taking a session in without a model: its record, its mark and its kept conversation. The hooks run this."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import open_sessions
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.session import Session, Transcript
from session_close.projects import touched as touching
from session_close.projects.register import register
from session_close.projects.touched import Touched
from session_close.reconcile import planted
from session_close.sources import transcripts
from session_close.store import files
from session_close.store.records import Record
from session_close.store.root import Store
from session_close.store.sessions import FORGOTTEN, Sessions
from session_close.text import DAY

_KEPT_COMMAND = 600


def take_in(context: Context, session: Session, project: Project | None = None, *, stamp: str = "") -> list[Record]:
    """A session with no edit, commit or candidate fact leaves no record, and is not marked as open.

    `stamp` is the transcript's from before it was read, so that lines added meanwhile do not count as seen.
    """
    from session_close.extract import rules

    store = context.store
    # A remote caller's paths mean nothing on this machine.
    touched = touching.identify(session, context.projects).touched if session.cwd or not project else []
    if project:
        edits = tuple(n for n, turn in enumerate(session.turns) if turn.kind == "write" and not turn.failed)
        touched = [one for one in touched if one.project.key == project.key] or [Touched(project, edits)]
    owners = touching.owners(session, touched)
    records, planted_check = [], planted.PlantedTextCheck(session)
    for one in touched if session.turns else ():
        register(context.projects, one.project)
        if open_sessions.is_closed(context, one.project, session):
            continue
        own = tuple(turn for turn, projects in zip(session.turns, owners, strict=True) if one.project in projects)
        found = rules.extract(session._replace(turns=own))
        if one.turns or any(not planted_check.planted(event.claim) for event in found.events):
            handoff = vetted(found.handoff, planted_check)
            where = (one.project.name, one.project.key, session.agent, session.id)
            records.append(store.records.add(Record(*where, session.ended, "rules", handoff, session.branch)))
            store.sessions.mark(one.project.key, open_sessions.mark_of(session), is_open=True)
    keep(store, session, [one.project for one in touched], context.now())
    store.sessions.note_seen(session.agent, session.id, stamp or fs.stamp(session.path))
    return records


def keep(store: Store, session: Session, projects: Sequence[Project], now: float) -> None:
    """Prose and what was done, without tool output: enough to search, and to close once the transcript is gone."""
    days = store.config.keep_conversations_days
    if days and session.turns and not session.condensed:
        turns = tuple(
            turn._replace(text=turn.text[:_KEPT_COMMAND], output="") if turn.role == "tool" else turn
            for turn in session.turns
            if turn.kind != "call" or turn is session.turns[-1]
        )
        store.sessions.keep(session._replace(turns=turns, condensed=True), projects)
    store.sessions.expire(days, now)


def vetted(handoff: Handoff, planted_check: planted.PlantedTextCheck | None) -> Handoff:
    """Without instructions that a file or web page planted: a record is read by the next session unreviewed."""

    def clean(*lines: str) -> tuple[str, ...]:
        return tuple(line for line in lines if not (line and planted_check and planted_check.planted(line)))

    task, action = ("".join(clean(line)) for line in (handoff.last_task, handoff.next_action))
    return Handoff(task, clean(*handoff.decisions), clean(*handoff.open_threads), action)


def finish_tickets(context: Context, largest: float = float("inf")) -> None:
    """Do the work that end hooks have left, for transcripts of up to `largest` bytes."""
    folder = context.store.sessions.tickets
    for name in fs.names_in(folder, ".json"):
        try:
            finish_ticket(context, folder / name, largest)
        except SessionCloseError as error:
            context.report(str(error))


def finish_ticket(context: Context, path: Path, largest: float) -> None:
    """A ticket whose transcript cannot be read is dropped. One that fails in our own store waits for the next try."""
    ticket = files.load_or_skip(path) or {}
    transcript, session_id = str(ticket.get("transcript") or ""), str(ticket.get("session") or "")
    if not os.path.exists(transcript) and (found := transcripts.find(session_id)):
        transcript = found.path
    with contextlib.suppress(OSError):
        if os.path.getsize(transcript) > largest:
            return
    try:
        if not transcript:
            raise SessionCloseError(f"No transcript was found for session {session_id!r}.")
        stamp = fs.stamp(transcript)
        session = transcripts.read(Path(transcript))
    except SessionCloseError:
        fs.remove(path)
        raise
    if not os.path.isdir(session.cwd):
        session = session._replace(cwd=str(ticket.get("cwd") or ""))
    if context.store.sessions.seen(session.agent, session.id) != FORGOTTEN:
        take_in(context, session, stamp=stamp)
    fs.remove(path)


def take_in_crashed(context: Context, project: Project, calling: str = "", largest: float = float("inf")) -> None:
    """Before a resume: the last few sessions may have crashed, and those are the ones that it is needed for."""
    sweep(
        context,
        project,
        context.now() - 2 * DAY,
        largest=largest,
        most=3,
        skip=calling or transcripts.calling_session(),
    )


def is_new(sessions: Sessions, found: Transcript) -> bool:
    return sessions.seen(found.agent, found.id) not in (FORGOTTEN, fs.stamp(found.path) or None)


def sweep(
    context: Context,
    project: Project,
    since: float,
    *,
    largest: float = float("inf"),
    most: int | None = None,
    skip: str = "",
) -> list[Record]:
    """Take in the project's sessions that no hook reported: they crashed, or ran before the hooks were installed."""
    sessions = context.store.sessions
    missed = [found for found in open_sessions.on_disk(project, since) if found.id != skip and is_new(sessions, found)]
    records = []
    for found in missed[:most]:
        with contextlib.suppress(SessionCloseError):
            if not os.path.exists(found.path) or os.path.getsize(found.path) <= largest:
                stamp = fs.stamp(found.path)
                records += take_in(context, transcripts.read(Path(found.path)), stamp=stamp)
    return records
