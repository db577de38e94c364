"""Merging plain lines as git does: changes that overlap or touch are a conflict."""

from typing import TypeVar

from session_close.memory.versions import common_start, matches
from session_close.threeway.result import Conflict, Piece

T = TypeVar("T")


def changed(base: T, ours: T, theirs: T) -> T:
    """Return the value of the side that changed it, or ours if both did."""
    return theirs if ours == base else ours


def clash(base: T, ours: T, theirs: T) -> bool:
    """Whether both sides changed a value, and differently."""
    return ours != base and theirs != base and ours != theirs


def merge_lines(base: list[str], ours: list[str], theirs: list[str], section: str = "") -> list[Piece]:
    in_ours = matches(base, ours)
    in_theirs = matches(base, theirs)
    # A run ends at a line that both sides kept, or at the end. These are its end's positions in the three versions.
    run_ends = []
    for line in in_ours:
        if line in in_theirs:
            run_ends.append((line, in_ours[line], in_theirs[line]))
    run_ends.append((len(base), len(ours), len(theirs)))

    pieces: list[Piece] = []
    base_start = our_start = their_start = 0
    for base_end, our_end, their_end in run_ends:
        base_run = base[base_start:base_end]
        our_run = ours[our_start:our_end]
        their_run = theirs[their_start:their_end]
        pieces += _merge_run(base_run, our_run, their_run, section)
        if base_end < len(base):
            pieces.append(base[base_end])
        base_start = base_end + 1
        our_start = our_end + 1
        their_start = their_end + 1
    return pieces


def _merge_run(base: list[str], ours: list[str], theirs: list[str], section: str) -> list[Piece]:
    """Merge the lines between two that both sides kept. What both start or end with stays outside the conflict."""
    if not clash(base, ours, theirs):
        return list(changed(base, ours, theirs))
    head = common_start(ours, theirs)
    our_rest = ours[head:]
    their_rest = theirs[head:]
    tail = common_start(our_rest[::-1], their_rest[::-1])
    our_end = len(ours) - tail
    their_end = len(theirs) - tail

    our_text = "".join(ours[head:our_end])
    their_text = "".join(theirs[head:their_end])
    conflict = Conflict("".join(base), our_text, their_text, section)
    return [*ours[:head], conflict, *ours[our_end:]]
