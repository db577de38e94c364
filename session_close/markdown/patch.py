"""Replacing whole lines of a document while every other byte stays."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from msgspec import Struct

from session_close.markdown.blocks import is_blank
from session_close.markdown.document import Document

_OWN_BLOCK = r"#{1,6}\s|<!--|```|~~~"


class Space(Enum):
    """A wish about blank lines. Wishes are settled last, because patches that meet would double or lose them."""

    GAP = auto()  # a blank line, unless there is one already or the file starts or ends here
    SEAM = auto()  # lines were removed here; of the blank lines that this brings together, one goes


class Patch(Struct, frozen=True):
    """New lines for those from `start` up to `end`."""

    start: int
    end: int
    lines: Sequence[str | Space]  # without line ends


def gap_if(wanted: bool) -> list[Space]:
    return [Space.GAP] if wanted else []


def insert(document: Document, at: int, lines: Sequence[str | Space], *, gap: bool) -> Patch:
    """Add lines before line `at`, set off from what they could run into. `gap` sets them off on both sides."""
    above = gap_if(gap)
    below = gap_if(gap or not stands_alone(document, at))
    return Patch(at, at, [*above, *lines, *below])


def replace_line(number: int, text: str) -> Patch:
    return Patch(number, number + 1, [text])


def remove(start: int, end: int) -> Patch:
    return Patch(start, end, [Space.SEAM])


def stands_alone(document: Document, number: int) -> bool:
    """Whether a line starts a block of its own, whatever is right above it."""
    if document.is_blank(number):
        return True
    return bool(re.match(_OWN_BLOCK, document.lines[number]))


def ending(line: str) -> str:
    """Return a line's line end."""
    text = line.rstrip("\r\n")
    return line[len(text) :]


def apply(document: Document, patches: Iterable[Patch]) -> bytes:
    """Make the patched file. New lines take the line end of their neighbour. Patches at one place keep their order."""
    lines = document.lines
    usual_ending = "\n"
    if lines:
        usual_ending = ending(lines[0]) or usual_ending

    pieces: list[str | Space] = []
    done = 0
    ends_in_new_text = False
    for patch in sorted(patches, key=lambda patch: (patch.start, patch.end)):
        if patch.start > done:
            pieces += lines[done : patch.start]
            ends_in_new_text = False
        neighbour = lines[patch.end - 1] if patch.end else ""
        line_end = ending(neighbour) or usual_ending
        for line in patch.lines:
            if isinstance(line, Space):
                pieces.append(line)
            else:
                pieces.append(line + line_end)
                ends_in_new_text = True
        done = max(done, patch.end)
    pieces += lines[done:]

    result = _settle_spaces(pieces, usual_ending)
    had_no_final_ending = bool(lines) and not ending(lines[-1])
    if had_no_final_ending and ends_in_new_text and done == len(lines):
        result[-1] = result[-1].rstrip("\r\n")
    return document.encode("".join(result))


def _settle_spaces(pieces: list[str | Space], usual_ending: str) -> list[str]:
    lines: list[str] = []
    wishes: set[Space] = set()
    for piece in pieces:
        if isinstance(piece, Space):
            wishes.add(piece)
            continue
        if lines and not ending(lines[-1]):
            lines[-1] += usual_ending
        blank_above = not lines or is_blank(lines[-1])
        if Space.GAP in wishes and not blank_above and not is_blank(piece):
            lines.append(ending(lines[-1]))
        is_surplus = Space.SEAM in wishes and blank_above and is_blank(piece)
        if not is_surplus:
            lines.append(piece)
        wishes.clear()
    if Space.SEAM in wishes and lines and is_blank(lines[-1]):
        lines.pop()
    return lines
