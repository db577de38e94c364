"""The only writer of memory: lock, store the undo images, recheck, replace each file, and store the entry.

journal/ holds the history, which can travel; undo/ holds exact copies of files, which never leave the machine.

undo/pending.images exists only while a write is under way. Moving undo/pending.entry to journal/<id>.json is the
moment at which the write counts; before that, the next command rolls it back.
"""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError, explain
from session_close.model.proposal import FileEdit, Write
from session_close.store import file_edits, files, images, journal_index, typed
from session_close.store.images import PENDING_IMAGES, Images, UndoImages
from session_close.store.journal_index import IndexedWrite

PENDING_ENTRY = "pending.entry"
_LOCK_SECONDS = 60
SMALLEST_STEP = 0.001  # between two positions, in seconds


class Journal:
    def __init__(self, home: Path, changed: set[str]) -> None:
        self._changed = changed
        self.home = home
        self.folder = home / "journal"
        self.undo_folder = home / "undo"
        self.undo_images = UndoImages(self.undo_folder)
        self._pending_images = self.undo_folder / PENDING_IMAGES
        self._pending_entry = self.undo_folder / PENDING_ENTRY

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The operating system drops the lock when its process dies, so it is never stale."""
        from filelock import FileLock, Timeout

        try:
            fs.make_private(self.undo_folder)
            fs.make_private(self.folder)
            lock = FileLock(self.home / "lock", timeout=_LOCK_SECONDS, mode=0o600)
            lock.acquire()
        except Timeout:
            raise SessionCloseError("Another session-close has been writing for a minute.", "Try again.") from None
        except OSError as error:
            raise explain(error, self.folder) from None
        try:
            if self._pending_images.exists():
                fs.remove_drafts(self.home)
                self._settle()
            try:
                yield
            finally:
                # The outcome stands, and the next command does whatever cannot be done now.
                with contextlib.suppress(SessionCloseError):
                    self._settle()
        finally:
            lock.release()

    def writes(self) -> list[Write]:
        """Read every entry that is not damaged, oldest first."""
        writes = typed.load_all(self.folder, Write)
        return sorted(writes, key=lambda write: (write.position, write.id))

    def latest(self, project_key: str, count: int) -> list[Write]:
        """Read a project's last `count` writes that are not undone, oldest first. No other entry is read."""
        writes: list[Write] = []
        for indexed in reversed(self._index()):
            if len(writes) == count:
                break
            write = self.get(indexed.id) if project_key in indexed.projects else None
            if write and not write.undone:
                writes.insert(0, write)
        return writes

    def last_position(self) -> float:
        """The position of the newest entry; 0 if there is none."""
        index = self._index()
        return index[-1].position if index else 0

    def get(self, write_id: str) -> Write | None:
        if not write_id.isalnum():
            return None
        return typed.load(self.folder / f"{write_id}.json", Write)

    def images(self, write_id: str) -> Images | None:
        return self.undo_images.get(write_id)

    def begin(self) -> None:
        """From here to the end of `locked`, the next command cleans up after a crash."""
        try:
            self._pending_images.touch(0o600)
        except OSError as error:
            raise explain(error, self.folder) from None

    def commit(self, write: Write, edits: Sequence[FileEdit], modes: dict[str, int] | None = None) -> None:
        """Make all of the edits and store the entry, or do neither. Call it inside `locked`."""
        self._settle()
        modes = (modes or {}) | file_edits.modes_of(edits)
        self.begin()
        if not write.undone:
            write = self._placed_last(write)
        copies = Images(write.id, write.at, write.undone, tuple(edits), modes, images.checksum(edits))
        typed.save(self._pending_images, copies)
        typed.save(self._pending_entry, write)
        file_edits.make(edits, modes)
        fs.move(self._pending_entry, self.folder / f"{write.id}.json")
        self._changed.update(write.projects)

    def _index(self) -> list[IndexedWrite]:
        return journal_index.read(self.folder, self.home / "cache" / "journal.index")

    def _placed_last(self, write: Write) -> Write:
        """Put a new write after all the others, even if their clock was ahead of ours."""
        last = self.last_position()
        if last >= write.position:
            return replace(write, moved_to=last + SMALLEST_STEP)
        return write

    def _settle(self) -> None:
        """Finish the pending write if it counts, and else roll it back. It is safe to be killed in here."""
        pending = self._load_pending()
        if pending is None:
            return
        if self._pending_entry.exists():
            file_edits.roll_back(pending.edits, pending.modes)
            fs.remove(self._pending_entry)
        elif self._counts(pending):
            if pending.edits and not pending.undone:
                self._keep_images(pending)
                return
            self.undo_images.remove(pending.id)  # an undone write has no more use for its images
        fs.remove(self._pending_images)

    def _load_pending(self) -> Images | None:
        only_begun = fs.read_bytes(self._pending_images) == b"" and not self._pending_entry.exists()
        if only_begun:
            fs.remove(self._pending_images)
        try:
            return images.load(self._pending_images)
        except files.DamagedError:
            fs.remove(self._pending_entry)
            fs.move(self._pending_images, self.undo_folder / "pending.damaged")
            raise SessionCloseError(
                f"A write was interrupted, and its journal entry ({self._pending_images}) "
                "is damaged and was set aside.",
                "Look over your memory files, then run the command again.",
            ) from None

    def _counts(self, pending: Images) -> bool:
        """Whether the journal has the entry that these images were made for."""
        entry = self.get(pending.id)
        return entry is not None and entry.at == pending.at and entry.undone == pending.undone

    def _keep_images(self, pending: Images) -> None:
        # Packing only saves room, so its failure fails nothing. It comes first, while a crash is still cleared up.
        with contextlib.suppress(SessionCloseError, OSError):
            self.undo_images.pack_if_many()
        fs.move(self._pending_images, self.undo_images.own_file(pending.id))
