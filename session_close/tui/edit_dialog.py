"""Typing one line: a new wording, or a name."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import TextArea

from session_close.errors import SessionCloseError
from session_close.text import one_line
from session_close.tui.lines import REMOVED, hints, label
from session_close.tui.page import bind
from session_close.tui.widgets import TextBar


class WordingInput(TextArea):
    # Priority keeps Backspace and the arrows in order with the letters typed around them.
    BINDINGS: ClassVar = [replace(binding, priority=True) for binding in Binding.make_bindings(TextArea.BINDINGS)]


class EditDialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar = bind({"enter": "keep", "escape": "app.pop_screen"})

    def __init__(self, title: str, text: str, take: Callable[[str], None]) -> None:
        super().__init__()
        self._take = take
        self._heading = TextBar(label(title, "bold"))
        self._area = WordingInput(one_line(text), compact=True, highlight_cursor_line=False)
        self._area.cursor_blink = False

    def compose(self) -> ComposeResult:
        keys = TextBar(hints([("enter", "keep"), ("esc", "cancel"), ("ctrl+u", "clear")]))
        yield Vertical(self._heading, self._area, keys, classes="box")

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)
        self.set_focus(self._area)

    def action_keep(self) -> None:
        try:
            self._take(self._area.text)
        except SessionCloseError as error:
            self._heading.show(label(f"! {error}", REMOVED))
        else:
            self.app.pop_screen()
