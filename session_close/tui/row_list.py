"""The list of rows, with its cursor."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rich.text import Text
from textual import events
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from session_close.tui.lines import QUIET
from session_close.tui.row_text import BOX, render
from session_close.tui.rows import Row
from session_close.tui.widgets import ScrollingWidget, to_strip

Key = tuple[str, object]
_MOST_LINES = 4
_LINES_ABOVE_CURSOR = 3
_CURSOR_COLUMNS = 2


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
        self._lines_per_row = 1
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
        goal = self._cursor + pages * max(self.size.height - 1, 1)
        nearest = min(self._cursor_rows, key=lambda index: abs(index - goal))
        self._set_cursor(nearest)

    def _set_cursor(self, cursor: int) -> None:
        for index in (self._cursor, cursor):
            if index < len(self._rows):
                top = self._tops[index]
                self.refresh_lines(top, self._tops[index + 1] - top)
        self._cursor = cursor
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        """Scroll to the cursor, with the headings just above it and a glimpse of what follows."""
        if self.size.height:
            top = self._tops[self._cursor]
            above = min(_LINES_ABOVE_CURSOR, self.size.height // 3, top)
            region = Region(x=0, y=top - above, width=1, height=above + 2)
            self.scroll_to_region(region, animate=False, immediate=True, x_axis=False)

    def _lay_out(self) -> None:
        """Let long claims wrap as far as the whole list still fits without scrolling."""
        room = self._greatest_height()
        self._lines_per_row = 1
        heights = [1] * len(self._rows)
        if len(self._rows) < room and self.size.width:
            needed = [len(self._text(row, _MOST_LINES)) for row in self._rows]
            for most in range(1, _MOST_LINES + 1):
                capped = [min(most, need) for need in needed]
                if sum(capped) <= room:
                    self._lines_per_row = most
                    heights = capped
        self._tops = [0, *accumulate(heights)]
        self.virtual_size = Size(1, self._tops[-1])
        self.refresh()

    def _greatest_height(self) -> float:
        limit = self.styles.max_height
        if limit and isinstance(self.parent, Widget):
            return float(limit.resolve(self.parent.size, self.app.size))
        return 0

    def _text(self, row: Row, most: int) -> list[Text]:
        width = self.scrollable_content_region.width - _CURSOR_COLUMNS
        return render(row, width, most, self.app.console)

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
        lines = self._text(self._rows[index], self._lines_per_row) if index < len(self._rows) else []
        if part >= len(lines):
            return to_strip(self, Text(), self.size.width)
        under_cursor = index == self._cursor
        mark = _mark(self._rows[index], under_cursor) if part == 0 else " "
        text = Text.assemble((f"{mark} ", QUIET), lines[part])
        if under_cursor:
            text = Text(text.plain, "reverse")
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
