"""A catch-up's memory as the sessions so far would leave it, and the one proposal that it ends in."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.text import count
from session_close.close import cleanup, guard_history, index, present, reconcile
from session_close.close.net_changes import NetChanges, line_key
from session_close.context import Context
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.memory import reading
from session_close.memory.history import WriteHistory
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import notes
from session_close.merging.pending import doubted
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import ClosedSession, Proposal
from session_close.review import preview
from session_close.review.approval import Review
from session_close.review.proposals import numbered
from session_close.store import proposals


class Trial:
    """Takes one session's proposal after another. `net` keeps what they amount to against `real`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._writes = list(context.store.journal.writes())
        self._changed: dict[str, Document] = {}  # by path
        self._paths: dict[str, list[str]] = {}  # by project key: the files that its changes edited
        self.real: dict[str, ProjectMemory] = {}  # by project key
        self.net = NetChanges(self.real)

    def memory(self, project: Project, git: GitFacts) -> ProjectMemory:
        """Return a project's memory on trial. Its files stay where they were for the project's first session."""
        if project.key not in self.real:
            self.real[project.key] = reading.read_memory(self._context, project, self._writes)
            self.real[project.key].instructions = reading.read_instructions(self._context, project)
            self._paths[project.key] = []
        real = self.real[project.key]

        documents = {document.path: document for document in real.documents}
        for path in (*documents, *self._paths[project.key], project.personal_file):
            if path in self._changed:
                documents[path] = self._changed[path]
        history = WriteHistory(project.key, self._writes, real.history.rejections, self._context.now())
        return real.with_files(list(documents.values()), history, git)

    def take(self, proposal: Proposal) -> None:
        """Go on as if one session's ticked changes had been written."""
        # The lines below a moved one cannot be followed, so such a move is only offered.
        ticked = tuple(change for change in proposal.selected if not (change.to_file and change.nested))
        to_make = replace(proposal, changes=ticked)
        needed = preview.needed_files(to_make)
        files = {path: self._data(path) for path in needed}
        result = preview.preview(files, to_make, self._context.config)
        for edit in result.edits:
            project, place = needed[edit.path]
            headings = project.headings_for(edit.path, self._context.config.headings)
            self._changed[edit.path] = Document(edit.path, edit.after, headings, place)
            self._paths[project.key].append(edit.path)

        made = tuple(change for change in ticked if change.n not in result.conflicts)
        self._writes.append(replace(proposal, changes=made).as_write(self._context.now()))
        self.net.take(proposal, made)

    def _data(self, path: str) -> bytes | None:
        if path in self._changed:
            return self._changed[path].data
        return fs.read_bytes(Path(path), SIZE_LIMIT)


def net_proposal(context: Context, trial: Trial, closes: Sequence[Proposal]) -> Proposal:
    memories = list(trial.real.values())
    net, dropped = trial.net.result()
    changes = []
    for memory in memories:
        own = [change for change in net if change.project == memory.project.key]
        own, dropped_notes = notes.merged(memory, own)
        dropped += dropped_notes
        if own:
            changes += reconcile.within_budget(context, memory, own)
    # A change that no session made, such as a move for the budget, is credited to the latest one.
    changes = [
        change if change.source.id or not closes else replace(change, source=closes[-1].latest_source)
        for change in changes
    ]

    by_rules = bool(closes) and all(close.origin == "rules" for close in closes)
    extractors = dict.fromkeys(close.extractor for close in closes)
    made = Proposal(
        id=proposals.new_id() if changes else "",
        created=context.now(),
        origin="rules" if by_rules else "model" if closes else "notes",
        extractor=", ".join(extractors) or "notes",
        projects=tuple(memory.project for memory in memories),
        sessions=_sessions(closes, trial),
        changes=numbered(changes),
        dropped=tuple(dropped),
        notes=tuple(note.id for memory in memories for note in memory.notes),
        warnings=_warnings(closes),
        input_tokens=sum(close.input_tokens for close in closes),
        output_tokens=sum(close.output_tokens for close in closes),
    )
    made = index.index(made, memories)
    made = _without_conflicts(context, made)
    made = cleanup.cleanup(context, made, memories, None) if closes else made
    return guard_history.tried(context, made)


def _sessions(closes: Sequence[Proposal], trial: Trial) -> tuple[ClosedSession, ...]:
    """List the sessions, each with only those of its confirmed Status lines that no later one replaced."""
    standing = {
        line_key(key, document.place, item.text)
        for key, real in trial.real.items()
        for document, item in trial.memory(real.project, real.git).items
    }
    sessions = []
    for close in closes:
        closed = close.sessions[-1]
        kept = [line for line in closed.kept if line_key(line.project, line.file, line.text) in standing]
        sessions.append(replace(closed, kept=tuple(kept)))
    return tuple(sessions)


def _warnings(closes: Sequence[Proposal]) -> tuple[str, ...]:
    warnings = []
    left_open = [close for close in closes if not close.sessions[-1].projects]
    if left_open:
        warnings.append(
            f"Nothing could be proved in {count(len(left_open), 'session')}, which will stay open. "
            "Try another --extractor, or close them unread with --dismiss."
        )
    for close in closes:
        warnings += [warning for warning in close.warnings if warning != present.RULES_FOUND_NOTHING]
    return tuple(dict.fromkeys(warnings))


def _without_conflicts(context: Context, made: Proposal) -> Proposal:
    """Untick what does not fit the real files, as when they were edited meanwhile, so that the rest can be written."""
    conflicts = Review(context).preview(made).conflicts
    changes = [doubted(change, conflicts[change.n]) if change.n in conflicts else change for change in made.changes]
    return replace(made, changes=tuple(changes))
