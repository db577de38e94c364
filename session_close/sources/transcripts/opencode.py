"""OpenCode 1 and 2: the JSON of an export, or a session in the database, addressed as `<database>#<session id>`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from session_close.errors import SessionCloseError
from session_close.sources.transcripts import opencode_store
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import (
    Record,
    embedded,
    first,
    items,
    joined,
    moment,
    string,
    table,
    tables,
    texts,
)
from session_close.sources.transcripts.places import Place, Recent, in_database, matching, unknown_shape
from session_close.sources.transcripts.stream import records

_REFUSED = "The user rejected permission"
_QUOTED = r'(?s)"((?:\\.|[^"\\])*+)"\s*'
# Types of version 2's messages that hold nothing of the conversation.
_BOOKKEEPING = ("idle", "system", "synthetic", "model-switched", "agent-switched")


def places(folder: Path, under: Sequence[str], recent: Recent | None) -> Iterator[Place]:
    for database in matching(folder, "opencode*.db"):
        if recent:
            recent.watch(database, f"{database}-wal")
        try:
            for session_id, updated in opencode_store.top_level_sessions(database).items():
                yield Place(Path(f"{database}#{session_id}"), session_id, moment(updated))
            newer = opencode_store.newer_tables(database)
            if newer:
                raise unknown_shape(database, "OpenCode", f": the sessions in {', '.join(newer)} were skipped")
        except SessionCloseError as error:
            yield Place(database, "", problem=str(error))


def head(path: Path) -> tuple[str, str]:
    info, _ = _stored(path)
    return first(info, "id"), _directory(info)


def parse(path: Path, conversation: Conversation) -> None:
    info, messages = _stored(path) if in_database(path) else _exported(path, conversation)
    conversation.id = first(info, "id")
    conversation.title = first(info, "title")
    conversation.move(_directory(info))
    is_subagent = bool(first(info, "parentID", "parent_id"))
    first_undone = first(embedded(info.get("revert")), "messageID")  # undone messages stay until the next prompt

    for message in messages:
        about = table(message.get("info")) or message
        if first_undone and about.get("id") == first_undone:
            break
        if is_subagent and first(about, "role", "type") == "user":
            continue  # its prompts are its parent's words
        if "parts" in message:
            _version_1(conversation, about, tables(message["parts"]))
        else:
            _version_2(conversation, message)


def _stored(path: Path) -> tuple[Record, Iterable[Record]]:
    name, _, session_id = path.name.rpartition("#")
    return opencode_store.session(path.with_name(name), session_id)


def _exported(path: Path, conversation: Conversation) -> tuple[Record, Iterable[Record]]:
    export = next(record for record in records(path, conversation.warnings) if "info" in record)
    messages = export.get("messages")
    if messages and not tables(messages):
        conversation.unknown.add("messages")
    return table(export["info"]), tables(messages)


def _directory(info: Record) -> str:
    return first(info, "directory") or first(table(info.get("location")), "directory")


def _version_1(conversation: Conversation, about: Record, parts: list[Record]) -> None:
    role = string(about.get("role"))
    conversation.move(first(table(about.get("path")), "cwd"))
    if about.get("summary") is True:
        conversation.compacted = True
        return
    if role not in ("user", "assistant"):
        conversation.unknown.add(role)
        return
    for part in parts:
        conversation.enter(first(part, "id"), _created(about))
        _part(conversation, role, part)


def _version_2(conversation: Conversation, message: Record) -> None:
    kind = string(message.get("type"))
    conversation.enter(first(message, "id"), _created(message))
    if kind == "user" and "text" in message:
        _prompt(conversation, first(message, "text"))
    elif kind == "assistant" and "content" in message:
        for part in tables(message["content"]):
            _part(conversation, kind, part)
    elif kind == "shell":
        entry = conversation.call("shell", message)
        failed = message.get("exit") not in (0, None)
        conversation.complete(entry, first(message, "output"), failed)
    elif kind == "compaction":
        conversation.compacted = True
    elif kind == "location-switched":
        conversation.move(_directory(message))
    elif kind not in _BOOKKEEPING and kind not in conversation.unknown:
        conversation.unknown.add(kind)
        conversation.warnings.append(f"messages of type {kind[:40]!r} have an unknown shape and were skipped")


def _created(message: Record) -> object:
    return table(message.get("time")).get("created")


def _part(conversation: Conversation, role: str, part: Record) -> None:
    if part.get("type") == "tool":
        _tool(conversation, first(part, "tool", "name"), table(part.get("state")))
    elif part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
        if role == "user":
            _prompt(conversation, first(part, "text"))
        else:
            conversation.say("assistant", first(part, "text"))


def _prompt(conversation: Conversation, text: str) -> None:
    # `opencode run` puts quotes around an argument that holds spaces.
    quoted = re.fullmatch(_QUOTED, text)
    if quoted and " " in text:
        text = quoted[1].replace('\\"', '"')
    conversation.prompt(text)


def _tool(conversation: Conversation, name: str, state: Record) -> None:
    entry = conversation.call(name, table(state.get("input")))
    error = first(state, "error") or first(table(state.get("error")), "message")
    if error.startswith(_REFUSED):
        _, _, feedback = error.partition("with the following feedback:")
        conversation.refuse(entry, feedback)
        return

    details = table(state.get("metadata"))
    output = first(state, "output") or joined(state.get("content")) or error
    failed = state.get("status") == "error" or details.get("exit") not in (0, None)
    conversation.complete(entry, output, failed)
    answers = [", ".join(texts(answer)) for answer in items(details.get("answers"))]
    conversation.answer(entry, answers)
