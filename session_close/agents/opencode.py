"""OpenCode 1 and 2. A transcript is the JSON of an export, or a session in its database, which is only read."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from session_close.agents.conversation import BY_USER, Conversation
from session_close.agents.fields import Record, embedded, first, items, joined, moment, string, table, tables, texts
from session_close.agents.record import (
    Agent,
    Files,
    HookEvent,
    Hooks,
    Place,
    Recent,
    Server,
    Setup,
    Transcripts,
    in_database,
    matching,
    shared_skills,
    unknown_shape,
)
from session_close.agents.stream import records
from session_close.base.config import agent_home
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.home import PROGRAM

_VERSION_2 = "session_v2"
_VERSION_1 = "session"
_NEWER_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'session_v[3-9]'"
_MESSAGES_2 = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
_MESSAGES_1 = """
    SELECT message.id AS message_id, message.data AS message, part.id AS id, part.data AS part
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ?
    ORDER BY message.time_created, message.id, part.id
"""


_REFUSED = "The user rejected permission"
_QUOTED = r'(?s)"((?:\\.|[^"\\])*+)"\s*'
# Types of version 2's messages that hold nothing of the conversation.
_BOOKKEEPING = ("idle", "system", "synthetic", "model-switched", "agent-switched")


_PLUGIN = f"plugins/{PROGRAM}.js"


def _stored(path: Path) -> tuple[Record, Iterable[Record]]:
    """A session's details, and its messages in the shape of its version's export."""
    file_name, _, session_id = path.name.rpartition("#")
    database = path.with_name(file_name)
    for name in _session_tables(database):
        rows = list(_rows(database, f"SELECT * FROM {name} WHERE id = ?", session_id))
        if rows:
            messages = _messages_2 if name == _VERSION_2 else _messages_1
            return rows[0], messages(database, session_id)
    raise NotFoundError(f"{database} holds no session {session_id}.", "`opencode session list` shows the ids.")


def _session_tables(database: Path) -> list[str]:
    """The tables that list sessions, newest first: an upgraded session's older copy is stale."""
    present = [row["name"] for row in _rows(database, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    known = [table for table in (_VERSION_2, _VERSION_1) if table in present]
    if present and not known:
        raise unknown_shape(database, "OpenCode", ": it has no known table of sessions")
    return known


def _updated(database: Path) -> dict[str, object]:
    """When each top-level session was last updated, by its id."""
    updated: dict[str, object] = {}
    for name in _session_tables(database):
        for row in _rows(database, f"SELECT id, time_updated FROM {name} WHERE parent_id IS NULL"):
            updated.setdefault(str(row["id"]), row["time_updated"])
    return updated


def _messages_2(database: Path, session_id: str) -> Iterator[Record]:
    for row in _rows(database, _MESSAGES_2, session_id):
        yield embedded(string(row["data"])) | {"id": row["id"], "type": row["type"]}


def _messages_1(database: Path, session_id: str) -> Iterator[Record]:
    """One message for each part, so that a long one is never held whole."""
    for row in _rows(database, _MESSAGES_1, session_id):
        about = embedded(string(row["message"])) | {"id": row["message_id"]}
        part = embedded(string(row["part"])) | {"id": row["id"]}
        yield {"info": about, "parts": [part]}


def _rows(database: Path, query: str, *values: str) -> Iterator[Record]:
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield from map(dict, connection.execute(query, values))
    except (sqlite3.Error, UnicodeError) as error:
        raise SessionCloseError(
            f"Cannot read {database} as OpenCode's database: {error}.",
            "Save the session with `opencode session export ID` (version 1: `opencode export ID`) and name that file.",
        ) from None


def places(folder: Path, under: Sequence[str], recent: Recent | None) -> Iterator[Place]:
    for database in matching(folder, "opencode*.db"):
        if recent:
            recent.watch(database, f"{database}-wal")
        try:
            for session_id, updated in _updated(database).items():
                yield Place(Path(f"{database}#{session_id}"), moment(updated))
            newer = [row["name"] for row in _rows(database, _NEWER_TABLES)]
            if newer:
                raise unknown_shape(database, "OpenCode", f": the sessions in {', '.join(newer)} were skipped")
        except SessionCloseError as error:
            yield Place(database, problem=str(error))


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
        entry = conversation.call("shell", message, BY_USER)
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


def _home() -> Path:
    return agent_home("XDG_CONFIG_HOME", ".config") / "opencode"


def _data_folder() -> Path:
    return agent_home("XDG_DATA_HOME", ".local/share") / "opencode"


def _recognise(record: Record) -> bool:
    return "info" in record and "messages" in record


def _server_command(words: list[str]) -> Record:
    return {"command": words}


def _settings_in(parent: Path) -> Path:
    with_comments = parent / "opencode.jsonc"
    if os.path.exists(with_comments):
        return with_comments
    return parent / "opencode.json"


def _user_files() -> Files:
    return Files(skills=shared_skills(Path.home()), hooks=_home() / _PLUGIN, mcp=_settings_in(_home()))


def _project_files(root: Path) -> Files:
    return Files(skills=shared_skills(root), hooks=root / ".opencode" / _PLUGIN, mcp=_settings_in(root))


AGENT = Agent(
    name="opencode",
    title="OpenCode",
    program="opencode",
    folder=_home,
    instructions=(("AGENTS.md", "CLAUDE.md"),),
    transcripts=Transcripts(_data_folder, _recognise, places, head, parse, has_database=True),
    session_variables=("OPENCODE_SESSION_ID",),
    marker_variable="OPENCODE",
    keeps_to_workspace=True,
    hooks=Hooks(
        # The plugin chooses OpenCode's events, and talks to our hooks as Claude Code would.
        script=Path(__file__).with_name("opencode_plugin.js"),
        events={
            "start": HookEvent("SessionStart"),
            "end": HookEvent("SessionEnd"),
            "stop": HookEvent("SessionEnd"),  # it runs after each turn, and so takes the notes in too
        },
        recall_events={
            "prompt": HookEvent("UserPromptSubmit"),
            "before": HookEvent("PreToolUse"),
            "after": HookEvent("PostToolUse"),
            "subagent": HookEvent("SubagentStart"),
        },
    ),
    setup=Setup(_user_files, _project_files, Server("mcp", _server_command, defaults={"type": "local"})),
)
