"""Changes to files: showing them, and making all of them or none."""

import contextlib
import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from session_close import fs
from session_close.errors import ConflictError, SessionCloseError
from session_close.install import ledger
from session_close.install.hosts import NAME
from session_close.redact import redact


class Step(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "change"

    @property
    def diff(self) -> str:
        """Redacted, since settings hold keys. The skill is a verbatim copy, so its name says enough."""
        if self.path.name == "SKILL.md":
            return ""
        old, new = (redact(fs.decode(data or b"", self.path)).splitlines() for data in (self.before, self.after))
        return "\n".join(list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:])


def carry_out(steps: Sequence[Step], record: ledger.Ledger) -> None:
    for step in steps:
        _check_writable(step.path)
        if fs.read_bytes(step.path) != step.before:
            raise ConflictError(
                f"{step.path} changed after the preview.", "Nothing was written. Run the command again."
            )
    _check_writable(ledger.path())
    written = [ledger.path(), *(step.path for step in steps if step.after is not None)]
    new_folders = {str(folder) for path in written for folder in path.parents if not os.path.lexists(folder)}
    record.folders = sorted({*record.folders, *new_folders})
    done = []
    try:
        for step in steps:
            _put(step.path, step.after)
            done.append(step)
        emptied = [step.path for step in steps if step.after is None]
        _prune([*record.folders, *(str(path.parent) for path in emptied if path.parent.name == NAME)])
        record.folders = [folder for folder in record.folders if folder in new_folders or os.path.isdir(folder)]
        ledger.save(record)
    except BaseException:
        for step in reversed(done):
            with contextlib.suppress(SessionCloseError):
                _put(step.path, step.before)
        _prune(list(new_folders))
        raise
    if not record.files:
        _prune(record.folders)


def _put(path: Path, data: bytes | None) -> None:
    if data is None:
        fs.remove(Path(os.path.realpath(path)))
    else:
        # Claude Code goes on to keep account details in this one.
        fs.write(path, data, private=False, mode=0o600 if path.name == ".claude.json" else None)


def _prune(folders: list[str]) -> None:
    """Remove those that are empty, deepest first."""
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _check_writable(path: Path) -> None:
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in target.parents if os.path.exists(parent))
    if not folder.is_dir():
        raise SessionCloseError(f"Cannot write {path}: {folder} is not a folder.", "Move it away. Nothing was changed.")
    for place in (folder, target):
        if os.path.exists(place) and not os.access(place, os.W_OK):
            raise SessionCloseError(
                f"Cannot write {path}: {place} is read-only.",
                "Check its permissions, or leave the agent's sandbox and use your own terminal. Nothing was changed.",
            )
