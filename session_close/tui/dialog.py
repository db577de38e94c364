"""A page of text over the review: help, a file's diff, the turns around a quote."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from session_close.tui.lines import QUIET, Line, hints, label
from session_close.tui.pane import Bar, Pane

FAR = 10**9  # more rows than any list has


def bind(actions: dict[str, str]) -> list[BindingType]:
    """Priority bindings run one after the other. Others race, and a quick `w` Enter would miss the dialog."""
    return [Binding(keys, action, show=False, priority=True) for keys, action in actions.items()]


class Page(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar = bind(
        {
            "j,down": "scroll(1)",
            "k,up": "scroll(-1)",
            "pagedown,space": "turn(1)",
            "pageup": "turn(-1)",
            "end,G": f"scroll({FAR})",
            "home,g": f"scroll(-{FAR})",
            "escape": "app.pop_screen",
        }
    )

    def __init__(self, title: str, lines: Sequence[Line], keys: Sequence[tuple[str, str]], point: int = 0) -> None:
        super().__init__()
        self._heading = Bar(label(title, "bold"))
        self._pane = Pane(lines, point=point, classes="page")
        self._keys = Bar(hints(keys))
        self._hints = hints(keys)

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._pane, self._keys)

    def on_mount(self) -> None:
        self.watch(self._pane, "scroll_y", self._show_rest)
        self.watch(self._pane, "virtual_size", self._show_rest)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_rest)

    def _show_rest(self) -> None:
        rest = self._pane.max_scroll_y - self._pane.scroll_offset.y
        self._keys.show(self._hints, Text(f"↓ {rest} more" if rest > 0 else "", QUIET))

    def action_scroll(self, rows: int) -> None:
        self._pane.scroll_rows(rows)

    def action_turn(self, pages: int) -> None:
        self._pane.scroll_rows(pages * (self._pane.size.height - 1))


class Reader(Page):
    """Closes as a pager does, or with the key that opened it."""

    BINDINGS: ClassVar = bind({"q,enter,d,v,question_mark": "app.pop_screen"})

    def __init__(self, title: str, lines: Sequence[Line]) -> None:
        # The first mark in the margin is what the user came for: a change, or the quoted turn.
        point = next((index for index, line in enumerate(lines) if line.margin.plain.strip()), 0)
        super().__init__(title, lines, [("esc", "back")], point)
