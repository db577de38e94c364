"""OpenCode's database, read-only. Version 2 has tables of its own, and an upgrade leaves version 1's beside them."""

from collections.abc import Iterator
from pathlib import Path

from session_close.errors import NotFoundError, SessionCloseError
from session_close.sources.transcripts.fields import Record, embedded, string
from session_close.sources.transcripts.places import unknown_shape

_VERSION_2 = "session_v2"
_VERSION_1 = "session"
_MESSAGES_2 = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
_MESSAGES_1 = """
    SELECT message.id AS message_id, message.data AS message, part.id AS id, part.data AS part
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ?
    ORDER BY message.time_created, message.id, part.id
"""


def top_level_sessions(database: Path) -> dict[str, object]:
    """When each session was last updated, by its id."""
    updated: dict[str, object] = {}
    for table in _session_tables(database):
        for row in _rows(database, f"SELECT id, time_updated FROM {table} WHERE parent_id IS NULL"):
            updated.setdefault(str(row["id"]), row["time_updated"])
    return updated


def newer_tables(database: Path) -> list[str]:
    """The tables in which a version that we do not know keeps its sessions."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'session_v[0-9]'"
    return [row["name"] for row in _rows(database, query) if row["name"] != _VERSION_2]


def session(database: Path, session_id: str) -> tuple[Record, Iterator[Record]]:
    """A session's details, and its messages in the shape of its version's export."""
    for table in _session_tables(database):
        rows = list(_rows(database, f"SELECT * FROM {table} WHERE id = ?", session_id))
        if rows:
            messages = _messages_2 if table == _VERSION_2 else _messages_1
            return rows[0], messages(database, session_id)
    raise NotFoundError(f"{database} holds no session {session_id}.", "`opencode session list` shows the ids.")


def _session_tables(database: Path) -> list[str]:
    """The tables that list sessions, newest first: an upgraded session's older copy is stale."""
    present = [row["name"] for row in _rows(database, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    known = [table for table in (_VERSION_2, _VERSION_1) if table in present]
    if present and not known:
        raise unknown_shape(database, "OpenCode", ": it has no known table of sessions")
    return known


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
            "Save the session with `opencode session export ID` (version 1: `opencode export ID`) and name that file.",
        ) from None
