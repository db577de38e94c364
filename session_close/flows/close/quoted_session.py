"""Telling which session a caller's events are about, by where their quotes are.

The environment cannot be trusted with that. An MCP server keeps its first id after `/clear`, an agent inherits the id
of the agent that started it, and some agents set none.
"""

import contextlib
from pathlib import Path

from msgspec import Struct

from session_close import agents
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import open_sessions
from session_close.model.session import Session, Transcript
from session_close.reconcile.evidence import QuoteFinder
from session_close.sources import transcripts
from session_close.store.sessions import FORGOTTEN

_MOST_OTHERS = 10  # sessions that are read beside the presumed one


class _Match(Struct, frozen=True):
    session: Session | None
    quotes: int  # how many of them it holds


def best_session(
    context: Context, presumed: Session | None, quotes: list[str], project: str, output_limit: int
) -> Session | None:
    """Take the recent session that holds the most quotes. The presumed one wins a tie."""
    best = _Match(presumed, count_held(presumed, quotes) if presumed else 0)
    if best.quotes == len(quotes):
        return presumed

    for other in _other_transcripts(context, presumed, project):
        # An id goes stale when a newer session starts, so an older one is no rival to a good match.
        if best.session and best.quotes > len(quotes) / 2 and other.modified < best.session.ended:
            continue
        try:
            session = transcripts.read(Path(other.path), output_limit=output_limit).unclaimed()
        except SessionCloseError:
            continue
        held = count_held(session, quotes)
        if held > best.quotes:
            best = _Match(session, held)
        if held == len(quotes):
            break
    return best.session


def count_held(session: Session, quotes: list[str]) -> int:
    finder = QuoteFinder(session, ())
    return sum(1 for quote in quotes if finder.find(quote))


def _other_transcripts(context: Context, presumed: Session | None, project: str) -> list[Transcript]:
    """List the other sessions that the environment names, then the project's, newest first."""
    found = [transcripts.find(session_id) for session_id in agents.calling_sessions()]
    # A project's name may make sense only together with its session. If it makes none, that is said later.
    with contextlib.suppress(SessionCloseError):
        found += open_sessions.on_disk(context.project(project))

    others: list[Transcript] = []
    for transcript in found:
        if transcript is None or transcript in others or (presumed and transcript.id == presumed.id):
            continue
        if context.store.sessions.seen(transcript.agent, transcript.id) != FORGOTTEN:
            others.append(transcript)
        if len(others) == _MOST_OTHERS:
            break
    return others
