"""Choosing another section for a change."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from session_close.model.proposal import Change, Strategy
from session_close.tui.dialog import bind
from session_close.tui.lines import hints, label
from session_close.tui.pane import Bar
from session_close.tui.row_list import RowList
from session_close.tui.rows import Row


class MoveDialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar = bind({"j,down": "step(1)", "k,up": "step(-1)", "enter": "move", "escape,q": "app.pop_screen"})

    def __init__(
        self, change: Change, sections: Sequence[tuple[str, Strategy]], move: Callable[[str, Strategy], None]
    ) -> None:
        super().__init__()
        self._change, self._sections, self._move = change, sections, move
        self._list = RowList()

    def compose(self) -> ComposeResult:
        heading = Bar(label(f"Move from {self._change.section} to", "bold"))
        yield Vertical(heading, self._list, Bar(hints([("enter", "move"), ("esc", "cancel")])), classes="box")

    def on_mount(self) -> None:
        rows = [Row("destination", name, strategy, number) for number, (name, strategy) in enumerate(self._sections)]
        self._list.show(rows, next((row.key for row in rows if row.title == self._change.section), None))

    def action_step(self, rows: int) -> None:
        self._list.move(rows)

    def action_move(self) -> None:
        # A double click arrives twice, the second time after the dialog has closed.
        if self is self.app.screen and (row := self._list.current):
            self.app.pop_screen()
            self._move(*self._sections[row.number])

    def on_row_list_clicked(self) -> None:
        self.action_move()
