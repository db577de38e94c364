"""Choosing another section for a change."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from session_close.model.proposal import Change, Strategy
from session_close.tui.lines import hints, label
from session_close.tui.page import bind
from session_close.tui.row_list import RowList
from session_close.tui.rows import Row
from session_close.tui.widgets import TextBar


class MoveDialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar = bind({"j,down": "step(1)", "k,up": "step(-1)", "enter": "move", "escape,q": "app.pop_screen"})

    def __init__(
        self, change: Change, sections: Sequence[tuple[str, Strategy]], move: Callable[[str, Strategy], None]
    ) -> None:
        super().__init__()
        self._section = change.to_section or change.section
        self._sections = sections
        self._move = move
        self._list = RowList()

    def compose(self) -> ComposeResult:
        heading = TextBar(label(f"Move from {self._section} to", "bold"))
        keys = TextBar(hints([("enter", "move"), ("esc", "cancel")]))
        yield Vertical(heading, self._list, keys, classes="box")

    def on_mount(self) -> None:
        rows = [Row("destination", name, strategy, number) for number, (name, strategy) in enumerate(self._sections)]
        present = [row.key for row in rows if row.title == self._section]
        self._list.show(rows, present[0] if present else None)

    def action_step(self, rows: int) -> None:
        self._list.move(rows)

    def action_move(self) -> None:
        row = self._list.current
        # A double click arrives twice, the second time after the dialog has closed.
        if self is self.app.screen and row:
            self.app.pop_screen()
            section, strategy = self._sections[row.number]
            self._move(section, strategy)

    def on_row_list_clicked(self) -> None:
        self.action_move()
