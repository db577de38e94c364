"""What the review needs from the outside."""

from typing import Protocol

from session_close.model.proposal import Preview, Proposal, Strategy
from session_close.model.write import Receipt


class ReviewBackend(Protocol):
    """The review's only way to files. Each method may raise SessionCloseError."""

    def preview(self, proposal: Proposal, /) -> Preview:
        """Merge the selected changes into the files as they are now."""

    def sections(self, proposal: Proposal, n: int, /) -> list[tuple[str, Strategy]]:
        """List the sections that change `n` can be moved to."""

    def save(self, proposal: Proposal, /) -> None:
        """Keep the choices for a later review."""

    def write(self, proposal: Proposal, shown: Preview, /) -> Receipt:
        """Write exactly `shown`. Raises ConflictError if the files are no longer as it has them."""
