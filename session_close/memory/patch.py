"""Replacing whole lines of a document while every other byte stays."""

from collections.abc import Iterable
from typing import NamedTuple

from session_close.memory.document import Document


class Patch(NamedTuple):
    start: int
    end: int
    lines: list[str]  # without line ends


def ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def apply(document: Document, patches: Iterable[Patch]) -> bytes:
    """New lines take the line end of their neighbour. Patches at one place keep their order, and never overlap."""
    lines = document.lines
    usual = ending(lines[0]) if lines and ending(lines[0]) else "\n"
    out: list[str] = []
    done = 0
    for start, end, new in sorted(patches, key=lambda patch: (patch.start, patch.end)):
        out += lines[done:start]
        neighbour = lines[end - 1] if end else ""
        line_end = ending(neighbour) or (ending(out[-2]) if len(out) > 1 else usual)
        if new and out and not ending(out[-1]):
            out[-1] += line_end
        out += [line + line_end for line in new]
        if new and end == len(lines) and lines and not ending(lines[-1]):
            out[-1] = new[-1]
        done = max(done, end)
    return document.encode("".join(out + lines[done:]))


def blank(document: Document, number: int) -> bool:
    """Whether a line is empty or outside the file."""
    return not 0 <= number < len(document.lines) or not document.lines[number].strip()


def insert(document: Document, at: int, lines: list[str], *, gap: bool) -> Patch:
    """Add lines before line `at`, set off from what they could run into."""
    above = [""] if gap and not blank(document, at - 1) else []
    below = [] if blank(document, at) or (not gap and document.lines[at].startswith("#")) else [""]
    return Patch(at, at, [*above, *lines, *below])


def fresh_marker(document: Document, at: int) -> str:
    """The marker for a new list before line `at`: the file's usual one, and wide enough not to adopt what follows."""
    used = (item.line.marker.strip() for item in document.items)
    marker = next((marker for marker in used if marker in ("-", "*", "+")), "-")
    following = next((document.lines[n] for n in range(at, len(document.lines)) if not blank(document, n)), "")
    return marker + ("   " if following.startswith("  ") else " ")
