"""Reading text as users save it, and writing files so that a crash leaves the old one or the new one."""

import codecs
import contextlib
import os
import stat
import sys
import time
from pathlib import Path

from session_close.errors import SessionCloseError, explain

MB = 1024 * 1024
_DRAFT = ".draft.tmp"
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
        line = data[len(mark) : len(mark) + error.start].decode(encoding, "replace").count("\n") + 1
        cause = "its encoding may be Latin-1 or Windows-1252" if encoding == "utf-8" else "it may be cut off or binary"
        raise SessionCloseError(
            f"{name} is not valid {encoding.upper()} at line {line}; {cause}.", "Save it as UTF-8 and try again."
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
    except ValueError as error:
        raise SessionCloseError(f"{str(path)!r} cannot be a path here: {error}.", "Name another file.") from None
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


def identity(path: str) -> object:
    """Equal for two names of one file: through a link, or in another letter case where the disk ignores that."""
    with contextlib.suppress(OSError):
        info = os.stat(path)
        if info.st_ino:  # some network drives have no file numbers
            return info.st_dev, info.st_ino
    return os.path.normcase(os.path.realpath(path))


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
    while True:
        draft = stage(path, data, private=private, durable=durable, mode=mode)
        try:
            _replace(draft, Path(os.path.realpath(path)), durable=durable)
            return
        except OSError as error:
            # The clean-up after another process's crash cannot tell our draft from a stale one.
            if isinstance(error, FileNotFoundError) and not draft.exists():
                continue
            with contextlib.suppress(OSError):
                draft.unlink()
            raise explain(error, path) from None


def stage(path: Path, data: bytes, *, private: bool = True, durable: bool = True, mode: int | None = None) -> Path:
    """The half of `write` that needs room and permission: a finished draft beside the file, for `move`."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}{_DRAFT}")
    try:
        if private:
            make_private(target.parent)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
        old = None
        with contextlib.suppress(FileNotFoundError):
            old = target.stat()
            mode = stat.S_IMODE(old.st_mode)
        if old and not stat.S_ISREG(old.st_mode):
            raise SessionCloseError(f"{path} is not a regular file.", "Name a file, or move that out of the way.")
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with open(os.open(draft, flags, 0o600 if private or mode is not None else 0o666), "wb") as file:
            file.write(data)
            file.flush()
            if sys.platform != "win32":
                # Only root may give a file away, and some mounted disks have neither owners nor modes.
                if old:
                    with contextlib.suppress(OSError):
                        os.fchown(file.fileno(), old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
                if mode is not None:
                    with contextlib.suppress(OSError):
                        os.fchmod(file.fileno(), mode)
            if durable:
                os.fsync(file.fileno())
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise explain(error, path) from None
    return draft


def move(source: Path, path: Path) -> None:
    """Put `source` in the place of `path`, or of the file that it links to, in one step."""
    try:
        _replace(source, Path(os.path.realpath(path)), durable=True)
    except OSError as error:
        raise explain(error, path) from None


def overwrite(path: Path, data: bytes) -> None:
    """Write in place, which keeps hard links. It is not atomic, so the caller must be able to repair it."""
    try:
        with open(path, "r+b") as file:
            file.write(data)
            file.truncate()
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise explain(error, path) from None


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise explain(error, path) from None


def remove_drafts(path: Path) -> None:
    """Delete what a killed `write` left behind: of the file `path`, or anywhere in the folder `path`."""
    target = Path(os.path.realpath(path))
    with contextlib.suppress(OSError):
        if target.is_dir():
            drafts = list(target.rglob(f".*{_DRAFT}"))
        else:
            drafts = [one for one in target.parent.glob(f".*{_DRAFT}") if one.name.startswith(f".{target.name[:40]}.")]
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _replace(source: Path, target: Path, *, durable: bool) -> None:
    # Windows refuses while another program, such as a virus scanner, has either file open for a moment.
    for pause in (0.02, 0.1, 0.3, 0.6, 0) if sys.platform == "win32" else (0,):
        try:
            os.replace(source, target)
            break
        except PermissionError:
            if not pause:
                raise
            time.sleep(pause)
    if durable:
        _flush_folder(target.parent)


def _flush_folder(folder: Path) -> None:
    # Windows cannot open a folder, and some network file systems cannot flush one.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
