"""Reading text as users save it, and writing files so that a crash leaves the old one or the new one."""

import codecs
import contextlib
import os
import stat
from pathlib import Path

from session_close.errors import SessionCloseError, explain

MB = 1024 * 1024
# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def sniff(head: bytes) -> tuple[bytes, str]:
    """The byte order mark, if any, and the encoding of data that starts with `head`."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return mark, encoding
    if len(head) >= 2 and (head[0] == 0) != (head[1] == 0):
        return b"", "utf-16-be" if head[0] == 0 else "utf-16-le"
    return b"", "utf-8"


def decode(data: bytes, name: object) -> str:
    """Text without its byte order mark. A legacy encoding is refused, because any guess could garble it."""
    mark, encoding = sniff(data)
    try:
        return data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start + len(mark)) + 1
        raise SessionCloseError(
            f"{name} is not valid {encoding.upper()} at line {line}; its encoding may be Latin-1 or Windows-1252.",
            "Save it as UTF-8 and try again.",
        ) from None


def read_bytes(path: Path, limit: int | None = None) -> bytes | None:
    """A file's content, or None if there is no such file. `limit` is in bytes."""
    try:
        with open(path, "rb") as file:
            data = file.read() if limit is None else file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise explain(error, path) from None
    if limit is not None and len(data) > limit:
        raise SessionCloseError(f"{path} is over the limit of {limit / MB:g} MB.", "Split it, or name a smaller file.")
    return data


def names_in(folder: Path, suffix: str = "") -> list[str]:
    """Sorted names in a folder that may be missing, without hidden or half-written files."""
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(suffix) and name[0] != ".")
    except (FileNotFoundError, NotADirectoryError):
        return []


def stamp(path: Path | str) -> str:
    """Changes whenever the file does; empty if it is missing."""
    try:
        info = os.stat(path)
    except OSError:
        return ""
    return f"{info.st_mtime_ns}:{info.st_size}:{info.st_ino}"


def make_private(folder: Path) -> None:
    """Create a folder and its missing parents for the user alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write(path: Path, data: bytes, *, private: bool = True, durable: bool = True, mode: int | None = None) -> None:
    """Replace a file atomically, through any symlink and keeping its mode.

    `durable=False` skips the flush to disk, for files that can be made again.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.tmp")
    try:
        if private:
            make_private(target.parent)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            mode = stat.S_IMODE(target.stat().st_mode)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with open(os.open(draft, flags, 0o600 if private or mode is not None else 0o666), "wb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if mode is not None:
            os.chmod(draft, mode)
        os.replace(draft, target)
        if durable:
            _flush_folder(target.parent)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise explain(error, path) from None


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise explain(error, path) from None


def remove_drafts(path: Path) -> None:
    """Delete what a killed `write` of `path` left behind."""
    target = Path(os.path.realpath(path))
    with contextlib.suppress(OSError):
        for name in os.listdir(target.parent):
            if name.startswith(f".{target.name[:40]}.") and name.endswith(".tmp"):
                (target.parent / name).unlink()


def _flush_folder(folder: Path) -> None:
    # Windows cannot open a folder, and some network file systems cannot flush one.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
