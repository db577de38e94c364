"""The agents whose transcripts we read. To add one, write its module and give it a line in `SIGNS`."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import Record, string
from session_close.sources.transcripts.places import Place


class Reader(Protocol):
    def parse(self, path: Path, conversation: Conversation) -> None:
        """Tell `conversation` what the transcript holds."""

    def places(self, under: Sequence[str]) -> Iterator[Place]:
        """The sessions in the agent's default folder. Those that cannot be near `under` may be left out."""

    def head(self, path: Path) -> tuple[str, str]:
        """A session's id and launch folder, read cheaply. A subagent's id is empty."""


_CLAUDE_TYPES = ("user", "assistant", "summary", "file-history-snapshot", "queue-operation")

# A record that only this agent writes. The tests live here so that only the reader that is needed gets imported.
SIGNS: dict[str, Callable[[Record], bool]] = {
    "claude-code": lambda record: (
        "type" in record
        and ("sessionId" in record or (record["type"] in _CLAUDE_TYPES and not record.keys().isdisjoint(_CLAUDE_KEYS)))
    ),
}
_CLAUDE_KEYS = ("message", "leafUuid", "snapshot", "operation")


def recognise(record: Record) -> str:
    return next((agent for agent, sign in SIGNS.items() if sign(record)), "")


def reader(agent: str) -> Reader:
    return cast(Reader, import_module(f"{__package__}.{agent.replace('-', '_')}"))
