"""Changes to files: showing them, making all of them or none, and the ledger of what `uninstall` cannot tell alone."""

import contextlib
import difflib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from session_close.base import config, fs
from session_close.base.errors import ConflictError, SessionCloseError
from session_close.base.home import PROGRAM
from session_close.redact import redact

FORMAT = 1


class InstalledFile(Struct):
    """What we know of one file that we edited or wrote."""

    created: bool = True
    blank: str | None = None  # the whitespace that a settings file held, if that was all
    empty: dict[str, str] = {}  # see Settings
    digest: str = ""  # of a copy as we wrote it
    agents: list[str] = []  # that use this copy of the skill, or for which the merge driver is registered


class Ledger(Struct):
    format: int = FORMAT
    files: dict[str, InstalledFile] = {}
    folders: list[str] = []  # that we created


def ledger_path() -> Path:
    return config.default_home() / "install.json"


def load_ledger() -> Ledger:
    """Read the ledger. A damaged one counts as none: our entries are recognised without it."""
    data = fs.read_bytes(ledger_path()) or b"{}"
    try:
        version = msgspec.json.decode(data, type=dict).get("format", FORMAT)
        if isinstance(version, int) and version > FORMAT:
            raise SessionCloseError(f"{ledger_path()} was written by a newer session-close.", "Upgrade session-close.")
        return msgspec.json.decode(data, type=Ledger)
    except (ValueError, msgspec.DecodeError):
        return Ledger()


def _save(ledger: Ledger) -> None:
    if ledger.files:
        fs.write(ledger_path(), msgspec.json.format(msgspec.json.encode(ledger)) + b"\n")
    else:
        fs.remove(ledger_path())


class Step(Struct):
    """One file's change. None stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int | None = None  # of the file, if it is new
    subjects: list[str] = []  # what of ours changes in it, in plain words

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        if self.after is None:
            return "remove"
        return "change"

    @property
    def diff(self) -> str:
        """The change as shown. Settings hold keys, so it is redacted, and has none of the lines around it."""
        if self.path.name in ("SKILL.md", f"{PROGRAM}.js"):
            return ""  # a copy of a file of ours, so its name says enough
        old = self._shown_lines(self.before)
        new = self._shown_lines(self.after)
        lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))
        return "\n".join(lines[2:])  # without the two file headers

    def _shown_lines(self, data: bytes | None) -> list[str]:
        text = fs.decode(data or b"", self.path)
        return redact(text).splitlines()


def carry_out(steps: Sequence[Step], record: Ledger) -> None:
    """Make every change and save the ledger. After a failure, the earlier changes are taken back."""
    for step in steps:
        _check_writable(step.path)
        _check_unchanged(step)
    _check_writable(ledger_path())

    new_folders = _missing_folders(steps)
    record.folders = sorted({*record.folders, *new_folders})
    done = []
    try:
        for step in steps:
            _put(step, step.after)
            done.append(step)
        _remove_if_empty(record.folders + _emptied_skill_folders(steps))
        # The ledger's own folder may be new, and is only made when the ledger is saved.
        record.folders = [folder for folder in record.folders if folder in new_folders or os.path.isdir(folder)]
        _save(record)
    except BaseException:
        for step in reversed(done):
            with contextlib.suppress(SessionCloseError):
                _put(step, step.before)
        _remove_if_empty(new_folders)
        raise
    if not record.files:
        _remove_if_empty(record.folders)


def _missing_folders(steps: Sequence[Step]) -> set[str]:
    """The folders that the steps and the ledger will create."""
    written = [step.path for step in steps if step.after is not None]
    missing = set()
    for path in (ledger_path(), *written):
        for folder in path.parents:
            if not os.path.lexists(folder):
                missing.add(str(folder))
    return missing


def _emptied_skill_folders(steps: Sequence[Step]) -> list[str]:
    """Folders that bear our name and lose a file. They are ours even if the ledger was lost."""
    folders = []
    for step in steps:
        if step.after is None and step.path.parent.name == PROGRAM:
            folders.append(str(step.path.parent))
    return folders


def _put(step: Step, data: bytes | None) -> None:
    if data is None:
        fs.remove(Path(os.path.realpath(step.path)))
    else:
        fs.write(step.path, data, private=False, mode=step.mode)


def _remove_if_empty(folders: Iterable[str]) -> None:
    deepest_first = sorted(folders, reverse=True)
    for folder in deepest_first:
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _check_unchanged(step: Step) -> None:
    if fs.read_bytes(step.path) != step.before:
        raise ConflictError(f"{step.path} changed after the preview.", "Nothing was written. Run the command again.")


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
