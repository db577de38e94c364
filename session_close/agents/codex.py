"""Codex. Its transcripts are `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`, which it may compress.

A rollout holds each message twice. The events are read, because the model's copy also has what the harness added.
"""

import json
import re
from pathlib import Path

from msgspec import Struct

from session_close.agents import claude_paths
from session_close.agents.codex_calls import Calls
from session_close.agents.conversation import Conversation
from session_close.agents.fields import Record, first, joined, string, table, texts
from session_close.agents.record import (
    Agent,
    Files,
    HookEvent,
    Hooks,
    Options,
    Patterns,
    Setup,
    Transcripts,
    shared_skills,
    unknown_shape,
)
from session_close.agents.stream import first_record, records
from session_close.base.config import agent_home, default_home
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM

_FOLDERS = ("sessions", "archived_sessions")
_PLACES = Patterns([f"{folder}/**/rollout-*" for folder in _FOLDERS])
_KNOWN_TYPES = ("response_item", "event_msg", "world_state", "token_usage_record", "")
_SPEAKERS = {"user_message": "user", "UserMessage": "user", "agent_message": "assistant", "AgentMessage": "assistant"}
_HEADLESS_SOURCES = ("exec", "mcp")
_IDE_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user")
_REQUEST_HEADING = r"(?m)^#+ My request(?: for \w+)?:"
_BEFORE_WRAPPER_SECTION = r"(?m)^(?=# .+:\r?$)"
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


class _Part(Struct, frozen=True):
    """A rollout, or as much of it as there was when it was forked."""

    path: Path
    end_byte: int | None = None
    end_ordinal: int | None = None


def head(path: Path) -> tuple[str, str]:
    header = _payload(first_record(path))
    if header and not string(header.get("id")):
        raise unknown_shape(path, "Codex")
    session_id = "" if _is_subagent(header) else string(header.get("id"))
    return session_id, string(header.get("cwd"))


def parse(path: Path, conversation: Conversation) -> None:
    reader = _Reader(conversation)
    ancestors = _ancestors(path, conversation.warnings)
    if ancestors:
        reader.header(_payload(first_record(path)))  # the fork's own id and folder, ahead of its parent's
    for part in ancestors:
        with conversation.other_file(part.path) as warnings:
            reader.read(part, warnings)
    reader.read(_Part(path), conversation.warnings)


def _ancestors(path: Path, warnings: list[str]) -> list[_Part]:
    """The history that a fork goes on from, oldest first. A fork copies none of it."""
    parts: list[_Part] = []
    visited = {path}
    header = _payload(first_record(path))
    while not _is_subagent(header):
        base = table(header.get("history_base"))
        parent_id = string(base.get("thread_id"))
        if not parent_id:
            break
        try:
            parent = _find_parent(path, parent_id)
            header = _payload(first_record(parent))
        except SessionCloseError:
            warnings.append(f"this is a fork of session {parent_id!r}, whose turns cannot be read here")
            break
        if parent in visited:
            break
        visited.add(parent)
        parts.insert(0, _Part(parent, _number(base.get("end_byte_offset")), _number(base.get("end_ordinal_exclusive"))))
    return parts


def _find_parent(fork: Path, parent_id: str) -> Path:
    """Look beside the fork, then in the Codex folder that holds it, then in the user's own."""
    searches = [Patterns(["rollout-*"])(fork.parent)]
    for folder in fork.parents:
        if folder.name in _FOLDERS:
            searches.append(_PLACES(folder.parent))
    searches.append(_PLACES(_home()))
    for search in searches:
        for place in search:
            if f"-{parent_id}.jsonl" in place.path.name:
                return place.path
    raise SessionCloseError(f"There is no rollout of session {parent_id}.", "Put its file beside the fork's.")


def _number(value: object) -> int | None:
    return value if isinstance(value, int) else None


class _Reader:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._calls = Calls(conversation)
        self._is_subagent = False
        self._prompts: list[int] = []  # how many entries came before each

    def read(self, part: _Part, warnings: list[str]) -> None:
        self.conversation.headless = _payload(first_record(part.path)).get("source") in _HEADLESS_SOURCES
        # The earliest rollouts have no events, only the model's copy.
        has_events = any(_speaker(record) for record in records(part.path, []))
        for record in records(part.path, warnings, end=part.end_byte):
            if part.end_ordinal is not None and (_number(record.get("ordinal")) or 0) >= part.end_ordinal:
                break
            self._take(record, has_events)

    def header(self, payload: Record) -> None:
        conversation = self.conversation
        if conversation.id:
            return  # a fork has its parent's header too
        conversation.id = string(payload.get("id"))
        conversation.branch = string(table(payload.get("git")).get("branch"))
        conversation.move(string(payload.get("cwd")))
        self._is_subagent = _is_subagent(payload)

    def _take(self, record: Record, has_events: bool) -> None:
        conversation = self.conversation
        kind = string(record.get("type"))
        payload = _payload(record)
        item = table(payload.get("item")) or payload
        step = string(item.get("type"))
        conversation.enter(first(item, "call_id", "id"), record.get("timestamp"))
        speaker = ""
        if has_events:
            speaker = _speaker(record)
        elif step == "message":
            speaker = string(item.get("role"))

        if kind == "session_meta" or "instructions" in record:
            self.header(payload)
        elif kind == "turn_context":
            conversation.move(string(payload.get("cwd")))
        elif speaker == "user" and not self._is_subagent:
            self._prompt(texts(item.get("message") or item.get("content")))
            conversation.note_images(item.get("content"))
        elif speaker == "assistant" or step == "Plan":
            conversation.say("assistant", first(item, "message", "text") or joined(item.get("content")))
        elif kind == "compacted" or step in ("context_compacted", "ContextCompaction"):
            conversation.compacted = True
        elif step == "thread_name_updated":
            conversation.title = string(item.get("thread_name"))
        elif step == "thread_rolled_back":
            self._roll_back(_number(item.get("num_turns")) or 0)
        elif payload.get("type") != "item_started":
            self._calls.take(step, item)
            if not has_events and not speaker and (kind not in _KNOWN_TYPES or "message" in step.lower()):
                conversation.unknown.add(step or kind)

    def _prompt(self, blocks: list[str]) -> None:
        conversation = self.conversation
        self._prompts.append(len(conversation.entries))
        for block in blocks:
            text = block.strip()
            if text.startswith("<subagent_notification>"):
                conversation.notice("Notification", "", text)
            elif re.search(_REQUEST_HEADING, text):
                conversation.prompt(_unwrapped(text))
            elif not text.startswith(_HARNESS):
                conversation.prompt(text)  # whole, also in a wrapper whose end we do not know

    def _roll_back(self, turns: int) -> None:
        if turns > 0 and self._prompts:
            undone = self._prompts[-turns:]
            del self.conversation.entries[undone[0] :]
            del self._prompts[-turns:]


def _unwrapped(text: str) -> str:
    """A prompt without the context that an app put before it. Other sections, such as comments on a diff, stay."""
    wrapper, request = re.split(_REQUEST_HEADING, text, maxsplit=1)
    sections = re.split(_BEFORE_WRAPPER_SECTION, wrapper)
    kept = [section for section in sections if not section.startswith(_IDE_CONTEXT + _HARNESS)]
    return "".join(kept) + request


def _payload(record: Record) -> Record:
    """What a record holds. The earliest rollouts have no envelope."""
    return table(record.get("payload")) or record


def _speaker(record: Record) -> str:
    """Who speaks in an event, if anyone."""
    if record.get("type") != "event_msg":
        return ""
    event = _payload(record)
    if event.get("type") == "item_completed":
        event = table(event.get("item"))
    return _SPEAKERS.get(string(event.get("type")), "")


def _is_subagent(header: Record) -> bool:
    source = header.get("source")
    return "subagent" in table(source) or "subagent" in (source, header.get("thread_source"))


def _home() -> Path:
    return agent_home("CODEX_HOME", ".codex")


def _recognise(record: Record) -> bool:
    if "payload" in record and record.get("type") in ("session_meta", "response_item", "event_msg", "turn_context"):
        return True
    # The header of the earliest rollouts, which have no envelope.
    return record.keys() >= {"id", "timestamp", "instructions"}


def _user_files() -> Files:
    return Files(
        skills=shared_skills(Path.home()),
        hooks=_home() / "hooks.json",
        mcp=_home() / "config.toml",
    )


def _project_files(root: Path) -> Files:
    return Files(
        skills=shared_skills(root),
        hooks=root / ".codex/hooks.json",
        mcp=root / ".codex/config.toml",
    )


def _advice(options: Options) -> list[str]:
    lines = []
    if options.hooks:
        lines.append("Codex: review and trust the hooks. Until then Codex skips them without a message.")

    memory = claude_paths.projects_folder()
    roots = json.dumps([str(default_home()), str(memory)], ensure_ascii=False)
    lines.append(f"Codex: close with ${PROGRAM}. Its sandbox needs sandbox_workspace_write.writable_roots = {roots}.")
    if not memory.is_dir():
        lines.append(f"Codex: create {memory} first, since its sandbox ignores a folder that does not exist.")

    if options.mcp:
        lines.append(
            f"Codex: if the tools are missing on a first turn, add required = true under [mcp_servers.{PROGRAM}]."
        )
    return lines


AGENT = Agent(
    name="codex",
    title="Codex",
    program="codex",
    folder=_home,
    transcripts=Transcripts(_home, _recognise, _PLACES, head, parse),
    session_variables=("CODEX_THREAD_ID", "CODEX_SESSION_ID"),
    hooks=Hooks(
        events={
            "start": HookEvent("SessionStart"),
            "end": HookEvent("SessionEnd", timeout=3),  # the most that Codex allows
            "stop": HookEvent("Stop"),
        },
        # PostToolUse also runs after a failure.
        recall_events={
            "prompt": HookEvent("UserPromptSubmit"),
            "before": HookEvent("PreToolUse"),
            "after": HookEvent("PostToolUse"),
        },
    ),
    setup=Setup(_user_files, _project_files, advice=_advice),
)
