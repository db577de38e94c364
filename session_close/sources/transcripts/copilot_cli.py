"""Copilot CLI: `session-state/<session id>/events.jsonl`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.echoes import without_element
from session_close.sources.transcripts.fields import Record, embedded, first, string, table
from session_close.sources.transcripts.places import Place, matching
from session_close.sources.transcripts.stream import all_fields, records


def places(folder: Path, under: Sequence[str]) -> Iterator[Place]:
    for path in matching(folder, "*/events.jsonl"):
        yield Place(path, path.parent.name)


def head(path: Path) -> tuple[str, str]:
    start = table(next(records(path, []), {}).get("data"))
    return first(start, "sessionId") or path.parent.name, first(table(start.get("context")), "cwd")


def parse(path: Path, conversation: Conversation) -> None:
    for record in records(path, conversation.warnings, all_fields):
        kind, data = record.get("type"), table(record.get("data"))
        conversation.enter(string(record.get("id")), record.get("timestamp"))
        subagent = data.get("parentToolCallId") or record.get("agentId")
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = table(data.get("context")) or data
            conversation.id = conversation.id or first(data, "sessionId")
            conversation.branch = first(context, "branch") or conversation.branch
            conversation.move(first(context, "cwd"))
        elif kind == "session.title_changed":
            conversation.title = first(data, "title")
        elif kind == "session.compaction_complete":
            conversation.compacted = True
        elif kind == "user.message" and not subagent and data.get("source") in (None, "user"):
            conversation.prompt(without_element(first(data, "content"), "system_notification"))
        elif kind == "assistant.message" and not subagent:
            conversation.say("assistant", first(data, "content"))
        elif kind == "system.notification":
            conversation.notice("Notification", first(table(data.get("kind")), "description"), first(data, "content"))
        elif kind == "tool.execution_start" and data.get("toolName") != "report_intent":
            arguments = embedded(data.get("arguments")) or {"input": data.get("arguments")}
            conversation.call(first(data, "toolName"), arguments, first(data, "toolCallId"))
        elif kind == "tool.execution_complete":
            _result(conversation, data)


def _result(conversation: Conversation, data: Record) -> None:
    output = first(table(data.get("result")), "content") or first(table(data.get("error")), "message")
    failed = data.get("success") is False or bool(re.search(r"with exit code -?[1-9]\d*>\s*$", output[-60:]))
    entry = conversation.result(first(data, "toolCallId"), output, failed)
    if output.startswith(("User selected:", "User responded:")):
        conversation.answer(entry, [output.partition(":")[2]])
