"""Proposals that wait for approval, and the changes that were rejected for good."""

import contextlib
import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import NotFoundError
from session_close.model.proposal import Change, Evidence, Proposal
from session_close.store import files, typed
from session_close.store.journal import SMALLEST_STEP, Journal


def new_id() -> str:
    """Make the id of a proposal or a write."""
    return os.urandom(4).hex()


class Rejections(Struct):
    changes: tuple[Change, ...]


class Proposals:
    def __init__(self, home: Path, journal: Journal) -> None:
        self._journal = journal
        self.folder = home / "proposals"
        self.rejected = home / "rejections"

    def save(self, proposal: Proposal) -> None:
        typed.save(self.folder / f"{proposal.id}.json", self._placed(proposal))
        # Rejections outlive their proposal, and count even if it is never written.
        rejected = tuple(replace(change, evidence=Evidence()) for change in proposal.changes if change.rejected)
        if rejected:
            typed.save(self.rejected / f"{proposal.id}.json", Rejections(rejected))
        else:
            fs.remove(self.rejected / f"{proposal.id}.json")

    def get(self, proposal_id: str) -> Proposal:
        proposal = typed.load(self.folder / f"{proposal_id}.json", Proposal) if proposal_id.isalnum() else None
        if proposal is None:
            raise NotFoundError(f"There is no proposal {proposal_id!r}.", "`session-close review` shows what waits.")
        return proposal

    def all(self) -> list[Proposal]:
        """Oldest first, without damaged ones."""
        return sorted(typed.load_all(self.folder, Proposal), key=lambda proposal: proposal.position)

    def rejections(self, project_key: str) -> list[Change]:
        changes = []
        for stored in typed.load_all(self.rejected, Rejections):
            changes += [change for change in stored.changes if change.project == project_key]
        return changes

    def _placed(self, proposal: Proposal) -> Proposal:
        """Put a new proposal after every other and every write, whatever the clock says. A stored one stays put."""
        with contextlib.suppress(NotFoundError, files.DamagedError):
            return replace(proposal, moved_to=self.get(proposal.id).moved_to)

        positions = [other.position for other in self.all()]
        last = max([self._journal.last_position(), *positions])
        if last >= proposal.position:
            return replace(proposal, moved_to=last + SMALLEST_STEP)
        return proposal
