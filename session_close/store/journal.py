"""The only writer of memory: lock, journal the before-images, recheck, replace each file, mark done.

journal/pending.images exists only while a write is under way. Saving <id>.json is the moment at which the write
counts; before that, the next command rolls it back.
"""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from session_close import fs
from session_close.errors import ConflictError, SessionCloseError, explain
from session_close.model.proposal import FileEdit, Write
from session_close.store import files, typed

PENDING = "pending.images"
_LOCK_SECONDS = 60


class Images(Struct, frozen=True):
    """Exact copies, which may hold secrets. They are never indexed, shown or sent."""

    id: str
    at: float
    undone: float
    edits: tuple[FileEdit, ...]
    modes: dict[str, int]


class Journal:
    def __init__(self, home: Path) -> None:
        self.folder = home / "journal"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system drops this lock when its process dies, so it is never stale."""
        from filelock import FileLock, Timeout

        try:
            fs.make_private(self.folder)
            lock = FileLock(self.folder.with_name("lock"), timeout=_LOCK_SECONDS, mode=0o600)
            lock.acquire()
        except Timeout:
            raise SessionCloseError("Another session-close has been writing for a minute.", "Try again.") from None
        except OSError as error:
            raise explain(error, self.folder) from None
        try:
            self._recover()
            yield
        finally:
            lock.release()

    def writes(self) -> list[Write]:
        """Oldest first, without damaged entries."""
        found = []
        for name in fs.names_in(self.folder, ".json"):
            with contextlib.suppress(files.DamagedError):
                found.append(typed.load(self.folder / name, Write))
        return sorted(filter(None, found), key=lambda write: write.at)

    def get(self, write_id: str) -> Write | None:
        return typed.load(self.folder / f"{write_id}.json", Write) if write_id.isalnum() else None

    def images(self, write_id: str) -> Images | None:
        return typed.load(self.folder / f"{write_id}.images", Images)

    def commit(self, write: Write, edits: Sequence[FileEdit], modes: dict[str, int] | None = None) -> None:
        """Make all of the edits and store the entry, or do neither. Call it inside `locked`."""
        modes = dict(modes or {})
        for edit in edits:
            with contextlib.suppress(FileNotFoundError):
                modes[edit.path] = stat.S_IMODE(os.stat(edit.path).st_mode)
                if not modes[edit.path] & 0o222:
                    raise SessionCloseError(f"{edit.path} is read-only.", "Make it writable and try again.")
        typed.save(self.folder / PENDING, Images(write.id, write.at, write.undone, tuple(edits), modes))
        try:
            for edit in edits:
                if fs.read_bytes(Path(edit.path)) != edit.before:
                    raise ConflictError(f"Nothing was written: {edit.path} changed just now.", "Try again.")
                _put(edit.path, edit.after, modes)
            typed.save(self.folder / f"{write.id}.json", write)
        finally:
            self._recover()

    def _recover(self) -> None:
        pending = self.folder / PENDING
        try:
            images = typed.load(pending, Images)
        except files.DamagedError:
            os.replace(pending, self.folder / "pending.damaged")
            raise SessionCloseError(
                f"A write was interrupted, and its journal entry ({pending}) is damaged and was set aside.",
                "Look over your memory files, then run the command again.",
            ) from None
        if images is None:
            return
        entry = self.get(images.id)
        if entry and (entry.at, entry.undone) == (images.at, images.undone):
            # An undone write has no more use for its images.
            kept = self.folder / f"{images.id}.images"
            os.replace(pending, kept)
            if images.undone or not images.edits:
                fs.remove(kept)
            return
        self._roll_back(images)
        fs.remove_drafts(self.folder / f"{images.id}.json")
        fs.remove(pending)

    def _roll_back(self, images: Images) -> None:
        from session_close.memory.revert import revert

        for edit in reversed(images.edits):
            fs.remove_drafts(Path(edit.path))
            current = fs.read_bytes(Path(edit.path))
            # If someone has edited our own lines since the crash, the file is theirs now.
            with contextlib.suppress(ConflictError):
                if (restored := revert(edit, current)) != current:
                    _put(edit.path, restored, images.modes)


def _put(path: str, data: bytes | None, modes: dict[str, int]) -> None:
    if data is None:
        fs.remove(Path(os.path.realpath(path)))
    else:
        fs.write(Path(path), data, private=False, mode=modes.get(path))
