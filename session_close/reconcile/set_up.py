"""The changes by which `share` sets a repository up: plain lines, added to files that are not memory."""

import re

from session_close import fs
from session_close.config import SETTINGS_FILE
from session_close.memory import plain_text
from session_close.model import places
from session_close.model.proposal import Change, Proposal

_SHARED_FILE_KEY = re.compile(r"(?mi)^\s*shared[_-]file\s*=")


def starts_sharing(change: Change) -> bool:
    """Whether a change writes the setting that names the shared file."""
    return change.origin == "setup" and places.name_of(change.file) == SETTINGS_FILE


def apply(data: bytes | None, path: str, change: Change) -> bytes | None:
    """Return a file with a change's lines. None if it names another shared file by now."""
    text = change.after or ""
    if not starts_sharing(change):
        return plain_text.with_lines(data, path, text)
    has_key = _SHARED_FILE_KEY.search(fs.decode(data or b"", path))
    if has_key and not plain_text.holds(data, path, text):
        return None
    # At the end of a TOML file, a key would fall into its last table.
    return plain_text.with_lines(data, path, text, at_top=True)


def moves_without_their_setting(proposal: Proposal) -> dict[int, str]:
    """Refuse to move lines to a shared file that no setting will name, since nothing would read them there."""
    refused = {}
    for setting in filter(starts_sharing, proposal.changes):
        for change in proposal.selected:
            if change.to_file and not setting.selected:
                refused[change.n] = f"it needs change {setting.n}"
    return refused
