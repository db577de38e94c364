"""The layout that the review and the browser share: a heading, a list, its details, an alert and the keys."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from session_close.tui.lines import CAUTION, hints, label
from session_close.tui.page import ALL_ROWS, bind
from session_close.tui.row_list import RowList
from session_close.tui.rows import Row
from session_close.tui.widgets import TextBar, TextView

Keys = list[tuple[str, str]]


class ListScreen(Screen[None], inherit_bindings=False):
    """It handles the keys that only look around. A subclass says what the rows and their details are."""

    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (120, "-side-by-side")]  # noqa: RUF012
    BINDINGS: ClassVar = bind(
        {
            "j,down": "step(1)",
            "k,up": "step(-1)",
            "pagedown": "turn(1)",
            "pageup": "turn(-1)",
            "end,G": f"step({ALL_ROWS})",
            "home,g": f"step(-{ALL_ROWS})",
            "J,shift+down": "scroll_detail(1)",
            "K,shift+up": "scroll_detail(-1)",
        }
    )

    def __init__(self) -> None:
        super().__init__()
        self._heading = TextBar()
        self._keys = TextBar()
        self._list = RowList()
        self._detail = TextView(classes="detail")
        self._alert = Static(markup=False, classes="alert")
        self._alert.display = False

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Container(self._list, self._detail, classes="columns")
        yield self._alert
        yield self._keys

    def on_mount(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    @property
    def current(self) -> Row | None:
        return self._list.current

    def redraw(self) -> None:
        raise NotImplementedError

    def _show_current_row(self) -> None:
        raise NotImplementedError

    def alert(self, message: str) -> None:
        """Show a message above the keys, until the next key."""
        self._alert.display = bool(message)
        if message:
            self._alert.update(Text.assemble(("! ", f"bold {CAUTION}"), label(message)))

    def _show_keys(self, keys: Keys, always: Keys) -> None:
        """Show as many of `keys` as fit before `always`."""
        while keys and hints(keys + always).cell_len > self.app.size.width - 2:
            keys = keys[:-1]
        self._keys.show(hints(keys + always))

    def action_step(self, stops: int) -> None:
        self._list.move(stops)
        self._show_current_row()

    def action_turn(self, pages: int) -> None:
        self._list.turn_page(pages)
        self._show_current_row()

    def action_scroll_detail(self, rows: int) -> None:
        self._detail.scroll_rows(rows)
