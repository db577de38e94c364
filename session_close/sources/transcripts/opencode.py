"""OpenCode: the JSON of `opencode export`, or a session in its database, addressed as `<database>#<session id>`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from session_close.errors import NotFoundError, SessionCloseError
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import (
    Record,
    embedded,
    first,
    items,
    moment,
    string,
    table,
    tables,
    texts,
)
from session_close.sources.transcripts.places import Place, in_database, matching
from session_close.sources.transcripts.stream import records


def places(folder: Path, under: Sequence[str]) -> Iterator[Place]:
    for database in matching(folder, "opencode*.db"):
        try:
            rows = list(_rows(database, "SELECT id, time_updated FROM session WHERE parent_id IS NULL"))
        except SessionCloseError:
            continue
        yield from (Place(Path(f"{database}#{row['id']}"), str(row["id"]), moment(row["time_updated"])) for row in rows)


def head(path: Path) -> tuple[str, str]:
    info = _stored_info(*_address(path))
    return first(info, "id"), first(info, "directory")


def parse(path: Path, conversation: Conversation) -> None:
    messages: Iterable[Record]
    if in_database(path):
        info, messages = _stored_info(*_address(path)), _stored_messages(*_address(path))
    else:
        export = next(record for record in records(path, conversation.warnings) if "info" in record)
        info, messages = table(export["info"]), tables(export.get("messages"))
    conversation.id, conversation.title = first(info, "id"), first(info, "title")
    conversation.move(first(info, "directory"))
    undone = first(embedded(info.get("revert")), "messageID")  # undone messages stay until the next prompt
    for message in messages:
        about = table(message.get("info"))
        if undone and about.get("id") == undone:
            break
        conversation.move(first(table(about.get("path")), "cwd"))
        if about.get("summary") is True:
            conversation.compacted = True
        elif about.get("role") == "assistant" or not first(info, "parentID", "parent_id"):
            for part in tables(message.get("parts")):
                conversation.enter(first(part, "id"), table(about.get("time")).get("created"))
                _part(conversation, about.get("role"), part)


def _part(conversation: Conversation, role: object, part: Record) -> None:
    if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
        text = first(part, "text")
        if role == "assistant":
            conversation.say("assistant", text)
        elif role == "user":
            # `opencode run` puts quotes around an argument that holds spaces.
            quoted = " " in text and re.fullmatch(r'(?s)"((?:\\.|[^"\\])*+)"\s*', text)
            conversation.prompt(quoted[1].replace('\\"', '"') if quoted else text)
    elif part.get("type") == "tool":
        state = table(part.get("state"))
        details = table(state.get("metadata"))
        entry = conversation.call(first(part, "tool"), table(state.get("input")))
        failed = state.get("status") == "error" or details.get("exit") not in (0, None)
        conversation.complete(entry, first(state, "output", "error"), failed)
        conversation.answer(entry, [", ".join(texts(answer)) for answer in items(details.get("answers"))])


def _address(path: Path) -> tuple[Path, str]:
    name, _, session_id = path.name.rpartition("#")
    return path.with_name(name), session_id


def _stored_info(database: Path, session_id: str) -> Record:
    for row in list(_rows(database, "SELECT * FROM session WHERE id = ?", session_id)):
        return row
    raise NotFoundError(f"{database} holds no session {session_id}.", "`opencode session list` shows the ids.")


def _stored_messages(database: Path, session_id: str) -> Iterator[Record]:
    """One part at a time, in the shape of an export."""
    query = """SELECT message.id AS message_id, message.data AS message, part.id AS id, part.data AS part
        FROM message JOIN part ON part.message_id = message.id WHERE message.session_id = ?
        ORDER BY message.time_created, message.id, part.id"""
    for row in _rows(database, query, session_id):
        about, part = embedded(string(row["message"])), embedded(string(row["part"]))
        yield {"info": about | {"id": row["message_id"]}, "parts": [part | {"id": row["id"]}]}


def _rows(database: Path, query: str, *values: str) -> Iterator[dict[str, Any]]:
    import sqlite3
    from contextlib import closing

    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield from map(dict, connection.execute(query, values))
    except (sqlite3.Error, UnicodeError) as error:
        raise SessionCloseError(
            f"Cannot read {database} as OpenCode's database: {error}.",
            "Save the session with `opencode export ID` and name that file.",
        ) from None
