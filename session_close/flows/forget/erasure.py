"""The changes that `forget` makes or, in a dry run, only lists."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from session_close import fs
from session_close.store import images


class Erasure:
    """The files that were changed, the undos that were lost, and the files that only the user can clean."""

    def __init__(self, *, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.files: list[str] = []
        self.lost_undos: list[str] = []
        self.remaining: list[str] = []

    def remove(self, path: Path) -> None:
        if path.exists():
            self.files.append(str(path))
            if not self.dry_run:
                fs.remove(path)

    def remove_from_pack(self, pack: Path, write_ids: Collection[str]) -> None:
        """Take some writes' undo images out of a pack. The others can still be undone."""
        remaining = images.pack_without(pack, write_ids)
        if remaining:
            self.rewrite(pack, remaining)
        else:
            self.remove(pack)

    def rewrite(self, path: Path, data: bytes) -> None:
        """Replace a file's content. It keeps its date, from which a conversation's expiry is counted."""
        self.files.append(str(path))
        if not self.dry_run:
            with contextlib.suppress(FileNotFoundError):
                before = path.stat()
                fs.write(path, data)
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
