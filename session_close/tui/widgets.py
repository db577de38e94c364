"""Widgets that draw only the rows in view, however many there are."""

from collections.abc import Sequence

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollBarRender
from textual.strip import Strip
from textual.widget import Widget

from session_close.tui.lines import Line, left_and_right, wrap


def to_strip(widget: Widget, text: Text, width: int) -> Strip:
    """Turn text into one row of a widget, of exactly `width` cells."""
    segments = Text.assemble(text).render(widget.app.console)
    return Strip(segments).adjust_cell_length(width).apply_style(widget.rich_style)


class TextBar(Widget):
    """One row, with a text at each end."""

    def __init__(self, left: Text | None = None) -> None:
        super().__init__()
        self._left = left or Text()
        self._right = Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        self._left = left
        self._right = right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        return to_strip(self, left_and_right(self._left, self._right, width), width)


class _ThinScrollBar(ScrollBarRender):
    """A thin mark in place of the solid bar, which outweighs the text beside it."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        height = options.height or console.height
        thumb = self._thumb_rows(height)
        for y in range(height):
            if y in thumb:
                yield _cell("▐", "grab")
            elif y < thumb.start:
                yield _cell(" ", "scroll_up")
            else:
                yield _cell(" ", "scroll_down")
            yield Segment.line()

    def _thumb_rows(self, height: int) -> range:
        hidden = self.virtual_size - self.window_size
        if not self.window_size or hidden <= 0:
            return range(0)
        length = max(1, height * self.window_size // self.virtual_size)
        top = round((height - length) * self.position / hidden)
        return range(top, top + length)


def _cell(character: str, on_press: str) -> Segment:
    return Segment(character, Style(dim=True, meta={"@mouse.down": on_press}))


class ScrollingWidget(ScrollView, can_focus=False):
    """A scrolling widget with the thin scroll bar."""

    def on_mount(self) -> None:
        self.vertical_scrollbar.renderer = _ThinScrollBar  # type: ignore[misc]  # Textual allows this per instance


class TextView(ScrollingWidget):
    """Wrapped text that scrolls up and down only."""

    def __init__(self, lines: Sequence[Line] = (), *, opens_at: int = 0, classes: str = "") -> None:
        """`opens_at` is a line that must be in view on opening."""
        super().__init__(classes=classes)
        self._lines = lines
        self._opens_at = opens_at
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
        if self._opens_at and self._width:
            self._scroll_to_line(self._opens_at)
            self._opens_at = 0

    def _scroll_to_line(self, index: int) -> None:
        """Bring a line a third of the way down, unless it is in the upper two thirds already."""
        top = len(wrap(self._lines[:index], self._width, self.app.console))
        height = self.size.height
        if top > height * 2 // 3:
            self.call_after_refresh(self.scroll_to, y=top - height // 3, animate=False)

    def _wrap(self) -> None:
        self._width = self.scrollable_content_region.width
        self._wrapped = wrap(self._lines, self._width, self.app.console) if self._width else []
        self.virtual_size = Size(self._width, len(self._wrapped))
        self.refresh()

    def scroll_rows(self, rows: int) -> None:
        self.scroll_to(y=self.scroll_y + rows, animate=False)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        text = self._wrapped[index] if index < len(self._wrapped) else Text()
        return to_strip(self, text, self.size.width)
