"""The browser's layout: the lines, the details of the one under the cursor, and the filter."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Static

from session_close.flows.browse import Browser
from session_close.model.proposal import Change
from session_close.text import count
from session_close.tui import browse_rows
from session_close.tui.edit_dialog import WordingInput
from session_close.tui.lines import QUIET, label, prose
from session_close.tui.list_screen import ListScreen
from session_close.tui.page import bind


class BrowseScreen(ListScreen):
    BINDINGS: ClassVar = bind(
        {
            "slash": "filter",
            "escape": "clear_filter",
            "e": "app.edit",
            "m": "app.move",
            "t": "app.topic",
            "x": "app.retire",
            "u": "app.keep",
            "w": "app.review",
            "q": "app.quit",
            "question_mark": "app.help",
        }
    )

    def __init__(self, browser: Browser, edits: dict[int, Change]) -> None:
        super().__init__()
        self._browser = browser
        self._edits = edits
        self.wanted = ""

    def redraw(self) -> None:
        facts = self._browser.facts
        rows = browse_rows.outline(facts, self._edits, self.wanted)
        title = label(self._browser.project.name, "bold")
        tally = count(len(facts), "line")
        if self.wanted:
            title = Text.assemble(title, " ", label(f"· /{self.wanted}", QUIET))
            found = sum(row.kind == "line" for row in rows)
            tally = f"{found} of {tally}"
        self._heading.show(title, Text(tally))
        self._list.show(rows)
        self._show_current_row()

    def _show_current_row(self) -> None:
        row = self.current
        keys = [("/", "filter")]
        if self.wanted:
            keys.append(("esc", "show all"))
        if row is None:
            self._detail.show(prose("No line matches.", QUIET))
        else:
            fact = self._browser.facts[row.number]
            edit = self._edits.get(row.number)
            history = self._browser.history(fact)
            self._detail.show(browse_rows.describe(fact, edit, history, self._browser.committed(fact)))
            if edit:
                keys.append(("u", "undo"))
            keys += [("e", "reword"), ("x", "retire"), ("m", "move"), ("t", "topic")]
        always = [("q", "quit"), ("?", "help")]
        if self._edits:
            always.insert(0, ("w", f"review {len(self._edits)}"))
        self._show_keys(keys, always)

    def on_row_list_clicked(self) -> None:
        self._show_current_row()

    def filter(self, wanted: str) -> None:
        self.wanted = wanted.strip()
        self.redraw()

    def action_clear_filter(self) -> None:
        self.filter("")

    async def action_filter(self) -> None:
        await self.app.push_screen(FilterBar(self))


class FilterBar(ModalScreen[None], inherit_bindings=False):
    """A row at the bottom that narrows the list as you type."""

    BINDINGS: ClassVar = bind({"enter,down,up": "keep", "escape": "clear"})

    def __init__(self, lines: BrowseScreen) -> None:
        super().__init__()
        self._lines = lines
        self._area = WordingInput(lines.wanted, compact=True, highlight_cursor_line=False)
        self._area.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield Horizontal(Static("/"), self._area)

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)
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
