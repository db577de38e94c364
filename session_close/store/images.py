"""Undo images: exact copies of files before and after a write. They may hold secrets, and are never shown or sent.

The latest writes each have a file, undo/<id>.images. Older ones lie together in undo/<name>.packed, where the lines
that their copies share are stored once. A pack's first line is JSON that lists its writes; the rest is compressed.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from session_close.base import fs
from session_close.base.errors import SessionCloseError, explain
from session_close.base.text import digest
from session_close.model.proposal import FileEdit
from session_close.store import files, typed

PENDING_IMAGES = "pending.images"
PACK_SUFFIX = ".packed"
_SUFFIX = ".images"
_WRITES_IN_A_PACK = 10


class Images(Struct, frozen=True):
    """The files of one write."""

    id: str
    at: float
    undone: float
    edits: tuple[FileEdit, ...]
    modes: dict[str, int]
    checksum: str = ""  # damage that leaves valid JSON must not be restored into a memory file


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


class UndoImages:
    """The images of every write that can still be undone. Change them only under the journal's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def own_file(self, write_id: str) -> Path:
        """Where a write's images are until they are packed."""
        return self.folder / f"{write_id}{_SUFFIX}"

    def get(self, write_id: str) -> Images | None:
        images = load(self.own_file(write_id))
        if images:
            return images
        for pack in self.packs_with(write_id):
            for images in load_pack(pack):
                if images.id == write_id:
                    return images
        return None

    def packs(self) -> list[Path]:
        return [self.folder / name for name in fs.names_in(self.folder, PACK_SUFFIX)]

    def packs_with(self, write_id: str) -> list[Path]:
        """Find the pack that holds a write. A crash can leave it in two."""
        return [pack for pack in self.packs() if write_id in _listed_in(pack)]

    def remove(self, write_id: str) -> None:
        for pack in self.packs_with(write_id):
            remaining = pack_without(pack, {write_id})
            if remaining:
                fs.write(pack, remaining)
            else:
                fs.remove(pack)
        fs.remove(self.own_file(write_id))

    def pack_if_many(self) -> None:
        """Pack the images that have files of their own, ten writes at a time."""
        paths = [self.folder / name for name in fs.names_in(self.folder, _SUFFIX) if name != PENDING_IMAGES]
        if len(paths) < _WRITES_IN_A_PACK:
            return
        paths.sort(key=os.path.getmtime)

        batch: dict[Path, Images] = {}
        for path in paths:
            # A damaged file stays, for `undo` and `doctor` to name.
            with contextlib.suppress(files.DamagedError):
                images = load(path)
                if images:
                    batch[path] = images
            if len(batch) == _WRITES_IN_A_PACK:
                fs.write(self.folder / f"{os.urandom(6).hex()}{PACK_SUFFIX}", _packed(list(batch.values())))
                for packed_path in batch:
                    fs.remove(packed_path)
                batch = {}


def checksum(edits: Sequence[FileEdit]) -> str:
    parts = [repr((edit.before, edit.after)) + edit.path for edit in edits]
    return digest(*parts, size=16)


def load(path: Path) -> Images | None:
    """Read one write's own file. None if there is no such file."""
    images = typed.load(path, Images)
    if images and images.checksum != checksum(images.edits):
        raise files.DamagedError(path)
    return images


def load_pack(path: Path) -> list[Images]:
    data = fs.read_bytes(path)
    if data is None:
        return []
    compressed = data.partition(b"\n")[2]
    try:
        pack = msgspec.convert(json.loads(zlib.decompress(compressed)), _Pack)
        lines = [line.encode("latin-1") for line in pack.lines]
        return [_unpacked(write, lines) for write in pack.writes]
    except (zlib.error, ValueError, IndexError, msgspec.ValidationError):
        raise files.DamagedError(path) from None


def pack_without(path: Path, write_ids: Collection[str]) -> bytes | None:
    """Make a pack anew without some writes, and without the lines that only they had. None if nothing can stay."""
    try:
        remaining = [images for images in load_pack(path) if images.id not in write_ids]
    except files.DamagedError:
        return None
    return _packed(remaining) if remaining else None


def _listed_in(pack: Path) -> list[str]:
    """Read the ids in a pack's first line. A pack whose first line is damaged lists none."""
    try:
        with open(pack, "rb") as file:
            header = json.loads(file.readline())
        if header["format"] > files.FORMAT:
            raise SessionCloseError(f"{pack} is from a newer session-close.", "Upgrade it. Nothing was changed.")
        return list(header["writes"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []
    except OSError as error:
        raise explain(error, pack) from None


def _packed(writes: Sequence[Images]) -> bytes:
    numbers: dict[bytes, int] = {}

    def numbered(data: bytes | None) -> list[int] | None:
        if data is None:
            return None
        return [numbers.setdefault(line, len(numbers)) for line in data.splitlines(keepends=True)]

    packed = []
    for images in writes:
        edits = [_PackedEdit(edit.path, numbered(edit.before), numbered(edit.after)) for edit in images.edits]
        packed.append(_PackedImages(msgspec.structs.replace(images, edits=()), edits))
    lines = [line.decode("latin-1") for line in numbers]

    header = files.encode({"writes": [images.id for images in writes]})
    body = json.dumps(msgspec.to_builtins(_Pack(lines, packed)), separators=(",", ":"))
    return header + zlib.compress(body.encode())


def _unpacked(write: _PackedImages, lines: list[bytes]) -> Images:
    def joined(numbers: list[int] | None) -> bytes | None:
        if numbers is None:
            return None
        return b"".join(lines[number] for number in numbers)

    edits = [FileEdit(edit.path, joined(edit.before), joined(edit.after)) for edit in write.edits]
    return msgspec.structs.replace(write.images, edits=tuple(edits))
