"""Putting a write's files in place, and putting the old ones back after a crash. Only the journal calls this."""

import errno
import os
import stat
from collections.abc import Sequence
from pathlib import Path

from session_close.base import fs
from session_close.base.errors import ConflictError, SessionCloseError, explain
from session_close.model.proposal import FileEdit

_ANY_WRITE_PERMISSION = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def modes_of(edits: Sequence[FileEdit]) -> dict[str, int]:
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


def make(edits: Sequence[FileEdit], modes: dict[str, int]) -> None:
    """Draft every new file before the first is put in place, so that a full disk stops a write before any change."""
    drafts = [_draft(edit.path, edit.after, modes) for edit in edits]
    for edit, draft in zip(edits, drafts, strict=True):
        if fs.read_bytes(Path(edit.path)) != edit.before:
            raise ConflictError(f"Nothing was written: {edit.path} changed just now.", "Try again.")
        _put(edit.path, edit.after, draft)


def roll_back(edits: Sequence[FileEdit], modes: dict[str, int]) -> None:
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
