"""What the remote holds, and which of it may be used. All of it is data, and no name from it is trusted.

session-close.json                    the format
projects/<key>/project.json           what identifies the project
projects/<key>/memory/*.md            its memory folder
projects/<key>/records/*.md           its session records
personal/personal.md
journal/<id>.json, rejections/<id>.json
"""

import json
import re
from collections.abc import Collection
from typing import Any

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.git.sync_clone import BRANCH, SyncClone, TreeFile
from session_close.store import files
from session_close.text import shorten

FORMAT_FILE = "session-close.json"
PERSONAL_FILE = "personal/personal.md"
PROJECT_FILE = "project.json"
SIZE_LIMIT = 16 * fs.MB
KEY = r"\w[\w.-]{0,60}-[0-9a-f]{8}"
# One visible markdown file, with nothing in its name that any system takes for a folder, a drive or a device.
_MARKDOWN = r"(?!\.|(?i:con|prn|aux|nul|com\d|lpt\d)\.)[^/\\:]+\.md"
_NAME = re.compile(
    rf"""
      session-close\.json
    | personal/personal\.md
    | (?:journal|rejections)/[0-9A-Za-z]+\.json
    | projects/{KEY}/(?:project\.json|(?:memory|records)/{_MARKDOWN})
    """,
    re.VERBOSE,
)
_LONGEST_FILE_NAME = 200  # bytes
_LONGEST_SHOWN = 80


def is_allowed(name: str) -> bool:
    """Whether a file of this name can travel."""
    if not name.isprintable() or not _NAME.fullmatch(name):
        return False
    return len(file_name(name).encode()) <= _LONGEST_FILE_NAME


def file_name(name: str) -> str:
    return name.rpartition("/")[2]


def key_in(name: str) -> str:
    """Return the key of the project that a file belongs to, if it belongs to one."""
    return name.split("/")[1] if name.startswith("projects/") else ""


class Remote:
    """The remote's branch, as it was fetched. `ignored` has the names that cannot be used."""

    def __init__(self, clone: SyncClone, commit: str, synced: Collection[str]) -> None:
        """`synced` has the ids of contents that were used before, and so need not be measured again."""
        self.commit = commit
        self.blobs: dict[str, str] = {}  # by name
        self.ignored: list[str] = []
        self._clone = clone
        self._synced = synced
        self._contents: dict[str, bytes | None] = {"": None}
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
        if blob not in self._contents:
            self._contents[blob] = self._clone.read(blob)
        return self._contents[blob]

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
        if version > files.FORMAT:
            raise SessionCloseError(
                f"The remote was written by a newer session-close: its {name} has format {version}, "
                f"and this one reads format {files.FORMAT}.",
                "Upgrade session-close on this machine. Nothing was changed.",
            )
        return dict(content)

    def ignore(self, name: str) -> None:
        self.ignored.append(shorten(name, _LONGEST_SHOWN))

    def _add(self, file: TreeFile) -> None:
        is_usable = file.is_regular and is_allowed(file.name)
        if is_usable and (file.blob in self._synced or self._clone.size(file.blob) <= SIZE_LIMIT):
            self.blobs[file.name] = file.blob
            self._folders.setdefault(file.name.rpartition("/")[0], []).append(file.name)
        else:
            self.ignore(file.name)
            self.blobs.setdefault(file.name, "")
