"""The review in a terminal. It takes a proposal, and reaches files only through a `ReviewBackend`."""

import os
import sys

from session_close.errors import SessionCloseError
from session_close.model.proposal import Proposal
from session_close.model.write import Receipt
from session_close.tui.app import ReviewApp
from session_close.tui.backend import ReviewBackend

__all__ = ["ReviewBackend", "review"]


def review(proposal: Proposal, backend: ReviewBackend) -> Receipt | None:
    """Let the user go through a proposal. None if they left without writing."""
    # On a terminal that reports no size, Textual guesses two different ones and lays out for ever.
    if not _terminal_has_size():
        os.environ.setdefault("COLUMNS", "80")
        os.environ.setdefault("LINES", "24")
    app = ReviewApp(proposal, backend)
    receipt = app.run()
    # Textual prints a crash and returns, which must not pass for "later".
    if app.return_code and receipt is None:
        raise SessionCloseError("The review stopped unexpectedly.", "Run `session-close review` to open it again.")
    return receipt


def _terminal_has_size() -> bool:
    output = sys.__stdout__
    if output is None or not output.isatty():
        return False
    size = os.get_terminal_size(output.fileno())
    return size.columns > 0 and size.lines > 0
