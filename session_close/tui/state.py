"""The choices made so far, and what they would do to the files."""

from collections.abc import Sequence

from session_close.model.places import path_of
from session_close.model.proposal import Change, FileEdit, Preview, Proposal
from session_close.reconcile import choices
from session_close.tui import diff
from session_close.tui.backend import ReviewBackend


class ReviewState:
    """A proposal under review, with its latest preview."""

    def __init__(self, proposal: Proposal, backend: ReviewBackend) -> None:
        self.backend = backend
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
        self.preview = None
        self.sizes = {}
        known = set(self.conflicts)
        preview = self.backend.preview(self.proposal)
        # Unticking one change can make another conflict.
        while any(n not in self.conflicts for n in preview.conflicts):
            self.conflicts |= preview.conflicts
            self.proposal = choices.select(self.proposal, preview.conflicts, False)
            preview = self.backend.preview(self.proposal)
        self.preview = preview
        self.sizes = {edit.path: diff.size(edit) for edit in preview.edits}
        unticked = sorted(n for n in self.conflicts if n not in known)
        return preview, unticked

    def edits(self, changes: Sequence[Change], *, ticked: bool = False) -> list[FileEdit]:
        """Preview the files of these changes, as they are selected or with all of them ticked."""
        proposal = self.proposal
        if ticked:
            numbers = {change.n for change in changes}
            proposal = choices.select(proposal, numbers, True)
        paths = set()
        for change in changes:
            paths.add(proposal.path_of(change))
            paths.add(proposal.destination_of(change))
            for line in change.merged:
                paths.add(path_of(proposal.project_of(change), line.file))
            paths.update(proposal.deleted_paths(change))
        preview = self.backend.preview(proposal)
        return [edit for edit in preview.edits if edit.path in paths]

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings of the proposal and of its preview, each once."""
        warnings = self.proposal.warnings
        if self.preview:
            warnings += self.preview.warnings
        return tuple(dict.fromkeys(warnings))
