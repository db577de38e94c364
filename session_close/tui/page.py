"""A page of text over the review: help, a file's diff, the turns around a quote."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from session_close.tui.lines import QUIET, Line, hints, label
from session_close.tui.widgets import TextBar, TextView

ALL_ROWS = 10**9  # more rows than any list has


def bind(actions: dict[str, str]) -> list[BindingType]:
    """Bind keys to actions, as priority bindings.

    Those run one after the other. Others race, and a quick `w` Enter would miss the dialog.
    """
    return [Binding(keys, action, show=False, priority=True) for keys, action in actions.items()]


class Page(Screen[None], inherit_bindings=False):
    """A title, text that scrolls, and a row of keys."""

    BINDINGS: ClassVar = bind(
        {
            "j,down": "scroll(1)",
            "k,up": "scroll(-1)",
            "pagedown,space": "turn(1)",
            "pageup": "turn(-1)",
            "end,G": f"scroll({ALL_ROWS})",
            "home,g": f"scroll(-{ALL_ROWS})",
            "escape": "app.pop_screen",
        }
    )

    def __init__(self, title: str, lines: Sequence[Line], keys: Sequence[tuple[str, str]], opens_at: int = 0) -> None:
        super().__init__()
        self._heading = TextBar(label(title, "bold"))
        self._text_view = TextView(lines, opens_at=opens_at, classes="page")
        self._keys = TextBar(hints(keys))
        self._hints = hints(keys)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._text_view
        yield self._keys

    def on_mount(self) -> None:
        self.watch(self._text_view, "scroll_y", self._show_rows_below)
        self.watch(self._text_view, "virtual_size", self._show_rows_below)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_rows_below)

    def _show_rows_below(self) -> None:
        rest = self._text_view.max_scroll_y - self._text_view.scroll_offset.y
        note = f"↓ {rest} more" if rest > 0 else ""
        self._keys.show(self._hints, Text(note, QUIET))

    def action_scroll(self, rows: int) -> None:
        self._text_view.scroll_rows(rows)

    def action_turn(self, pages: int) -> None:
        self._text_view.scroll_rows(pages * (self._text_view.size.height - 1))


class ReadingPage(Page):
    """A page to read. It closes as a pager does, or with the key that opened it."""

    BINDINGS: ClassVar = bind({"q,enter,d,v,question_mark": "app.pop_screen"})

    def __init__(self, title: str, lines: Sequence[Line]) -> None:
        super().__init__(title, lines, [("esc", "back")], _first_marked(lines))


def _first_marked(lines: Sequence[Line]) -> int:
    """Find the first line with a mark in its margin. It is what the user came for: a change, or the quoted turn."""
    for index, line in enumerate(lines):
        if line.margin.plain.strip():
            return index
    return 0
