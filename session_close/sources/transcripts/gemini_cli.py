"""Gemini CLI: `tmp/<project>/chats/session-<time>-<id>.jsonl`, or one `.json` document from older versions."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import Record, embedded, first, joined, string, table, tables, texts
from session_close.sources.transcripts.places import Place, matching
from session_close.sources.transcripts.stream import all_fields, records

_HARNESS = ("<session_context>", "This is the Gemini CLI. We are setting up", "System: Please continue.")
_FILES_FOLLOW = "--- Content from referenced files ---"


def places(folder: Path, under: Sequence[str]) -> Iterator[Place]:
    for path in matching(folder, "*/chats/session-*.json*"):
        if path.suffix in (".json", ".jsonl"):
            yield Place(path, path.stem[len("session-2026-04-13T09-30-") :])


def head(path: Path) -> tuple[str, str]:
    header = next(records(path, []), {})
    return "" if header.get("kind") == "subagent" else string(header.get("sessionId")), _project_root(path)


def parse(path: Path, conversation: Conversation) -> None:
    header: Record = {}
    messages: dict[str, Record] = {}  # a message is written again each time that it changes
    for number, record in enumerate(records(path, conversation.warnings, all_fields)):
        if (target := string(record.get("$rewindTo"))) in messages:
            while messages.popitem()[0] != target:
                pass
        elif "type" in record:
            messages[string(record.get("id")) or str(number)] = record
        else:
            header |= table(record.get("$set")) or record
            for position, message in enumerate(tables(header.pop("messages", None))):
                messages.setdefault(string(message.get("id")) or f"{number}.{position}", message)
    conversation.id, conversation.title = string(header.get("sessionId")), string(header.get("summary"))
    conversation.move(_project_root(path))
    for message in messages.values():
        conversation.enter(string(message.get("id")), message.get("timestamp"))
        if message.get("type") == "user" and header.get("kind") != "subagent":
            _user(conversation, joined(message.get("displayContent") or message.get("content")).strip())
        elif message.get("type") == "gemini":
            conversation.say("assistant", "".join(texts(message.get("content"))))
            for call in tables(message.get("toolCalls")):
                _call(conversation, call)


def _project_root(path: Path) -> str:
    """The transcript holds only a hash of its folder; the files around it hold the name."""
    project = path.parent.parent
    try:
        marker = fs.read_bytes(project / ".project_root", fs.MB)
        if marker:
            return fs.decode(marker, project).strip()
        listing = (
            fs.read_bytes(project.parent.parent / "projects.json", 16 * fs.MB) if path.parent.name == "chats" else b""
        )
        known = table(embedded(fs.decode(listing or b"", project)).get("projects"))
    except SessionCloseError:
        return ""
    return next((root for root, name in known.items() if name == project.name), "")


def _user(conversation: Conversation, text: str) -> None:
    if "<state_snapshot>" in text:
        conversation.compacted = True
    elif not text.startswith(_HARNESS):
        conversation.prompt(text.partition(_FILES_FOLLOW)[0])
    elif not conversation.cwd and (found := re.search(r"Workspace Directories:\W*?- (.+)", text)):
        conversation.move(found[1].strip())


def _call(conversation: Conversation, call: Record) -> None:
    arguments = table(call.get("args"))
    if written := first(table(call.get("resultDisplay")), "filePath"):
        # Older files name no folder, but the same path in its relative and absolute form gives it away.
        relative = first(arguments, "file_path")
        if not conversation.cwd and written.endswith((f"/{relative}", f"\\{relative}")):
            conversation.move(written[: -len(relative) - 1])
        arguments = arguments | {"file_path": written}
    entry = conversation.call(string(call.get("name")), arguments)
    responses = [table(table(part.get("functionResponse")).get("response")) for part in tables(call.get("result"))]
    output = "\n".join(first(response, "output", "error") for response in responses)
    exited = entry.kind == "shell" and re.search(r"(?m)^Exit Code: -?[1-9]", output[-300:])
    conversation.complete(entry, output, call.get("status") in ("error", "cancelled") or bool(exited))
    if entry.kind == "question":
        answers = table(embedded(output).get("answers"))
        conversation.answer(
            entry, [string(answers.get(str(at))) for at in range(len(tables(arguments.get("questions"))))]
        )
