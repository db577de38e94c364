"""Choosing another section for a change."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import OptionList

from session_close.model.proposal import Change, Strategy
from session_close.tui.dialog import bind
from session_close.tui.lines import QUIET, hints, label
from session_close.tui.pane import Bar


class MoveDialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar = bind({"j,down": "step(1)", "k,up": "step(-1)", "enter": "move", "escape,q": "app.pop_screen"})

    def __init__(
        self, change: Change, sections: Sequence[tuple[str, Strategy]], move: Callable[[str, Strategy], None]
    ) -> None:
        super().__init__()
        self._sections, self._move = sections, move
        names = [name for name, _ in sections]
        prompts = (Text.assemble(label(name), (f" · {strategy}", QUIET)) for name, strategy in sections)
        self._options = OptionList(*prompts, markup=False, compact=True)
        self._start = names.index(change.section) if change.section in names else 0
        self._heading = Bar(label(f"Move from {change.section} to", "bold"))

    def compose(self) -> ComposeResult:
        yield Vertical(self._heading, self._options, Bar(hints([("enter", "move"), ("esc", "cancel")])), classes="box")

    def on_mount(self) -> None:
        self._options.highlighted = self._start

    def action_step(self, rows: int) -> None:
        self._options.highlighted = max(0, min((self._options.highlighted or 0) + rows, len(self._sections) - 1))

    def action_move(self) -> None:
        self.app.pop_screen()
        self._move(*self._sections[self._options.highlighted or 0])

    def on_option_list_option_selected(self) -> None:
        # A double click selects twice.
        if self.is_active:
            self.action_move()
