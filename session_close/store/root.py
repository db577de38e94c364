"""One store: its folder, its settings and its parts. A tenant is another one."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from session_close.base import config, fs
from session_close.base.errors import SessionCloseError
from session_close.model.note import Note
from session_close.store import database, records
from session_close.store.database import DamagedError, Database, Table
from session_close.store.journal import Journal
from session_close.store.live import Live
from session_close.store.projects import KnownProject
from session_close.store.proposals import Disputes, Proposals
from session_close.store.records import Records
from session_close.store.sessions import Sessions
from session_close.store.sync_state import SyncFolder

T = TypeVar("T")
CACHED = "cached"  # the kind of row that can be made again


class Store:
    def __init__(self, home: Path, settings: config.Config | None = None, *, is_tenant: bool = False) -> None:
        self.home = home
        self.is_tenant = is_tenant  # its projects are names, and it never sees this machine's folders or sessions
        self.config = settings or config.load(home)
        self.changed: set[str] = set()  # the keys of the projects whose memory or records were written
        self.database = Database(home)
        self.projects = Table(self.database, "project", KnownProject)
        self.sessions = Sessions(self.database)
        self.live = Live(self.database)
        self.journal = Journal(self.database, self.changed)
        self.proposals = Proposals(self.database, self.journal)
        self.disputes = Disputes(self.database)
        self.notes = Table(self.database, "note", Note)  # their owner is their project's key
        self.sync = SyncFolder(self.database)
        self.records = Records(home / Path(self.config.records_dir or "sessions").expanduser(), self.changed)
        self.cache = home / "cache"
        self.personal_file = home / "memory" / "personal" / "personal.md"

    def history_paths(self) -> list[str]:
        return [str(self.database.signal("history"))]

    def session_paths(self) -> list[str]:
        return [str(self.records.folder), str(self.database.signal("sessions"))]

    def cached(self, key: str, shape: type[T]) -> T | None:
        return Table(self.database, CACHED, shape).find(key)

    def keep_cached(self, key: str, value: object) -> None:
        """A cache that cannot be written is only slower."""
        with contextlib.suppress(SessionCloseError):
            Table(self.database, CACHED, object).put(key, value)

    def check_settings(self) -> None:
        if self.config.problem:
            raise self.config.problem

    def check_format(self) -> None:
        version = database.stored_format(self.home)
        if version > database.FORMAT:
            raise SessionCloseError(
                f"{self.home / 'store.json'} has format {version}, from a newer session-close; "
                f"this one reads format {database.FORMAT}.",
                "Upgrade session-close. Nothing was changed.",
            )

    def open(self) -> None:
        """Check the format, migrate an older one, and finish what a crash interrupted."""
        self.check_format()
        self.database.migrate()
        if any((self.home / place).exists() for place in database.OLD_PLACES):
            from session_close.store import upgrade  # it is needed once

            upgrade.take_in_old_files(self.database, self.journal, self.config.headings)
        self.journal.recover()

    def problems(self) -> Iterator[str]:
        """Name all that is damaged, which every other reader skips or stops at."""
        self.database.check()
        for path in sorted(self.home.glob(f"{database.SET_ASIDE}*")):
            yield database.set_aside_notice(path)
        if self.database.damage and self.database.path.exists() and not self.database.has_lost_history():
            yield self.database.damage
        for path in fs.files_in(self.home / database.UNREAD):
            yield f"{path}, from an earlier release, is damaged and was not taken over. Delete it if you can spare it."
        for path in self.records.paths():
            if records.read(path) is None:
                yield str(DamagedError(path))

        parts = (self, self.sessions, self.live, self.journal, self.proposals, self.disputes, self.sync)
        tables: list[Table[Any]] = [one for part in parts for one in vars(part).values() if isinstance(one, Table)]
        by_kind = {table.kind: table for table in tables}
        for row in self.database.every_row():
            try:
                if row.kind in by_kind:
                    by_kind[row.kind].value(row)
            except DamagedError as error:
                yield str(error)
