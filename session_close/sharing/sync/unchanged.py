"""A cache of the history files that were the same here and on the remote, so that a sync need not read them again."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from session_close.base import fs, home
from session_close.base.errors import SessionCloseError
from session_close.base.text import digest
from session_close.sharing.sync.matching import Link
from session_close.store.sync_state import Bases


class _Seen(Struct, frozen=True):
    stamp: str
    name: str  # on the remote
    blob: str


class _Cache(Struct, frozen=True):
    links: str  # a digest, since they decide what a file is on the remote
    files: dict[str, _Seen]  # by path


class UnchangedFiles:
    def __init__(self, cache_folder: Path, links: Sequence[Link], bases: Bases, remote_blobs: Bases) -> None:
        self._file = cache_folder / "sync.index"
        self._bases = bases
        self._remote_blobs = remote_blobs
        self._new = _Cache(_digest_of(links), {})
        # While a copy gives way to the real project, unchanged files have to change too.
        has_copy = any(link.copy for link in links)
        self._old = {} if has_copy else self._load()
        self._stamps: dict[str, str] = {}

    def others_in(self, folder: Path, suffix: str) -> Iterator[Path]:
        """Yield the files of a folder that may have changed on either side."""
        for local_name in fs.names_in(folder, suffix):
            path = f"{folder}{os.sep}{local_name}"
            self._stamps[path] = home.stamp(path)
            seen = self._old.get(path)
            if seen and seen.stamp == self._stamps[path] and self._is_current(seen):
                self._new.files[path] = seen
            else:
                yield Path(path)

    def add(self, path: Path, name: str, blob: str) -> None:
        """Note what a file that `others_in` gave is on the remote, or soon will be."""
        self._new.files[str(path)] = _Seen(self._stamps[str(path)], name, blob)

    def save(self) -> None:
        fs.remove_drafts(self._file)
        if self._new.files != self._old:
            # A cache that cannot be written is only slower.
            with contextlib.suppress(SessionCloseError, UnicodeError):
                fs.write(self._file, msgspec.json.encode(self._new), durable=False)

    def _is_current(self, seen: _Seen) -> bool:
        return seen.blob == self._bases.get(seen.name) == self._remote_blobs.get(seen.name)

    def _load(self) -> dict[str, _Seen]:
        try:
            cache = msgspec.json.decode(fs.read_bytes(self._file) or b"", type=_Cache)
        except (SessionCloseError, ValueError, msgspec.DecodeError):
            return {}
        return cache.files if cache.links == self._new.links else {}


def _digest_of(links: Sequence[Link]) -> str:
    parts = []
    for link in links:
        parts += [link.key, link.identity.name]
        for project in link.projects:
            parts += [project.key, project.name, project.why_off, *project.own_files]
    return digest(*parts, size=16)
