"""Proposals that wait for approval, the changes that were rejected for good, and those that dispute a line."""

import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.config import ProjectSettings
from session_close.base.errors import NotFoundError
from session_close.model.proposal import Change, DisputeUpdate, Evidence, Proposal
from session_close.store.database import Database, Table
from session_close.store.journal import SMALLEST_STEP, Journal


def new_id() -> str:
    """Make the id of a proposal or a write."""
    return os.urandom(4).hex()


class Rejections(Struct):
    changes: tuple[Change, ...]


class Proposals:
    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self._journal = journal
        self.stored = Table(database, "proposal", Proposal)
        self.rejected = Table(database, "rejection", Rejections)  # by the id of their proposal

    def save(self, proposal: Proposal) -> None:
        # Rejections outlive their proposal, and count even if it is never written.
        rejected = tuple(
            replace(change, evidence=Evidence(), guard=None) for change in proposal.changes if change.rejected
        )
        # A project's settings may change while it waits.
        projects = tuple(replace(project, settings=ProjectSettings()) for project in proposal.projects)
        with self._database.transaction():
            placed = self._placed(replace(proposal, projects=projects))
            self.stored.put(proposal.id, placed, at=placed.position)
            if rejected:
                self.rejected.put(proposal.id, Rejections(rejected))
            else:
                self.rejected.remove(proposal.id)

    def get(self, proposal_id: str) -> Proposal:
        proposal = self.stored.get(proposal_id)
        if proposal is None:
            raise NotFoundError(f"There is no proposal {proposal_id!r}.", "`session-close review` shows what waits.")
        return proposal

    def all(self) -> list[Proposal]:
        """Oldest first, without damaged ones."""
        return self.stored.all()

    def rejections(self, project_key: str) -> list[Change]:
        return [change for stored in self.rejected.all() for change in stored.changes if change.project == project_key]

    def _placed(self, proposal: Proposal) -> Proposal:
        """Put a new proposal after every other and every write, whatever the clock says. A stored one stays put."""
        earlier = self.stored.find(proposal.id)
        if earlier:
            return replace(proposal, moved_to=earlier.moved_to)
        last = max(self._journal.entries.last_time(), self.stored.last_time())
        return replace(proposal, moved_to=last + SMALLEST_STEP) if last >= proposal.position else proposal


class Disputes:
    """They are kept apart from proposals, since a close whose only event was dropped leaves none."""

    def __init__(self, database: Database) -> None:
        self.by_line = Table(database, "dispute", Change)

    def record(self, updates: Sequence[DisputeUpdate], at: float) -> None:
        """Store what a session that ended `at` raised and settled. It has no say in a later session's dispute."""
        stored = self.by_line.items()
        for update in updates:
            earlier = stored.get(update.line)
            if earlier and earlier.source.at > at:
                continue
            if update.doubted:
                self.by_line.put(update.line, update.doubted)
            elif earlier:
                self.by_line.remove(update.line)
