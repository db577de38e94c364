"""The only writer of memory: lock, store the undo images, recheck, replace each file, and store the entry.

Entries are the history, which can travel; images never leave the machine. A write's images are pending while it is
under way. The transaction that stores its entry is the moment at which it counts; before that, it is rolled back.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import ConflictError, SessionCloseError, explain
from session_close.model.proposal import FileEdit, Write
from session_close.store.database import DamagedError, Database, Table
from session_close.store.images import Images, Packs

SMALLEST_STEP = 0.001  # between two positions, in seconds
_ANY_WRITE_PERMISSION = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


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

    def commit(
        self,
        write: Write,
        edits: Sequence[FileEdit],
        modes: dict[str, int] | None = None,
        store_more: Callable[[], None] = lambda: None,
    ) -> None:
        """Make all of the edits and store the entry with what follows from it, or do neither. Call it in `locked`."""
        images = Images(write.id, tuple(edits), (modes or {}) | _modes_of(edits))
        self.pending.add(images)
        _make(edits, images.modes)
        with self._database.transaction():
            last = self.entries.last_time()
            # A new write comes after all the others, even if their clock was ahead of ours.
            if last >= write.position and not write.undone:
                write = replace(write, moved_to=last + SMALLEST_STEP)
            self.entries.put(write.id, write, at=write.position)
            self.images.drop(self.images.key_of(write.id), {write.id})
            if edits and not write.undone:
                self.images.add(images)
            store_more()
            self.pending.remove(write.id)
        self._changed.update(write.projects)

    def _roll_back(self) -> None:
        """It is safe to be killed in here."""
        for key in self.pending.times():
            try:
                for images in self.pending.get(key) or ():
                    _put_back(images.edits, images.modes)
            except DamagedError:
                self.pending.remove(key)
                raise SessionCloseError(
                    f"Write {key} was interrupted, and what would take it back is damaged.",
                    "Look over your memory files, then run the command again.",
                ) from None
            self.pending.remove(key)


def _modes_of(edits: Sequence[FileEdit]) -> dict[str, int]:
    """Read the permissions of the files that exist, and refuse one that is read-only."""
    modes = {}
    for edit in edits:
        try:
            mode = stat.S_IMODE(os.stat(edit.path).st_mode)
        except FileNotFoundError:
            continue
        if not mode & _ANY_WRITE_PERMISSION or not os.access(edit.path, os.W_OK):
            raise explain(OSError(errno.EACCES, "it is read-only"), edit.path)
        modes[edit.path] = mode
    return modes


def _make(edits: Sequence[FileEdit], modes: dict[str, int]) -> None:
    """Draft every new file before the first is put in place, so that a full disk stops a write before any change."""
    drafts = [_draft(edit.path, edit.after, modes) for edit in edits]
    for edit, draft in zip(edits, drafts, strict=True):
        if fs.read_bytes(Path(edit.path)) != edit.before:
            raise ConflictError(f"Nothing was written: {edit.path} changed just now.", "Try again.")
        _put(edit.path, edit.after, draft)


def _put_back(edits: Sequence[FileEdit], modes: dict[str, int]) -> None:
    """Take back whichever of the edits were made."""
    from session_close.markdown.revert import revert  # most hooks need no markdown

    for edit in edits:
        fs.remove_drafts(Path(edit.path))
    for edit in reversed(edits):
        current = fs.read_bytes(Path(edit.path))
        try:
            restored = edit.before if _is_torn(edit, current) else revert(edit, current)
        except SessionCloseError:
            continue  # someone has edited our own lines since the crash, so the file is theirs now
        if restored != current:
            draft = _draft(edit.path, restored, modes)
            _put(edit.path, restored, draft)


def _draft(path: str, data: bytes | None, modes: dict[str, int]) -> Path | None:
    if data is None:
        return None
    return fs.stage(Path(path), data, private=False, mode=modes.get(path))


def _put(path: str, data: bytes | None, draft: Path | None) -> None:
    if data is None or draft is None:
        fs.remove(Path(os.path.realpath(path)))
    elif _has_hard_links(path):
        # Replacing the file would leave its other names with the old text. The draft has shown that there is room.
        fs.remove(draft)
        fs.overwrite(Path(path), data)
    else:
        fs.move(draft, Path(path))


def _has_hard_links(path: str) -> bool:
    return os.path.isfile(path) and os.stat(path).st_nlink > 1


def _is_torn(edit: FileEdit, current: bytes | None) -> bool:
    """Whether a write in place was cut off, so that each byte is the old one or the new one."""
    if current is None or edit.before is None or edit.after is None or not _has_hard_links(edit.path):
        return False
    shorter, longer = sorted((edit.before, edit.after), key=len)
    if not len(shorter) <= len(current) <= len(longer):
        return False
    padded = shorter.ljust(len(longer), b"\0")
    return all(byte in (padded[at], longer[at]) for at, byte in enumerate(current))
