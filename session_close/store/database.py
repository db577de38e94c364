"""store.db, the one SQLite file that holds all of a store but its memory, its records and its settings.

A row is one value as JSON with named fields, so that a later release can add one. There is no write-ahead log, since a
home folder can be on a network drive. Each call has its own connection, and so is safe in any thread or process.
"""

import contextlib
import errno
import json
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from session_close.base import fs
from session_close.base.errors import ReadOnlyError, SessionCloseError, explain
from session_close.base.text import printable, storable

T = TypeVar("T")
FORMAT = 3
NAME = "store.db"
SET_ASIDE = f"{NAME}.damaged"  # the start of such a file's name
PATIENCE = 60  # seconds to wait for another process
# Where formats 1 and 2 kept what is now rows, each after those that reading it depends on.
OLD_PLACES = (
    *("journal", "undo", "projects", "proposals", "rejections", "disputes", "tickets", "seen", "conversations"),
    *("live", "sync/state.json"),
)
UNREAD = "unread"  # the folder that gets those of their files which are damaged
FORGOTTEN = "forgotten"  # the value of a session's `seen` row that keeps it from being taken in again
_FORGOTTEN_DATA = json.dumps(FORGOTTEN).encode()
# A released migration never changes. Add another.
_MIGRATIONS = {
    "create-rows": (
        "CREATE TABLE rows (kind TEXT, key TEXT, owner TEXT, at REAL, data BLOB, PRIMARY KEY (kind, key))",
        "CREATE INDEX rows_by_owner ON rows (kind, owner, at, key)",
    ),
}
# Hooks cannot afford to open the database. So a change to one of these kinds also changes a file that they can stamp.
_SIGNALS = dict.fromkeys(("write", "rejection", "dispute", "note", "project"), "history") | {
    "open": "sessions",
    "ticket": "sessions",
}
_ERRNOS = {sqlite3.SQLITE_FULL: errno.ENOSPC, sqlite3.SQLITE_IOERR: errno.ENOSPC}
_PUT = "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?)"
_LARGEST_SPARE = 64 * fs.MB


class Row(Struct, frozen=True):
    kind: str
    key: str
    owner: str  # what rows are listed by, such as a project's key
    at: float  # what they are ordered by
    data: bytes


class DamagedError(SessionCloseError):
    def __init__(self, what: object) -> None:
        super().__init__(f"{what} is damaged.", "Restore the store from a backup; your memory files are intact.")


class _SetAsideError(SessionCloseError):
    """The whole file was damaged. A reader goes on with the one that takes its place."""


class Database:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / NAME
        self.spare = home / "cache" / "spare-rows"
        self.patience = PATIENCE
        self.damage = ""  # what this process has found, as a sentence
        self._thread = threading.local()
        self._stand_in: tuple[sqlite3.Connection, SessionCloseError] | None = None

    def query(self, statement: str, *values: object) -> list[Any]:
        """Read. Where there never was a database, that creates none and finds no rows."""
        for _ in ("the file", "the one that takes its place"):
            if not self.path.exists() and self.spare.exists():
                with contextlib.suppress(SessionCloseError):
                    self.create()
            if not self._stand_in and not self.path.exists():
                break
            with contextlib.suppress(_SetAsideError), self._connected() as connection:
                return _answer(connection, statement, values)
        return []

    def rows(self, kind: str, owner: str | None = None) -> list[Row]:
        return [Row(*row) for row in self.select("*", kind, owner)]

    def select(self, columns: str, kind: str, owner: str | None) -> list[Any]:
        if owner is None:
            return self.query(f"SELECT {columns} FROM rows WHERE kind = ? ORDER BY at, key", kind)
        return self.query(f"SELECT {columns} FROM rows WHERE kind = ? AND owner = ? ORDER BY at, key", kind, owner)

    def row(self, kind: str, key: str) -> Row | None:
        found = self.query("SELECT * FROM rows WHERE kind = ? AND key = ?", kind, key)
        return Row(*found[0]) if found else None

    def every_row(self) -> Iterator[Row]:
        """Yield all rows, holding one at a time."""
        names = self.query("SELECT kind, key FROM rows ORDER BY kind, key")
        return filter(None, (self.row(kind, key) for kind, key in names))

    def put(self, row: Row) -> None:
        self._change(_PUT, *astuple(row))

    def remove(self, kind: str, key: str) -> None:
        if self.query("SELECT 1 FROM rows WHERE kind = ? AND key = ?", kind, key):
            self._change("DELETE FROM rows WHERE kind = ? AND key = ?", kind, key)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Make all of the changes in the block or none, and keep other readers and writers out meanwhile."""
        if hasattr(self._thread, "connection"):
            yield self._thread.connection
            return
        if self._stand_in:
            raise self._stand_in[1]
        self.create()
        with self._connected() as connection, self._as_current(connection), connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield connection

    def signal(self, name: str) -> Path:
        """The file that changes whenever the `history`, or the `sessions` that wait, do."""
        return self.home / "cache" / f"{name}.signal"

    def create(self) -> None:
        """Put a whole database in place at once, with what is left of a lost one. One without tables is damaged."""
        if self.path.exists():
            return
        with self._file_locked():
            if self.path.exists():
                return
            fs.remove_drafts(self.path)
            fs.remove(self.home / f"{NAME}-journal")  # that of a deleted database would be played into this one
            save_format(self.home)
            draft = fs.stage(self.path, b"")
            with self._explained(), contextlib.closing(sqlite3.connect(draft)) as connection:
                connection.execute("PRAGMA auto_vacuum = FULL")
                connection.execute("PRAGMA journal_mode = MEMORY")  # a draft needs none
                _migrate(connection)
                with connection:
                    connection.executemany(_PUT, map(astuple, self._left_of_lost()))
            for name in set(_SIGNALS.values()):
                fs.append(self.signal(name), b".")
            fs.move(draft, self.path)

    def _left_of_lost(self) -> list[Row]:
        if not self.spare.exists() and not any(self.home.glob(f"{SET_ASIDE}*")):
            return []
        rows = [_mark("set-aside")]
        with contextlib.suppress(DamagedError):
            rows += decode(fs.peek(self.spare, _LARGEST_SPARE), list[Row], self.spare)
        return rows

    def migrate(self) -> None:
        applied = {name for (name,) in self.query("SELECT name FROM migrations")}
        if applied and next(iter(_MIGRATIONS)) not in applied:
            self._set_aside(fs.identity(str(self.path)))
        elif not applied <= _MIGRATIONS.keys():
            raise SessionCloseError(f"{self.path} is from a newer session-close.", "Upgrade it. Nothing was changed.")
        elif applied and applied != _MIGRATIONS.keys():
            with self._connected() as connection:
                _migrate(connection)

    @contextlib.contextmanager
    def standing_in(self, refusal: SessionCloseError) -> Iterator[None]:
        """Go on with a copy in memory. The block may change it; after that, every change fails with `refusal`."""
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        rows = []
        try:
            if self.path.exists():
                with self._connected() as connection:
                    connection.backup(copy)
        except ReadOnlyError:  # a crash has left a transaction half done, and it cannot be rolled back
            rows = self._left_of_lost()
        _migrate(copy)
        self._stand_in = (copy, refusal)
        with self._as_current(copy), copy:
            copy.executemany(_PUT, map(astuple, rows))
            yield

    def compact(self) -> None:
        """Write the file anew. Deleted rows are overwritten anyway, but a page can hold a stale copy of a moved one."""
        self.query("VACUUM")

    def check(self) -> None:
        """Read every page, and set the file aside if one is damaged."""
        verdict = self.query("PRAGMA integrity_check(1)")
        if verdict not in ([], [("ok",)]):
            self._set_aside(fs.identity(str(self.path)))

    def has_lost_history(self) -> bool:
        return bool(self.rows("mark"))

    def note_lost_history(self, cause: str) -> None:
        self.put(_mark(cause))

    def keep_spare(self) -> None:
        """Copy the rows that must outlive a damaged file: where each project's memory is, and what was forgotten."""
        statement = "SELECT * FROM rows WHERE kind = 'project' OR (kind = 'seen' AND data = ?)"
        if self.path.exists() and not self._stand_in:
            with contextlib.suppress(SessionCloseError):
                rows = [Row(*row) for row in self.query(statement, _FORGOTTEN_DATA)]
                fs.remove_drafts(self.spare)
                fs.write(self.spare, encode(rows), durable=False)

    def _change(self, statement: str, kind: str, *values: object) -> None:
        with self.transaction() as connection:
            connection.execute(statement, _bindable((kind, *values)))
            if kind in _SIGNALS and not self._stand_in:
                # Inside the transaction, so that whoever sees the signal also sees the change.
                fs.append(self.signal(_SIGNALS[kind]), b".")
            if kind == "project" or _FORGOTTEN_DATA in values:
                self.keep_spare()

    @contextlib.contextmanager
    def _as_current(self, connection: sqlite3.Connection) -> Iterator[None]:
        self._thread.connection = connection
        try:
            yield
        finally:
            del self._thread.connection

    @contextlib.contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if hasattr(self._thread, "connection"):
            yield self._thread.connection
        elif self._stand_in:
            yield self._stand_in[0]
        else:
            address = f"{self.path.absolute().as_uri()}?mode=rw"
            with (
                self._explained(),
                contextlib.closing(sqlite3.connect(address, timeout=self.patience, uri=True)) as connection,
            ):
                connection.execute("PRAGMA secure_delete = ON")
                yield connection

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        file = fs.identity(str(self.path))
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            damaged = _SetAsideError(f"{self.path} is damaged.", "Run the command again.")
            # Our statements are fixed, so a plain error means that a table is gone.
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                self._set_aside(file)
                raise damaged from None
            if code == sqlite3.SQLITE_FULL and self.path.exists():
                self.check()  # a damaged page can seem full
                if fs.identity(str(self.path)) != file:
                    raise damaged from None
            if code == sqlite3.SQLITE_BUSY:
                raise SessionCloseError(
                    f"{self.path} has been busy for {self.patience} seconds.", "Try again."
                ) from None
            raise explain(OSError(_ERRNOS.get(code, errno.EROFS), str(error)), self.path) from None

    def _set_aside(self, file: object) -> None:
        told = self.damage
        self.damage = f"{self.path} is damaged, and cannot be set aside."
        with contextlib.suppress(SessionCloseError):
            with self._file_locked():
                # Another process may have found it too, and have made a new one already.
                if fs.identity(str(self.path)) != file:
                    self.damage = told
                    return
                aside = self.home / f"{SET_ASIDE}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
                fs.move(self.path, aside)
            self.damage = set_aside_notice(aside)
            self.create()
        if self.damage != told:
            print(printable(self.damage), file=sys.stderr)

    def _file_locked(self) -> contextlib.AbstractContextManager[None]:
        return fs.locked(self.home / f"{NAME}.lock", f"{self.path} has been busy for a minute.")


class Table(Generic[T]):
    """The rows of one kind, as typed values."""

    def __init__(self, database: Database, kind: str, shape: type[T]) -> None:
        self.kind = kind
        self._database = database
        self._shape = shape

    def get(self, key: str) -> T | None:
        row = self._database.row(self.kind, key)
        return self.value(row) if row else None

    def find(self, key: str) -> T | None:
        """Like `get`, but a damaged row counts as missing. `doctor` names it."""
        with contextlib.suppress(DamagedError):
            return self.get(key)
        return None

    def items(self, owner: str | None = None) -> dict[str, T]:
        """Read the values that are not damaged, oldest first."""
        found = {}
        for row in self._database.rows(self.kind, owner):
            with contextlib.suppress(DamagedError):
                found[row.key] = self.value(row)
        return found

    def all(self, owner: str | None = None) -> list[T]:
        return list(self.items(owner).values())

    def times(self, owner: str | None = None) -> dict[str, float]:
        """List each key with its time, oldest first. No value is read."""
        return dict(self._database.select("key, at", self.kind, owner))

    def last_time(self, owner: str = "") -> float:
        found = self._database.query("SELECT max(at) FROM rows WHERE kind = ? AND owner = ?", self.kind, owner)
        return (found[0][0] or 0) if found else 0

    def put(self, key: str, value: T, *, owner: str = "", at: float = 0.0) -> None:
        self._database.put(Row(self.kind, key, owner, at, encode(value)))

    def remove(self, *keys: str) -> None:
        with self._database.transaction() if len(keys) > 1 else contextlib.nullcontext():
            for key in keys:
                self._database.remove(self.kind, key)

    def value(self, row: Row) -> T:
        return decode(row.data, self._shape, f"The {row.kind} {row.key} in {self._database.path}")


def encode(value: object) -> bytes:
    # msgspec's own JSON refuses a path that is not valid Unicode. Here it survives as an escape.
    return json.dumps(value, default=msgspec.to_builtins, ensure_ascii=False).encode("utf-8", "backslashreplace")


def decode(data: bytes, shape: type[T], name: object) -> T:
    try:
        return msgspec.convert(json.loads(data), shape, str_keys=True)
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError):
        raise DamagedError(name) from None


def set_aside_notice(path: Path) -> str:
    return (
        f"The database was damaged, and is set aside as {path}. Memory and session records are intact; history, undo, "
        "waiting proposals and the remote of `sync` start anew. Delete that file once you have no use for it."
    )


def stored_format(home: Path) -> int:
    """Read store.json, by which every release refuses a newer store. 0 if it is missing or damaged."""
    with contextlib.suppress(DamagedError):
        return decode(fs.read_bytes(home / "store.json") or b"", dict[str, int], "store.json").get("format", 0)
    return 0


def save_format(home: Path) -> None:
    if stored_format(home) < FORMAT:
        fs.write(home / "store.json", encode({"format": FORMAT}) + b"\n")


def _migrate(connection: sqlite3.Connection) -> None:
    with connection:
        connection.execute("BEGIN EXCLUSIVE")
        connection.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
        for name, statements in _MIGRATIONS.items():
            if connection.execute("INSERT OR IGNORE INTO migrations VALUES (?)", (name,)).rowcount:
                for statement in statements:
                    connection.execute(statement)


def _mark(cause: str) -> Row:
    return Row("mark", cause, "", time.time(), b"{}")


def _answer(connection: sqlite3.Connection, statement: str, values: tuple[object, ...]) -> list[Any]:
    try:
        return connection.execute(statement, _bindable(values)).fetchall()
    except UnicodeDecodeError:  # SQLite's complaint about a damaged schema quotes it
        raise sqlite3.DatabaseError from None


def _bindable(values: tuple[object, ...]) -> list[object]:
    return [storable(one) if isinstance(one, str) else one for one in values]
