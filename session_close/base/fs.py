"""Reading text as users save it, and writing files so that a crash leaves the old one or the new one."""

import codecs
import contextlib
import json
import os
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from session_close.base.errors import SessionCloseError, explain

MB = 1024 * 1024
_DRAFT_SUFFIX = ".draft.tmp"
_LONGEST_NAME_IN_DRAFT = 40
_OWNER_ONLY = 0o600
_ANYONE = 0o666  # less the umask
_WINDOWS_RETRY_PAUSES = (0.02, 0.1, 0.3, 0.6)  # seconds


def codec_of(data: bytes) -> tuple[bytes, str]:
    """Return the byte order mark, if any, and the codec of what follows it, so that a text can be saved as it was."""
    codec = json.detect_encoding(data).removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    mark = "\ufeff".encode(codec)
    return mark if data.startswith(mark) else b"", codec


def encoded_like(data: bytes, text: str) -> bytes:
    mark, codec = codec_of(data)
    return mark + text.encode(codec)


def readable(data: bytes) -> str:
    """Decode data that is only looked at, whatever is wrong with it."""
    return data.decode(json.detect_encoding(data), "replace")


def decode(data: bytes, name: object) -> str:
    """Return the text without its byte order mark. A legacy encoding is refused, because any guess could garble it."""
    mark, encoding = codec_of(data)
    body = data[len(mark) :]
    try:
        return body.decode(encoding)
    except UnicodeDecodeError as error:
        readable = body[: error.start].decode(encoding, "replace")
    line = readable.count("\n") + 1
    if encoding == "utf-8":
        cause = "its encoding may be Latin-1 or Windows-1252"
    else:
        cause = "it may be cut off or binary"
    raise SessionCloseError(
        f"{name} is not valid {encoding.upper()} at line {line}; {cause}.",
        "Save it as UTF-8 and try again.",
    )


def read_bytes(path: Path, limit: int | None = None) -> bytes | None:
    """Return a file's content, or None if there is no such file. `limit` is in bytes."""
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


def peek(path: Path, limit: int = MB) -> bytes:
    """Read a file that can be done without. It counts as empty if it is missing, unreadable or too large."""
    try:
        return read_bytes(path, limit) or b""
    except SessionCloseError:
        return b""


def names_in(folder: Path, suffix: str = "") -> list[str]:
    """List a folder that may be missing, in order and without hidden or half-written files."""
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(name for name in names if name.endswith(suffix) and not name.startswith("."))


def files_in(place: Path) -> list[Path]:
    """List the file `place`, or the files anywhere in that folder."""
    return [path for path in (place, *sorted(place.rglob("*"))) if path.is_file()]


def modified_at(path: Path | str) -> float:
    """Return when a file was last written; 0 if that cannot be told."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0


def identity(path: str) -> object:
    """Return a value that is equal for two names of one file, such as a link or another letter case."""
    with contextlib.suppress(OSError):
        info = os.stat(path)
        if info.st_ino:  # some network drives have no file numbers
            return info.st_dev, info.st_ino
    return os.path.normcase(os.path.realpath(path))


def make_private(folder: Path) -> None:
    """Create a folder and its missing parents for the user alone."""
    if folder.is_dir():
        return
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
            _replace(draft, _real_path(path), durable=durable)
            return
        except OSError as error:
            # The clean-up after another process's crash cannot tell our draft from a stale one.
            if isinstance(error, FileNotFoundError) and not draft.exists():
                continue
            with contextlib.suppress(OSError):
                draft.unlink()
            raise explain(error, path) from None


def stage(path: Path, data: bytes, *, private: bool = True, durable: bool = True, mode: int | None = None) -> Path:
    """Write a draft beside the file, for `move`. It is the half of `write` that needs room and permission."""
    target = _real_path(path)
    draft = target.with_name(_draft_prefix(target) + os.urandom(4).hex() + _DRAFT_SUFFIX)
    try:
        if private:
            make_private(target.parent)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
        old = _regular_file_status(target, path)
        if old:
            mode = stat.S_IMODE(old.st_mode)
        first_mode = _OWNER_ONLY if private or mode is not None else _ANYONE
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        descriptor = os.open(draft, flags, first_mode)
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            _set_owner_and_mode(descriptor, old, mode)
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
        _replace(source, _real_path(path), durable=True)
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


def append(path: Path, data: bytes) -> None:
    """Add to a private file, which may be missing."""
    try:
        make_private(path.parent)
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, _OWNER_ONLY)) as file:
            file.write(data)
    except OSError as error:
        raise explain(error, path) from None


@contextlib.contextmanager
def locked(path: Path, when_busy: str, seconds: int = 60) -> Iterator[None]:
    """Keep other threads and processes out. The system drops the lock when its process dies, so it is never stale."""
    from filelock import FileLock, Timeout  # it loads asyncio, which would double an end hook's time

    lock = FileLock(path, timeout=seconds, mode=_OWNER_ONLY)
    try:
        make_private(path.parent)
        lock.acquire(poll_interval=0.005)
    except Timeout:
        raise SessionCloseError(when_busy, "Try again.") from None
    except OSError as error:
        raise explain(error, path) from None
    try:
        yield
    finally:
        lock.release()


def remove(path: Path) -> None:
    """Delete a file that may be missing."""
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise explain(error, path) from None


def remove_drafts(path: Path) -> None:
    """Delete what a killed `write` left behind: of the file `path`, or anywhere in the folder `path`."""
    target = _real_path(path)
    with contextlib.suppress(OSError):
        if target.is_dir():
            drafts = list(target.rglob(f".*{_DRAFT_SUFFIX}"))
        else:
            prefix = _draft_prefix(target)
            all_drafts = target.parent.glob(f".*{_DRAFT_SUFFIX}")
            drafts = [draft for draft in all_drafts if draft.name.startswith(prefix)]
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _draft_prefix(target: Path) -> str:
    return f".{target.name[:_LONGEST_NAME_IN_DRAFT]}."


def _regular_file_status(target: Path, shown_as: Path) -> os.stat_result | None:
    """Return the status of the file that a write will replace, or None if it is new."""
    try:
        status = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise SessionCloseError(f"{shown_as} is not a regular file.", "Name a file, or move that out of the way.")
    return status


def _set_owner_and_mode(descriptor: int, old: os.stat_result | None, mode: int | None) -> None:
    if sys.platform == "win32":
        return
    # Only root may give a file away, and some mounted disks have neither owners nor modes.
    if old:
        owner = old.st_uid if os.geteuid() == 0 else -1
        with contextlib.suppress(OSError):
            os.fchown(descriptor, owner, old.st_gid)
    if mode is not None:
        with contextlib.suppress(OSError):
            os.fchmod(descriptor, mode)


def _replace(source: Path, target: Path, *, durable: bool) -> None:
    # Windows refuses while another program, such as a virus scanner, has either file open for a moment.
    pauses = list(_WINDOWS_RETRY_PAUSES) if sys.platform == "win32" else []
    while True:
        try:
            os.replace(source, target)
            break
        except PermissionError:
            if not pauses:
                raise
            time.sleep(pauses.pop(0))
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
