"""Changes that edit a file as plain text, and state no fact: `share`'s set-up, and the sides of a merge conflict.

Each side of a conflict is one unticked change. Ticking both keeps both.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.config import SETTINGS_FILE
from session_close.markdown import markers, revert
from session_close.markdown.document import Document
from session_close.markdown.markers import Hunk
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, Proposal
from session_close.redact import redact

_SHARED_FILE_KEY = r"(?mi)^\s*shared[_-]file\s*="


def setup(project: Project, path: str, purpose: str, text: str) -> Change:
    """Make the change that adds some lines of the set-up to a file."""
    place = places.place_of(project, path)
    return Change(project=project.key, file=place, section=purpose, op="add", after=text, origin="setup")


def starts_sharing(change: Change) -> bool:
    """Whether a change writes the setting that names the shared file."""
    return change.origin == "setup" and places.name_of(change.file) == SETTINGS_FILE


def moves_without_their_setting(proposal: Proposal) -> dict[int, str]:
    """Refuse to move lines to a shared file that no setting will name, since nothing would read them there."""
    refused = {}
    for setting in filter(starts_sharing, proposal.changes):
        for change in proposal.selected:
            if change.to_file and not setting.selected:
                refused[change.n] = f"it needs change {setting.n}"
    return refused


def apply(data: bytes | None, path: str, changes: Sequence[Change]) -> tuple[bytes | None, dict[int, str]]:
    """Make one file's changes, which are all of one kind. Also returns why a change was left out."""
    if changes[0].origin == "conflict":
        return _settle(Document(path, data, {}, changes[0].file), changes)
    left_out = {}
    for change in changes:
        # At the end of a TOML file, a key would fall into its last table.
        is_setting = starts_sharing(change)
        has_key = is_setting and re.search(_SHARED_FILE_KEY, fs.decode(data or b"", path))
        if has_key and not revert.holds(data, path, change.text):
            left_out[change.n] = "the project was shared in another file after the proposal was made"
        else:
            data = revert.with_lines(data, path, change.text, at_top=is_setting)
    return data, left_out


def sides(project: Project, document: Document) -> list[Change]:
    """Offer each side of each conflict in a file."""
    changes: dict[str, Change] = {}
    for number, hunk in enumerate(markers.hunks(document), 1):
        above = [section for section in document.sections if section.start <= hunk.lines.start]
        for side, text in _texts(hunk).items():
            change = Change(
                project=project.key,
                file=document.place,
                section=above[-1].name if above else "",
                op="add",
                after=_shown(text),
                target=f"{hunk.id} {side}",
                origin="conflict",
                selected=False,
                warnings=(f"{side} in conflict {number}: tick the side to keep, or both",),
            )
            # An empty side is shown as the removal of the other side's lines.
            if not text.strip():
                change = replace(change, op="retire", before=_shown(hunk.ours + hunk.theirs), after=None)
            changes.setdefault(change.target, change)
    return list(changes.values())


def _settle(document: Document, changes: Sequence[Change]) -> tuple[bytes | None, dict[int, str]]:
    """Put the chosen sides in the place of their conflicts."""
    chosen = {change.target for change in changes}
    found: set[str] = set()
    texts: dict[Hunk, str] = {}
    for hunk in markers.hunks(document):
        for side, text in _texts(hunk).items():
            target = f"{hunk.id} {side}"
            if target in chosen:
                found.add(target)
                texts[hunk] = texts.get(hunk, "") + text
    gone = "the conflict was changed or resolved after the proposal was made"
    left_out = {change.n: gone for change in changes if change.target not in found}
    return markers.with_texts(document, texts) if texts else document.data, left_out


def _texts(hunk: Hunk) -> dict[str, str]:
    return {"ours": hunk.ours, "theirs": hunk.theirs}


def _shown(text: str) -> str:
    lines = [line.strip().removeprefix("- ") for line in redact(text).splitlines()]
    return "\n".join(line for line in lines if line)
