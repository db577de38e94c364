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

from session_close.tui.lines import Line, spread, wrap


def strip(widget: Widget, text: Text, width: int) -> Strip:
    segments = Text.assemble(text).render(widget.app.console)
    return Strip(segments).adjust_cell_length(width).apply_style(widget.rich_style)


class Bar(Widget):
    """One row with two ends."""

    def __init__(
        self,
        left: Text | None = None,
    ) -> None:
        super().__init__()
        self._ends = left or Text(), Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        self._ends = left, right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        return strip(self, spread(*self._ends, self.size.width), self.size.width)


class _Thumb(ScrollBarRender):
    """A thin mark in place of the solid bar, which outweighs the text beside it."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        height = options.height or console.height
        hidden = self.virtual_size - self.window_size
        length = max(1, height * self.window_size // self.virtual_size) if self.window_size and hidden > 0 else 0
        top = round((height - length) * self.position / hidden) if length else 0
        for y in range(height):
            on_thumb = top <= y < top + length
            action = "grab" if on_thumb else "scroll_up" if y < top else "scroll_down"
            yield Segment("▐" if on_thumb else " ", Style(dim=True, meta={"@mouse.down": action}))
            yield Segment.line()


class Scroller(ScrollView, can_focus=False):
    def on_mount(self) -> None:
        self.vertical_scrollbar.renderer = _Thumb  # type: ignore[misc]  # Textual allows this per instance


class Pane(Scroller):
    """Wrapped text that scrolls up and down only."""

    def __init__(self, lines: Sequence[Line] = (), *, point: int = 0, classes: str = "") -> None:
        """`point` is a line that must be in view on opening."""
        super().__init__(classes=classes)
        self._lines, self._point = lines, point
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
        if self._point and self._width:
            top, self._point = len(wrap(self._lines[: self._point], self._width, self.app.console)), 0
            if top > self.size.height * 2 // 3:
                self.call_after_refresh(self.scroll_to, y=top - self.size.height // 3, animate=False)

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
