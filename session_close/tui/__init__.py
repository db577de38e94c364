"""The review and the browser in a terminal. They reach files only through a `ReviewBackend` and a `Browser`."""

import os
import sys
from typing import TYPE_CHECKING

from session_close.errors import SessionCloseError
from session_close.model.proposal import Change, Proposal
from session_close.model.write import Receipt
from session_close.tui.app import ReviewApp
from session_close.tui.backend import ReviewBackend

if TYPE_CHECKING:
    from session_close.flows.browse import Browser

__all__ = ["ReviewBackend", "browse", "review"]


def review(proposal: Proposal, backend: ReviewBackend) -> Receipt | None:
    """Let the user go through a proposal. None if they left without writing."""
    _assume_size_if_unknown()
    app = ReviewApp(proposal, backend)
    receipt = app.run()
    # Textual prints a crash and returns, which must not pass for "later".
    if app.return_code and receipt is None:
        raise SessionCloseError("The review stopped unexpectedly.", "Run `session-close review` to open it again.")
    return receipt


def browse(browser: "Browser") -> list[Change]:
    """Let the user go through the memory. Returns the edits that they want to review."""
    from session_close.tui.browse_app import BrowseApp

    _assume_size_if_unknown()
    app = BrowseApp(browser)
    changes = app.run()
    if app.return_code:
        raise SessionCloseError("The browser stopped unexpectedly.", "Nothing was written.")
    return changes or []


def _assume_size_if_unknown() -> None:
    """On a terminal that reports no size, Textual guesses two different ones and lays out for ever."""
    if not _terminal_has_size():
        os.environ.setdefault("COLUMNS", "80")
        os.environ.setdefault("LINES", "24")


def _terminal_has_size() -> bool:
    output = sys.__stdout__
    if output is None or not output.isatty():
        return False
    size = os.get_terminal_size(output.fileno())
    return size.columns > 0 and size.lines > 0
