"""Gemini CLI. Its transcripts are `tmp/<project>/chats/session-<time>-<id>.jsonl`, or one `.json` document."""

import re
from pathlib import Path

from session_close.agents.conversation import Conversation
from session_close.agents.fields import Record, embedded, first, joined, string, table, tables, texts
from session_close.agents.record import (
    Agent,
    Files,
    HookEvent,
    Hooks,
    Patterns,
    Setup,
    Transcripts,
    shared_skills,
    unknown_shape,
)
from session_close.agents.stream import first_record, records
from session_close.base import fs
from session_close.base.config import agent_home
from session_close.base.errors import SessionCloseError

_PLACES = Patterns(["*/chats/session-*.json*"])
_HARNESS = ("<session_context>", "This is the Gemini CLI. We are setting up", "System: Please continue.")
_FILES_FOLLOW = "--- Content from referenced files ---"
_REFUSALS = ("User denied execution", "User did not allow")
_FAILED_EXIT = r"(?m)^Exit Code: -?[1-9]"
_EXIT_NOTE_LENGTH = 300


_TIMEOUT_MILLISECONDS = 10_000


def head(path: Path) -> tuple[str, str]:
    header = first_record(path)
    if header and not string(header.get("sessionId")):
        raise unknown_shape(path, "Gemini CLI")
    session_id = "" if header.get("kind") == "subagent" else string(header.get("sessionId"))
    return session_id, _project_root(path)


def parse(path: Path, conversation: Conversation) -> None:
    header, messages = _final_state(path, conversation.warnings)
    conversation.id = string(header.get("sessionId"))
    conversation.title = string(header.get("summary"))
    conversation.move(_project_root(path))
    for message in messages:
        kind = string(message.get("type"))
        conversation.enter(string(message.get("id")), message.get("timestamp"))
        if kind == "user":
            if header.get("kind") != "subagent":
                _user(conversation, message)
        elif kind == "gemini":
            conversation.say("assistant", "".join(texts(message.get("content"))))
            for call in tables(message.get("toolCalls")):
                _call(conversation, call)
        elif kind not in ("info", "warning", "error"):
            conversation.unknown.add(kind)


def _final_state(path: Path, warnings: list[str]) -> tuple[Record, list[Record]]:
    """The header and the messages, after every patch and rewind."""
    header: Record = {}
    messages: dict[str, Record] = {}  # a message is written again each time that it changes
    for number, record in enumerate(records(path, warnings)):
        rewound_to = string(record.get("$rewindTo"))
        if rewound_to in messages:
            while rewound_to in messages:
                messages.popitem()
        elif "type" in record:
            message_id = first(record, "id") or str(number)
            messages[message_id] = record
        else:
            header |= table(record.get("$set")) or record
            listed = tables(header.pop("messages", None))
            for position, message in enumerate(listed):
                message_id = first(message, "id") or f"{number}.{position}"
                messages.setdefault(message_id, message)
    return header, list(messages.values())


def _project_root(path: Path) -> str:
    """The session's folder. The transcript holds only a hash of it; the files around it hold the name."""
    project = path.parent.parent
    try:
        marker = fs.read_bytes(project / ".project_root", fs.MB)
        if marker:
            return fs.decode(marker, project).strip()
        if path.parent.name != "chats":
            return ""
        names = table(first_record(project.parent.parent / "projects.json").get("projects"))
    except SessionCloseError:
        return ""
    for root, name in names.items():
        if name == project.name:
            return root
    return ""


def _user(conversation: Conversation, message: Record) -> None:
    if any("functionResponse" in part for part in tables(message.get("content"))):
        return  # a tool's result, which its call also holds
    text = joined(message.get("displayContent") or message.get("content")).strip()
    if "<state_snapshot>" in text:
        conversation.compacted = True
    elif not text.startswith(_HARNESS):
        conversation.prompt(text.partition(_FILES_FOLLOW)[0])
    elif not conversation.cwd:
        workspace = re.search(r"Workspace Directories:\W*?- (.+)", text)
        if workspace:
            conversation.move(workspace[1].strip())


def _call(conversation: Conversation, call: Record) -> None:
    arguments = table(call.get("args"))
    display = table(call.get("resultDisplay"))
    written = first(display, "filePath")
    if written:
        _learn_folder(conversation, written, relative=first(arguments, "file_path"))
        arguments = arguments | {"file_path": written}
    entry = conversation.call(string(call.get("name")), arguments)

    output = _output(call)
    status = call.get("status")
    if status == "cancelled" and any(refusal in output for refusal in _REFUSALS):
        conversation.refuse(entry)
        return
    exited_badly = entry.kind == "shell" and _has_failed_exit(output)
    failed = exited_badly or status in ("error", "cancelled")
    conversation.complete(entry, output, failed)
    if entry.kind == "question":
        conversation.answer(entry, _answers(arguments, output))


def _learn_folder(conversation: Conversation, absolute: str, relative: str) -> None:
    """Older files name no folder, but the same path in its relative and absolute form gives it away."""
    for ending in (f"/{relative}", f"\\{relative}"):
        if not conversation.cwd and absolute.endswith(ending):
            conversation.move(absolute.removesuffix(ending))


def _has_failed_exit(output: str) -> bool:
    exit_note = output[-_EXIT_NOTE_LENGTH:]
    return bool(re.search(_FAILED_EXIT, exit_note))


def _answers(arguments: Record, output: str) -> list[str]:
    questions = tables(arguments.get("questions"))
    by_position = table(embedded(output).get("answers"))
    return [first(by_position, str(position)) for position in range(len(questions))]


def _output(call: Record) -> str:
    outputs = []
    for part in tables(call.get("result")):
        response = table(table(part.get("functionResponse")).get("response"))
        outputs.append(first(response, "output", "error"))
    return "\n".join(outputs)


def _home() -> Path:
    # The variable replaces the home folder, not ~/.gemini.
    return agent_home("GEMINI_CLI_HOME", "") / ".gemini"


def _transcripts_folder() -> Path:
    return _home() / "tmp"


def _recognise(record: Record) -> bool:
    if record.get("type") == "gemini" or "$set" in record:
        return True
    return "sessionId" in record and ("projectHash" in record or "messages" in record)


def _user_files() -> Files:
    settings = _home() / "settings.json"
    return Files(skills=shared_skills(Path.home()), hooks=settings, mcp=settings)


def _project_files(root: Path) -> Files:
    settings = root / ".gemini/settings.json"
    return Files(skills=shared_skills(root), hooks=settings, mcp=settings)


AGENT = Agent(
    name="gemini-cli",
    title="Gemini CLI",
    program="gemini",
    folder=_home,
    instructions=(("GEMINI.md",),),
    follows_imports=True,
    transcripts=Transcripts(_transcripts_folder, _recognise, _PLACES, head, parse),
    marker_variable="GEMINI_CLI",
    keeps_to_workspace=True,
    hooks=Hooks(
        events={
            "start": HookEvent("SessionStart", _TIMEOUT_MILLISECONDS),
            "end": HookEvent("SessionEnd", _TIMEOUT_MILLISECONDS),
            "stop": HookEvent("AfterAgent", _TIMEOUT_MILLISECONDS),
        },
        recall_events={
            "prompt": HookEvent("BeforeAgent", _TIMEOUT_MILLISECONDS),
            "before": HookEvent("BeforeTool", _TIMEOUT_MILLISECONDS, "run_shell_command|write_file|replace"),
            "after": HookEvent("AfterTool", _TIMEOUT_MILLISECONDS, "run_shell_command|read_file|write_file|replace"),
            # The automatic one fires before every request, whether or not anything is compressed.
            "compact": HookEvent("PreCompress", _TIMEOUT_MILLISECONDS, matcher="manual"),
        },
    ),
    setup=Setup(_user_files, _project_files),
)
