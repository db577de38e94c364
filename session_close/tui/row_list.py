"""The list of rows, with its cursor."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from session_close.tui.lines import QUIET
from session_close.tui.pane import Scroller, strip
from session_close.tui.row_text import BOX, render
from session_close.tui.rows import Row

Key = tuple[str, object]
_MOST_LINES = 4


class RowList(Scroller):
    @dataclass
    class Clicked(Message):
        row: Row
        on_box: bool

    def __init__(self) -> None:
        super().__init__()
        self._rows: Sequence[Row] = ()
        self._stops: list[int] = []
        self._cursor = 0
        self._most = 1  # lines a row
        self._tops = [0]  # the first line of each row, then the end

    @property
    def current(self) -> Row | None:
        return self._rows[self._cursor] if self._rows else None

    def show(self, rows: Sequence[Row], go_to: Key | None = None) -> None:
        """Replace the rows. The cursor stays with its row, or else near where that was."""
        wanted = go_to or (self.current.key if self.current else None)
        first_change = next((index for index, row in enumerate(rows) if row.change), 0)
        near = self._cursor if self._rows else first_change
        self._rows = rows
        self._stops = [index for index, row in enumerate(rows) if row.is_stop] or [0]
        near = next((index for index in self._stops if index >= near), self._stops[-1])
        cursor = next((index for index in self._stops if rows and rows[index].key == wanted), near)
        self._lay_out()
        if cursor != self._cursor or go_to:
            self._go(cursor)
            # The list may be about to change its height.
            self.call_after_refresh(self._reveal)

    def move(self, stops: int) -> None:
        position = self._stops.index(self._cursor) + stops
        self._go(self._stops[max(0, min(position, len(self._stops) - 1))])

    def turn_page(self, pages: int) -> None:
        goal = self._cursor + pages * max(self.size.height - 1, 1)
        self._go(min(self._stops, key=lambda index: abs(index - goal)))

    def _go(self, cursor: int) -> None:
        for index in (self._cursor, cursor):
            if index < len(self._rows):
                self.refresh_lines(self._tops[index], self._tops[index + 1] - self._tops[index])
        self._cursor = cursor
        self._reveal()

    def _reveal(self) -> None:
        """Scroll to the cursor, with the headings just above it and a glimpse of what follows."""
        if self.size.height:
            top = self._tops[self._cursor]
            above = min(3, self.size.height // 3, top)
            self.scroll_to_region(Region(0, top - above, 1, above + 2), animate=False, immediate=True, x_axis=False)

    def _lay_out(self) -> None:
        """Let long claims wrap as far as the whole list still fits without scrolling."""
        limit, parent = self.styles.max_height, self.parent
        room = limit.resolve(parent.size, self.app.size) if limit and isinstance(parent, Widget) else 0
        self._most, heights = 1, [1] * len(self._rows)
        if len(heights) < room and self.size.width:
            needed = [len(self._text(row, _MOST_LINES)) for row in self._rows]
            self._most = max(n for n in range(1, _MOST_LINES + 1) if sum(min(n, need) for need in needed) <= room)
            heights = [min(self._most, need) for need in needed]
        self._tops = [0, *accumulate(heights)]
        self.virtual_size = Size(1, self._tops[-1])
        self.refresh()

    def _text(self, row: Row, most: int) -> list[Text]:
        return render(row, self.scrollable_content_region.width - 2, most, self.app.console)

    def _locate(self, y: int) -> tuple[int, int]:
        """The row at a height in the widget, and which of its lines that is."""
        line = y + self.scroll_offset.y
        index = bisect_right(self._tops, line) - 1
        return index, line - self._tops[index]

    def on_resize(self) -> None:
        self._lay_out()
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        index, part = self._locate(at.y)
        if index < len(self._rows):
            row = self._rows[index]
            if row.is_stop:
                # No scrolling here: the row must stay under the pointer for a second click.
                self._cursor = index
                self.refresh()
            self.post_message(self.Clicked(row, part == 0 and at.x in BOX))

    def render_line(self, y: int) -> Strip:
        index, part = self._locate(y)
        # After a resize, a row may be drawn once before it is laid out again.
        lines = self._text(self._rows[index], self._most) if index < len(self._rows) else []
        if part >= len(lines):
            return strip(self, Text(), self.size.width)
        row, here = self._rows[index], index == self._cursor
        mark = ("▸" if row.folded else "▾") if row.is_fold else ">" if here else " "
        text = Text.assemble(("  " if part else f"{mark} ", QUIET), lines[part])
        return strip(self, Text(text.plain, "reverse") if here else text, self.size.width)
