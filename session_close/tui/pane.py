"""Widgets that draw only the rows in view, however many there are."""

from collections.abc import Sequence

from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from session_close.tui.lines import Line, spread, wrap


def strip(widget: Widget, text: Text, width: int) -> Strip:
    segments = Text.assemble(text).render(widget.app.console)
    return Strip(segments).adjust_cell_length(width).apply_style(widget.rich_style)


class Bar(Widget):
    """One row with two ends."""

    def __init__(self, left: Text | None = None, right: Text | None = None, *, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._ends = left or Text(), right or Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        self._ends = left, right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        return strip(self, spread(*self._ends, self.size.width), self.size.width)


class Pane(ScrollView, can_focus=False):
    """Wrapped text that scrolls up and down only."""

    def __init__(self, lines: Sequence[Line] = (), *, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._lines = lines
        self._wrapped: list[Text] = []
        self._width = 0

    def show(self, lines: Sequence[Line]) -> None:
        if lines != self._lines:
            self._lines = lines
            self._wrap()
            self.scroll_to(y=0, animate=False)

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._wrap()

    def _wrap(self) -> None:
        self._width = self.scrollable_content_region.width
        self._wrapped = wrap(self._lines, self._width, self.app.console) if self._width else []
        self.virtual_size = Size(self._width, len(self._wrapped))
        self.refresh()

    def scroll_rows(self, rows: int) -> None:
        self.scroll_to(y=self.scroll_y + rows, animate=False)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        return strip(self, self._wrapped[index] if index < len(self._wrapped) else Text(), self.size.width)
