"""What `uninstall` cannot tell from the files alone. It holds no copy of any settings, which may contain keys."""

from pathlib import Path

import msgspec

from session_close import config, fs
from session_close.errors import SessionCloseError

FORMAT = 1


class Entry(msgspec.Struct):
    """What we know of one file that we edited or wrote."""

    created: bool = True
    blank: str | None = None  # the whitespace that a settings file held, if that was all
    empty: dict[str, str] = {}  # see Settings
    digest: str = ""  # of the skill as we wrote it
    agents: list[str] = []  # that use this copy of the skill, or for which the merge driver is registered


class Ledger(msgspec.Struct):
    format: int = FORMAT
    files: dict[str, Entry] = {}
    folders: list[str] = []  # that we created


def path() -> Path:
    return config.default_home() / "install.json"


def load() -> Ledger:
    """Read the ledger. A damaged one counts as none: our entries are recognised without it."""
    data = fs.read_bytes(path()) or b"{}"
    try:
        version = msgspec.json.decode(data, type=dict).get("format", FORMAT)
        if isinstance(version, int) and version > FORMAT:
            raise SessionCloseError(f"{path()} was written by a newer session-close.", "Upgrade session-close.")
        return msgspec.json.decode(data, type=Ledger)
    except (ValueError, msgspec.DecodeError):
        return Ledger()


def save(ledger: Ledger) -> None:
    if ledger.files:
        fs.write(path(), msgspec.json.format(msgspec.json.encode(ledger)) + b"\n")
    else:
        fs.remove(path())
