"""GitHub's Copilot CLI. Its transcripts are `session-state/<session id>/events.jsonl`."""

import re
from pathlib import Path

from session_close.agents.conversation import Conversation
from session_close.agents.echoes import without_elements
from session_close.agents.fields import Record, embedded, first, string, table
from session_close.agents.record import (
    Agent,
    Files,
    HookCommand,
    HookEvent,
    Hooks,
    Patterns,
    Server,
    Setup,
    Transcripts,
    shared_skills,
)
from session_close.agents.stream import first_record, records
from session_close.base.config import agent_home
from session_close.base.home import PROGRAM

_PLACES = Patterns(["*/events.jsonl"])
_BOOKKEEPING = ("session.", "hook.", "system.", "assistant.turn_")
_REFUSED = "The user rejected this tool call"
_FAILED_EXIT = r"with exit code -?[1-9]\d*>\s*$"
_EXIT_NOTE_LENGTH = 60


def head(path: Path) -> tuple[str, str]:
    start = table(first_record(path).get("data"))
    session_id = first(start, "sessionId") or path.parent.name
    context = table(start.get("context"))
    return session_id, first(context, "cwd")


def parse(path: Path, conversation: Conversation) -> None:
    feedback: list[str] = []  # what hooks gave as a reason to go on, which comes back as a message of the user's
    for record in records(path, conversation.warnings):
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
        conversation.prompt(without_elements(text, ["system_notification"]))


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


def _home() -> Path:
    return agent_home("COPILOT_HOME", ".copilot")


def _transcripts_folder() -> Path:
    return _home() / "session-state"


def _recognise(record: Record) -> bool:
    kind = record.get("type")
    if "data" not in record or not isinstance(kind, str):
        return False
    return kind.startswith(("session.", "user.", "assistant.", "tool."))


def _run(command: HookCommand) -> Record:
    return {"bash": command.posix, "powershell": command.powershell}


def _entry(run: Record, event: HookEvent) -> Record:
    return {"type": "command", **run, "timeoutSec": event.timeout}


def _user_files() -> Files:
    return Files(
        skills=shared_skills(Path.home()),
        hooks=_home() / f"hooks/{PROGRAM}.json",
        mcp=_home() / "mcp-config.json",
    )


def _project_files(root: Path) -> Files:
    return Files(
        skills=shared_skills(root),
        hooks=root / f".github/hooks/{PROGRAM}.json",
        mcp=root / ".github/mcp.json",
    )


AGENT = Agent(
    name="copilot-cli",
    title="Copilot CLI",
    program="copilot",
    folder=_home,
    instructions=(
        ("AGENTS.md",),
        ("CLAUDE.md",),
        ("GEMINI.md",),
        (".claude/rules/*.md",),
        (".github/copilot-instructions.md",),
    ),
    transcripts=Transcripts(_transcripts_folder, _recognise, _PLACES, head, parse),
    session_variables=("COPILOT_AGENT_SESSION_ID",),
    keeps_to_workspace=True,
    hooks=Hooks(
        events={
            "start": HookEvent("sessionStart"),
            "end": HookEvent("sessionEnd"),
            "stop": HookEvent("agentStop"),
        },
        run=_run,
        entry=_entry,
        new_file='{\n  "version": 1\n}\n',
        recall_events={
            "prompt": HookEvent("userPromptSubmitted"),
            "before": HookEvent("preToolUse"),
            "after": HookEvent("postToolUse"),
            "failure": HookEvent("postToolUseFailure"),
            "compact": HookEvent("preCompact"),
        },
    ),
    setup=Setup(_user_files, _project_files, Server(defaults={"type": "local", "tools": ["*"]})),
)
