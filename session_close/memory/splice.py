"""Making changes to a document, and checking the result before anyone sees it."""

import json
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

from session_close.memory import patch
from session_close.memory.document import Document
from session_close.memory.edit import DoesNotFit, Edit
from session_close.model.proposal import Change
from session_close.text import one_line, slug

_Attempt = tuple[bytes | None, dict[int, str]]
_FRONTMATTER = """\
---
name: project-{name}
description: {description}
metadata:
  type: project
---

"""


def skeleton(project: str, *, frontmatter: bool) -> bytes:
    """Make what a new memory file starts as."""
    name = one_line(project)
    text = f"# {name}\n"
    if frontmatter:
        description = json.dumps(f"Status, backlog, decisions and gotchas of {name}", ensure_ascii=False)
        head = _FRONTMATTER.format(name=slug(name).replace("_", "-"), description=description)
        text = head + text
    return text.encode()


def splice(
    document: Document, changes: Sequence[Change], at: float, *, by_subject: bool = False
) -> tuple[bytes, dict[int, str]]:
    """Return the document with the changes made, and why each change that was left out does not fit.

    `at` is the session's time, for the Status heading; 0 leaves its date alone. `by_subject` puts a new line beside
    those on its subject: at the end of a list, any two branches' additions would conflict in plain git.
    """
    attempt = partial(_attempt, document, at=at, by_subject=by_subject)
    left_out: dict[int, str] = {}
    while True:
        data, reasons = attempt(changes)
        left_out |= reasons
        if data is not None:
            return data, left_out
        placed = [change for change in changes if change.n not in left_out]
        for change in _unsafe(attempt, placed):
            left_out[change.n] = "it would change the meaning of the markdown around it"
        changes = [change for change in placed if change.n not in left_out]
        if not changes:
            return document.data or b"", left_out


def _attempt(document: Document, changes: Sequence[Change], at: float, by_subject: bool) -> _Attempt:
    """Make the changes that fit. There is no data if the result does not read back as it should."""
    edit = Edit(document, at, by_subject)
    reasons = {}
    # Additions go last, so that a line can be removed in one place and added in another.
    for change in sorted(changes, key=lambda change: change.op == "add"):
        try:
            edit.take(change)
        except DoesNotFit as reason:
            reasons[change.n] = str(reason)
    data = patch.apply(document, edit.patches())
    result = Document(document.path, data, document.headings, document.place)
    if edit.reads_back(result):
        return data, reasons
    return None, reasons


def _unsafe(attempt: Callable[[Sequence[Change]], _Attempt], changes: Sequence[Change]) -> Sequence[Change]:
    """Of changes that fail together, find those to leave out. Halving spares a parse of the file for each."""
    if len(changes) <= 1:
        return changes

    def fails(some: Sequence[Change]) -> bool:
        data, _ = attempt(some)
        return data is None

    middle = len(changes) // 2
    unsafe: list[Change] = []
    for half in (changes[:middle], changes[middle:]):
        if fails(half):
            unsafe += _unsafe(attempt, half)
    if unsafe:
        return unsafe
    # Each half is sound alone, so find the first change that spoils those before it.
    positions = range(len(changes) - 1)
    first = bisect_left(positions, True, key=lambda last: fails(changes[: last + 1]))
    return [changes[first]]
