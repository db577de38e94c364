"""The errors that come back in a project's sessions."""

import contextlib
import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import discovery
from session_close.agents.failures import Failure, RepeatedError, failures
from session_close.base import fs, home
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY
from session_close.context import Context
from session_close.model.project import Project
from session_close.model.session import Session, session_key
from session_close.sessions import open_sessions
from session_close.store.sessions import FORGOTTEN

_MOST_SESSIONS = 100
_MOST_BYTES_TO_READ = 40 * fs.MB  # in one close; what was read is cached, so later closes reach further back
_MOST_FAILURES_KEPT = 50
_MOST_LISTED = 8


class _Failures(Struct, frozen=True):
    """What the cache keeps of one session."""

    stamp: str
    read_at: float
    started: float
    first_turn: str
    failures: list[Failure]


class Recurring(Struct, frozen=True):
    failure: Failure
    sessions: int


def repeated(context: Context, project: Project, session: Session) -> list[RepeatedError]:
    """List a session's repeated errors, the commonest first, each with the latest way past it."""
    own = failures(session.turns)
    if not own or context.store.is_tenant:
        return []
    earlier = _earlier_failures(context, project, session)

    repeated = []
    for failure in own:
        same_before = earlier.get(failure.key)
        if same_before:
            worked = _first_way_past([failure, *same_before])
            repeated.append(RepeatedError(replace(failure, worked=worked), len(same_before)))
    repeated.sort(key=lambda error: error.earlier_sessions, reverse=True)
    return repeated[:_MOST_LISTED]


def recurring(context: Context, project: Project, since: float, *, only_known: bool = False) -> list[Recurring]:
    """List the errors that several sessions had, the commonest first. With `only_known`, no transcript is read."""
    sessions = _cached(context, project).values() if only_known else _other_sessions(context, project, "")
    by_key: dict[str, list[Failure]] = {}
    # A fork has its parent's first turn, and its errors.
    for one in {one.first_turn: one for one in sessions if one.started > since}.values():
        for failure in one.failures:
            by_key.setdefault(failure.key, []).append(failure)
    found = [Recurring(same[0], len(same)) for same in by_key.values() if len(same) > 1]
    return sorted(found, key=lambda one: one.sessions, reverse=True)[:_MOST_LISTED]


def note(context: Context, project: Project, session: Session) -> None:
    """Keep the failures of a session that is being taken in, so that the next start knows which come back."""
    entry = _entry(session, home.stamp(session.path), context.now())
    if entry.failures and context.config.keep_conversations_days:
        _keep(context, project, _cached(context, project) | {session.key: entry})


def _keep(context: Context, project: Project, entries: dict[str, _Failures]) -> dict[str, _Failures]:
    newest_first = sorted(entries, key=lambda key: entries[key].started, reverse=True)
    oldest_kept = context.now() - max(context.config.keep_conversations_days, 1) * DAY
    kept = {key: entries[key] for key in newest_first[:_MOST_SESSIONS] if entries[key].read_at > oldest_kept}
    if context.config.keep_conversations_days and kept != _cached(context, project):
        context.store.keep_cached(f"errors {project.key}", kept)
    return kept


def _first_way_past(same_failures: list[Failure]) -> str:
    for failure in same_failures:
        if failure.worked:
            return failure.worked
    return ""


def _earlier_failures(context: Context, project: Project, session: Session) -> dict[str, list[Failure]]:
    """Collect the failures of the sessions before this one by key, newest first."""
    own_turns = {turn.id for turn in session.turns}
    earlier: dict[str, list[Failure]] = {}
    for other in _other_sessions(context, project, session.key):
        # A fork has its parent's turns, and so its errors, without anything having come back.
        if other.started < session.started and other.first_turn not in own_turns:
            for failure in other.failures:
                earlier.setdefault(failure.key, []).append(failure)
    return earlier


def _cached(context: Context, project: Project) -> dict[str, _Failures]:
    return context.store.cached(f"errors {project.key}", dict[str, _Failures]) or {}


def _other_sessions(context: Context, project: Project, own_key: str) -> list[_Failures]:
    """Get the failures of the project's sessions, newest first. The cache outlives their transcripts."""
    entries = _cached(context, project)
    bytes_left = _MOST_BYTES_TO_READ
    for key, transcript in _transcripts(context, project).items():
        stamp = home.stamp(transcript)
        is_cached = key in entries and entries[key].stamp == stamp
        if key == own_key or not stamp or is_cached:
            continue
        size = os.path.getsize(transcript)
        if size <= bytes_left:
            bytes_left -= size
            with contextlib.suppress(SessionCloseError):
                other = discovery.read(Path(transcript))
                entries[key] = _entry(other, stamp, context.now())

    return [entry for key, entry in _keep(context, project, entries).items() if key != own_key]


def _transcripts(context: Context, project: Project) -> dict[str, str]:
    """Map each session's key to its transcript: those in the agents' folders, then those that were named."""
    sessions = context.store.sessions
    found = []
    for transcript in open_sessions.on_disk(project)[:_MOST_SESSIONS]:
        # One that ran above the project's folder may have been about another project.
        if transcript.cwd.startswith((project.root, project.checkout)):
            found.append((transcript.agent, transcript.id, transcript.path))
    for is_open in (True, False):
        for tracked in sessions.tracked(project.key, is_open=is_open)[:_MOST_SESSIONS]:
            found.append((tracked.agent, tracked.id, tracked.transcript))

    paths = {}
    for agent, session_id, path in found:
        if sessions.seen(agent, session_id) != FORGOTTEN:
            paths[session_key(agent, session_id)] = path
    return paths


def _entry(session: Session, stamp: str, now: float) -> _Failures:
    first_turn = session.turns[0].id if session.turns else ""
    return _Failures(stamp, now, session.started, first_turn, failures(session.turns)[:_MOST_FAILURES_KEPT])
