"""Copilot CLI: `session-state/<session id>/events.jsonl`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.echoes import without_element
from session_close.sources.transcripts.fields import Record, embedded, first, string, table
from session_close.sources.transcripts.places import Place, Recent, matching
from session_close.sources.transcripts.stream import all_fields, first_record, records

_BOOKKEEPING = ("session.", "hook.", "system.", "assistant.turn_")
_REFUSED = "The user rejected this tool call"
_FAILED_EXIT = r"with exit code -?[1-9]\d*>\s*$"
_EXIT_NOTE_LENGTH = 60


def places(folder: Path, under: Sequence[str], recent: Recent | None) -> Iterator[Place]:
    for path in matching(folder, "*/events.jsonl", recent):
        yield Place(path, path.parent.name)


def head(path: Path) -> tuple[str, str]:
    start = table(first_record(path).get("data"))
    session_id = first(start, "sessionId") or path.parent.name
    context = table(start.get("context"))
    return session_id, first(context, "cwd")


def parse(path: Path, conversation: Conversation) -> None:
    feedback: list[str] = []  # what hooks gave as a reason to go on, which comes back as a message of the user's
    for record in records(path, conversation.warnings, all_fields):
        kind = string(record.get("type"))
        data = table(record.get("data"))
        conversation.enter(string(record.get("id")), record.get("timestamp"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            _context(conversation, data)
        elif kind == "session.title_changed":
            conversation.title = first(data, "title")
        elif kind == "session.compaction_complete":
            conversation.compacted = True
        elif kind == "hook.end":
            reason = first(table(data.get("output")), "reason").strip()
            feedback += [reason] if reason else []
        elif kind == "user.message" and first(data, "content").strip() in feedback:
            feedback.remove(first(data, "content").strip())
        elif kind in ("user.message", "assistant.message") and "content" in data:
            is_subagents = data.get("parentToolCallId") or record.get("agentId")
            if not is_subagents:
                _message(conversation, kind, data)
        elif kind == "system.notification":
            description = first(table(data.get("kind")), "description")
            conversation.notice("Notification", description, first(data, "content"))
        elif kind == "tool.execution_start":
            _call(conversation, data)
        elif kind == "tool.execution_complete":
            _result(conversation, data)
        elif not kind.startswith(_BOOKKEEPING):
            conversation.unknown.add(kind)


def _context(conversation: Conversation, data: Record) -> None:
    context = table(data.get("context")) or data
    conversation.id = conversation.id or first(data, "sessionId")
    conversation.branch = first(context, "branch") or conversation.branch
    conversation.move(first(context, "cwd"))


def _message(conversation: Conversation, kind: str, data: Record) -> None:
    text = first(data, "content")
    if kind == "assistant.message":
        conversation.say("assistant", text)
    elif data.get("source") in (None, "user"):
        conversation.prompt(without_element(text, "system_notification"))


def _call(conversation: Conversation, data: Record) -> None:
    name = first(data, "toolName")
    if name != "report_intent":
        arguments = embedded(data.get("arguments")) or {"input": data.get("arguments")}
        conversation.call(name, arguments, first(data, "toolCallId"))


def _result(conversation: Conversation, data: Record) -> None:
    error = first(table(data.get("error")), "message")
    output = first(table(data.get("result")), "content") or error
    exited_badly = bool(re.search(_FAILED_EXIT, output[-_EXIT_NOTE_LENGTH:]))
    failed = data.get("success") is False or exited_badly
    entry = conversation.result(first(data, "toolCallId"), output, failed)
    if error.startswith(_REFUSED):
        _, _, feedback = error.partition("User feedback:")
        conversation.refuse(entry, feedback)
    elif output.startswith(("User selected:", "User responded:")):
        _, _, answer = output.partition(":")
        conversation.answer(entry, [answer])
