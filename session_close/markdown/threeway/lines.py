"""A merge's result, with conflicts between settled text, and merging plain lines as git does."""

from difflib import SequenceMatcher
from typing import TypeVar

from msgspec import Struct

MARKER_SIZE = 7


_MOST_LINES_MATCHED_EXACTLY = 1000  # beyond that, the matcher may pass over lines that are very common


T = TypeVar("T")
Ordered = TypeVar("Ordered", str, bool, tuple[bytes, str])


class Conflict(Struct, frozen=True):
    """One item, heading or run of other lines that the two sides changed in different ways.

    Each text is whole lines exactly as in that file, so it is not redacted. It is empty where a side has none.
    """

    base: str
    ours: str
    theirs: str
    section: str = ""


Piece = str | Conflict


class Form(Struct, frozen=True):
    """How a text is saved."""

    byte_order_mark: bytes
    encoding: str
    line_end: str
    ends_in_line_end: bool


class Merged(Struct, frozen=True):
    pieces: tuple[Piece, ...]
    form: Form

    @property
    def conflicts(self) -> list[Conflict]:
        return [piece for piece in self.pieces if isinstance(piece, Conflict)]

    def data(self, marker_size: int = MARKER_SIZE) -> bytes:
        """Make the file, with git's markers around each conflict."""
        pieces = [piece for piece in self.pieces if piece]
        text = "".join(piece if isinstance(piece, str) else self._with_markers(piece, marker_size) for piece in pieces)
        ends_in_marker = pieces and isinstance(pieces[-1], Conflict)
        if not self.form.ends_in_line_end and not ends_in_marker:
            text = text.removesuffix("\n").removesuffix("\r")
        return self.form.byte_order_mark + text.encode(self.form.encoding)

    def _with_markers(self, conflict: Conflict, size: int) -> str:
        line_end = self.form.line_end
        start = "<" * size + " ours" + line_end
        middle = "=" * size + line_end
        end = ">" * size + " theirs" + line_end
        return start + conflict.ours + middle + conflict.theirs + end


def matches(one: list[str], other: list[str]) -> dict[int, int]:
    """Map positions in `one` to those of the same keys in `other`, in order."""
    # The matcher is not linear, so it gets only the middle.
    head, tail = _common_ends(one, other)
    one_middle = one[head : len(one) - tail]
    other_middle = other[head : len(other) - tail]
    is_long = len(other_middle) > _MOST_LINES_MATCHED_EXACTLY
    matcher = SequenceMatcher(None, one_middle, other_middle, autojunk=is_long)

    runs = [(0, 0, head)]
    for match in matcher.get_matching_blocks():
        runs.append((head + match.a, head + match.b, match.size))
    runs.append((len(one) - tail, len(other) - tail, tail))

    positions = {}
    for start, other_start, size in runs:
        for offset in range(size):
            positions[start + offset] = other_start + offset
    return positions


def _common_ends(one: list[str], other: list[str]) -> tuple[int, int]:
    """Count the lines that two lists start with alike, and then those that they end with."""
    head = _common_start(one, other)
    return head, _common_start(one[head:][::-1], other[head:][::-1])


def _common_start(one: list[str], other: list[str]) -> int:
    length = 0
    for key, other_key in zip(one, other, strict=False):
        if key != other_key:
            break
        length += 1
    return length


def changed(base: T, ours: T, theirs: T) -> T:
    """Return the value of the side that changed it, or ours if both did."""
    return theirs if ours == base else ours


def clash(base: T, ours: T, theirs: T) -> bool:
    """Whether both sides changed a value, and differently."""
    return ours != base and theirs != base and ours != theirs


def either(base: Ordered, ours: Ordered, theirs: Ordered) -> Ordered:
    """Merge a value that is not worth a conflict. Of two changes, the same one wins whichever side is ours."""
    return max(ours, theirs) if clash(base, ours, theirs) else changed(base, ours, theirs)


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
    head, tail = _common_ends(ours, theirs)
    our_end = len(ours) - tail
    their_end = len(theirs) - tail

    our_text = "".join(ours[head:our_end])
    their_text = "".join(theirs[head:their_end])
    conflict = Conflict("".join(base), our_text, their_text, section)
    return [*ours[:head], conflict, *ours[our_end:]]
