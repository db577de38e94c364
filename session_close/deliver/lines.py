"""Reading which lines of a project's memory still hold, with their marks."""

import os
import re

from msgspec.structs import replace

from session_close.base import words
from session_close.base.text import DAY, iso_date, shorten
from session_close.context import Context
from session_close.deliver.resume import FileKind, KnownLine, KnownMemory
from session_close.git import checkout
from session_close.git.branches import Branches
from session_close.markdown import bullet
from session_close.markdown.document import Document, Item
from session_close.memory import fixes, project_memory, reading, status, topics
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging import notes
from session_close.model.project import Project

_OVER_ONCE_DONE = ("backlog", "gotchas", "decisions", "rules")
_PARENT_CHARACTERS = 50
_BEHIND_STATUS = 7 * DAY  # a line that is this much older than the date above it gets its own
# A hook has no time to read the whole journal. `check` and a close do, and so also date lines that are older.
_RECENT_WRITES = 200
_RECENT_DECISIONS = 100
_SECONDS_IN_A_HOOK = 0.25
_SECONDS = 5


def read(context: Context, project: Project, branches: Branches | None) -> KnownMemory:
    if project.tells == "nothing":
        return KnownMemory()
    recent_writes = context.store.journal.latest(project.key, _RECENT_WRITES)
    memory = ProjectMemory(context, project, recent_writes, for_telling=True)
    gone = fixes.search(memory, memory.history, _SECONDS_IN_A_HOOK if context.is_hook else _SECONDS)
    marks = _with_disputes(memory, fixes.marks(gone))
    status_items = [item for document in memory.own_documents for item in document.items_in("status")]
    status_at = max(map(memory.time_of, status_items), default=0.0)
    for item in status_items:
        if 0 < memory.time_of(item) < status_at - _BEHIND_STATUS and not status.from_git(item):
            marks.setdefault(item.id, f"as of {iso_date(memory.time_of(item))}")
    waiting_notes, told_notes = _notes(context, memory, marks)
    lines = lines_of(memory, marks)
    if project.tells == "rules":
        return KnownMemory([line for line in lines if line.role == "rules" and not line.is_teams])
    copies = reading.default_branch_copies(context, project, branches)
    if copies:
        lines += lines_of(memory.but(project=replace(project, shared_file=copies[0].path), documents=copies), {})

    lines = _without_status_of_elsewhere(project, _without_shared_copies(lines))
    known = KnownMemory(lines, unreadable=memory.unreadable, is_hurried=context.is_hook and bool(gone.problem))
    known.waiting_notes, known.notes = waiting_notes, told_notes
    for document in memory.documents:
        known.warnings += document.conflict_warnings()
        if file_kind(memory, document) == "host" and document.field("description"):
            known.host_files.append((document.path, document.field("description")))
    known.status_at = status_at
    decided = [change.after for _, change in memory.history.applied if change.after and change.type == "DECISION"]
    known.decided = decided[-_RECENT_DECISIONS:]
    for closed in memory.history.sessions:
        if project.key in closed.heads:
            known.closed_head = closed.heads[project.key]
            known.closed_branch = closed.source.branch if closed.checked_out else ""
            known.closed_at = closed.source.at
    return known


def _notes(context: Context, memory: ProjectMemory, marks: dict[str, str]) -> tuple[int, list[tuple[str, str]]]:
    """Count the notes that wait, and word those that may be told. A line that one replaces gets a mark."""
    if not memory.notes:
        return 0, []
    changes = {change.note: change for change in notes.merged(memory)[0] if change.note}
    told = []
    for note in memory.notes:
        change = changes.get(note.id)
        if not (change and change.selected and note.told):
            continue
        text = note.told
        # Which line it replaces is the agent's word too, so the user's must at least touch on that line.
        if change.before and words.terms(change.before) & words.terms(
            note.verdict.evidence.quote + " " + note.told.partition('"')[2]
        ):
            marks[change.target] = project_memory.dispute_mark(change)
            text += f" (on the line: {shorten(change.before, _PARENT_CHARACTERS)})"
        told.append((note.source.id, text))
    return len(changes), told


def _with_disputes(memory: ProjectMemory, marks: dict[str, str]) -> dict[str, str]:
    for _, item in memory.items:
        dispute = memory.dispute_of(item)
        if dispute:
            marks[item.id] = "; ".join(filter(None, [project_memory.dispute_mark(dispute), marks.get(item.id)]))
    return marks


def _without_status_of_elsewhere(project: Project, lines: list[KnownLine]) -> list[KnownLine]:
    """Leave out the lines that give another checkout's branch or uncommitted files as the present ones."""
    repository = checkout.of(project)
    if repository is None:
        return lines
    current = repository.branch() or "detached HEAD"
    branches = status.branches_of([line.text for line in lines if line.from_git], current)
    # A value may go on after the name, as in "`main` (clean)".
    names_current = re.compile(rf"[`*_]*{re.escape(current)}(?![\w/-]|\.\w)")
    return [line for line in lines if not line.from_git or names_current.match(branches[line.text])]


def lines_of(memory: ProjectMemory, marks: dict[str, str]) -> list[KnownLine]:
    """List memory's lines in the order of their files, without those that are done with. `marks` is by item id."""
    kinds = {document.path: file_kind(memory, document) for document in memory.documents}
    teams = {document.path for document in memory.documents if memory.is_teams(document)}
    lines = []
    above: list[Item] = []  # the items that the current one is nested in
    for document, item in memory.items:
        above = above[: item.line.depth]
        role = _role(document, item)
        is_over = role in _OVER_ONCE_DONE and any(one.is_finished for one in (*above, item))
        if not (is_over or item.is_outdated_placeholder or document.is_label(item)):
            line = KnownLine(
                text=item.text,
                role=role,
                heading=item.section.name,
                file=document.path,
                kind=kinds[document.path],
                context=_context(document, item, above),
                from_git=status.from_git(item),
                caveat=marks.get(item.id, ""),
                is_teams=document.path in teams,
                branch=origin.source.branch
                if role == "status" and (origin := memory.history.of(item.text).origin)
                else "",
            )
            lines.append(line)
        above.append(item)
    return lines


def _without_shared_copies(lines: list[KnownLine]) -> list[KnownLine]:
    """Leave out a shared line that a private file has too, as when a teammate shares what both had saved."""
    shared_kinds = ("shared", "shared-topic")
    if not any(line.kind in shared_kinds for line in lines):
        return lines
    private = {_as_told(line) for line in lines if line.kind in ("main", "topic")}
    return [line for line in lines if line.kind not in shared_kinds or _as_told(line) not in private]


def _as_told(line: KnownLine) -> tuple[str, ...]:
    """Return what a line tells an agent, whichever file it is in."""
    return line.role, bullet.key((line.context + line.text).replace("›", "")), line.caveat


def file_kind(memory: ProjectMemory, document: Document) -> FileKind:
    if document.path in memory.project.own_files or memory.is_private(document):
        return "main"
    if memory.is_shared(document):
        return "shared" if document is memory.lasting else "shared-topic"
    if memory.is_personal(document):
        return "personal"
    if os.path.dirname(document.path) == memory.project.cloned_dir and document.name.startswith("project_"):
        return "shared"
    return "topic" if topics.topic_of(memory.project, document.place) else "host"


def _role(document: Document, item: Item) -> str:
    if item.section.role:
        return item.section.role
    # Claude Code files each of the user's corrections under this type: first the rule, then why and how.
    if item is document.items[0] and document.field("type").lower() == "feedback":
        return "rules"
    return ""


def _context(document: Document, item: Item, above: list[Item]) -> str:
    """Put before a line what its place tells: "Planned › " under a subheading, or "[ ] " outside the backlog."""
    if above:
        context = f"{shorten(above[-1].text, _PARENT_CHARACTERS)} › "
    elif (label := shorten(Fact(document, item).label, _PARENT_CHARACTERS)) or item.section.inherited:
        subheading = item.section.name if item.section.inherited else ""
        context = "".join(f"{name} › " for name in (subheading, label) if name)
    elif item is not document.items[0] and item.text.startswith(project_memory.EXPLANATIONS):
        context = f"{shorten(document.items[0].text, _PARENT_CHARACTERS)} › "
    else:
        context = ""
    if item.line.box and item.section.role != "backlog":
        context += "[x] " if item.done else "[ ] "
    return context
