"""Taking an edit back out of a file that has been edited again since."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from session_close.errors import ConflictError
from session_close.memory import patch
from session_close.memory.document import Document
from session_close.memory.patch import Patch
from session_close.model.proposal import FileEdit
from session_close.redact import redact
from session_close.text import shorten

_ITEM = re.compile(r"\s*(?:[-+*]|\d+[.)])\s")


def revert(edit: FileEdit, current: bytes | None) -> bytes | None:
    """`current` without `edit`. Later edits by others stay; one that touched our own lines is a conflict."""
    if current in (edit.after, edit.before):
        return edit.before
    if edit.after is None or current is None:
        raise _refusal(edit, "was deleted" if current is None else "was created again")
    document = Document(edit.path, current, {})
    before, after, now = (_bare(Document(edit.path, data, {})) for data in (edit.before, edit.after, current))
    blocks = SequenceMatcher(None, after, now, autojunk=len(after) > 2000).get_matching_blocks()
    moved = {a + offset: b + offset for a, b, size in blocks for offset in range(size)}
    moved[-1] = -1

    patches = []
    for start, end, old in _hunks(after, before):
        lost = [after[line] for line in range(start, end) if line not in moved and after[line].strip()]
        if lost and all(line.startswith("#") for line in after[start:end]):
            continue  # a later close has dated the heading again
        if changed := [line for line in lost if _ITEM.match(line) or old]:
            raise _refusal(edit, f"had this line changed: {shorten(redact(changed[0]), 80)!r}")
        ours = [moved[line] for line in range(start, end) if line in moved]
        at = ours[0] if ours else moved[max(line for line in moved if line < start)] + 1
        if not old and ours and moved.get(end, len(now)) - at != len(ours):
            # Someone has written under a heading that we added, so that stays.
            ours = [line for line in ours if _ITEM.match(now[line])]
        patches += [Patch(at, at, old), *(Patch(line, line + 1, []) for line in ours)]
    return patch.apply(document, patches)


def _bare(document: Document) -> list[str]:
    return [line.rstrip("\r\n") for line in document.lines]


def _hunks(after: list[str], before: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Each run of lines that the edit wrote, with the lines that were there. A re-dated heading is its own run."""
    for tag, start, end, old_start, old_end in SequenceMatcher(None, after, before, len(after) > 2000).get_opcodes():
        if tag == "replace" and after[start].startswith("#") and before[old_start].startswith("#"):
            yield start, start + 1, [before[old_start]]
            start, old_start = start + 1, old_start + 1
        if tag != "equal":
            yield start, end, before[old_start:old_end]


def _refusal(edit: FileEdit, what: str) -> ConflictError:
    return ConflictError(
        f"Nothing was undone: since that write, {edit.path} {what}.",
        "Undo the later write first (see `session-close log`), or edit the file by hand.",
    )
