"""The review and the browser in a terminal. They reach files only through a `ReviewBackend` and a `Browser`."""

from session_close.base.errors import SessionCloseError
from session_close.model.proposal import Proposal, Receipt
from session_close.review.tui.app import ReviewApp
from session_close.review.tui.list_app import assume_size_if_unknown
from session_close.review.tui.state import ReviewBackend


def review(proposal: Proposal, backend: ReviewBackend) -> Receipt | None:
    """Let the user go through a proposal. None if they left without writing."""
    assume_size_if_unknown()
    app = ReviewApp(proposal, backend)
    receipt = app.run()
    # Textual prints a crash and returns, which must not pass for "later".
    if app.return_code and receipt is None:
        raise SessionCloseError("The review stopped unexpectedly.", "Run `session-close review` to open it again.")
    return receipt
