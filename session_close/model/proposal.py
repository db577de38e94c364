"""Changes that wait for approval, and the write that an approval leaves in the history.

A change holds intent, never offsets, so it outlives edits to the file. It names its file by a place (see `places`) and
carries its own source, so one proposal can span many sessions, and a write can travel.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.text import count
from session_close.model import places
from session_close.model.event import Handoff
from session_close.model.project import Project

ChangeOp = Literal["add", "revise", "complete", "retire", "delete", "move", "merge"]
Origin = Literal["event", "git", "passed-over", "cleanup", "budget", "user", "setup", "conflict", "sync"]
VERBATIM_ORIGINS = ("setup", "conflict")
Strategy = Literal["REPLACE", "MERGE-LIST", "PRESERVE"]
# Who chose a proposal's changes: the caller with its own events, a model that we ran, the offline rules, or a command.
ProposalOrigin = Literal["caller", "model", "rules", "tidy", "remember", "browse", "share", "resolve", "sync", "notes"]
MAIN_FILE_DESCRIPTION = "status, backlog, decisions and gotchas; read before working on it"
FIRES_TOO_OFTEN = "this guard would have fired in over half of the past sessions"


def under_label(label: str, text: str) -> str:
    """Keep with a line the label or subheading that it leaves behind."""
    return f"**{label}:** " + text.removeprefix(f"**{label}:** ") if label else text


class Excerpt(Struct, frozen=True):
    role: str
    text: str
    quoted: bool = False


class Evidence(Struct, frozen=True):
    quote: str = ""
    speaker: str = ""  # user, assistant, tool, git or file; empty if the quote was not found or not checked
    at: float = 0.0
    turn: str = ""
    context: tuple[Excerpt, ...] = ()  # the turns around the quote
    file: str = ""  # the tracked file that has the quote, by its path in the checkout


class Verdict(Struct, frozen=True):
    """What code makes of one event."""

    evidence: Evidence = Evidence()
    veto: str = ""  # why the event is dropped
    doubts: tuple[str, ...] = ()  # why it starts unticked
    notes: tuple[str, ...] = ()  # warnings that leave it ticked


class Source(Struct, frozen=True):
    """The session that a change came from. Without a transcript it has no id, and in `tidy` no time either."""

    id: str = ""
    agent: str = ""
    at: float = 0.0
    branch: str = ""


class MergedLine(Struct, frozen=True):
    """One of the further lines that a merge replaces."""

    file: str
    target: str
    text: str


class GuardTrial(Struct, frozen=True):
    """How often a new guard would have fired in the project's past sessions."""

    calls: int
    sessions: int  # that made those calls
    of: int  # the sessions that it was tried on
    examples: tuple[str, ...] = ()  # a few of the calls, from the latest sessions

    @property
    def summary(self) -> str:
        if not self.of:
            return "no past session to try this guard on"
        if not self.calls:
            return f"would have stopped nothing in {count(self.of, 'session')}"
        return f"would have stopped {count(self.calls, 'call')} in {self.sessions} of {count(self.of, 'session')}"


class Change(Struct, frozen=True, kw_only=True):
    n: int = 0
    project: str  # a Project.key
    file: str  # a place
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
    passed_gates: tuple[str, ...] = ()  # only those that the extractor judged
    source: Source = Source()
    evidence: Evidence = Evidence()
    target: str = ""  # the id of the item that `before` is the text of
    twins: int = 0  # how many other items of its section say the same; its id holds only while they stay
    nested: tuple[str, ...] = ()  # the items below the target, which a retire takes with it
    label: str = ""  # that the target stands under, such as "Never", and that it must not leave behind
    deletes: tuple[tuple[str, str], ...] = ()  # for a delete: each place, and a digest of its content
    to_file: str = ""  # the place that the item goes to, if it does not stay where it is
    to_section: str = ""
    merged: tuple[MergedLine, ...] = ()
    done: bool = False  # the item ends up ticked off, as when a later session of a catch-up finished it
    private: bool = False  # the line is meant never to be shared
    note: str = ""  # the id of the note that it came from
    guard: GuardTrial | None = None  # if it makes or changes one

    def aimed_at(self, op: ChangeOp, target: str, before: str, after: str | None = None) -> "Change":
        """Make a step that has this change's number and reasons, and is about another line."""
        return replace(self, op=op, target=target, twins=0, before=before, after=after)

    def sent_to(self, place: str, section: str) -> "Change":
        """Have the change leave its line in this file and section. One that is ticked off is no longer "Open"."""
        if self.op == "add":
            return replace(self, file=place, section=section)
        if (place, section) == (self.file, self.section):
            after = self.without_label(self.text) if self.to_file else self.after
            return replace(self, to_file="", to_section="", after=after)
        after = self.after if self.op == "complete" else under_label(self.label, self.text)
        return replace(self, to_file=place, to_section=section, after=after)

    def without_label(self, text: str) -> str:
        """Take off the label that `sent_to` puts in front of a text."""
        return text.removeprefix(under_label(self.label, ""))

    @property
    def ends_done(self) -> bool:
        return self.done or self.op == "complete"

    @property
    def is_verbatim(self) -> bool:
        """Whether it edits a file as plain text, and so states no fact: a setting, or one side of a merge conflict."""
        return self.origin in VERBATIM_ORIGINS

    @property
    def has_wording(self) -> bool:
        """Whether it words a line, which a reviewer can then edit and move."""
        return self.op in ("add", "revise", "merge") and not self.is_verbatim

    @property
    def text(self) -> str:
        """The line as it ends up or, if it goes, as it was."""
        return self.after or self.before or ""

    @property
    def final_file(self) -> str:
        """The place in which it leaves its line."""
        return self.to_file or self.file

    @property
    def all_targets(self) -> tuple[str, ...]:
        own = (self.target,) if self.target else ()
        return (*own, *(line.target for line in self.merged))

    @property
    def old_texts(self) -> tuple[str, ...]:
        own = (self.before,) if self.before else ()
        return (*own, *(line.text for line in self.merged))


NOT_FOUND = "the quote was not found in the session"


class Dropped(Struct, frozen=True):
    claim: str
    reason: str
    rescue: Change | None = None  # what it becomes if the user wants it after all
    corrects: bool = False  # so a line that may be false stays


class DisputeUpdate(Struct, frozen=True):
    """A line that a doubted change disputes or, without one, whose dispute is settled."""

    line: str  # a ProjectMemory.line_key
    doubted: Change | None = None


class KeptLine(Struct, frozen=True):
    """A Status line that a session left standing."""

    project: str
    file: str
    text: str
    known_at: float | None = None  # when it was last shown to be true, if this session did not show that


class ClosedSession(Struct, frozen=True, kw_only=True):
    """What approving a proposal settles about one session, besides its changes."""

    source: Source
    projects: tuple[str, ...] = ()  # the keys of those that it is closed for
    turns: tuple[str, ...] = ()  # the ids of the turns that it closes
    heads: dict[str, str] = {}  # by project key: the commit that was checked out
    checked_out: bool = False  # that commit was on the session's branch
    had_uncommitted: bool = False  # so its lines may name what only the next commit has
    kept: tuple[KeptLine, ...] = ()
    disputes: tuple[DisputeUpdate, ...] = ()  # these count from the proposal on, whether or not it is approved
    confirmed: tuple[str, ...] = ()  # so do these: the keys of the lines that it gave the verdict to keep
    handoff: Handoff = Handoff()  # for the session record


class IndexLine(Struct, frozen=True):
    """What is said of a file: in MEMORY.md, if a change edits it and it is not listed, and at the top of a new one."""

    project: str
    file: str
    title: str
    description: str


class SeenFile(Struct, frozen=True):
    """A file when its proposal was first stored: the branch that was checked out, and a digest of its content."""

    branch: str
    digest: str


class Proposal(Struct, frozen=True, kw_only=True):
    id: str  # empty if there is nothing to review
    created: float
    origin: ProposalOrigin
    extractor: str  # for people to read: events, tidy, or an extractor's name
    projects: tuple[Project, ...]  # they say where the changes' places are on this machine
    sessions: tuple[ClosedSession, ...] = ()  # oldest first
    changes: tuple[Change, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    index_lines: tuple[IndexLine, ...] = ()
    warnings: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    notes: tuple[str, ...] = ()  # the ids of those that it settles, with or without a change
    seen: dict[str, SeenFile] = {}  # by path: its files that are in a checkout with a branch
    moved_to: float = 0.0  # its position, if `created` would have put it before something that it followed

    @property
    def position(self) -> float:
        """Where it stands once stored: after every earlier proposal and write, and otherwise by the clock."""
        return self.moved_to or self.created

    @property
    def selected(self) -> tuple[Change, ...]:
        return tuple(change for change in self.changes if change.selected)

    @property
    def latest_source(self) -> Source:
        return self.sessions[-1].source if self.sessions else Source()

    @property
    def proves_nothing(self) -> bool:
        """Whether a close's lack of changes is no sign that there was nothing to save."""
        # A quote that was not found is the extractor's failure, and the offline rules miss most of what a model finds.
        return self.origin == "rules" or any(dropped.reason == NOT_FOUND for dropped in self.dropped)

    def as_write(self, at: float, files: tuple["WrittenFile", ...] = ()) -> "Write":
        """Make the journal entry that applies the selected changes."""
        return Write(
            id=self.id,
            at=at,
            origin=self.origin,
            extractor=self.extractor,
            projects={project.key: project.name for project in self.projects},
            sessions=self.sessions,
            files=files,
            applied=self.selected,
        )

    def project_of(self, change: Change) -> Project:
        return next(project for project in self.projects if project.key == change.project)

    def path_of(self, change: Change) -> str:
        """Where the change's file is on this machine."""
        return places.path_of(self.project_of(change), change.file)

    def destination_of(self, change: Change) -> str:
        """Where the file that a change moves its item to is on this machine; empty if the item stays."""
        return places.path_of(self.project_of(change), change.to_file) if change.to_file else ""

    def is_shared(self, change: Change) -> bool:
        """Whether a change's line ends up in the team's files."""
        return places.is_shared(self.project_of(change), change.final_file)

    def deleted_paths(self, change: Change) -> dict[str, str]:
        """The files that a change deletes, each with the digest that its content must still have."""
        project = self.project_of(change)
        return {places.path_of(project, place): digest for place, digest in change.deletes}

    def kept_beside(self, change: Change) -> list[str]:
        """The Status lines that were confirmed, if this is a change to that Status."""
        if change.strategy != "REPLACE":
            return []
        texts = []
        for session in self.sessions:
            for line in session.kept:
                if line.project == change.project and line.file == change.file and line.text not in texts:
                    texts.append(line.text)
        return texts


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

    @property
    def has_changes(self) -> bool:
        """False for an entry that only closed its sessions."""
        return bool(self.files or self.applied)

    def concerns(self, project: Project) -> bool:
        return project.key in self.projects


class Receipt(Struct, frozen=True):
    """What a write or an undo tells its caller."""

    id: str  # what `undo` takes
    files: tuple[str, ...]  # paths
    changes: int
    warnings: tuple[str, ...] = ()
    is_waiting: bool = False  # nothing was ticked, so the proposal is as it was; the warning says how to go on
