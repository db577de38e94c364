"""The only writer of memory: lock, journal the before-images, recheck, replace each file, mark done.

journal/ holds the history, which can travel; undo/ holds exact copies of files, which never leave the machine.

undo/pending.images exists only while a write is under way. Every new file is drafted before the first is put in
place, so a full disk or a read-only folder stops a write before it has changed anything. Moving undo/pending.entry to
journal/<id>.json is the moment at which the write counts; before that, the next command rolls it back.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from session_close import fs
from session_close.errors import ConflictError, SessionCloseError, explain
from session_close.model.proposal import FileEdit
from session_close.model.write import Write
from session_close.store import files, typed
from session_close.text import digest

PENDING_IMAGES = "pending.images"
PENDING_ENTRY = "pending.entry"
_LOCK_SECONDS = 60


class Images(Struct, frozen=True):
    """Exact copies, which may hold secrets. They are never indexed, shown or sent."""

    id: str
    at: float
    undone: float
    edits: tuple[FileEdit, ...]
    modes: dict[str, int]
    checksum: str = ""  # damage that leaves valid JSON must not be restored into a memory file


class Journal:
    def __init__(self, home: Path) -> None:
        self.folder = home / "journal"
        self.undo_folder = home / "undo"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system drops this lock when its process dies, so it is never stale."""
        from filelock import FileLock, Timeout

        try:
            fs.make_private(self.undo_folder)
            fs.make_private(self.folder)
            lock = FileLock(self.folder.with_name("lock"), timeout=_LOCK_SECONDS, mode=0o600)
            lock.acquire()
        except Timeout:
            raise SessionCloseError("Another session-close has been writing for a minute.", "Try again.") from None
        except OSError as error:
            raise explain(error, self.folder) from None
        try:
            if (self.undo_folder / PENDING_IMAGES).exists():
                fs.remove_drafts(self.folder.parent)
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
        """Oldest first, without damaged entries."""
        return sorted(typed.load_all(self.folder, Write), key=lambda write: write.at)

    def get(self, write_id: str) -> Write | None:
        return typed.load(self.folder / f"{write_id}.json", Write) if write_id.isalnum() else None

    def images_path(self, write_id: str) -> Path:
        return self.undo_folder / f"{write_id}.images"

    def images(self, write_id: str) -> Images | None:
        return _images(self.images_path(write_id))

    def begin(self) -> None:
        """From here to the end of `locked`, the next command cleans up after a crash."""
        try:
            (self.undo_folder / PENDING_IMAGES).touch(0o600)
        except OSError as error:
            raise explain(error, self.folder) from None

    def commit(self, write: Write, edits: Sequence[FileEdit], modes: dict[str, int] | None = None) -> None:
        """Make all of the edits and store the entry, or do neither. Call it inside `locked`."""
        self._settle()
        modes = dict(modes or {})
        for edit in edits:
            with contextlib.suppress(FileNotFoundError):
                modes[edit.path] = stat.S_IMODE(os.stat(edit.path).st_mode)
                if not modes[edit.path] & 0o222 or not os.access(edit.path, os.W_OK):
                    raise explain(OSError(errno.EACCES, "it is read-only"), edit.path)
        self.begin()
        images = Images(write.id, write.at, write.undone, tuple(edits), modes, _checksum(edits))
        typed.save(self.undo_folder / PENDING_IMAGES, images)
        typed.save(self.undo_folder / PENDING_ENTRY, write)
        drafts = [_draft(edit.path, edit.after, modes) for edit in edits]
        for edit, draft in zip(edits, drafts, strict=True):
            if fs.read_bytes(Path(edit.path)) != edit.before:
                raise ConflictError(f"Nothing was written: {edit.path} changed just now.", "Try again.")
            _put(edit.path, edit.after, draft)
        fs.move(self.undo_folder / PENDING_ENTRY, self.folder / f"{write.id}.json")

    def _settle(self) -> None:
        """Finish the pending write if it counts, and else roll it back. It is safe to be killed in here."""
        pending, draft_entry = self.undo_folder / PENDING_IMAGES, self.undo_folder / PENDING_ENTRY
        if fs.read_bytes(pending) == b"" and not draft_entry.exists():
            fs.remove(pending)
        try:
            images = _images(pending)
        except files.DamagedError:
            fs.remove(draft_entry)
            fs.move(pending, self.undo_folder / "pending.damaged")
            raise SessionCloseError(
                f"A write was interrupted, and its journal entry ({pending}) is damaged and was set aside.",
                "Look over your memory files, then run the command again.",
            ) from None
        if images is None:
            return
        if draft_entry.exists():
            _roll_back(images)
            fs.remove(draft_entry)
        else:
            entry = self.get(images.id)
            if entry and (entry.at, entry.undone) == (images.at, images.undone):
                kept = self.images_path(images.id)
                if images.edits and not images.undone:
                    fs.move(pending, kept)
                    return
                fs.remove(kept)  # an undone write has no more use for its images
        fs.remove(pending)


def _checksum(edits: Sequence[FileEdit]) -> str:
    return digest(*(repr((edit.before, edit.after)) + edit.path for edit in edits), size=16)


def _images(path: Path) -> Images | None:
    images = typed.load(path, Images)
    if images and images.checksum != _checksum(images.edits):
        raise files.DamagedError(path)
    return images


def _roll_back(images: Images) -> None:
    from session_close.memory.revert import revert

    for edit in images.edits:
        fs.remove_drafts(Path(edit.path))
    for edit in reversed(images.edits):
        current = fs.read_bytes(Path(edit.path))
        try:
            restored = edit.before if _is_torn(edit, current) else revert(edit, current)
        except SessionCloseError:
            continue  # someone has edited our own lines since the crash, so the file is theirs now
        if restored != current:
            _put(edit.path, restored, _draft(edit.path, restored, images.modes))


def _draft(path: str, data: bytes | None, modes: dict[str, int]) -> Path | None:
    return None if data is None else fs.stage(Path(path), data, private=False, mode=modes.get(path))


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
    pairs = zip(current, shorter.ljust(len(longer), b"\0"), longer, strict=False)
    return len(shorter) <= len(current) <= len(longer) and all(byte in (one, other) for byte, one, other in pairs)
