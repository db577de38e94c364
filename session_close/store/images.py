"""Undo images: exact copies of files before and after a write. They may hold secrets, and are never shown or sent.

Up to ten writes share one compressed row, in which the lines that their copies have in common are stored once. Its key
is their ids.
"""

import contextlib
import time
import zlib
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.model.proposal import FileEdit
from session_close.store.database import DamagedError, Database, Row, Table, decode, encode

_WRITES_IN_A_PACK = 10


class Images(Struct, frozen=True):
    """The files of one write."""

    id: str
    edits: tuple[FileEdit, ...]
    modes: dict[str, int]


class _PackedEdit(Struct):
    """A FileEdit whose texts are numbers of lines in the pack."""

    path: str
    before: list[int] | None
    after: list[int] | None


class _PackedImages(Struct):
    images: Images  # without its edits
    edits: list[_PackedEdit]


class _Pack(Struct):
    lines: list[str]  # one character for each byte
    writes: list[_PackedImages]


class Packs(Table[list[Images]]):
    """Change them only under the journal's lock."""

    def __init__(self, database: Database, kind: str) -> None:
        super().__init__(database, kind, list[Images])

    def of_write(self, write_id: str) -> Images | None:
        pack = self.get(self.key_of(write_id)) or []
        return next((images for images in pack if images.id == write_id), None)

    def key_of(self, write_id: str) -> str:
        return next((key for key in self.times() if write_id in key.split()), "")

    def add(self, images: Images) -> None:
        latest = next(reversed(self.times()), "")
        others = self.find(latest) or []
        if 0 < len(others) < _WRITES_IN_A_PACK:
            self._replace(latest, [*others, images], time.time())
        else:
            self._replace("", [images], time.time())

    def put_images(self, images: Images) -> None:
        """Replace those of one write, in the pack that has them."""
        key = self.key_of(images.id)
        self._replace(key, [images if one.id == images.id else one for one in self.get(key) or ()], self.times()[key])

    def drop(self, key: str, write_ids: Collection[str]) -> None:
        """Take writes out of a pack, with the lines that only they had. A damaged pack goes whole."""
        self._replace(key, [images for images in self.find(key) or () if images.id not in write_ids], at=0.0)

    def value(self, row: Row) -> list[Images]:
        return unpacked(row.data, f"The undo image of write {row.key} in {self._database.path}")

    def _replace(self, key: str, pack: Sequence[Images], at: float) -> None:
        with self._database.transaction():
            self.remove(key)
            if pack:
                self._database.put(Row(self.kind, " ".join(images.id for images in pack), "", at, packed(pack)))


def packed(writes: Sequence[Images]) -> bytes:
    numbers: dict[bytes, int] = {}

    def numbered(data: bytes | None) -> list[int] | None:
        if data is None:
            return None
        return [numbers.setdefault(line, len(numbers)) for line in data.splitlines(keepends=True)]

    without_lines = []
    for images in writes:
        edits = [_PackedEdit(edit.path, numbered(edit.before), numbered(edit.after)) for edit in images.edits]
        without_lines.append(_PackedImages(replace(images, edits=()), edits))
    return zlib.compress(encode(_Pack([line.decode("latin-1") for line in numbers], without_lines)))


def unpacked(data: bytes, name: object) -> list[Images]:
    """zlib's checksum keeps damage from being restored into a memory file."""

    def joined(numbers: list[int] | None) -> bytes | None:
        return None if numbers is None else "".join(pack.lines[number] for number in numbers).encode("latin-1")

    with contextlib.suppress(zlib.error, TypeError):
        pack = decode(zlib.decompress(data), _Pack, name)
        writes = []
        for write in pack.writes:
            edits = [FileEdit(edit.path, joined(edit.before), joined(edit.after)) for edit in write.edits]
            writes.append(replace(write.images, edits=tuple(edits)))
        return writes
    raise DamagedError(name)
