"""The SQLite file. It is brought up to date before each use, and made again if anything is wrong with it."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.model.hit import Entry
from session_close.store.search import words
from session_close.text import digest, iso_date

T = TypeVar("T")
# Raise it with any change to the tables or to words.indexed.
VERSION = 4
TOKENIZER = "porter unicode61 remove_diacritics 2"
# An entry's id is the sum of its kind's first id, its source's id times _SPAN, and its position. So the turns around
# a turn have the ids around its id, and scoring never has to look up what an id is.
FIRST_FACT, FIRST_RECORD, FIRST_TURN = 0, 1 << 56, 2 << 56
_SPAN = 1 << 24
_WAIT_SECONDS = 120
_TABLES = (
    "CREATE TABLE state (fingerprint TEXT, size INTEGER)",
    "INSERT INTO state VALUES ('', 0)",
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT, first INTEGER)",
    # What filters read is kept narrow, because they read it for every match.
    "CREATE TABLE labels (id INTEGER PRIMARY KEY, kind TEXT, type TEXT, agent TEXT, date TEXT, projects TEXT)",
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, digest TEXT, entry TEXT)",
    "CREATE TABLE vectors (digest TEXT PRIMARY KEY, model TEXT, vector BLOB)",
    f"CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = '{TOKENIZER}')",
    f"PRAGMA user_version = {VERSION}",
)
_DAMAGE = (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeDecodeError)


class Source(NamedTuple):
    first: int  # FIRST_FACT, FIRST_RECORD or FIRST_TURN
    stamp: str
    entries: Callable[[], Iterable[Entry]]


class Survey(Protocol):
    """The files to index, as they are at one moment."""

    fingerprint: str

    def sources(self) -> Mapping[str, Source]: ...


class Index:
    """It has a rollback journal rather than a WAL, which would keep erased text and needs a writable folder."""

    def __init__(self, cache: Path) -> None:
        self.path = cache / "search.db"

    def use(self, survey: Callable[[], Survey], read: Callable[[sqlite3.Connection], T], *, writes: bool = False) -> T:
        """Call `read` on an index that matches the files. Unless it `writes`, an unchanged index takes no lock."""
        if not writes:
            fingerprint = survey().fingerprint
            with contextlib.suppress(*_DAMAGE), self._opened("ro") as db:
                db.execute("BEGIN")
                if _version(db) == VERSION and _matches(db, fingerprint):
                    return read(db)
        with contextlib.suppress(OSError, *_DAMAGE), self.locked():
            with contextlib.suppress(*_DAMAGE), self._opened("rw") as db:
                return read(_updated(db, survey()))
            self.discard()
            with self._opened("rw") as db:
                return read(_updated(db, survey()))
        # The store is read-only or the disk is full: work on a copy in memory or, failing that, from nothing.
        with contextlib.suppress(*_DAMAGE), self._opened("ro") as stored, _connected(":memory:") as db:
            stored.backup(db)
            return read(_updated(db, survey()))
        try:
            with _connected(":memory:") as db:
                return read(_updated(db, survey()))
        except sqlite3.OperationalError as error:
            raise SessionCloseError(f"SQLite failed: {error}.", "Use a Python whose SQLite has FTS5.") from None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """SQLite's own locks cannot cover deleting its file."""
        from filelock import FileLock

        fs.make_private(self.path.parent)
        with FileLock(self.path.with_suffix(".lock"), mode=0o600).acquire(_WAIT_SECONDS, poll_interval=0.01):
            yield

    def discard(self) -> None:
        """Call it inside `locked`."""
        for suffix in ("-journal", "-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def _opened(self, mode: str) -> contextlib.closing[sqlite3.Connection]:
        # Closing any descriptor of a file drops the process's locks on it, so an existing one is left to SQLite.
        if mode == "rw":
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        return _connected(f"{self.path.absolute().as_uri()}?mode={mode}")


def storable(text: str) -> str:
    """SQLite refuses the lone surrogates that undecodable names and arguments have."""
    return text.encode("utf-8", "backslashreplace").decode()


def _connected(address: str) -> contextlib.closing[sqlite3.Connection]:
    db = sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
    db.execute("PRAGMA temp_store = MEMORY")
    return contextlib.closing(db)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _matches(db: sqlite3.Connection, fingerprint: str) -> bool:
    return bool(db.execute("SELECT 1 FROM state WHERE fingerprint = ?", [fingerprint]).fetchone())


def _updated(db: sqlite3.Connection, survey: Survey) -> sqlite3.Connection:
    for setting in ("secure_delete = ON", "cache_size = -32000"):
        db.execute(f"PRAGMA {setting}")
    db.execute("BEGIN IMMEDIATE")
    if _version(db) != VERSION:
        if _version(db):
            raise sqlite3.DatabaseError("The index is of another version.")
        for statement in _TABLES:
            db.execute(statement)
    if not _matches(db, survey.fingerprint):
        _update(db, {storable(name): source for name, source in survey.sources().items()})
        db.execute("UPDATE state SET fingerprint = ?, size = (SELECT count(*) FROM labels)", [survey.fingerprint])
    db.execute("COMMIT")
    return db


def _update(db: sqlite3.Connection, sources: dict[str, Source]) -> None:
    gone: set[str] = set()
    for number, name, stamp, first in db.execute("SELECT * FROM sources").fetchall():
        if name in sources and sources[name].stamp == stamp:
            del sources[name]
            continue
        start = first + number * _SPAN
        gone |= _digests(db, start)
        db.execute("DELETE FROM sources WHERE id = ?", [number])
        for table in ("labels", "entries", "words"):
            db.execute(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", [start, start + _SPAN])
    # FTS5 starts a new segment whenever an id goes down.
    for name, source in sorted(sources.items(), key=lambda pair: pair[1].first):
        added = db.execute("INSERT INTO sources VALUES (NULL, ?, ?, ?)", [name, source.stamp, source.first])
        start = source.first + (added.lastrowid or 0) * _SPAN
        _add(db, list(enumerate(source.entries(), start)))
        if gone:
            gone -= _digests(db, start)
    if gone:
        # FTS5 only marks a deleted word until its segments are merged. secure_delete then zeroes the freed pages.
        db.execute("INSERT INTO words (words) VALUES ('optimize')")
        db.executemany("DELETE FROM vectors WHERE digest = ?", [(key,) for key in gone])


def _digests(db: sqlite3.Connection, start: int) -> set[str]:
    return {row[0] for row in db.execute("SELECT digest FROM entries WHERE id >= ? AND id < ?", [start, start + _SPAN])}


def _add(db: sqlite3.Connection, numbered: list[tuple[int, Entry]]) -> None:
    labels = (
        (number, e.kind, e.type, storable(e.agent.lower()), iso_date(e.at), storable(f"/{'/'.join(e.projects)}/"))
        for number, e in numbered
    )
    db.executemany("INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?)", labels)
    stored = ((number, digest(e.text, size=20), storable(json.dumps(e, ensure_ascii=False))) for number, e in numbered)
    db.executemany("INSERT INTO entries VALUES (?, ?, ?)", stored)
    found = ((n, " ".join([words.indexed(e.text, e.at), *map(words.of_project, e.projects)])) for n, e in numbered)
    db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", found)
