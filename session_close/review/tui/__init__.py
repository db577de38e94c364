"""The review and the browser in a terminal. They reach files only through a `ReviewBackend` and a `Browser`."""

from session_close.model.proposal import Proposal, Receipt
from session_close.review.tui.app import ReviewApp
from session_close.review.tui.state import ReviewBackend


def review(proposal: Proposal, backend: ReviewBackend) -> Receipt | None:
    """Let the user go through a proposal. None if they left without writing."""
    app = ReviewApp(proposal, backend)
    return app.run_to_end("The review stopped unexpectedly.", "Run `session-close review` to open it again.")
