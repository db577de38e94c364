"""The dialogs: rewording, moving, help and the final diff."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import TextArea

from session_close.base.errors import SessionCloseError
from session_close.base.text import count, one_line
from session_close.model.proposal import Preview, Proposal
from session_close.review.text import record_notes
from session_close.review.tui import widgets
from session_close.review.tui.row_list import RowList
from session_close.review.tui.state import ReviewState, Row
from session_close.review.tui.widgets import (
    BLANK,
    QUIET,
    REMOVED,
    Line,
    Page,
    ReadingPage,
    TextBar,
    bind,
    caution,
    hints,
    label,
    prose,
)

_MARGIN = 12
_KEYS = {
    "j k ↓ ↑": "move; also PgDn, PgUp, Home and End",
    "space": "tick or untick a change; rescue one from Not saved",
    "a": "tick or untick the section's rows, but none that the filter hides",
    "/": "show only the changes that hold some words; Esc shows all",
    "e": "edit the wording",
    "m": "move to another section",
    "s": "make the line shared or private",
    "x": "reject for good, or take that back",
    "v": "show the turns around the quote",
    "d": "show the whole file's diff",
    "← →": "fold or unfold a file, or the lines that move",
    "J K": "scroll the details",
    "w": "show the diff of all that is ticked, hidden or not; Enter writes",
    "q": "write nothing and keep the choices for later",
    "mouse": "click a row to select, or its box to tick; the wheel scrolls",
}
_SIGNS = {
    "+ ~ ✓ - → &": "add, revise, tick off, remove, move, merge",
    "REPLACE": "the section is restated as a whole",
    "MERGE-LIST": "items are added, revised and ticked off",
    "PRESERVE": "only what the session names is touched",
}
_BROWSE_KEYS = {
    "j k ↓ ↑": "go to another line; also PgDn, PgUp, Home and End",
    "/": "show only the lines that hold some words; Esc shows all",
    "e": "reword the line",
    "m": "move it to another section, or to a topic",
    "t": "move it to a topic that you name",
    "x": "retire it",
    "u": "leave it as it was",
    "J K": "scroll the evidence",
    "w": "go on to the review, which shows the diff and writes",
    "q": "leave, and write nothing",
}


class WordingInput(TextArea):
    # Priority keeps Backspace and the arrows in order with the letters typed around them.
    BINDINGS: ClassVar = [replace(binding, priority=True) for binding in Binding.make_bindings(TextArea.BINDINGS)]

    def __init__(self, text: str) -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)


class EditDialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar = bind({"enter": "keep", "escape": "app.pop_screen"})

    def __init__(self, title: str, text: str, take: Callable[[str], None]) -> None:
        super().__init__()
        self._take = take
        self._heading = TextBar(label(title, "bold"))
        self._area = WordingInput(one_line(text))

    def compose(self) -> ComposeResult:
        keys = TextBar(hints([("enter", "keep"), ("esc", "cancel"), ("ctrl+u", "clear")]))
        yield Vertical(self._heading, self._area, keys, classes="box")

    def on_mount(self) -> None:
        self.set_focus(self._area)

    def action_keep(self) -> None:
        try:
            self._take(self._area.text)
        except SessionCloseError as error:
            self._heading.show(label(f"! {error}", REMOVED))
        else:
            self.app.pop_screen()


def help_dialog() -> ReadingPage:
    """Build the review's help page."""
    signs = [Line(Text(means, QUIET), Text(sign.ljust(_MARGIN))) for sign, means in _SIGNS.items()]
    return ReadingPage("Help", [*_key_lines(_KEYS), BLANK, *signs])


def browse_help_dialog() -> ReadingPage:
    return ReadingPage("Help", _key_lines(_BROWSE_KEYS))


def _key_lines(keys: dict[str, str]) -> list[Line]:
    return [Line(Text(does), Text(key.ljust(_MARGIN), "bold")) for key, does in keys.items()]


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


class WriteDialog(Page):
    BINDINGS: ClassVar = bind({"enter": "write", "q": "app.quit"})

    def __init__(
        self, state: ReviewState, shown: Preview, write: Callable[[Preview], Awaitable[None]], alert: str = ""
    ) -> None:
        self._shown = shown
        self._write = write
        ticked = len(state.proposal.selected)
        if shown.edits:
            title = f"Write {count(ticked, 'change')} to {count(len(shown.edits), 'file')}?"
            enter_does = "write"
            body = widgets.of_files(shown.edits)
        elif ticked:
            title = "No file will change"
            enter_does = "close the session"
            body = prose("The files already hold the selected changes.")
        else:
            title = "No file will change"
            enter_does = "decline all"
            body = prose("Nothing is selected. Enter records that you declined these changes.")
            body += prose("They will not be offered again without new evidence.", QUIET)
        lines = _warnings(state, shown, alert) + body + _record(state.proposal)
        keys = [("enter", enter_does), ("esc", "back"), ("q", "later")]
        super().__init__(title, lines, keys)

    async def action_write(self) -> None:
        self.app.pop_screen()
        await self._write(self._shown)


def _warnings(state: ReviewState, shown: Preview, alert: str) -> list[Line]:
    lines = []
    if alert:
        lines.append(caution(alert, REMOVED))
    if state.conflicts:
        lines.append(caution(f"Left out because of a conflict: {count(len(state.conflicts), 'change')}."))
    lines += map(caution, shown.warnings)
    if lines:
        lines.append(BLANK)
    return lines


def _record(proposal: Proposal) -> list[Line]:
    lines = [Line(label(note), Text(f"  {name}: ", QUIET)) for name, note in record_notes(proposal)]
    if not lines:
        return []
    return [BLANK, *prose("For the session record", "bold"), *lines]
