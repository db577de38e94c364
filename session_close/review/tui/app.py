"""The review: its one screen, and what each key does."""

from collections.abc import Collection
from typing import ClassVar

from rich.text import Text
from textual.timer import Timer

from session_close.base.errors import ConflictError, SessionCloseError
from session_close.base.text import count
from session_close.model.proposal import Change, Preview, Proposal, Receipt
from session_close.review import proposals
from session_close.review.text import span_of_sessions
from session_close.review.tui import detail, widgets
from session_close.review.tui.dialogs import EditDialog, MoveDialog, WriteDialog, help_dialog
from session_close.review.tui.list_app import ListApp, ListScreen
from session_close.review.tui.row_list import Key, RowList
from session_close.review.tui.state import ReviewBackend, ReviewState, Row, closed_at_first, matching, outline
from session_close.review.tui.widgets import QUIET, ReadingPage, bind, day_and_time, label, prose

# A preview reads and merges every file, so it waits for a pause in the typing.
PREVIEW_DELAY = 0.15


class ReviewApp(ListApp[Receipt]):
    """The review. It handles the keys that change a choice, open a dialog or write."""

    def __init__(self, proposal: Proposal, backend: ReviewBackend) -> None:
        self.state = ReviewState(proposal, backend)
        self._main_screen = MainScreen(self.state)
        super().__init__(self._main_screen)
        self._preview_timer: Timer | None = None
        self._unsaved: Proposal | None = None

    def on_mount(self) -> None:
        self._preview()

    def _choose(self, proposal: Proposal, go_to: Key | None = None) -> None:
        """Take new choices, show them at once, and preview them when the typing pauses."""
        self.state.choose(proposal)
        self._main_screen.redraw(go_to)
        if self._preview_timer:
            self._preview_timer.stop()
        self._preview_timer = self.set_timer(PREVIEW_DELAY, self._preview_if_due)

    def _preview_if_due(self) -> None:
        if self._preview_timer:
            self._preview()

    def _preview(self) -> Preview | None:
        """Make a fresh preview. Return None if there is an error or a new conflict for the user to see first."""
        self._preview_timer = None
        try:
            preview, conflicts = self.state.refresh()
        except SessionCloseError as error:
            self._main_screen.redraw()
            self._main_screen.alert(str(error))
            return None
        if not conflicts:
            self._main_screen.redraw()
            return preview
        self._main_screen.wanted = ""  # or the filter could hide the conflict
        self._main_screen.redraw(("change", conflicts[0]))
        self._main_screen.alert(f"Unticked {count(len(conflicts), 'conflicting change')}. Press w to write the rest.")
        return None

    def _current_change(self) -> Change:
        row = self._main_screen.current
        if row and row.change:
            return row.change
        if row and row.kind == "dropped":
            raise SessionCloseError("Rescue it first.")
        if row and row.kind == "moves":
            raise SessionCloseError("Unfold these lines, and move to one of them first.")
        raise SessionCloseError("Move to a change first.")

    def _editable_change(self) -> Change:
        change = self._current_change()
        if not change.has_wording:
            raise SessionCloseError("Only a new or revised line can be edited or moved.")
        return change

    def _select(self, numbers: Collection[int], selected: bool) -> None:
        self._choose(proposals.select(self.state.proposal, numbers, selected))

    def action_tick(self) -> None:
        row = self._main_screen.current
        if row is None:
            return
        if row.change:
            self._select([row.number], not row.change.selected)
        elif row.kind == "moves":
            self.action_tick_group()
        elif row.is_fold:
            self._main_screen.fold(row, not row.folded)
        elif row.kind == "dropped":
            rescued = proposals.rescue(self.state.proposal, row.number)
            self._choose(rescued, ("change", rescued.changes[-1].n))

    def action_tick_group(self) -> None:
        row = self._main_screen.current
        group = row.group if row else ()
        tickable = [change for change in group if not change.rejected and change.n not in self.state.conflicts]
        all_ticked = all(change.selected for change in tickable)
        self._select({change.n for change in tickable}, not all_ticked)

    def action_reject(self) -> None:
        self._choose(proposals.reject(self.state.proposal, self._current_change().n))

    def action_switch(self) -> None:
        n = self._current_change().n
        self._choose(proposals.switch(self.state.proposal, n), ("change", n))

    async def action_edit(self) -> None:
        change = self._editable_change()

        def reword(text: str) -> None:
            self._choose(proposals.edit(self.state.proposal, change.n, text))

        await self.push_screen(EditDialog(f"Edit the wording · {change.section}", change.after or "", reword))

    async def action_move(self) -> None:
        change = self._editable_change()
        sections = self.state.backend.sections(self.state.proposal, change.n)
        if not sections:
            raise SessionCloseError("This file has no other section.")

        def move(chosen: int) -> None:
            section, strategy = sections[chosen]
            self._choose(proposals.move(self.state.proposal, change.n, section, strategy))

        await self.push_screen(MoveDialog(change.to_section or change.section, sections, move))

    async def action_turns(self) -> None:
        row = self._main_screen.current
        if row and row.kind == "dropped":
            change = self.state.proposal.dropped[row.number].rescue
        else:
            change = self._current_change()
        if change is None or not change.evidence.context:
            raise SessionCloseError("There is no conversation to show for this row.")
        await self.push_screen(ReadingPage("Around the quote", detail.turns(change.evidence)))

    async def action_file_diff(self) -> None:
        row = self._main_screen.current
        if row and row.changes:
            changes = row.changes
        else:
            changes = (self._current_change(),)
        title = "The whole file, with the selected changes"
        edits = self.state.edits(changes)
        if not edits:
            title = "The whole file, if this were ticked"
            edits = self.state.edits(changes, ticked=True)
        if not edits:
            raise SessionCloseError("This would not change the file.")
        await self.push_screen(ReadingPage(title, widgets.of_files(edits, whole=True)))

    async def action_help(self) -> None:
        await self.push_screen(help_dialog())

    async def action_final_diff(self) -> None:
        preview = self._preview()
        if preview:
            shown = matching(self.state.proposal, self._main_screen.wanted)
            hidden = len(self.state.proposal.selected) - sum(change.selected for change in shown)
            alert = f"This includes {count(hidden, 'ticked change')} that the filter hides." if hidden else ""
            await self.push_screen(WriteDialog(self.state, preview, self._write, alert))

    async def _write(self, shown: Preview) -> None:
        """Write what was shown. If a file has changed since, show the new diff and ask again."""
        try:
            receipt = self.state.backend.write(self.state.proposal, shown)
            self.leave(receipt)
        except ConflictError:
            preview = self._preview()
            if preview == shown:
                raise
            if preview:
                alert = "A file changed meanwhile, and nothing was written. This is the new diff."
                await self.push_screen(WriteDialog(self.state, preview, self._write, alert))
                self.forget_enter()

    async def action_quit(self) -> None:
        """Save the choices and leave. If saving fails, say so once, and leave at the next try."""
        try:
            self.state.backend.save(self.state.proposal)
        except SessionCloseError as error:
            if self._unsaved is not self.state.proposal:
                self._unsaved = self.state.proposal
                self.close_dialogs()
                raise SessionCloseError(str(error), "Press q again to leave without saving your choices.") from error
        self.leave(None)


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
        tally = f"{len(proposal.selected)} of {len(proposal.changes)} selected"
        if self.wanted:
            tally = f"{len(matching(proposal, self.wanted))} shown · {tally}"
        self._show_heading(_title(proposal), tally)
        self._list.show(outline(self._state, self._folded, self.wanted), go_to)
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
        nothing = "No change matches." if self.wanted else "No durable state changes detected."
        self._detail.show(detail.describe(self.current, self._state) if self.current else prose(nothing, QUIET))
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
        return [("space", "toggle all"), fold_key, ("d", "diff")]
    if row.is_fold:
        return [("space", "unfold" if row.folded else "fold")]
    if row.kind == "dropped" and proposal.dropped[row.number].rescue:
        return [("space", "rescue")]
    return []


def _change_keys(change: Change, proposal: Proposal) -> list[tuple[str, str]]:
    editable = change.has_wording
    keys = [("space", "toggle")]
    if editable:
        keys.append(("e", "edit"))
    if not proposals.why_it_cannot_switch(proposal, change):
        keys.append(("s", "make private" if proposal.is_shared(change) else "share"))
    keys.append(("d", "diff"))
    keys.append(("x", "restore" if change.rejected else "reject"))
    if change.evidence.context:
        keys.append(("v", "conversation"))
    if editable:
        keys.append(("m", "move"))
    keys.append(("a", "toggle section"))
    return keys
