"""One store: its folder, its settings and its parts. A tenant is another below it, which shares only its settings."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from session_close.base import config, fs
from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.base.home import stamps
from session_close.base.text import digest, slug
from session_close.hook import snapshot
from session_close.model import checked
from session_close.model.note import Note
from session_close.model.project import KnownProject
from session_close.redact import redact
from session_close.store import database, records
from session_close.store.database import DamagedError, Database, Table
from session_close.store.journal import Journal
from session_close.store.live import Live
from session_close.store.proposals import Disputes, Proposals
from session_close.store.records import Records
from session_close.store.sessions import Sessions
from session_close.store.sync_state import SyncFolder

T = TypeVar("T")
CACHED = "cached"  # the kind of row that can be made again
DEFAULT_TENANT = "default"
_DIGEST_LENGTH = 20


class Store:
    def __init__(self, home: Path, main: "Store | None" = None) -> None:
        self.home = home
        self.is_tenant = main is not None  # its projects are names; it never sees this machine's folders or sessions
        self.config_stamps: dict[str, str] = main.config_stamps if main else stamps([str(home / "config.toml")])
        # Those two settings lead out of a store, to the user's own files.
        self.config: Config = replace(main.config, records_dir="", memory_files={}) if main else config.load(home)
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
            Table(self.database, CACHED, object).put(key, value, at=time.time())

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
        old_places = [self.home / place for place in database.OLD_PLACES]
        if any(place.exists() and not self.records.folder.is_relative_to(place) for place in old_places):
            from session_close.store import upgrade  # it is needed once

            upgrade.take_in_old_files(self.database, self.journal, self.config.headings, self.records.folder)
        if not self.database.spare.exists():
            self.database.keep_spare()
        self.journal.recover()
        fs.remove_drafts(Path(snapshot.path_for(str(self.home), "")).parent)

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


def tenant_named(main: Store, tenant: str) -> Store:
    """Find a tenant's store, and create nothing. The slug is for people; the digest is what keeps tenants apart."""
    if tenant in ("", DEFAULT_TENANT):
        return main
    checked.text(tenant, "tenant", checked.LONGEST_NAME)  # a lone surrogate would be lost in the digest
    readable = slug(redact(tenant))
    unique = digest(tenant, size=_DIGEST_LENGTH)
    return _tenant(main, f"{readable}-{unique}")


def every_tenant(main: Store) -> list[Store]:
    return [_tenant(main, name) for name in fs.names_in(_tenants_folder(main))]


def new_session_id(store: Store) -> str:
    """Make an id for a live session. A tenant's ends as its folder's name does, so the id alone leads back to it."""
    session_id = os.urandom(12).hex()
    if not store.is_tenant:
        return session_id
    unique = store.home.name[-_DIGEST_LENGTH:]
    return f"{session_id}-{unique}"


def store_of_session(main: Store, session_id: str) -> Store:
    """Find the store that a live session's id belongs to."""
    unique = session_id.partition("-")[2]
    if len(unique) != _DIGEST_LENGTH:
        return main
    names = fs.names_in(_tenants_folder(main), f"-{unique}")
    return _tenant(main, names[0]) if names else main


def _tenants_folder(main: Store) -> Path:
    return main.home / "tenants"


def _tenant(main: Store, name: str) -> Store:
    return Store(_tenants_folder(main) / name, main)
