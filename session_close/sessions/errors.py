"""What comes back in a project's sessions: errors, and the short things that the user asks."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import discovery
from session_close.agents.failures import EarlierSessions, Failure, RepeatedError, failures
from session_close.base import fs, home
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, one_line
from session_close.context import Context
from session_close.model.project import Project
from session_close.model.session import Session, Turn, session_key
from session_close.projects import touched as touching
from session_close.sessions import open_sessions

_MOST_SESSIONS = 100
_MOST_BYTES_TO_READ = 40 * fs.MB  # in one close; what was read is cached, so later closes reach further back
_MOST_KEPT = 50  # of one session's failures, and of its requests
_MOST_LISTED = 8
_ONCE_IN = 6
_LONGEST_REQUEST = 200


class _Known(Struct, frozen=True):
    """What the cache keeps of one session."""

    stamp: str
    read_at: float
    started: float
    first_turn: str
    failures: list[Failure]
    requests: list[str]


def look_back(context: Context, project: Project, session: Session) -> EarlierSessions:
    """Find what a session has in common with earlier ones. Those are read once, and only if need be."""
    earlier = cache(partial(_earlier, context, project, session))
    own = failures(session.turns)
    repeated = _met_in(own, earlier(), 1) if own else []
    known = repeated + recurring(context, project, 0, only_known=True)
    return EarlierSessions(repeated, known, lambda: [one.requests for one in earlier()])


def recurring(context: Context, project: Project, since: float, *, only_known: bool = False) -> list[RepeatedError]:
    """List the errors that several sessions had, the commonest first. With `only_known`, no transcript is read."""
    known = _cached(context, project).values() if only_known else _other_sessions(context, project, "")
    # A fork has its parent's first turn, and its errors.
    sessions = list({one.first_turn: one for one in known if one.started > since}.values())
    return _met_in([failure for one in sessions for failure in one.failures], sessions, 2)


def note(context: Context, project: Project, session: Session, turns: Sequence[Turn]) -> None:
    """Keep what a session's turns about a project may have in common with later ones."""
    entry = _entry(session, turns, home.stamp(session.path), context.now())
    _keep(context, project, _cached(context, project) | {session.key: entry})


def _met_in(wanted: Iterable[Failure], sessions: Sequence[_Known], fewest: int) -> list[RepeatedError]:
    """Find the failures with a line that `fewest` of the sessions had, each with the commonest way past it."""
    met: dict[str, dict[int, Failure]] = defaultdict(dict)
    for position, session in enumerate(sessions):
        for failure in session.failures:
            for key in failure.lines:
                if position not in met[key] or failure.worked:
                    met[key][position] = failure

    found = []
    for failure in wanted:
        lines = {key: line for key, line in failure.lines.items() if len(met[key]) >= fewest}
        same = {position: other for key in lines for position, other in met[key].items()}
        if same:
            ways = Counter(one.worked for one in (failure, *same.values()) if one.worked)
            # What helped once in many times was chance, or an exception.
            worked = next((way for way, times in ways.most_common(1) if times * _ONCE_IN >= len(same)), "")
            found.append(RepeatedError(replace(failure, lines=lines, worked=worked), len(same)))
        for key in lines:
            del met[key]  # so that it is listed once
    return sorted(found, key=lambda error: -error.sessions)[:_MOST_LISTED]


def _earlier(context: Context, project: Project, session: Session) -> list[_Known]:
    if context.store.is_tenant:
        return []
    # A fork has its parent's turns, without anything having come back.
    own_turns = {turn.id for turn in session.turns}
    others = _other_sessions(context, project, session.key)
    return [one for one in others if one.started < session.ended and one.first_turn not in own_turns]


def _keep(context: Context, project: Project, entries: dict[str, _Known]) -> dict[str, _Known]:
    newest_first = sorted(entries, key=lambda key: entries[key].started, reverse=True)
    oldest_kept = context.now() - max(context.config.keep_conversations_days, 1) * DAY
    kept = {key: entries[key] for key in newest_first[:_MOST_SESSIONS] if entries[key].read_at > oldest_kept}
    if context.config.keep_conversations_days and kept != _cached(context, project):
        context.store.keep_cached(f"errors {project.key}", kept)
    return kept


def _cached(context: Context, project: Project) -> dict[str, _Known]:
    return context.store.cached(f"errors {project.key}", dict[str, _Known]) or {}


def _other_sessions(context: Context, project: Project, own_key: str) -> list[_Known]:
    """Get what is known of the project's sessions, newest first. The cache outlives their transcripts."""
    entries = _cached(context, project)
    bytes_left = _MOST_BYTES_TO_READ
    candidates = open_sessions.candidates_of(context, project, only_open=False)
    # One that ran above the project's folder may have been about another project.
    own = [one for one in candidates if one.is_tracked or one.cwd.startswith((project.root, project.checkout))]
    for one in own[:_MOST_SESSIONS]:
        key, transcript = session_key(one.agent, one.id), one.transcript
        stamp = home.stamp(transcript)
        is_cached = key in entries and entries[key].stamp == stamp
        if key == own_key or not stamp or is_cached:
            continue
        size = os.path.getsize(transcript)
        other = None
        if context.store.sessions.may_hold_erased_text(transcript):
            other = open_sessions.stored(context, one.id)
        elif size <= bytes_left:
            bytes_left -= size
            with contextlib.suppress(SessionCloseError):
                other = discovery.read(Path(transcript))
        if other:
            entries[key] = _entry(other, _turns_about(context, project, other), stamp, context.now())

    return [entry for key, entry in _keep(context, project, entries).items() if key != own_key]


def _turns_about(context: Context, project: Project, session: Session) -> Sequence[Turn]:
    touched = open_sessions.touched_if_allowed(context, session)
    if touched is None:
        return ()
    return touching.part_about(session, touched, project).turns if touched else session.turns


def _entry(session: Session, turns: Sequence[Turn], stamp: str, now: float) -> _Known:
    first_turn = session.turns[0].id if session.turns else ""
    typed = [turn.text for turn in turns if turn.role == "user" and turn.kind == "prose" and not turn.headless]
    short = list(dict.fromkeys(one_line(text) for text in typed if len(text) <= _LONGEST_REQUEST))
    return _Known(stamp, now, session.started, first_turn, failures(turns)[:_MOST_KEPT], short[-_MOST_KEPT:])
