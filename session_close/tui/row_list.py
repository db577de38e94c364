"""The list of rows, with its cursor."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from session_close.tui.lines import QUIET
from session_close.tui.pane import Scroller, strip
from session_close.tui.rows import BOX, Row, render

Key = tuple[str, object]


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
        self.virtual_size = Size(1, len(rows))
        if cursor != self._cursor or go_to:
            self._go(cursor)
            # The list may be about to change its height.
            self.call_after_refresh(self._reveal)
        self.refresh()

    def move(self, stops: int) -> None:
        position = self._stops.index(self._cursor) + stops
        self._go(self._stops[max(0, min(position, len(self._stops) - 1))])

    def turn_page(self, pages: int) -> None:
        goal = self._cursor + pages * max(self.size.height - 1, 1)
        self._go(min(self._stops, key=lambda index: abs(index - goal)))

    def _go(self, cursor: int) -> None:
        self.refresh_line(self._cursor)
        self._cursor = cursor
        self.refresh_line(cursor)
        self._reveal()

    def _reveal(self) -> None:
        """Scroll to the cursor, with the headings just above it and a glimpse of what follows."""
        if self.size.height:
            above = min(3, self.size.height // 3, self._cursor)
            region = Region(0, self._cursor - above, 1, above + 2)
            self.scroll_to_region(region, animate=False, immediate=True, x_axis=False)

    def on_resize(self) -> None:
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and (index := at.y + self.scroll_offset.y) < len(self._rows):
            row = self._rows[index]
            if row.is_stop:
                # No scrolling here: the row must stay under the pointer for a second click.
                self._cursor = index
                self.refresh()
            self.post_message(self.Clicked(row, at.x in BOX))

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= len(self._rows):
            return strip(self, Text(), self.size.width)
        row, here = self._rows[index], index == self._cursor
        mark = ("▸" if row.folded else "▾") if row.is_fold else ">" if here else " "
        text = Text.assemble((f"{mark} ", QUIET), render(row, width - 2))
        return strip(self, Text(text.plain, "reverse") if here else text, self.size.width)
