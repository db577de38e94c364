"""What each key does to the draft, and the way from the review to the write."""

from collections.abc import Collection
from typing import Any, ClassVar

from textual.timer import Timer

from session_close.errors import ConflictError, SessionCloseError
from session_close.model.proposal import Change, Preview, Proposal, Strategy
from session_close.model.write import Receipt
from session_close.reconcile import choices
from session_close.text import count
from session_close.tui import detail, diff
from session_close.tui.board import Board
from session_close.tui.desk import Desk, Draft
from session_close.tui.dialog import Reader, bind
from session_close.tui.edit_dialog import EditDialog
from session_close.tui.help_dialog import help_dialog
from session_close.tui.keyboard import OrderedApp
from session_close.tui.move_dialog import MoveDialog
from session_close.tui.row_list import Key
from session_close.tui.write_dialog import WriteDialog

# A preview reads and merges every file, so it waits for a pause in the typing.
PAUSE = 0.15


class ReviewApp(OrderedApp[Receipt], inherit_bindings=False):
    TITLE = "session-close"
    CSS_PATH = "review.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar = bind({"ctrl+c,ctrl+q": "quit"})

    def __init__(self, proposal: Proposal, desk: Desk) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.draft = Draft(proposal, desk)
        self._board = Board(self.draft)
        self._pending: Timer | None = None
        self._unsaved: Proposal | None = None

    def get_default_screen(self) -> Board:
        return self._board

    def on_mount(self) -> None:
        self._preview()

    def before_key(self) -> None:
        self._board.alert("")

    async def run_action(self, *args: Any, **kwargs: Any) -> bool:
        """The one error boundary: an expected failure is shown, and the review stays open."""
        try:
            return await super().run_action(*args, **kwargs)
        except SessionCloseError as error:
            self._board.alert(str(error))
            return True

    def _choose(self, proposal: Proposal, go_to: Key | None = None) -> None:
        self.draft.choose(proposal)
        self._board.redraw(go_to)
        if self._pending:
            self._pending.stop()
        self._pending = self.set_timer(PAUSE, self._preview_if_due)

    def _preview_if_due(self) -> None:
        if self._pending:
            self._preview()

    def _preview(self) -> Preview | None:
        """A fresh preview; None if there is an error or a new conflict for the user to see first."""
        self._pending = None
        try:
            preview, conflicts = self.draft.refresh()
        except SessionCloseError as error:
            self._board.redraw()
            self._board.alert(str(error))
            return None
        self._board.redraw(("change", conflicts[0]) if conflicts else None)
        if conflicts:
            self._board.alert(f"Unticked {count(len(conflicts), 'conflicting change')}. Press w to write the rest.")
        return None if conflicts else preview

    def _change(self) -> Change:
        row = self._board.current
        if row is None or row.change is None:
            raise SessionCloseError("Rescue it first." if row and row.kind == "dropped" else "Move to a change first.")
        return row.change

    def _worded(self) -> Change:
        change = self._change()
        if not choices.has_wording(change):
            raise SessionCloseError("Only a new or revised line can be edited or moved.")
        return change

    def _select(self, numbers: Collection[int], selected: bool) -> None:
        self._choose(choices.select(self.draft.proposal, numbers, selected))

    def action_tick(self) -> None:
        row = self._board.current
        if row and row.change:
            self._select([row.number], not row.change.selected)
        elif row and row.is_fold:
            self._board.fold(row, not row.folded)
        elif row and row.kind == "dropped":
            rescued = choices.rescue(self.draft.proposal, row.number)
            self._choose(rescued, ("change", rescued.changes[-1].n))

    def action_tick_group(self) -> None:
        row = self._board.current
        group = [c for c in (row.group if row else ()) if not c.rejected and c.n not in self.draft.conflicts]
        self._select({change.n for change in group}, not all(change.selected for change in group))

    def action_reject(self) -> None:
        self._choose(choices.reject(self.draft.proposal, self._change().n))

    async def action_edit(self) -> None:
        change = self._worded()

        def reword(text: str) -> None:
            self._choose(choices.edit(self.draft.proposal, change.n, text))

        await self.push_screen(EditDialog(change, reword))

    async def action_move(self) -> None:
        change = self._worded()

        def move(section: str, strategy: Strategy) -> None:
            self._choose(choices.move(self.draft.proposal, change.n, section, strategy))

        if not (sections := self.draft.desk.sections(self.draft.proposal, change.n)):
            raise SessionCloseError("This file has no other section.")
        await self.push_screen(MoveDialog(change, sections, move))

    async def action_turns(self) -> None:
        row = self._board.current
        change = self.draft.proposal.dropped[row.number].rescue if row and row.kind == "dropped" else self._change()
        if change is None or not change.evidence.context:
            raise SessionCloseError("There is no conversation to show for this row.")
        await self.push_screen(Reader("Around the quote", detail.turns(change.evidence)))

    async def action_file_diff(self) -> None:
        row = self._board.current
        changes = row.changes if row and row.changes else (self._change(),)
        title, edits = "The whole file, with the selected changes", self.draft.edits(changes)
        if not edits:
            title, edits = "The whole file, if this were ticked", self.draft.edits(changes, ticked=True)
        if not edits:
            raise SessionCloseError("This would not change the file.")
        await self.push_screen(Reader(title, diff.of_files(edits, whole=True)))

    async def action_help(self) -> None:
        await self.push_screen(help_dialog())

    async def action_final_diff(self) -> None:
        if preview := self._preview():
            await self.push_screen(WriteDialog(self.draft, preview, self._write))

    async def _write(self, shown: Preview) -> None:
        try:
            self.leave(self.draft.desk.write(self.draft.proposal, shown))
        except ConflictError:
            preview = self._preview()
            if preview == shown:
                raise
            if preview:
                alert = "A file changed meanwhile, and nothing was written. This is the new diff."
                await self.push_screen(WriteDialog(self.draft, preview, self._write, alert))
                self.forget_enter()

    async def action_quit(self) -> None:
        try:
            self.draft.desk.save(self.draft.proposal)
        except SessionCloseError as error:
            if self._unsaved is not self.draft.proposal:
                self._unsaved = self.draft.proposal
                while self.screen is not self._board:
                    self.pop_screen()
                raise SessionCloseError(str(error), "Press q again to leave without saving your choices.") from error
        self.leave(None)
