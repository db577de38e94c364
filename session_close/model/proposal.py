"""Changes that wait for approval. A change holds intent, never offsets, so it outlives edits to the file."""

from typing import Literal

from msgspec import Struct

from session_close.model.event import Handoff
from session_close.model.project import Project

ChangeOp = Literal["add", "revise", "complete", "retire", "delete"]
Origin = Literal["event", "git", "passed-over", "cleanup"]
Strategy = Literal["REPLACE", "MERGE-LIST", "PRESERVE"]


class Excerpt(Struct, frozen=True):
    role: str
    text: str
    quoted: bool = False


class Evidence(Struct, frozen=True):
    quote: str = ""
    speaker: str = ""  # user, assistant, tool or git; empty if the quote was not found or not checked
    at: float = 0.0
    turn: str = ""
    context: tuple[Excerpt, ...] = ()  # the turns around the quote


class Change(Struct, frozen=True, kw_only=True):
    n: int = 0
    project: str  # a Project.key
    file: str
    section: str  # the heading's name as the file has it, or will
    strategy: Strategy = "PRESERVE"
    op: ChangeOp
    before: str | None = None  # the item's text; for a delete, what the files are
    after: str | None = None
    proposed: str = ""  # what `after` was before the user reworded it
    selected: bool = True
    rejected: bool = False  # for good
    warnings: tuple[str, ...] = ()
    origin: Origin = "event"
    type: str = ""
    failed_gates: tuple[str, ...] = ()
    evidence: Evidence = Evidence()
    target: str = ""  # the id of the item that `before` is the text of
    nested: tuple[str, ...] = ()  # the items below the target, which a retire takes with it
    deletes: tuple[tuple[str, str], ...] = ()  # for a delete: each path, and a digest of its content


class Dropped(Struct, frozen=True):
    claim: str
    reason: str
    rescue: Change | None = None  # what it becomes if the user wants it after all


class Source(Struct, frozen=True):
    """The session that a proposal or a write came from."""

    id: str = ""
    agent: str = ""
    at: float = 0.0
    branch: str = ""
    transcript: str = ""
    turns: tuple[str, ...] = ()  # the ids of the turns that it closes
    heads: dict[str, str] = {}  # by project key: the commit that was checked out
    checked_out: bool = False  # that commit was on `branch`


class Proposal(Struct, frozen=True, kw_only=True):
    id: str
    created: float
    source: Source = Source()
    extractor: str  # events, api, claude, rules or tidy
    projects: tuple[Project, ...]
    changes: tuple[Change, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    kept: tuple[tuple[str, str], ...] = ()  # the file and text of each Status line that was confirmed
    handoff: Handoff = Handoff()  # for the session record
    warnings: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def selected(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if change.selected)


class FileEdit(Struct, frozen=True):
    """One file as it is and as it would be. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None


class Preview(Struct, frozen=True):
    """The selected changes, merged into the files as they are now. This is what is shown and what is written."""

    edits: tuple[FileEdit, ...] = ()
    conflicts: dict[int, str] = {}  # by change number: why it no longer fits; such a change is not in `edits`
    warnings: tuple[str, ...] = ()


class Receipt(Struct, frozen=True):
    id: str  # what `undo` takes
    files: tuple[str, ...]
    changes: int
    warnings: tuple[str, ...] = ()


class Write(Struct, frozen=True, kw_only=True):
    """One journal entry: what was approved, what was left out, and where it came from."""

    id: str  # the proposal's
    at: float
    source: Source
    extractor: str
    projects: tuple[Project, ...]
    files: tuple[str, ...]
    applied: tuple[Change, ...]
    declined: tuple[Change, ...] = ()
    kept: tuple[tuple[str, str], ...] = ()
    undone: float = 0.0

    def concerns(self, project: Project) -> bool:
        return any(own.key == project.key for own in self.projects)
