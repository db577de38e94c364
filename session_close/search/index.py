"""The index: a cache that is brought up to date before each use, and made again if anything is wrong with it."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import digest, iso_date, storable
from session_close.search import terms

KINDS = ("fact", "superseded", "record", "conversation")


# Raise it with any change to the tables or to the words that are indexed. An index of another version is made again.
VERSION = 6
# An entry's id is the sum of its kind's first id, its source's id times _IDS_PER_SOURCE, and its position. So the
# turns around a turn have the ids around its id, and scoring never has to look up what an id is.
IDS_PER_KIND = 1 << 56
FIRST_FACT = 0
FIRST_RECORD = IDS_PER_KIND
FIRST_TURN = 2 * IDS_PER_KIND
_IDS_PER_SOURCE = 1 << 24
_SCHEMA = (
    "CREATE TABLE state (fingerprint TEXT, size INTEGER)",
    "INSERT INTO state VALUES ('', 0)",
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT, first INTEGER)",
    # What filters read is kept narrow, because they read it for every match.
    "CREATE TABLE labels (id INTEGER PRIMARY KEY, kind TEXT, type TEXT, agent TEXT, date TEXT, projects TEXT)",
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, digest TEXT, entry TEXT)",
    "CREATE TABLE vectors (digest TEXT PRIMARY KEY, model TEXT, vector BLOB)",
    # Its text is already split and stemmed.
    "CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = 'unicode61')",
    f"PRAGMA user_version = {VERSION}",
)


T = TypeVar("T")
_WAIT_SECONDS = 120
_DAMAGE = (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeDecodeError)


class Indexed(Struct, frozen=True):
    """One fact, session record or turn."""

    kind: str
    text: str
    at: float
    projects: dict[str, str]  # key to name
    source: str  # the file that holds it
    agent: str = ""
    session: str = ""
    type: str = ""  # a fact's event type, in lower case
    role: str = ""
    section: str = ""
    turn: str = ""


class Filters(Struct, frozen=True):
    project_key: str = ""
    type: str = ""  # a kind or an event type
    agent: str = ""
    since: str = ""  # YYYY-MM-DD; both days count
    until: str = ""


class Hit(Struct, frozen=True):
    text: str
    score: float
    metadata: dict[str, Any]


class Source(Struct, frozen=True):
    """Entries that change together: a conversation, a session's records or a project's memory."""

    first: int  # FIRST_FACT, FIRST_RECORD or FIRST_TURN
    stamp: str
    entries: Callable[[], Iterable[Indexed]]


class Survey(Struct, frozen=True):
    """The files to index, as they are at one moment."""

    fingerprint: str  # changes whenever any of them does
    sources: Callable[[], Mapping[str, Source]]  # by a name that stays the same when one changes


def _is_current(db: sqlite3.Connection, fingerprint: str) -> bool:
    """Tell whether the index was last brought up to date with files of this fingerprint."""
    if _version(db) != VERSION:
        return False
    row = db.execute("SELECT 1 FROM state WHERE fingerprint = ?", [fingerprint]).fetchone()
    return row is not None


def _update(db: sqlite3.Connection, survey: Survey) -> None:
    """Make the tables if the file is new, and index what has changed. It is all one transaction."""
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA cache_size = -32000")
    db.execute("BEGIN IMMEDIATE")
    version = _version(db)
    if version == 0:
        for statement in _SCHEMA:
            db.execute(statement)
    elif version != VERSION:
        raise sqlite3.DatabaseError("The index is of another version.")

    if not _is_current(db, survey.fingerprint):
        _update_sources(db, survey.sources())
        db.execute("UPDATE state SET fingerprint = ?, size = (SELECT count(*) FROM labels)", [survey.fingerprint])
    db.execute("COMMIT")


def load_entry(stored: str) -> Indexed:
    """Read a value of the `entry` column."""
    return Indexed(*json.loads(stored))


def _version(db: sqlite3.Connection) -> int:
    row = db.execute("PRAGMA user_version").fetchone()
    return int(row[0])


def _update_sources(db: sqlite3.Connection, sources: Mapping[str, Source]) -> None:
    to_add = {storable(name): source for name, source in sources.items()}
    removed_texts: set[str] = set()
    for source_id, name, stamp, first in db.execute("SELECT * FROM sources").fetchall():
        if name in to_add and to_add[name].stamp == stamp:
            del to_add[name]
            continue
        start = first + source_id * _IDS_PER_SOURCE
        removed_texts |= _text_digests(db, start)
        _remove_source(db, source_id, start)

    # FTS5 starts a new segment whenever an id goes down.
    for name in sorted(to_add, key=lambda name: to_add[name].first):
        start = _add_source(db, name, to_add[name])
        if removed_texts:
            removed_texts -= _text_digests(db, start)

    if removed_texts:
        _erase_traces(db, removed_texts)


def _text_digests(db: sqlite3.Connection, start: int) -> set[str]:
    rows = db.execute("SELECT digest FROM entries WHERE id >= ? AND id < ?", [start, start + _IDS_PER_SOURCE])
    return {row[0] for row in rows}


def _remove_source(db: sqlite3.Connection, source_id: int, start: int) -> None:
    db.execute("DELETE FROM sources WHERE id = ?", [source_id])
    for table in ("labels", "entries", "words"):
        db.execute(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", [start, start + _IDS_PER_SOURCE])


def _add_source(db: sqlite3.Connection, name: str, source: Source) -> int:
    """Index a source, and return the id of its first entry."""
    added = db.execute("INSERT INTO sources VALUES (NULL, ?, ?, ?)", [name, source.stamp, source.first])
    start = source.first + (added.lastrowid or 0) * _IDS_PER_SOURCE
    labels = []
    entries = []
    words = []
    for entry_id, entry in enumerate(source.entries(), start):
        agent = storable(entry.agent.lower())
        projects = storable(f"/{'/'.join(entry.projects)}/")
        labels.append((entry_id, entry.kind, entry.type, agent, iso_date(entry.at), projects))
        stored = storable(json.dumps(astuple(entry), ensure_ascii=False))
        entries.append((entry_id, digest(entry.text, size=20), stored))
        words.append((entry_id, _words_of(entry)))
    db.executemany("INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?)", labels)
    db.executemany("INSERT INTO entries VALUES (?, ?, ?)", entries)
    db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", words)
    return start


def _words_of(entry: Indexed) -> str:
    project_words = map(terms.of_project, entry.projects)
    return " ".join([terms.of_text(entry.text), terms.of_date(entry.at), *project_words])


def _erase_traces(db: sqlite3.Connection, text_digests: set[str]) -> None:
    # FTS5 only marks a deleted word until its segments are merged. secure_delete then zeroes the freed pages.
    db.execute("INSERT INTO words (words) VALUES ('optimize')")
    for text_digest in text_digests:
        db.execute("DELETE FROM vectors WHERE digest = ?", [text_digest])


class Index:
    """The search index. It has a rollback journal: a WAL would keep erased text, and needs a writable folder."""

    def __init__(self, cache: Path) -> None:
        self.path = cache / "search.db"

    def use(
        self,
        survey: Callable[[], Survey],
        read: Callable[[sqlite3.Connection], T],
        *,
        writes: bool = False,
    ) -> T:
        """Call `read` on an index that matches the files. Unless it `writes`, an unchanged index takes no lock."""

        def update_and_read(db: sqlite3.Connection) -> T:
            _update(db, survey())
            return read(db)

        if not writes:
            fingerprint = survey().fingerprint
            with contextlib.suppress(*_DAMAGE), self._open("ro") as db:
                db.execute("BEGIN")
                if _is_current(db, fingerprint):
                    return read(db)
        with contextlib.suppress(OSError, SessionCloseError, *_DAMAGE):
            return self._on_disk(update_and_read)
        # The store is read-only or the disk is full.
        return self._in_memory(update_and_read)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Keep other processes from changing the index. SQLite's own locks cannot cover deleting its file."""
        return fs.locked(self.path.with_suffix(".lock"), "The search index has been busy too long.", _WAIT_SECONDS)

    def _discard(self) -> None:
        """Delete the index, while it is `locked`."""
        for suffix in ("-journal", "-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def _on_disk(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Work on the file or, if it is damaged or of another version, on a new one."""
        with self.locked():
            with contextlib.suppress(*_DAMAGE), self._open("rw") as db:
                return work(db)
            self._discard()
            with self._open("rw") as db:
                return work(db)

    def _in_memory(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Work on a copy of the file or, failing that, from nothing."""
        with contextlib.suppress(*_DAMAGE), self._open("ro") as stored, _connect(":memory:") as db:
            stored.backup(db)
            return work(db)
        try:
            with _connect(":memory:") as db:
                return work(db)
        except sqlite3.OperationalError as error:
            raise SessionCloseError(f"SQLite failed: {error}.", "Use a Python whose SQLite has FTS5.") from None

    def _open(self, mode: str) -> contextlib.closing[sqlite3.Connection]:
        # Closing any descriptor of a file drops the process's locks on it, so an existing one is left to SQLite.
        if mode == "rw":
            with contextlib.suppress(FileExistsError):
                descriptor = os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
                os.close(descriptor)
        return _connect(f"{self.path.absolute().as_uri()}?mode={mode}")


def _connect(address: str) -> contextlib.closing[sqlite3.Connection]:
    db = sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
    db.execute("PRAGMA temp_store = MEMORY")
    return contextlib.closing(db)
