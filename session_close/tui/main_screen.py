"""The main screen's layout, and keeping it in step with the choices."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from session_close.model.proposal import Change, Proposal
from session_close.reconcile import choices
from session_close.tui import detail
from session_close.tui.lines import CAUTION, QUIET, day_and_time, hints, label
from session_close.tui.page import ALL_ROWS, bind
from session_close.tui.row_list import Key, RowList
from session_close.tui.rows import Row, closed_at_first, outline
from session_close.tui.state import ReviewState
from session_close.tui.widgets import TextBar, TextView


class MainScreen(Screen[None], inherit_bindings=False):
    """The list and its details. It handles the keys that only look around, and passes the others to the app."""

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
            "left": "fold(True)",
            "right,enter": "fold(False)",
            "space": "app.tick",
            "a": "app.tick_group",
            "x": "app.reject",
            "e": "app.edit",
            "m": "app.move",
            "v": "app.turns",
            "d": "app.file_diff",
            "w": "app.final_diff",
            "q": "app.quit",
            "question_mark": "app.help",
        }
    )

    def __init__(self, state: ReviewState) -> None:
        super().__init__()
        self._state = state
        self._folded = closed_at_first(state.proposal)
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

    def redraw(self, go_to: Key | None = None) -> None:
        proposal = self._state.proposal
        tally = Text(f"{len(proposal.selected)} of {len(proposal.changes)} selected")
        self._heading.show(_title(proposal), tally)
        self._list.show(outline(self._state, self._folded), go_to)
        self._show_current_row()

    def alert(self, message: str) -> None:
        """Show a message above the keys, until the next key."""
        self._alert.display = bool(message)
        if message:
            self._alert.update(Text.assemble(("! ", f"bold {CAUTION}"), label(message)))

    def fold(self, row: Row, folded: bool) -> None:
        """Fold or unfold what a row opens or lies in, and move the cursor to its heading."""
        if folded:
            self._folded.add(row.fold)
        else:
            self._folded.discard(row.fold)
        self.redraw(("fold", row.fold))

    def _show_current_row(self) -> None:
        """Show the current row's details, and as many of its keys as fit."""
        self._detail.show(detail.describe(self.current, self._state))
        always = [("w", f"write {len(self._state.proposal.selected)}"), ("q", "later"), ("?", "help")]
        keys = _keys(self.current, self._state.proposal)
        while keys and hints(keys + always).cell_len > self.app.size.width - 2:
            keys.pop()
        self._keys.show(hints(keys + always))

    def action_step(self, stops: int) -> None:
        self._list.move(stops)
        self._show_current_row()

    def action_turn(self, pages: int) -> None:
        self._list.turn_page(pages)
        self._show_current_row()

    def action_scroll_detail(self, rows: int) -> None:
        self._detail.scroll_rows(rows)

    def action_fold(self, folded: bool) -> None:
        row = self.current
        if row and row.fold and folded != row.folded:
            self.fold(row, folded)

    async def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        self._show_current_row()
        if click.on_box and click.row.has_box:
            await self.app.run_action("tick")
        elif click.row.is_fold:
            self.fold(click.row, not click.row.folded)


def _title(proposal: Proposal) -> Text:
    source = proposal.latest_source
    via = "" if proposal.origin == "caller" else f"via {proposal.extractor}"
    about = [source.agent, day_and_time(source.at or proposal.created), via]
    names = ", ".join(project.name for project in proposal.projects)
    details = "".join(f" · {part}" for part in about if part)
    return Text.assemble(label(names, "bold"), " ", label(details, QUIET))


def _keys(row: Row | None, proposal: Proposal) -> list[tuple[str, str]]:
    """List the keys that do something on this row, the most needed first."""
    if row is None:
        return []
    if row.change:
        return _change_keys(row.change)
    if row.kind == "moves":
        fold_key = ("→", "unfold") if row.folded else ("←", "fold")
        return [("space", "toggle all"), fold_key, ("d", "file diff")]
    if row.is_fold:
        return [("space", "unfold" if row.folded else "fold")]
    if row.kind == "dropped" and proposal.dropped[row.number].rescue:
        return [("space", "rescue")]
    return []


def _change_keys(change: Change) -> list[tuple[str, str]]:
    editable = choices.has_wording(change)
    keys = [("space", "toggle")]
    if editable:
        keys.append(("e", "edit"))
    keys.append(("d", "file diff"))
    keys.append(("x", "restore" if change.rejected else "reject"))
    if change.evidence.context:
        keys.append(("v", "conversation"))
    if editable:
        keys.append(("m", "move"))
    keys.append(("a", "toggle section"))
    return keys
