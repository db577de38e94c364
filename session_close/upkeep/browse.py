"""`show` and `browse`: a project's files and lines, and the proposal that the user's own edits of them make."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.errors import SessionCloseError
from session_close.close import index
from session_close.context import Context
from session_close.markdown import bullet, sections
from session_close.markdown.document import Document
from session_close.memory import topics, traces
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.memory.traces import Committed, Step
from session_close.merging import rearranging
from session_close.merging.pending import PendingChanges
from session_close.model.event import Event
from session_close.model.project import Project
from session_close.model.proposal import Change, Evidence, Proposal, Source, under_label
from session_close.redact import redact
from session_close.redact.scan import MARK
from session_close.review.proposals import of_command

FileKind = Literal["main", "private", "shared", "topic", "personal", "index", "other"]


class ShownFile(Struct, frozen=True):
    document: Document
    kind: FileKind
    text: str  # redacted


def files(context: Context, project: Project) -> list[ShownFile]:
    """List the project's memory files that exist, the main file first and the personal one last."""
    memory = ProjectMemory(context, project, writes=())
    shown = []
    for document in memory.documents:
        if document.data is not None:
            text = redact("".join(document.lines))
            shown.append(ShownFile(document, _kind(memory, document), text))
    return shown


def _kind(memory: ProjectMemory, document: Document) -> FileKind:
    if document is memory.main:
        return "main"
    if memory.is_shared(document):
        return "shared"
    if memory.is_personal(document):
        return "personal"
    if memory.is_index(document):
        return "index"
    if memory.is_private(document):
        return "private"
    if topics.topic_of(memory.project, document.place):
        return "topic"
    return "other"


class Destination(Struct, frozen=True):
    """A section of the main file, or a topic."""

    section: str = ""
    topic: str = ""


class Browser:
    """One project's memory as it was read. Each edit returns a change, or raises why the line cannot take it."""

    def __init__(self, context: Context, project: Project) -> None:
        self._context = context
        self._memory = ProjectMemory(context, project)
        self.project = project
        self.facts = list(self._memory.by_id.values())

    def history(self, fact: Fact) -> tuple[Step, ...]:
        """List the changes that made a line, newest first. One that was written by hand has none."""
        return traces.steps_of(self._memory, fact.item.text)

    def committed(self, fact: Fact) -> Committed | None:
        """Say who committed a shared line."""
        return traces.committed(self._memory, fact.item)

    def reword(self, fact: Fact, text: str, earlier: Change | None = None) -> Change | None:
        """Reword a line, which keeps the destination of an `earlier` edit. None if that leaves it as it is."""
        wording = bullet.clean(text)
        if not wording:
            raise SessionCloseError("The wording cannot be empty.", "To remove the line, retire it.")
        if MARK in fact.item.text:
            raise SessionCloseError("The line holds a secret.", "Edit it by hand.")
        change = self._memory.change("revise", fact.document, fact.item, wording)
        if earlier and earlier.to_file:
            change = change.sent_to(earlier.to_file, earlier.to_section)
        if wording not in (fact.item.text, under_label(change.label, fact.item.text)):
            return replace(change, evidence=Evidence(wording, "user", self._context.now()))
        if change.to_file:
            return replace(change, op="move")
        return None

    def retire(self, fact: Fact) -> Change:
        if fact.item.line.holds_verbatim:
            raise SessionCloseError("The item holds code or a table.", "Remove it by hand.")
        return self._memory.change("retire", fact.document, fact.item)

    def destinations(self, fact: Fact) -> list[Destination]:
        """List the sections and the topics that a line can go to."""
        memory = self._memory
        document = memory.lasting if memory.is_shared(fact.document) else memory.main
        if memory.is_personal(fact.document) or memory.is_private(fact.document):
            document = fact.document
        names = [memory.section_in(document, role)[1] for role in sections.NAMES]
        names += [section.name for section in document.sections if section.level > 1 and not section.closed]
        found = [Destination(section=name) for name in dict.fromkeys(names)]
        if self.can_go_to_topic(fact):
            found += [Destination(topic=topic) for topic in memory.topic_names()]
        return found

    def can_go_to_topic(self, fact: Fact) -> bool:
        has_no_topics = self._memory.is_personal(fact.document) or self._memory.is_private(fact.document)
        return topics.can_leave_main_file(fact.item) and not has_no_topics

    def move(self, fact: Fact, destination: Destination, earlier: Change | None = None) -> Change:
        """Move a line, which keeps the wording of an `earlier` edit."""
        event = Event("DECISION", "", "", "move", destination.section, fact.item.id, topic=destination.topic)
        pending = PendingChanges(self._memory, Source())
        rearranging.rearrange(pending, event)
        if pending.changes:
            move = pending.changes[0]
        else:
            refused = pending.dropped[0]
            if refused.rescue is None:
                raise SessionCloseError(
                    f"It cannot move: {refused.reason}.", "Choose another place, or move it by hand."
                )
            move = refused.rescue
        if earlier and earlier.op == "revise":
            return earlier.sent_to(move.to_file, move.to_section)
        # What casts doubt on an extractor's move casts none on the user's.
        return replace(move, selected=True, warnings=())

    def proposal(self, changes: Iterable[Change]) -> Proposal:
        """Make the edits into a proposal for the usual review. Nothing is saved."""
        now = self._context.now()
        own = [replace(change, origin="user", source=Source(at=now)) for change in changes]
        return index.index(of_command("browse", self.project, own, created=now), [self._memory])
