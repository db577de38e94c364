"""Finding and reading the transcripts of coding agents. Hooks import this, so it loads only what it needs."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from session_close.errors import SessionCloseError
from session_close.model.outcome import FULL_OUTPUT
from session_close.model.session import Session, Transcript
from session_close.sources.transcripts import agents
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.places import Place, in_database
from session_close.sources.transcripts.stream import records

__all__ = ["calling_session", "discover", "find", "read"]

SHORTEST_PREFIX = 6
_RECORDS_TO_RECOGNISE = 1000
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SESSION_ID")


def read(path: Path, *, output_limit: int = FULL_OUTPUT) -> Session:
    """The session in a transcript of any agent, with each tool's output cut to about `output_limit` characters."""
    path = Path(os.path.abspath(path))
    database = in_database(path)
    agent = "opencode" if database else _agent_of(path)
    conversation = Conversation(output_limit)
    agents.reader(agent).parse(path, conversation)
    return conversation.session(agent, path, _modified(database or path))


def discover(*, since: float = 0, under: Sequence[str] = ()) -> list[Transcript]:
    """Top-level sessions, newest first. With `under`, only those launched in, below or above one of those folders."""
    folders = list(dict.fromkeys(form(folder) for folder in under for form in (os.path.abspath, os.path.realpath)))
    found = (_describe(agent, place, since) for agent, place in _places(folders))
    kept = [one for one in found if one and (not folders or any(_related(one.cwd, folder) for folder in folders))]
    return _newest_first(kept)


def find(session_id: str) -> Transcript | None:
    """The session with this id, or the only one whose id starts with it."""
    wanted = session_id.strip().lower()
    if not wanted:
        return None
    near = (
        _describe(agent, place)
        for agent, place in _places(())
        if place.hint.lower().startswith(wanted) or wanted.startswith(place.hint.lower())
    )
    found = _newest_first([one for one in near if one and one.id.lower().startswith(wanted)])
    exact = next((one for one in found if one.id.lower() == wanted), None)
    return exact or (found[0] if len(found) == 1 and len(wanted) >= SHORTEST_PREFIX else None)


def calling_session() -> str:
    """The id of the session whose agent started this process, if it says."""
    return next((value for name in _SESSION_VARIABLES if (value := os.environ.get(name, "").strip())), "")


def _agent_of(path: Path) -> str:
    warnings: list[str] = []
    seen = False
    for record in islice(records(path, warnings), _RECORDS_TO_RECOGNISE):
        seen = True
        if agent := agents.recognise(record):
            return agent
    if not seen and not warnings:
        raise SessionCloseError(f"{path} is empty.", "Name a transcript in which something was said.")
    raise SessionCloseError(
        f"{path} is not a transcript in a known format{'' if seen else ': it is not valid JSON or JSON Lines'}.",
        "Name a session file of Claude Code, Codex, Gemini CLI, Copilot CLI, OpenCode or Cursor, "
        'or JSON Lines such as {"role": "user", "text": "..."}.',
    )


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def _places(under: Sequence[str]) -> Iterator[tuple[str, Place]]:
    for agent in agents.SIGNS:
        for place in agents.reader(agent).places(under):
            yield agent, place


def _describe(agent: str, place: Place, since: float = 0) -> Transcript | None:
    modified = place.modified or _modified(place.path)
    if modified < since:
        return None
    try:
        session_id, cwd = agents.reader(agent).head(place.path)
    except SessionCloseError:  # one damaged file must not hide the others
        return None
    return Transcript(session_id, agent, str(place.path), cwd, modified) if session_id else None


def _newest_first(found: list[Transcript]) -> list[Transcript]:
    """Without the older copies of a session."""
    newest: dict[tuple[str, str], Transcript] = {}
    for one in sorted(found, key=lambda one: (-one.modified, one.path)):
        newest.setdefault((one.agent, one.id), one)
    return list(newest.values())


def _related(cwd: str, folder: str) -> bool:
    one, other = (os.path.join(os.path.normcase(os.path.normpath(path)), "") for path in (cwd, folder))
    return bool(cwd) and (one.startswith(other) or other.startswith(one))
