"""The main screen's layout, and keeping it in step with the draft."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from session_close.model.proposal import Proposal
from session_close.reconcile import choices
from session_close.tui import detail
from session_close.tui.desk import Draft
from session_close.tui.dialog import FAR, bind
from session_close.tui.lines import CAUTION, QUIET, hints, label, moment
from session_close.tui.pane import Bar, Pane
from session_close.tui.row_list import Key, RowList
from session_close.tui.rows import NOT_SAVED, Row, outline


class Board(Screen[None], inherit_bindings=False):
    """Looking around. What changes the draft is left to the app."""

    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (120, "-side-by-side")]  # noqa: RUF012
    BINDINGS: ClassVar = bind(
        {
            "j,down": "step(1)",
            "k,up": "step(-1)",
            "pagedown": "turn(1)",
            "pageup": "turn(-1)",
            "end,G": f"step({FAR})",
            "home,g": f"step(-{FAR})",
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

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft = draft
        self._folded = {NOT_SAVED} if draft.proposal.changes else set()
        self._heading, self._keys = Bar(), Bar()
        self._list = RowList()
        self._detail, self._alert = Pane(classes="detail"), Static(markup=False, classes="alert")
        self._alert.display = False

    def compose(self) -> ComposeResult:
        yield from (self._heading, Container(self._list, self._detail, classes="panes"), self._alert, self._keys)

    def on_mount(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    @property
    def current(self) -> Row | None:
        return self._list.current

    def redraw(self, go_to: Key | None = None) -> None:
        proposal = self._draft.proposal
        self._heading.show(_title(proposal), Text(f"{len(proposal.selected)} of {len(proposal.changes)} selected"))
        self._list.show(outline(self._draft, self._folded), go_to)
        self._describe()

    def alert(self, message: str) -> None:
        """Show a message above the keys, until the next key."""
        self._alert.display = bool(message)
        if message:
            self._alert.update(Text.assemble(("! ", f"bold {CAUTION}"), label(message)))

    def fold(self, row: Row, folded: bool) -> None:
        self._folded = self._folded | {row.fold} if folded else self._folded - {row.fold}
        self.redraw(("not-saved" if row.fold == NOT_SAVED else "file", row.fold))

    def _describe(self) -> None:
        self._detail.show(detail.describe(self.current, self._draft))
        always = [("w", f"write {len(self._draft.proposal.selected)}"), ("q", "later"), ("?", "help")]
        keys = _keys(self.current, self._draft.proposal)
        while keys and hints(keys + always).cell_len > self.app.size.width - 2:
            keys.pop()
        self._keys.show(hints(keys + always))

    def action_step(self, stops: int) -> None:
        self._list.move(stops)
        self._describe()

    def action_turn(self, pages: int) -> None:
        self._list.turn_page(pages)
        self._describe()

    def action_scroll_detail(self, rows: int) -> None:
        self._detail.scroll_rows(rows)

    def action_fold(self, folded: bool) -> None:
        if (row := self.current) and row.fold and folded != row.folded:
            self.fold(row, folded)

    async def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        self._describe()
        if click.row.is_fold:
            self.fold(click.row, not click.row.folded)
        elif click.on_box and click.row.change:
            await self.app.run_action("tick")


def _title(proposal: Proposal) -> Text:
    source = proposal.latest_source
    via = "" if proposal.origin == "caller" else f"via {proposal.extractor}"
    about = [source.agent, moment(source.at or proposal.created), via]
    names = ", ".join(project.name for project in proposal.projects)
    return Text.assemble(label(names, "bold"), " ", label("".join(f" · {part}" for part in about if part), QUIET))


def _keys(row: Row | None, proposal: Proposal) -> list[tuple[str, str]]:
    """The keys that do something on this row, the most needed first."""
    if row and row.change:
        worded = choices.has_wording(row.change)
        keys = {
            ("space", "toggle"): True,
            ("e", "edit"): worded,
            ("d", "file diff"): True,
            ("x", "restore" if row.change.rejected else "reject"): True,
            ("v", "conversation"): bool(row.change.evidence.context),
            ("m", "move"): worded,
            ("a", "toggle section"): True,
        }
        return [key for key, applies in keys.items() if applies]
    if row and row.is_fold:
        return [("space", "unfold" if row.folded else "fold")]
    return [("space", "rescue")] if row and row.kind == "dropped" and proposal.dropped[row.number].rescue else []
