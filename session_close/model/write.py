"""A write: the history of one approval. It holds no path of this machine, so it can travel."""

from msgspec import Struct

from session_close.model.project import Project
from session_close.model.proposal import Change, ClosedSession, ProposalOrigin, Source


class WrittenFile(Struct, frozen=True):
    project: str  # a Project.key
    place: str


class Write(Struct, frozen=True, kw_only=True):
    """One journal entry: what was approved, what was left out, and which sessions that closed."""

    id: str  # the proposal's
    at: float
    origin: ProposalOrigin
    extractor: str
    projects: dict[str, str]  # key to name
    sessions: tuple[ClosedSession, ...] = ()
    files: tuple[WrittenFile, ...]  # in the order of the undo images
    applied: tuple[Change, ...]
    declined: tuple[Change, ...] = ()
    head: str = ""  # the commit that was checked out, if no session says so
    undone: float = 0.0
    moved_to: float = 0.0  # its position, if `at` would have put it before a write that it followed
    elsewhere: bool = False  # it was made on another machine, and came with a sync

    @property
    def position(self) -> float:
        """Where it stands in the journal: after every write that its machine had, and otherwise by the clock."""
        return self.moved_to or self.at

    @property
    def latest_source(self) -> Source:
        return self.sessions[-1].source if self.sessions else Source()

    def concerns(self, project: Project) -> bool:
        return project.key in self.projects


class Receipt(Struct, frozen=True):
    """What a write or an undo tells its caller."""

    id: str  # what `undo` takes
    files: tuple[str, ...]  # paths
    changes: int
    warnings: tuple[str, ...] = ()
    is_waiting: bool = False  # nothing was ticked, so the proposal is as it was; the warning says how to go on
