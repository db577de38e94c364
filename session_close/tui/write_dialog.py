"""The final diff. Enter writes exactly the preview that it shows."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.text import Text

from session_close.flows.numbered_diff import record_notes
from session_close.model.proposal import Preview, Proposal
from session_close.text import count
from session_close.tui import diff
from session_close.tui.desk import Draft
from session_close.tui.dialog import Page, bind
from session_close.tui.lines import BLANK, QUIET, REMOVED, Line, caution, label, prose


class WriteDialog(Page):
    BINDINGS: ClassVar = bind({"enter": "write", "q": "app.quit"})

    def __init__(
        self, draft: Draft, shown: Preview, write: Callable[[Preview], Awaitable[None]], alert: str = ""
    ) -> None:
        self._shown, self._write = shown, write
        ticked = len(draft.proposal.selected)
        notes = [caution(alert, REMOVED)] if alert else []
        if draft.conflicts:
            notes.append(caution(f"Left out because of a conflict: {count(len(draft.conflicts), 'change')}."))
        notes += map(caution, shown.warnings)
        if shown.edits:
            title = f"Write {count(ticked, 'change')} to {count(len(shown.edits), 'file')}?"
            body, does = diff.of_files(shown.edits), "write"
        elif ticked:
            title, does = "No file will change", "close the session"
            body = prose("The files already hold the selected changes.")
        else:
            title, does = "No file will change", "decline all"
            body = prose("Nothing is selected. Enter records that you declined these changes.")
            body += prose("They will not be offered again without new evidence.", QUIET)
        body += _record(draft.proposal)
        keys = [("enter", does), ("esc", "back"), ("q", "later")]
        super().__init__(title, [*notes, BLANK, *body] if notes else body, keys)

    async def action_write(self) -> None:
        self.app.pop_screen()
        await self._write(self._shown)


def _record(proposal: Proposal) -> list[Line]:
    lines = [Line(label(note), Text(f"  {name}: ", QUIET)) for name, note in record_notes(proposal)]
    return [BLANK, *prose("For the session record", "bold"), *lines] if lines else []
