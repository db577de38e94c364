"""What each key does to the choices, and the way from the review to the write."""

from collections.abc import Collection

from textual.timer import Timer

from session_close.errors import ConflictError, SessionCloseError
from session_close.model.proposal import Change, Preview, Proposal
from session_close.model.write import Receipt
from session_close.reconcile import choices
from session_close.text import count
from session_close.tui import detail, diff
from session_close.tui.backend import ReviewBackend
from session_close.tui.edit_dialog import EditDialog
from session_close.tui.help_dialog import help_dialog
from session_close.tui.list_app import ListApp
from session_close.tui.main_screen import MainScreen
from session_close.tui.move_dialog import MoveDialog
from session_close.tui.page import ReadingPage
from session_close.tui.row_list import Key
from session_close.tui.state import ReviewState
from session_close.tui.write_dialog import WriteDialog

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
        if not choices.has_wording(change):
            raise SessionCloseError("Only a new or revised line can be edited or moved.")
        return change

    def _select(self, numbers: Collection[int], selected: bool) -> None:
        self._choose(choices.select(self.state.proposal, numbers, selected))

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
            rescued = choices.rescue(self.state.proposal, row.number)
            self._choose(rescued, ("change", rescued.changes[-1].n))

    def action_tick_group(self) -> None:
        row = self._main_screen.current
        group = row.group if row else ()
        tickable = [change for change in group if not change.rejected and change.n not in self.state.conflicts]
        all_ticked = all(change.selected for change in tickable)
        self._select({change.n for change in tickable}, not all_ticked)

    def action_reject(self) -> None:
        self._choose(choices.reject(self.state.proposal, self._current_change().n))

    def action_switch(self) -> None:
        n = self._current_change().n
        self._choose(choices.switch(self.state.proposal, n), ("change", n))

    async def action_edit(self) -> None:
        change = self._editable_change()

        def reword(text: str) -> None:
            self._choose(choices.edit(self.state.proposal, change.n, text))

        await self.push_screen(EditDialog(f"Edit the wording · {change.section}", change.after or "", reword))

    async def action_move(self) -> None:
        change = self._editable_change()
        sections = self.state.backend.sections(self.state.proposal, change.n)
        if not sections:
            raise SessionCloseError("This file has no other section.")

        def move(chosen: int) -> None:
            section, strategy = sections[chosen]
            self._choose(choices.move(self.state.proposal, change.n, section, strategy))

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
        await self.push_screen(ReadingPage(title, diff.of_files(edits, whole=True)))

    async def action_help(self) -> None:
        await self.push_screen(help_dialog())

    async def action_final_diff(self) -> None:
        preview = self._preview()
        if preview:
            await self.push_screen(WriteDialog(self.state, preview, self._write))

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
