"""For any other agent: JSON Lines of `role` and `text`, optionally with `timestamp`, `cwd` and `session_id`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import first, joined, label
from session_close.sources.transcripts.places import Place
from session_close.sources.transcripts.stream import all_fields, records


def places(under: Sequence[str]) -> Iterator[Place]:
    """These files have no default folder."""
    return iter(())


def head(path: Path) -> tuple[str, str]:
    record = next(records(path, []), {})
    return label(record.get("session_id")), first(record, "cwd")


def parse(path: Path, conversation: Conversation) -> None:
    for written in records(path, conversation.warnings, all_fields):
        record = {key.lower(): value for key, value in written.items()}
        conversation.id = conversation.id or label(record.get("session_id"))
        conversation.enter("", record.get("timestamp"))
        conversation.move(first(record, "cwd"))
        role, text = first(record, "role").strip().lower(), joined(record.get("text") or record.get("content"))
        if role in ("user", "human"):
            conversation.prompt(text)
        elif role in ("assistant", "ai", "model", "agent"):
            conversation.say("assistant", text)
        elif role == "tool":
            conversation.notice(first(record, "name") or "Tool", "", text)
