"""The list of rows: how each reads, and moving among them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from msgspec.structs import replace
from rich.console import Console
from rich.text import Text
from textual import events
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.strip import Strip

from session_close.base.text import count, one_line
from session_close.model.proposal import Change
from session_close.review.tui.state import Row
from session_close.review.tui.widgets import (
    ACCENT,
    ADDED,
    QUIET,
    REMOVED,
    Line,
    ScrollingWidget,
    caution,
    label,
    to_strip,
    wrap,
)

BOX = range(2, 5)  # the columns of a row's tick box
MOST_CELLS = 300  # of a claim in its row; the details have the rest
# Each tick box and each sign is a text with its style.
_TICKED = ("[x]", "")
_PARTLY_TICKED = ("[/]", "")
_UNTICKED = ("[ ]", QUIET)
_REJECTED = ("[-]", QUIET)
_STRUCK = f"{QUIET} strike"
_HEADINGS = {
    "part": "bold underline",
    "project": "bold underline",
    "file": "bold",
    "document": "bold",
    "section": ACCENT,
    "destination": ACCENT,
}
_SIGNS = {
    "add": ("+", ADDED),
    "revise": ("~", ACCENT),
    "complete": ("✓", ADDED),
    "retire": ("-", REMOVED),
    "delete": ("-", REMOVED),
    "move": ("→", ACCENT),
    "merge": ("&", ACCENT),
}


Key = tuple[str, object]
_LINES_ABOVE_CURSOR = 4
_CURSOR_COLUMNS = 2


def render(row: Row, width: int, console: Console) -> list[Text]:
    """Draw a row in as many lines as it needs, with the reasons to doubt it below."""
    margin, style, note = _look(row)
    title = label(row.title, style)
    title.truncate(MOST_CELLS, overflow="ellipsis")
    if note:
        title.append(f" · {one_line(note)}", QUIET)
    lines = [Line(title, margin)]
    if row.change and row.change.guard:
        lines.append(Line(label(row.change.guard.summary, QUIET), Text(" " * margin.cell_len)))
    for body, sign, _ in _doubts(row):
        body.stylize(QUIET)
        lines.append(Line(body, Text.assemble(" " * margin.cell_len, sign)))
    return wrap(lines, width, console)


def _look(row: Row) -> tuple[Text, str, str]:
    """Return a row's margin, the style of its title, and the note that follows that."""
    if row.change and row.change.rejected:
        return _change_margin(row.change), _STRUCK, "rejected"
    if row.change:
        return _change_margin(row.change), "", row.note
    if row.kind == "moves":
        ticked = sum(change.selected for change in row.changes)
        if 0 < ticked < len(row.changes):
            return Text.assemble(_PARTLY_TICKED, " ", _SIGNS["move"], " "), "", f"{ticked} ticked"
        return Text.assemble(_TICKED if ticked else _UNTICKED, " ", _SIGNS["move"], " "), "", ""
    if row.kind == "line" and row.changes:
        op = row.changes[0].op
        return Text.assemble(_SIGNS[op], " "), _STRUCK if op == "retire" else "", row.note
    if row.kind in ("line", "dropped"):
        return Text("• ", QUIET), "", row.note
    if row.kind == "warnings":
        return caution("").margin, "", row.note
    return Text(), _HEADINGS.get(row.kind, ""), _fold_note(row)


def _doubts(row: Row) -> list[Line]:
    lines = [caution(f"conflict: {row.conflict}", REMOVED)] if row.conflict else []
    if row.change:
        lines += map(caution, row.change.warnings)
    elif row.kind == "moves" and any(change.warnings for change in row.changes):
        lines.append(caution("see the details"))
    return lines


def _fold_note(row: Row) -> str:
    """Add to a file's note how many of the changes that it hides are ticked."""
    if not row.folded or not row.changes:
        return row.note
    ticked = sum(change.selected for change in row.changes)
    tally = f"{ticked} of {count(len(row.changes), 'change')}"
    return f"{tally} · {row.note}" if row.note else tally


def _change_margin(change: Change) -> Text:
    if change.selected:
        box = _TICKED
    elif change.rejected:
        box = _REJECTED
    else:
        box = _UNTICKED
    # A move stands under the row of its destination.
    gap = "   " if change.op == "move" else " "
    margin = Text.assemble(box, gap, _SIGNS[change.op], " ")
    if change.done and change.op != "complete":
        margin.append("✓ ", ADDED)
    return margin


class RowList(ScrollingWidget):
    """Rows that may wrap over several lines, of which one is under the cursor."""

    @dataclass
    class Clicked(Message):
        row: Row
        on_box: bool

    def __init__(self) -> None:
        super().__init__()
        self._rows: Sequence[Row] = ()
        self._cursor_rows: list[int] = []  # the rows that the cursor can rest on
        self._cursor = 0
        self._render_row = cache(render)  # wrapping is slow, and most keys change one row or none
        self._tops = [0]  # the first line of each row, then the end

    @property
    def current(self) -> Row | None:
        return self._rows[self._cursor] if self._rows else None

    def show(self, rows: Sequence[Row], go_to: Key | None = None) -> None:
        """Replace the rows. The cursor stays with its row, or else near where that was."""
        wanted = go_to
        if wanted is None and self.current:
            wanted = self.current.key
        near = self._cursor if self._rows else _first_change(rows)
        self._rows = rows
        self._cursor_rows = [index for index, row in enumerate(rows) if row.takes_cursor] or [0]
        cursor = self._find(wanted, near)
        self._lay_out()
        if cursor != self._cursor or go_to:
            self._set_cursor(cursor)
            # The list may be about to change its height.
            self.call_after_refresh(self._scroll_to_cursor)

    def _find(self, wanted: Key | None, near: int) -> int:
        """Find the wanted row, else the first one from `near` on that takes the cursor, else the last."""
        for index, row in enumerate(self._rows):
            if row.takes_cursor and row.key == wanted:
                return index
        for index in self._cursor_rows:
            if index >= near:
                return index
        return self._cursor_rows[-1]

    def move(self, stops: int) -> None:
        if not self._rows:
            return
        position = self._cursor_rows.index(self._cursor) + stops
        position = clamp(position, 0, len(self._cursor_rows) - 1)
        self._set_cursor(self._cursor_rows[position])

    def turn_page(self, pages: int) -> None:
        goal = self._tops[self._cursor] + pages * max(self.size.height - 1, 1)
        nearest = min(self._cursor_rows, key=lambda index: abs(self._tops[index] - goal))
        self._set_cursor(nearest)

    def _set_cursor(self, cursor: int) -> None:
        self._cursor = cursor
        self.refresh()
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        """Scroll to the cursor, with the headings just above it and a glimpse of what follows."""
        if self.size.height and self._rows:
            top, end = self._tops[self._cursor : self._cursor + 2]
            height = min(end - top + 1, self.size.height)
            above = min(_LINES_ABOVE_CURSOR, self.size.height - height, top)
            region = Region(x=0, y=top - above, width=1, height=above + height)
            self.scroll_to_region(region, animate=False, immediate=True, x_axis=False)

    def _lay_out(self) -> None:
        heights = [len(self._text(row)) if self.size.width else 1 for row in self._rows]
        self._tops = [0, *accumulate(heights)]
        self.virtual_size = Size(1, self._tops[-1])
        self.refresh()

    def _text(self, row: Row) -> list[Text]:
        width = self.scrollable_content_region.width - _CURSOR_COLUMNS
        return self._render_row(replace(row, group=()), width, self.app.console)

    def _locate(self, y: int) -> tuple[int, int]:
        """Find the row at a height in the widget, and which of its lines that is."""
        line = y + self.scroll_offset.y
        index = bisect_right(self._tops, line) - 1
        return index, line - self._tops[index]

    def on_resize(self) -> None:
        self._lay_out()
        self._scroll_to_cursor()

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is None:
            return
        index, part = self._locate(at.y)
        if index >= len(self._rows):
            return
        row = self._rows[index]
        if row.takes_cursor:
            # No scrolling here: the row must stay under the pointer for a second click.
            self._cursor = index
            self.refresh()
        on_box = part == 0 and at.x in BOX
        self.post_message(self.Clicked(row, on_box))

    def render_line(self, y: int) -> Strip:
        index, part = self._locate(y)
        # After a resize, a row may be drawn once before it is laid out again.
        lines = self._text(self._rows[index]) if index < len(self._rows) else []
        if part >= len(lines):
            return to_strip(self, Text(), self.size.width)
        under_cursor = index == self._cursor
        mark = _mark(self._rows[index], under_cursor) if part == 0 else " "
        text = Text.assemble((f"{mark} ", QUIET), lines[part])
        if under_cursor:
            text = Text(text.plain.ljust(self.size.width), "reverse")
        return to_strip(self, text, self.size.width)


def _first_change(rows: Sequence[Row]) -> int:
    for index, row in enumerate(rows):
        if row.has_box:
            return index
    return 0


def _mark(row: Row, under_cursor: bool) -> str:
    if row.is_fold:
        return "▸" if row.folded else "▾"
    return ">" if under_cursor else " "
