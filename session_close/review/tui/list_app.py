"""What the review and the browser share: a list above its details, its filter, and keys that are never lost."""

import asyncio
import os
import shutil
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal
from textual.message import Message
from textual.screen import ModalScreen, Screen
from textual.widgets import Static

from session_close.base.errors import SessionCloseError
from session_close.review.tui.dialogs import WordingInput
from session_close.review.tui.row_list import RowList
from session_close.review.tui.state import Row
from session_close.review.tui.widgets import ACCENT, ALL_ROWS, CAUTION, TextBar, TextView, bind, hints, label

Result = TypeVar("Result")


Keys = list[tuple[str, str]]


class ListScreen(Screen[None], inherit_bindings=False):
    """It handles the keys that only look around. A subclass says what the rows and their details are."""

    VERTICAL_BREAKPOINTS = [(0, "-short"), (40, "-tall")]  # noqa: RUF012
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
            "slash": "filter",
            "escape": "clear_filter",
        }
    )

    def __init__(self) -> None:
        super().__init__()
        self.wanted = ""  # the filter's words
        self._heading = TextBar()
        self._keys = TextBar()
        self._list = RowList()
        self._detail = TextView(classes="detail")
        self._alert = Static(markup=False, classes="alert")
        self._alert.display = False

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Container(self._list, self._detail, classes="panes")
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

    def _show_heading(self, title: Text, tally: str) -> None:
        words = f"/{self.wanted}" if self.wanted else ""
        self._heading.show(title, Text.assemble(label(words, f"bold {ACCENT}"), " ", tally))

    def _show_keys(self, keys: Keys, always: Keys) -> None:
        """Show as many of `keys` as fit before the filter's key and `always`."""
        always = [("esc", "show all") if self.wanted else ("/", "filter"), *always]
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

    def filter(self, wanted: str) -> None:
        """Show only what holds these words, from the first match on. Without any, the cursor keeps its row."""
        self.wanted = wanted.strip()
        if self.wanted:
            self._list.show([])
        self.redraw()

    def action_clear_filter(self) -> None:
        self.filter("")

    async def action_filter(self) -> None:
        await self.app.push_screen(FilterBar(self))


class FilterBar(ModalScreen[None], inherit_bindings=False):
    """A row at the bottom that narrows the list as you type."""

    BINDINGS: ClassVar = bind({"enter,down,up": "keep", "escape": "clear"})

    def __init__(self, lines: ListScreen) -> None:
        super().__init__()
        self._lines = lines
        self._area = WordingInput(lines.wanted)

    def compose(self) -> ComposeResult:
        yield Horizontal(Static("/"), self._area)

    def on_mount(self) -> None:
        self.set_focus(self._area)

    def on_text_area_changed(self) -> None:
        if self.is_current:
            self._lines.filter(self._area.text)

    def action_keep(self) -> None:
        self.app.pop_screen()
        self._lines.filter(self._area.text)

    def action_clear(self) -> None:
        self.app.pop_screen()
        self._lines.filter("")


class ListApp(App[Result], inherit_bindings=False):
    """An app that finishes with one key before it takes the next."""

    TITLE = "session-close"
    # Textual would look for a relative path beside the subclass.
    CSS_PATH = Path(__file__).with_name("review.tcss")
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar = bind({"ctrl+c,ctrl+q": "quit"})

    def __init__(self, list_screen: ListScreen) -> None:
        _assume_size_if_unknown()
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self._list_screen = list_screen
        self._has_left = False
        self._enter_counts_from = 0.0

    def run_to_end(self, crash_message: str, hint: str) -> Result | None:
        """Textual prints a crash and returns, which must not pass for leaving without a result."""
        result = self.run()
        if self.return_code and result is None:
            raise SessionCloseError(crash_message, hint)
        return result

    def get_default_screen(self) -> ListScreen:
        return self._list_screen

    def leave(self, result: Result | None) -> None:
        """Exit, and ignore the keys that are still queued."""
        self._has_left = True
        self.exit(result)

    def forget_enter(self) -> None:
        """Ignore any Enter typed until now: it cannot approve what was not yet on the screen."""
        self._enter_counts_from = Message().time

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
            return
        stale = isinstance(event, events.Key) and event.key == "enter" and event.time < self._enter_counts_from
        if self._has_left or stale:
            return
        self._list_screen.alert("")
        await super().on_event(event)
        # Typed text goes through the focused widget's own queue, and must arrive before the Enter that follows it.
        handled = asyncio.Event()
        if self.focused and self.focused.call_later(handled.set):
            await handled.wait()

    async def run_action(self, *args: Any, **kwargs: Any) -> bool:
        """The one error boundary: an expected failure is shown, and the app stays open."""
        try:
            return await super().run_action(*args, **kwargs)
        except SessionCloseError as error:
            self._list_screen.alert(str(error))
            return True

    def close_dialogs(self) -> None:
        while self.screen is not self._list_screen:
            self.pop_screen()


def _assume_size_if_unknown() -> None:
    """On a terminal that reports no size, Textual guesses two different ones and lays out for ever."""
    if 0 in shutil.get_terminal_size(fallback=(0, 0)):
        os.environ.setdefault("COLUMNS", "80")
        os.environ.setdefault("LINES", "24")
