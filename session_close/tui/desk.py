"""What the review needs from the outside, and the choices made so far."""

from collections.abc import Sequence
from typing import Protocol

from session_close.model.proposal import Change, FileEdit, Preview, Proposal, Strategy
from session_close.model.write import Receipt
from session_close.reconcile import choices
from session_close.tui import diff


class Desk(Protocol):
    """Each method may raise SessionCloseError."""

    def preview(self, proposal: Proposal, /) -> Preview:
        """The selected changes, merged into the files as they are now."""

    def sections(self, proposal: Proposal, n: int, /) -> list[tuple[str, Strategy]]:
        """Where change `n` can be moved."""

    def save(self, proposal: Proposal, /) -> None:
        """Keep the choices for a later review."""

    def write(self, proposal: Proposal, shown: Preview, /) -> Receipt:
        """Write exactly `shown`. Raises ConflictError if the files are no longer as it has them."""


class Draft:
    """A proposal under review, with its latest preview."""

    def __init__(self, proposal: Proposal, desk: Desk) -> None:
        self.desk = desk
        self.proposal = proposal
        self.preview: Preview | None = None
        self.sizes: dict[str, str] = {}  # by file: its lines before and after
        self.conflicts: dict[int, str] = {}

    def choose(self, proposal: Proposal) -> None:
        """Take new choices. A conflicting change that is ticked again gets another try."""
        self.proposal = proposal
        ticked = {change.n for change in proposal.selected}
        self.conflicts = {n: reason for n, reason in self.conflicts.items() if n not in ticked}

    def refresh(self) -> tuple[Preview, list[int]]:
        """Read the files again and untick what no longer fits. Returns the preview, and the numbers unticked."""
        self.preview, self.sizes = None, {}
        known = set(self.conflicts)
        preview = self.desk.preview(self.proposal)
        while preview.conflicts.keys() - self.conflicts.keys():
            self.conflicts |= preview.conflicts
            self.proposal = choices.select(self.proposal, preview.conflicts, False)
            preview = self.desk.preview(self.proposal)
        self.preview, self.sizes = preview, {edit.path: diff.size(edit) for edit in preview.edits}
        return preview, sorted(self.conflicts.keys() - known)

    def edits(self, changes: Sequence[Change], *, ticked: bool = False) -> list[FileEdit]:
        """What would happen to the files of these changes, as they are selected or with all of them ticked."""
        proposal = choices.select(self.proposal, {change.n for change in changes}, True) if ticked else self.proposal
        paths = {path for change in changes for path in (proposal.path_of(change), *proposal.deleted_paths(change))}
        return [edit for edit in self.desk.preview(proposal).edits if edit.path in paths]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.proposal.warnings + (self.preview.warnings if self.preview else ())))
