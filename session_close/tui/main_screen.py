"""The main screen's layout, and keeping it in step with the choices."""

from typing import ClassVar

from rich.text import Text

from session_close.flows.numbered_diff import span_of_sessions
from session_close.model.proposal import Change, Proposal
from session_close.reconcile import choices
from session_close.tui import detail
from session_close.tui.lines import QUIET, day_and_time, label
from session_close.tui.list_screen import ListScreen
from session_close.tui.page import bind
from session_close.tui.row_list import Key, RowList
from session_close.tui.rows import Row, closed_at_first, outline
from session_close.tui.state import ReviewState


class MainScreen(ListScreen):
    """The changes and their details. It handles the folds, and passes the keys that choose to the app."""

    BINDINGS: ClassVar = bind(
        {
            "left": "fold(True)",
            "right,enter": "fold(False)",
            "space": "app.tick",
            "a": "app.tick_group",
            "x": "app.reject",
            "e": "app.edit",
            "m": "app.move",
            "s": "app.switch",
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

    def redraw(self, go_to: Key | None = None) -> None:
        proposal = self._state.proposal
        tally = Text(f"{len(proposal.selected)} of {len(proposal.changes)} selected")
        self._heading.show(_title(proposal), tally)
        self._list.show(outline(self._state, self._folded), go_to)
        self._show_current_row()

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
        self._show_keys(_keys(self.current, self._state.proposal), always)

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
    if len(proposal.sessions) > 1:
        about = [span_of_sessions(proposal), via]
    names = ", ".join(project.name for project in proposal.projects)
    details = "".join(f" · {part}" for part in about if part)
    return Text.assemble(label(names, "bold"), " ", label(details, QUIET))


def _keys(row: Row | None, proposal: Proposal) -> list[tuple[str, str]]:
    """List the keys that do something on this row, the most needed first."""
    if row is None:
        return []
    if row.change:
        return _change_keys(row.change, proposal)
    if row.kind == "moves":
        fold_key = ("→", "unfold") if row.folded else ("←", "fold")
        return [("space", "toggle all"), fold_key, ("d", "file diff")]
    if row.is_fold:
        return [("space", "unfold" if row.folded else "fold")]
    if row.kind == "dropped" and proposal.dropped[row.number].rescue:
        return [("space", "rescue")]
    return []


def _change_keys(change: Change, proposal: Proposal) -> list[tuple[str, str]]:
    editable = choices.has_wording(change)
    keys = [("space", "toggle")]
    if editable:
        keys.append(("e", "edit"))
    if not choices.why_it_cannot_switch(proposal, change):
        keys.append(("s", "make private" if proposal.is_shared(change) else "share"))
    keys.append(("d", "file diff"))
    keys.append(("x", "restore" if change.rejected else "reject"))
    if change.evidence.context:
        keys.append(("v", "conversation"))
    if editable:
        keys.append(("m", "move"))
    keys.append(("a", "toggle section"))
    return keys
