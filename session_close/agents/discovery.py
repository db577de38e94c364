"""Finding sessions in the agents' own folders, and reading each with the reader that understands it."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from session_close.agents import claude_paths
from session_close.agents.conversation import Conversation, ToolInputs
from session_close.agents.fields import Record, first, joined, label
from session_close.agents.known import AGENTS, calling_sessions
from session_close.agents.record import Agent, Place, Recent, in_database, unknown_shape
from session_close.agents.stream import COMPRESSED, records
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, shorten
from session_close.model.session import FULL_OUTPUT, Session, Transcript

NAME = "plain"  # stands for the agent of such a session


_RECORDS_TO_RECOGNISE = 1000
_LONGEST_TYPE_LIST = 100


SHORTEST_PREFIX = 6
_ID_IN_PATH = 8  # every agent puts at least so much of a session's id in its path
_LONGEST_WAIT_FOR_APPROVAL = DAY  # of the command that runs us


def recognise(record: Record) -> bool:
    keys = {key.lower() for key in record}
    return "role" in keys and ("text" in keys or "content" in keys)


def parse(path: Path, conversation: Conversation) -> None:
    for written in records(path, conversation.warnings):
        record = {key.lower(): value for key, value in written.items()}
        conversation.id = conversation.id or label(record.get("session_id"))
        conversation.enter("", record.get("timestamp"))
        conversation.move(first(record, "cwd"))

        role = first(record, "role").strip().lower()
        text = joined(record.get("text") or record.get("content"))
        if role in ("user", "human"):
            conversation.prompt(text)
        elif role in ("assistant", "ai", "model", "agent"):
            conversation.say("assistant", text)
        elif role == "tool":
            conversation.notice(first(record, "name") or "Tool", "", text)


def read(path: Path, *, output_limit: int = FULL_OUTPUT, inputs: ToolInputs | None = None) -> Session:
    """The session in a transcript of any agent, with each tool's output cut to about `output_limit` characters.

    `inputs` gets every command and edit, also a subagent's, with its whole input. That input is not redacted.
    """
    path = Path(os.path.abspath(path))
    compressed = Path(f"{path}{COMPRESSED}")
    if not os.path.exists(path) and os.path.exists(compressed):
        path = compressed  # the agent has packed it away since we noted its path
    database = in_database(path)
    agent = _agent_with_database() if database else _agent_of(path)
    conversation = Conversation(output_limit, inputs)
    if agent:
        agent.transcripts.parse(path, conversation)
        if conversation.unknown and not conversation.entries:
            types = shorten(", ".join(map(repr, sorted(conversation.unknown))), _LONGEST_TYPE_LIST)
            raise unknown_shape(path, agent.title, f" (records of type {types})")
    else:
        parse(path, conversation)
    name = agent.name if agent else NAME
    return conversation.session(name, path, fs.modified_at(database or path))


def _agent_with_database() -> Agent:
    return next(agent for agent in AGENTS if agent.transcripts.has_database)


def _agent_of(path: Path) -> Agent | None:
    """The agent that wrote a transcript, or None for our plain format."""
    warnings: list[str] = []
    has_records = False
    for record in islice(records(path, warnings), _RECORDS_TO_RECOGNISE):
        has_records = True
        for agent in AGENTS:
            if agent.transcripts.recognise(record):
                return agent
        if recognise(record):
            return None

    if not has_records and not warnings:
        raise SessionCloseError(f"{path} is empty.", "Name a transcript in which something was said.")
    reason = "" if has_records else ": it is not valid JSON or JSON Lines"
    *titles, last_title = [agent.title for agent in AGENTS]
    raise SessionCloseError(
        f"{path} is not a transcript in a known format{reason}.",
        f"Name a session file of {', '.join(titles)} or {last_title}, "
        'or JSON Lines such as {"role": "user", "text": "..."}.',
    )


def discover(
    *,
    since: float = 0,
    under: Sequence[str] = (),
    most: int = 0,
    problems: list[str] | None = None,
    watched: dict[str, str] | None = None,
) -> list[Transcript]:
    """Top-level sessions, newest first. With `under`, only those launched in, below or above one of those folders.

    A store or a transcript that cannot be read hides no other, and is named in `problems`. With `most`, only that many
    of the newest files are looked into, for each agent or each of its project folders, and `watched` gets their stamps.
    """
    if problems is None:
        problems = []
    folders = _spellings(under)
    found = []
    recent = Recent(since, most, {} if watched is None else watched) if most else None
    for agent, place in _places(folders, recent):
        transcript = _describe(agent, place, since, problems)
        if transcript and (not folders or _is_near(transcript.cwd, folders)):
            found.append(transcript)
    return _newest_first(found)


def find(session_id: str) -> Transcript | None:
    """The session with this id, or the only one whose id starts with it."""
    wanted = session_id.strip().lower()
    if not wanted:
        return None
    matches = []
    for agent, place in _places(()):
        if wanted[:_ID_IN_PATH] in str(place.path).lower():
            transcript = _describe(agent, place, since=0, problems=[])
            if transcript and transcript.id.lower().startswith(wanted):
                matches.append(transcript)

    matches = _newest_first(matches)
    for transcript in matches:
        if transcript.id.lower() == wanted:
            return transcript
    if len(matches) == 1 and len(wanted) >= SHORTEST_PREFIX:
        return matches[0]
    return None


def calling_session() -> str:
    """The id of the session whose agent started this process, if the environment says.

    An agent that was started by another has both ids. Its own session is the one that was written to last.
    """
    ids = calling_sessions()
    for agent in AGENTS:
        if _is_calling_without_id(agent):
            ids += _latest_here(agent)
    if len(ids) > 1:
        ids.sort(key=_last_written, reverse=True)
    return ids[0] if ids else ""


def _is_calling_without_id(agent: Agent) -> bool:
    has_id = any(os.environ.get(variable) for variable in agent.session_variables)
    return bool(agent.marker_variable) and agent.marker_variable in os.environ and not has_id


def _latest_here(agent: Agent) -> list[str]:
    """The id of the agent's session in this folder that was written last, as it is just before a command runs."""
    try:
        found = discover(under=[os.getcwd()], since=time.time() - _LONGEST_WAIT_FOR_APPROVAL)
    except FileNotFoundError:
        return []  # the working folder was deleted
    ids = [transcript.id for transcript in found if transcript.agent == agent.name]
    return ids[:1]


def _last_written(session_id: str) -> float:
    transcript = find(session_id)
    return transcript.modified if transcript else 0.0


def _spellings(folders: Sequence[str]) -> list[str]:
    """Each folder as it was given and with its links resolved, since an agent may have saved either."""
    spellings = []
    for folder in folders:
        spellings.append(os.path.abspath(folder))
        spellings.append(os.path.realpath(folder))
    return list(dict.fromkeys(spellings))


def _places(under: Sequence[str], recent: Recent | None = None) -> Iterator[tuple[Agent, Place]]:
    for agent in AGENTS:
        folder = agent.transcripts.folder()
        if recent:
            recent.watch(folder)
        if os.path.isdir(folder):
            for place in agent.transcripts.places(folder, under, recent):
                yield agent, place


def _describe(agent: Agent, place: Place, since: float, problems: list[str]) -> Transcript | None:
    modified = place.modified or fs.modified_at(place.path)
    if modified < since:
        return None
    if place.problem:
        problems.append(place.problem)
        return None
    try:
        session_id, cwd = agent.transcripts.head(place.path)
    except SessionCloseError as error:
        problems.append(str(error))
        return None
    if not session_id:
        return None
    return Transcript(session_id, agent.name, str(place.path), cwd, modified)


def _newest_first(found: list[Transcript]) -> list[Transcript]:
    """The transcripts in order, without the older copies of a session."""
    newest: dict[tuple[str, str], Transcript] = {}
    for transcript in sorted(found, key=lambda one: (-one.modified, one.path)):
        newest.setdefault((transcript.agent, transcript.id), transcript)
    return list(newest.values())


def _is_near(cwd: str, folders: list[str]) -> bool:
    """Whether `cwd` is in, below or above one of the folders."""
    if not cwd:
        return False
    launched = _comparable(cwd)
    for folder in folders:
        wanted = _comparable(folder)
        if launched.startswith(wanted) or wanted.startswith(launched):
            return True
    return False


def _comparable(folder: str) -> str:
    """A folder in one spelling, and with a final separator so that `shop` is no prefix of `shop-old`."""
    normal = os.path.normcase(os.path.normpath(claude_paths.composed(folder)))
    return os.path.join(normal, "")
