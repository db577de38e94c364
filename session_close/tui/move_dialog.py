"""Choosing where a line goes."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from session_close.tui.lines import hints, label
from session_close.tui.page import bind
from session_close.tui.row_list import RowList
from session_close.tui.rows import Row
from session_close.tui.widgets import TextBar


class MoveDialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar = bind({"j,down": "step(1)", "k,up": "step(-1)", "enter": "move", "escape,q": "app.pop_screen"})

    def __init__(self, section: str, places: Sequence[tuple[str, str]], move: Callable[[int], None]) -> None:
        """Each of `places` is a name and a note. `move` is given the position of the chosen one."""
        super().__init__()
        self._section = section
        self._places = places
        self._move = move
        self._list = RowList()

    def compose(self) -> ComposeResult:
        heading = TextBar(label(f"Move from {self._section} to", "bold"))
        keys = TextBar(hints([("enter", "move"), ("esc", "cancel")]))
        yield Vertical(heading, self._list, keys, classes="box")

    def on_mount(self) -> None:
        rows = [Row("destination", name, note, number) for number, (name, note) in enumerate(self._places)]
        present = [row.key for row in rows if row.title == self._section]
        self._list.show(rows, present[0] if present else None)

    def action_step(self, rows: int) -> None:
        self._list.move(rows)

    def action_move(self) -> None:
        row = self._list.current
        # A double click arrives twice, the second time after the dialog has closed.
        if self is self.app.screen and row:
            self.app.pop_screen()
            self._move(row.number)

    async def on_row_list_clicked(self) -> None:
        await self.app.run_action("move", self)
