"""The only writer of memory: lock, store the undo images, recheck, replace each file, and store the entry.

Entries are the history, which can travel; images never leave the machine. A write's images are pending while it is
under way. The transaction that stores its entry is the moment at which it counts; before that, it is rolled back.
"""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.model.proposal import FileEdit, Write
from session_close.store import file_edits
from session_close.store.database import DamagedError, Database, Table
from session_close.store.images import Images, Packs

SMALLEST_STEP = 0.001  # between two positions, in seconds


class Journal:
    def __init__(self, database: Database, changed: set[str]) -> None:
        self._database = database
        self._changed = changed
        self.entries = Table(database, "write", Write)
        self.images = Packs(database, "images")
        self.pending = Packs(database, "pending")

    def lock_only(self) -> contextlib.AbstractContextManager[None]:
        return fs.locked(self._database.home / "lock", "Another session-close has been writing for a minute.")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out, and take back whatever one of them left half done."""
        with self.lock_only():
            self._roll_back()
            try:
                yield
            finally:
                # The outcome stands, and the next command does whatever cannot be done now.
                with contextlib.suppress(SessionCloseError):
                    self._roll_back()

    def recover(self) -> None:
        if self.pending.times():
            with self.locked():
                pass

    def writes(self) -> list[Write]:
        """Read every entry that is not damaged, oldest first."""
        return self.entries.all()

    def latest(self, project_key: str, count: int) -> list[Write]:
        """Read a project's last `count` writes that are not undone, oldest first."""
        statement = "SELECT key FROM rows WHERE kind = 'write' AND instr(data, ?) ORDER BY at DESC, key DESC"
        writes: list[Write] = []
        for (key,) in self._database.query(statement, project_key.encode()):
            write = self.entries.find(key)
            if write and project_key in write.projects and not write.undone:
                writes.insert(0, write)
            if len(writes) == count:
                break
        return writes

    def get(self, write_id: str) -> Write | None:
        return self.entries.get(write_id)

    def commit(self, write: Write, edits: Sequence[FileEdit], modes: dict[str, int] | None = None) -> None:
        """Make all of the edits and store the entry, or do neither. Call it inside `locked`."""
        images = Images(write.id, tuple(edits), (modes or {}) | file_edits.modes_of(edits))
        self.pending.add(images)
        file_edits.make(edits, images.modes)
        with self._database.transaction():
            last = self.entries.last_time()
            # A new write comes after all the others, even if their clock was ahead of ours.
            if last >= write.position and not write.undone:
                write = replace(write, moved_to=last + SMALLEST_STEP)
            self.entries.put(write.id, write, at=write.position)
            self.images.drop(self.images.key_of(write.id), {write.id})
            if edits and not write.undone:
                self.images.add(images)
            self.pending.remove(write.id)
        self._changed.update(write.projects)

    def _roll_back(self) -> None:
        """It is safe to be killed in here."""
        for key in self.pending.times():
            try:
                for images in self.pending.get(key) or ():
                    file_edits.roll_back(images.edits, images.modes)
            except DamagedError:
                self.pending.remove(key)
                raise SessionCloseError(
                    f"Write {key} was interrupted, and what would take it back is damaged.",
                    "Look over your memory files, then run the command again.",
                ) from None
            self.pending.remove(key)
