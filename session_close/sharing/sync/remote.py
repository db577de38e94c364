"""What the remote holds, and which of it may be used. All of it is data, and no name from it is trusted.

session-close.json                    the format
projects/<key>/project.json           what identifies the project
projects/<key>/memory/*.md            its memory folder
projects/<key>/records/*.md           its session records
personal/personal.md
journal/<id>.json, rejections/<id>.json
"""

import contextlib
import json
import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import shorten
from session_close.context import Context
from session_close.redact import redact
from session_close.sharing.sync.clone import BRANCH, SyncClone, TreeFile
from session_close.store import database
from session_close.store.database import FORMAT
from session_close.store.root import Store
from session_close.store.sync_state import SyncState

FORMAT_FILE = "session-close.json"
PERSONAL_FILE = "personal/personal.md"
PROJECT_FILE = "project.json"
_FILES_FORMAT = 2  # of each JSON file but FORMAT_FILE, since their shapes have not changed
SIZE_LIMIT = 16 * fs.MB
KEY = r"\w[\w.-]{0,60}-[0-9a-f]{8}"
# One visible markdown file, with nothing in its name that any system takes for a folder, a drive or a device.
_MARKDOWN = r"(?!\.|(?i:con|prn|aux|nul|com\d|lpt\d)\.)[^/\\:]+\.md"
_NAME = rf"""(?x)
      session-close\.json
    | personal/personal\.md
    | (?:journal|rejections)/[0-9A-Za-z]+\.json
    | projects/{KEY}/(?:project\.json|(?:memory|records)/{_MARKDOWN})
    """
_LONGEST_FILE_NAME = 200  # bytes
_LONGEST_SHOWN = 80
_UNKNOWN = "that you sync with"  # in the place of an address that was lost


# A URL, or ssh's host:path. One letter before the colon is a Windows drive.
_NETWORK_ADDRESS = r"[^/\\]{2,}?:"
_WITH_PASSWORD = r"://[^/@]*:[^/@]*@"


def is_allowed(name: str) -> bool:
    """Whether a file of this name can travel."""
    if not name.isprintable() or not re.fullmatch(_NAME, name):
        return False
    return len(file_name(name).encode()) <= _LONGEST_FILE_NAME


def encode(content: dict[str, Any], version: int = _FILES_FORMAT) -> bytes:
    return database.encode({"format": version, **content}) + b"\n"


def file_name(name: str) -> str:
    return name.rpartition("/")[2]


def key_in(name: str) -> str:
    """Return the key of the project that a file belongs to, if it belongs to one."""
    return name.split("/")[1] if name.startswith("projects/") else ""


class Remote:
    """The remote's branch, as it was fetched. `ignored` has the names that cannot be used."""

    def __init__(self, clone: SyncClone, commit: str) -> None:
        self.commit = commit
        self.blobs: dict[str, str] = {}  # by name
        self.ignored: list[str] = []
        self._clone = clone
        self._read = lru_cache(maxsize=1024)(clone.read)
        self._folders: dict[str, list[str]] = {}
        for file in clone.files(commit):
            self._add(file)
        if commit and self.json(FORMAT_FILE) is None:
            raise SessionCloseError(
                f"The remote's branch {BRANCH} has no readable {FORMAT_FILE}, so sync did not make it.",
                "Name another remote, such as a new empty repository. Nothing was changed.",
            )

    def names_in(self, folder: str) -> list[str]:
        return self._folders.get(folder, [])

    def content(self, blob: str) -> bytes | None:
        return self._read(blob) if blob else None

    def data(self, name: str) -> bytes | None:
        data = self.content(self.blobs.get(name, ""))
        if data is None and self.blobs.get(name):
            raise SessionCloseError(f"Git cannot read {name}.", f"Delete {self._clone.folder}, and sync again.")
        return data

    def json(self, name: str) -> dict[str, Any] | None:
        """Read a JSON file, without its format. None if it is missing or damaged; a newer format stops the sync."""
        try:
            content = json.loads(self.data(name) or b"")
        except (ValueError, RecursionError):
            return None
        version = content.pop("format", None) if isinstance(content, dict) else None
        if not isinstance(version, int):
            return None
        if version > FORMAT:
            raise SessionCloseError(
                f"The remote was written by a newer session-close: its {name} has format {version}, "
                f"and this one reads format {FORMAT}.",
                "Upgrade session-close on this machine. Nothing was changed.",
            )
        return dict(content)

    def ignore(self, name: str) -> None:
        self.ignored.append(shorten(name, _LONGEST_SHOWN))

    def _add(self, file: TreeFile) -> None:
        if stat.S_ISREG(file.mode) and is_allowed(file.name) and file.size <= SIZE_LIMIT:
            self.blobs[file.name] = file.blob
            self._folders.setdefault(file.name.rpartition("/")[0], []).append(file.name)
        else:
            self.ignore(file.name)
            self.blobs.setdefault(file.name, "")


def checked(context: Context, given: str) -> str:
    """Return an address that can be stored, and that means the same in every folder."""
    if given.startswith("-") or not given.isprintable():
        raise SessionCloseError(f"{given!r} is not the address of a git remote.", "Give a URL, host:path or a folder.")
    if not re.match(_NETWORK_ADDRESS, given):
        return os.path.abspath(context.path(given))
    if re.search(_WITH_PASSWORD, given) or redact(given) != given:
        raise SessionCloseError(
            "That address holds a password or a token, and sync would have to store it.",
            "Leave it out, and give it to git through ssh or a credential helper.",
        )
    return given


class OnRemote(Struct, frozen=True):
    clone: str = ""  # its path, if it held the text and was deleted
    note: str = ""


@contextlib.contextmanager
def without_sync(store: Store) -> Iterator[None]:
    """Wait for a running sync, which could otherwise push what has just been erased."""
    folder = store.sync
    with folder.locked() if folder.folder.is_dir() else contextlib.nullcontext():
        yield


def erase_clone(store: Store, is_in: Callable[[bytes], bool], *, dry_run: bool) -> OnRemote:
    """Delete the clone if any version of any file in it holds a text. The remote is not asked."""
    folder = store.sync
    try:
        state = folder.load()
    except SessionCloseError:
        state = SyncState(remote=_UNKNOWN)
    if not state.remote and not folder.clone.is_dir():
        return OnRemote()
    remote = state.remote or _UNKNOWN

    with SyncClone(folder.clone) as clone:
        names = _holders(clone, state.commit, is_in)
    if names == []:
        return OnRemote(note=f"As of the last sync, the remote {remote} does not hold it.")
    deleted = str(folder.clone) if folder.clone.is_dir() else ""
    if not dry_run:
        clone.delete()
    if names is None:
        note = f"The remote {remote} and your other machines may still hold it."
    else:
        note = f"The remote {remote} still holds it, and so may your other machines. It is in the history of:"
        note += "".join(f"\n  {name}" for name in names)
    note += (
        "\nThe next sync would fetch it again. To be rid of it, run this `forget` on each machine and take the line "
        "out of memory there. Then delete the repository, make a new empty one, and sync with that."
    )
    return OnRemote(deleted, note)


def _holders(clone: SyncClone, commit: str, is_in: Callable[[bytes], bool]) -> list[str] | None:
    """Name the files that ever held a text. None if the clone cannot tell, or has it only in what was never pushed."""
    if not clone.folder.is_dir():
        return None
    try:
        found = [blob for blob in clone.all_blobs() if is_in(clone.read(blob) or b"")]
        if not found:
            return []
        names = clone.names_in_history(commit)
    except SessionCloseError:
        return None
    return sorted({names[blob] for blob in found if blob in names}) or None
