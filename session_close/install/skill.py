"""The one SKILL.md, and telling our copies of it from the user's own."""

import os
from pathlib import Path

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.install.ledger import Entry
from session_close.text import digest

_PACKAGE = Path(__file__).parent.parent
# A wheel has it inside the package, a checkout beside it.
_SOURCES = (_PACKAGE / "SKILL.md", _PACKAGE.parent / "SKILL.md")


def content() -> bytes:
    for path in _SOURCES:
        data = fs.read_bytes(path)
        if data:
            return data
    raise SessionCloseError("This installation has no SKILL.md.", "Install session-close again.")


def is_our_copy(path: Path, data: bytes, entry: Entry | None) -> bool:
    """Whether the file can be replaced or removed with nothing lost. A link or a clone leads to an original."""
    if path.is_symlink() or path.parent.is_symlink() or os.path.exists(path.parent / ".git"):
        return False
    return data == content() or (entry is not None and digest(data) == entry.digest)
