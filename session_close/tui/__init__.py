"""PRESENT: the review in a terminal. It takes a proposal, and reaches files only through a `Desk`."""

import os
import sys

from session_close.errors import SessionCloseError
from session_close.model.proposal import Proposal
from session_close.model.write import Receipt
from session_close.tui.app import ReviewApp
from session_close.tui.desk import Desk

__all__ = ["Desk", "review"]


def review(proposal: Proposal, desk: Desk) -> Receipt | None:
    """Let the user go through a proposal. None if they left without writing."""
    # On a terminal that reports no size, Textual guesses two different ones and lays out for ever.
    if not sys.__stdout__ or not sys.__stdout__.isatty() or 0 in os.get_terminal_size(sys.__stdout__.fileno()):
        os.environ.setdefault("COLUMNS", "80")
        os.environ.setdefault("LINES", "24")
    app = ReviewApp(proposal, desk)
    receipt = app.run()
    # Textual prints a crash and returns, which must not pass for "later".
    if app.return_code and receipt is None:
        raise SessionCloseError("The review stopped unexpectedly.", "Run `session-close review` to open it again.")
    return receipt
