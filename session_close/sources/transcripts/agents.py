"""The agents whose transcripts we read. To add one, write its module and give it a line in `SIGNS`."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import Record, string, table
from session_close.sources.transcripts.places import Place


class Reader(Protocol):
    def parse(self, path: Path, conversation: Conversation) -> None:
        """Tell `conversation` what the transcript holds."""

    def places(self, under: Sequence[str]) -> Iterator[Place]:
        """The sessions in the agent's default folder. Those that cannot be near `under` may be left out."""

    def head(self, path: Path) -> tuple[str, str]:
        """A session's id and launch folder, read cheaply. A subagent's id is empty."""


_CODEX_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_COPILOT_TYPES = ("session.", "user.", "assistant.", "tool.")
_CLAUDE_KEYS = {"leafUuid", "snapshot"}

# How to know a record of each agent. The signs live here so that only the reader that is needed gets imported.
SIGNS: dict[str, Callable[[Record], bool]] = {
    "codex": lambda record: (
        ("payload" in record and record.get("type") in _CODEX_TYPES)
        or record.keys() >= {"id", "timestamp", "instructions"}
    ),
    "copilot-cli": lambda record: "data" in record and string(record.get("type")).startswith(_COPILOT_TYPES),
    "gemini-cli": lambda record: (
        record.get("type") == "gemini"
        or "$set" in record
        or ("sessionId" in record and ("projectHash" in record or "messages" in record))
    ),
    "opencode": lambda record: record.keys() >= {"info", "messages"},
    "claude-code": lambda record: (
        ("type" in record and "sessionId" in record and "role" not in record)
        or (record.get("type") in ("user", "assistant") and "content" in table(record.get("message")))
        or (record.get("type") in ("summary", "file-history-snapshot") and record.keys() & _CLAUDE_KEYS != set())
    ),
    "cursor": lambda record: "role" in record and "content" in table(record.get("message")),
    "plain": lambda record: (keys := {key.lower() for key in record}) & {"text", "content"} != set() and "role" in keys,
}


def recognise(record: Record) -> str:
    return next((agent for agent, sign in SIGNS.items() if sign(record)), "")


def reader(agent: str) -> Reader:
    return cast(Reader, import_module(f"{__package__}.{agent.replace('-', '_')}"))
