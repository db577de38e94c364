"""Reading one transcript: whose it is, and which reader understands it."""

import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Protocol, cast

from session_close import agents, fs
from session_close.agents import Agent
from session_close.errors import SessionCloseError
from session_close.model.outcome import FULL_OUTPUT
from session_close.model.session import Session
from session_close.sources.transcripts import plain
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.places import Place, Recent, in_database, unknown_shape
from session_close.sources.transcripts.stream import COMPRESSED, records
from session_close.text import shorten

_RECORDS_TO_RECOGNISE = 1000
_LONGEST_TYPE_LIST = 100


class Reader(Protocol):
    """The module that an agent's record names as its reader."""

    def parse(self, path: Path, conversation: Conversation) -> None:
        """Tell `conversation` what the transcript holds."""

    def places(self, folder: Path, under: Sequence[str], recent: Recent | None) -> Iterator[Place]:
        """The sessions in the agent's folder. Those that cannot be near `under` may be left out."""

    def head(self, path: Path) -> tuple[str, str]:
        """A session's id and launch folder, read cheaply. A subagent's id is empty."""


def reader_of(agent: Agent) -> Reader:
    return cast(Reader, import_module(f"{__package__}.{agent.transcripts.reader}"))


def read(path: Path, *, output_limit: int = FULL_OUTPUT) -> Session:
    """The session in a transcript of any agent, with each tool's output cut to about `output_limit` characters."""
    path = Path(os.path.abspath(path))
    compressed = Path(f"{path}{COMPRESSED}")
    if not os.path.exists(path) and os.path.exists(compressed):
        path = compressed  # the agent has packed it away since we noted its path
    database = in_database(path)
    agent = _agent_with_database() if database else _agent_of(path)
    conversation = Conversation(output_limit)
    if agent:
        reader_of(agent).parse(path, conversation)
        if conversation.unknown and not conversation.entries:
            types = shorten(", ".join(map(repr, sorted(conversation.unknown))), _LONGEST_TYPE_LIST)
            raise unknown_shape(path, agent.title, f" (records of type {types})")
    else:
        plain.parse(path, conversation)
    name = agent.name if agent else plain.NAME
    return conversation.session(name, path, fs.modified_at(database or path))


def _agent_with_database() -> Agent:
    return next(agent for agent in agents.every() if agent.transcripts.has_database)


def _agent_of(path: Path) -> Agent | None:
    """The agent that wrote a transcript, or None for our plain format."""
    warnings: list[str] = []
    has_records = False
    for record in islice(records(path, warnings), _RECORDS_TO_RECOGNISE):
        has_records = True
        for agent in agents.every():
            if agent.transcripts.recognise(record):
                return agent
        if plain.recognise(record):
            return None

    if not has_records and not warnings:
        raise SessionCloseError(f"{path} is empty.", "Name a transcript in which something was said.")
    reason = "" if has_records else ": it is not valid JSON or JSON Lines"
    *titles, last_title = [agent.title for agent in agents.every()]
    raise SessionCloseError(
        f"{path} is not a transcript in a known format{reason}.",
        f"Name a session file of {', '.join(titles)} or {last_title}, "
        'or JSON Lines such as {"role": "user", "text": "..."}.',
    )
