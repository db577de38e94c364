"""For any other agent: JSON Lines of `role` and `text`, optionally with `timestamp`, `cwd` and `session_id`."""

from pathlib import Path

from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import Record, first, joined, label
from session_close.sources.transcripts.stream import all_fields, records

NAME = "plain"  # stands for the agent of such a session


def recognise(record: Record) -> bool:
    keys = {key.lower() for key in record}
    return "role" in keys and ("text" in keys or "content" in keys)


def parse(path: Path, conversation: Conversation) -> None:
    for written in records(path, conversation.warnings, all_fields):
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
