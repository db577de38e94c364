"""Replacing whole lines of a document while every other byte stays."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from session_close.memory.blocks import is_blank
from session_close.memory.document import Document

_OWN_BLOCK = re.compile(r"#{1,6}\s|<!--|```|~~~")


class Space(Enum):
    """Blank lines are settled once every patch is in place, because patches that meet would double or lose them."""

    GAP = auto()  # a blank line, unless there is one already or the file starts or ends here
    SEAM = auto()  # lines were removed here; of the blank lines that this brings together, one goes


class Patch(NamedTuple):
    start: int
    end: int
    lines: Sequence[str | Space]  # without line ends


def gap_if(wanted: bool) -> list[Space]:
    return [Space.GAP] if wanted else []


def ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def apply(document: Document, patches: Iterable[Patch]) -> bytes:
    """New lines take the line end of their neighbour. Patches at one place keep their order."""
    lines = document.lines
    usual = (ending(lines[0]) if lines else "") or "\n"
    pieces: list[str | Space] = []
    done, ends_new = 0, False
    for start, end, new in sorted(patches, key=lambda patch: (patch.start, patch.end)):
        line_end = ending(lines[end - 1] if end else "") or usual
        pieces += lines[done:start]
        pieces += [line + line_end if isinstance(line, str) else line for line in new]
        ends_new = (ends_new and start <= done) or any(isinstance(line, str) for line in new)
        done = max(done, end)
    out = _spaced([*pieces, *lines[done:]], usual)
    if ends_new and done == len(lines) > 0 and not ending(lines[-1]):
        out[-1] = out[-1].rstrip("\r\n")
    return document.encode("".join(out))


def _spaced(pieces: list[str | Space], usual: str) -> list[str]:
    out: list[str] = []
    waiting: set[Space] = set()
    for piece in pieces:
        if isinstance(piece, Space):
            waiting.add(piece)
            continue
        if out and not ending(out[-1]):
            out[-1] += usual
        apart = not out or is_blank(out[-1])
        if Space.GAP in waiting and not apart and not is_blank(piece):
            out.append(ending(out[-1]))
        if not (Space.SEAM in waiting and apart and is_blank(piece)):
            out.append(piece)
        waiting.clear()
    if Space.SEAM in waiting and out and is_blank(out[-1]):
        out.pop()
    return out


def blank(document: Document, number: int) -> bool:
    """Whether a line is empty or outside the file."""
    return not 0 <= number < len(document.lines) or is_blank(document.lines[number])


def insert(document: Document, at: int, lines: Sequence[str | Space], *, gap: bool) -> Patch:
    """Add lines before line `at`, set off from what they could run into. `gap` sets them off on both sides."""
    safe = not gap and stands_alone(document, at)
    return Patch(at, at, [*gap_if(gap), *lines, *gap_if(not safe)])


def stands_alone(document: Document, number: int) -> bool:
    """Whether a line starts a block of its own, whatever is right above it."""
    return blank(document, number) or bool(_OWN_BLOCK.match(document.lines[number]))


def fresh_marker(document: Document, at: int) -> str:
    """The marker for a new list before line `at`: the file's usual one, and wide enough not to adopt what follows."""
    used = (item.line.marker.strip() for item in document.items)
    marker = next((marker for marker in used if marker in ("-", "*", "+")), "-")
    following = next((document.lines[n] for n in range(at, len(document.lines)) if not blank(document, n)), "")
    return marker + ("    " if following.expandtabs(4).startswith("  ") else " ")
