"""A merge's result: settled text with conflicts in between, and how it becomes a file."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal

from msgspec import Struct

Choice = Literal["ours", "theirs", "both"]
MARKER_SIZE = 7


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

    def data(self, choices: Mapping[int, Choice] = MappingProxyType({}), marker_size: int = MARKER_SIZE) -> bytes:
        """Make the file. `choices` settles conflicts by their position in `conflicts`; the others get git's markers."""
        text = ""
        position = 0
        ends_in_marker = False
        for piece in self.pieces:
            if isinstance(piece, str):
                text += piece
                ends_in_marker = ends_in_marker and not piece
                continue
            choice = choices.get(position)
            position += 1
            ends_in_marker = choice is None
            if choice is None:
                text += self._with_markers(piece, marker_size)
            if choice in ("ours", "both"):
                text += piece.ours
            if choice in ("theirs", "both"):
                text += piece.theirs
        if not self.form.ends_in_line_end and not ends_in_marker:
            text = text.removesuffix("\n").removesuffix("\r")
        return self.form.byte_order_mark + text.encode(self.form.encoding)

    def _with_markers(self, conflict: Conflict, size: int) -> str:
        line_end = self.form.line_end
        start = "<" * size + " ours" + line_end
        middle = "=" * size + line_end
        end = ">" * size + " theirs" + line_end
        return start + conflict.ours + middle + conflict.theirs + end
