"""Taking in the sessions that wait: those with a ticket, and those that no hook reported.

The hooks do as much of this as they have time for. It is safe to stop anywhere, and a later command does the rest.
"""

import contextlib
import os
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import inbox, open_sessions
from session_close.model.project import Project
from session_close.model.session import Session, Transcript
from session_close.sources import transcripts
from session_close.store import files
from session_close.store.sessions import FORGOTTEN, Sessions
from session_close.text import DAY

# A resume tells of the last few sessions, so only those need to be in before it.
_RECENT_DAYS = 2
_RECENT_SESSIONS = 3
_RECENT_FILES = 30  # to find them among, since most agents keep all projects' transcripts together
# The start hook has about half a second, and needs some of it to start Python and to make the resume.
_START_HOOK_SECONDS = 0.35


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
    ticketed = [files.load_or_skip(sessions.tickets / name) or {} for name in fs.names_in(sessions.tickets, ".json")]
    paths = {one.id: one.path for one in found} | {
        one.get("session", ""): one.get("transcript", "") for one in ticketed
    }
    return [session_id for session_id, path in paths.items() if IN_A_HOOK.allows(path)]


def finish_tickets(context: Context, budget: Budget = _UNLIMITED) -> None:
    """Do the work that end hooks have left, newest first."""
    folder = context.store.sessions.tickets
    tickets = [folder / name for name in fs.names_in(folder, ".json")]
    for ticket in sorted(tickets, key=fs.modified_at, reverse=True):
        try:
            finish_ticket(context, ticket, budget)
        except SessionCloseError as error:
            context.report(str(error))
        if budget.is_spent():
            return


def finish_ticket(context: Context, path: Path, budget: Budget) -> None:
    """Take in a ticket's session.

    A ticket whose transcript cannot be read is dropped. One that fails in our own store waits for the next try.
    """
    ticket = files.load_or_skip(path) or {}
    session_id = str(ticket.get("session") or "")
    transcript = str(ticket.get("transcript") or "")
    if not os.path.exists(transcript):
        found = transcripts.find(session_id)
        transcript = found.path if found else transcript
    if not budget.allows(transcript):
        return

    sessions = context.store.sessions
    stamp = fs.stamp(transcript)
    if stamp and stamp == sessions.seen(str(ticket.get("agent")), session_id):
        fs.remove(path)
        return
    try:
        if not transcript:
            hint = "If you have its file, `session-close import FILE` takes it in."
            raise SessionCloseError(f"No transcript was found for session {session_id!r}.", hint)
        session = transcripts.read(Path(transcript))
    except SessionCloseError:
        fs.remove(path)
        raise

    if not os.path.isdir(session.cwd):
        session = replace(session, cwd=str(ticket.get("cwd") or ""))
    if sessions.seen(session.agent, session.id) != FORGOTTEN:
        _take_in(context, session, stamp)
    inbox.leave(session.cwd, session.id)
    fs.remove(path)


def take_in_recent(context: Context, project: Project, calling: str = "", budget: Budget = _UNLIMITED) -> None:
    """Take in a project's last few sessions before a resume, in case they crashed."""
    found = open_sessions.on_disk(project, context.now() - _RECENT_DAYS * DAY, _RECENT_FILES)
    unreported = _unreported(context, found, calling)
    _take_in_all(context, unreported[:_RECENT_SESSIONS], budget)


def take_in_unreported(context: Context, project: Project, since: float) -> None:
    """Take in a project's sessions that no hook reported: they crashed, or ran before the hooks were installed."""
    found = open_sessions.on_disk(project, since)
    _take_in_all(context, _unreported(context, found), _UNLIMITED)


def is_new(sessions: Sessions, transcript: Transcript) -> bool:
    """Whether a transcript may hold something that has not been taken in."""
    seen = sessions.seen(transcript.agent, transcript.id)
    if seen == FORGOTTEN:
        return False
    return not seen or seen != fs.stamp(transcript.path)


def _unreported(context: Context, found: list[Transcript], calling: str = "") -> list[Transcript]:
    """Pick the new transcripts, but for that of the session which is calling us: it has not ended."""
    calling = calling or transcripts.calling_session()
    sessions = context.store.sessions
    return [one for one in found if one.id != calling and is_new(sessions, one)]


def _take_in_all(context: Context, found: list[Transcript], budget: Budget) -> None:
    for transcript in found:
        if not budget.allows(transcript.path):
            continue
        with contextlib.suppress(SessionCloseError):
            stamp = fs.stamp(transcript.path)
            session = transcripts.read(Path(transcript.path))
            _take_in(context, session, stamp)
        if budget.is_spent():
            return


def _take_in(context: Context, session: Session, stamp: str) -> None:
    # Most start hooks find no session waiting, and so never load this.
    from session_close.flows import capture

    capture.take_in(context, session, stamp=stamp)
