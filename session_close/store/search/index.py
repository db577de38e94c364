"""The SQLite file. It is brought up to date before each use, and made again if anything is wrong with it."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.store.search import tables
from session_close.store.search.tables import Survey

T = TypeVar("T")
_WAIT_SECONDS = 120
_DAMAGE = (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeDecodeError)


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
            tables.update(db, survey())
            return read(db)

        if not writes:
            fingerprint = survey().fingerprint
            with contextlib.suppress(*_DAMAGE), self._open("ro") as db:
                db.execute("BEGIN")
                if tables.is_current(db, fingerprint):
                    return read(db)
        with contextlib.suppress(OSError, *_DAMAGE):
            return self._on_disk(update_and_read)
        # The store is read-only or the disk is full.
        return self._in_memory(update_and_read)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from changing the index. SQLite's own locks cannot cover deleting its file."""
        from filelock import FileLock

        fs.make_private(self.path.parent)
        lock = FileLock(self.path.with_suffix(".lock"), mode=0o600)
        with lock.acquire(_WAIT_SECONDS, poll_interval=0.01):
            yield

    def discard(self) -> None:
        """Delete the index. Call it inside `locked`."""
        for suffix in ("-journal", "-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def _on_disk(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Work on the file or, if it is damaged or of another version, on a new one."""
        with self.locked():
            with contextlib.suppress(*_DAMAGE), self._open("rw") as db:
                return work(db)
            self.discard()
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
