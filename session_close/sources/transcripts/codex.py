"""Codex: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`.

A rollout holds each message twice. The events are read, because the model's copy mixes in AGENTS.md and skills.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_close.sources.transcripts.codex_calls import Calls
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import Record, first, joined, string, table, texts
from session_close.sources.transcripts.places import Place, matching
from session_close.sources.transcripts.stream import all_fields, records

_SPEAKERS = {"user_message": "user", "UserMessage": "user", "agent_message": "assistant", "AgentMessage": "assistant"}
_IDE_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user")
_HARNESS = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<skill>",
    "<turn_aborted>",
    "<recommended_plugins>",
    "<user_shell_command>",
    "<user_action>",
    "<hook_prompt",
)


def places(home: Path, under: Sequence[str]) -> Iterator[Place]:
    for path in matching(home, "sessions/**/rollout-*.jsonl") + matching(home, "archived_sessions/rollout-*.jsonl"):
        yield Place(path, path.stem[len("rollout-2026-04-13T09-30-00-") :])


def head(path: Path) -> tuple[str, str]:
    meta = _payload(next(records(path, []), {}))
    return "" if _is_subagent(meta) else string(meta.get("id")), string(meta.get("cwd"))


def parse(path: Path, conversation: Conversation) -> None:
    has_events = any(_speaker(record) for record in records(path, []))
    calls = Calls(conversation)
    subagent = False
    prompts: list[int] = []  # how many entries came before each
    for record in records(path, conversation.warnings, all_fields):
        kind, payload = record.get("type"), _payload(record)
        item = table(payload.get("item")) or payload
        step = string(item.get("type"))
        conversation.enter(first(item, "call_id", "id"), record.get("timestamp"))
        speaker = _speaker(record) if has_events else step == "message" and item.get("role")
        if kind == "session_meta" or "instructions" in record:
            if not conversation.id:  # a fork can repeat its parent's header
                conversation.id, subagent = string(payload.get("id")), _is_subagent(payload)
                conversation.branch = string(table(payload.get("git")).get("branch"))
                conversation.move(string(payload.get("cwd")))
        elif kind == "turn_context":
            conversation.move(string(payload.get("cwd")))
        elif speaker == "user" and not subagent:
            prompts.append(len(conversation.entries))
            _prompt(conversation, texts(item.get("message") or item.get("content")))
        elif speaker == "assistant" or step == "Plan":
            conversation.say("assistant", first(item, "message", "text") or joined(item.get("content")))
        elif kind == "compacted" or step in ("context_compacted", "ContextCompaction"):
            conversation.compacted = True
        elif step == "thread_name_updated":
            conversation.title = string(item.get("thread_name"))
        elif step == "thread_rolled_back":
            if isinstance(count := item.get("num_turns"), int) and count > 0 and prompts:
                del conversation.entries[prompts[-count:][0] :], prompts[-count:]
        elif payload.get("type") != "item_started":
            calls.take(step, item)


def _payload(record: Record) -> Record:
    """The earliest rollouts have no envelope."""
    return table(record.get("payload")) or record


def _speaker(record: Record) -> str:
    if record.get("type") != "event_msg":
        return ""
    event = _payload(record)
    item = table(event.get("item")) if event.get("type") == "item_completed" else event
    return _SPEAKERS.get(string(item.get("type")), "")


def _is_subagent(meta: Record) -> bool:
    return "subagent" in table(meta.get("source")) or "subagent" in (meta.get("source"), meta.get("thread_source"))


def _prompt(conversation: Conversation, blocks: list[str]) -> None:
    for text in map(str.strip, blocks):
        if text.startswith("<subagent_notification>"):
            conversation.notice("Notification", "", text)
        elif text.startswith(_IDE_CONTEXT):
            conversation.prompt(text.partition("## My request for Codex:")[2])
        elif not text.startswith(_HARNESS):
            conversation.prompt(text)
