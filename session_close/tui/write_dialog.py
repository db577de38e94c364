"""The final diff. Enter writes exactly the preview that it shows."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.text import Text

from session_close.flows.numbered_diff import record_notes
from session_close.model.proposal import Preview, Proposal
from session_close.text import count
from session_close.tui import diff
from session_close.tui.lines import BLANK, QUIET, REMOVED, Line, caution, label, prose
from session_close.tui.page import Page, bind
from session_close.tui.state import ReviewState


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
            body = diff.of_files(shown.edits)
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
