"""A catch-up's memory as the sessions so far would leave it, and the one proposal that it ends in."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.text import count
from session_close.close import cleanup, index, present, reconcile
from session_close.close.merging.pending import doubted
from session_close.close.net_changes import LineKey, NetChanges, NetOffers, line_key
from session_close.context import Context
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.memory import reading
from session_close.memory.history import WriteHistory
from session_close.memory.project_memory import ProjectMemory
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Change, ClosedSession, Proposal, Source, Write
from session_close.review import preview
from session_close.review.approval import Review
from session_close.review.proposals import numbered
from session_close.store import proposals


class Trial:
    """Takes one session's proposal after another. `net` and `offers` keep what they amount to against `real`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._writes = list(context.store.journal.writes())
        self._rejections: dict[str, list[Change]] = {}
        self._changed: dict[str, Document] = {}  # by path
        self._changed_paths: dict[str, list[str]] = {}  # by project key
        self.real: dict[str, ProjectMemory] = {}  # by project key
        self.net = NetChanges(self.real)
        self.offers = NetOffers()

    def memory(self, project: Project, git: GitFacts) -> ProjectMemory:
        """Return a project's memory on trial. Its files stay where they were for the project's first session."""
        if project.key not in self.real:
            self.real[project.key] = reading.read_memory(self._context, project, self._writes)
            self._rejections[project.key] = self._context.store.proposals.rejections(project.key)
            self._changed_paths[project.key] = []
        real = self.real[project.key]

        documents = {document.path: document for document in real.documents}
        paths = [*documents, *self._changed_paths[project.key], project.personal_file]
        for path in paths:
            if path in self._changed:
                documents[path] = self._changed[path]
        rejections = self._rejections[project.key]
        history = WriteHistory(project.key, self._writes, rejections, self._context.now())
        return real.with_files(list(documents.values()), history, git)

    def take(self, proposal: Proposal) -> None:
        """Go on as if one session's ticked changes had been written."""
        # The lines below a moved one cannot be followed, so such a move is only offered.
        ticked = tuple(change for change in proposal.selected if not _moves_nested_lines(change))
        made = self._make(replace(proposal, changes=ticked))
        self._writes.append(self._as_write(proposal, made))
        self.net.take(made)

        self.offers.settle(made, proposal.sessions[-1].kept)
        made_numbers = {change.n for change in made}
        for change in proposal.changes:
            # What is over the budget is worked out again at the end.
            if change.n not in made_numbers and change.origin != "budget":
                self.offers.take(change)
        for dropped in proposal.dropped:
            self.offers.drop(dropped)

    def _make(self, proposal: Proposal) -> list[Change]:
        """Edit the files on trial, and return the changes that fitted."""
        needed = preview.needed_files(proposal)
        files = {path: self._data(path) for path in needed}
        result = preview.preview(files, proposal, self._context.config)
        for edit in result.edits:
            project, place = needed[edit.path]
            headings = project.headings_for(edit.path, self._context.config.headings)
            self._changed[edit.path] = Document(edit.path, edit.after, headings, place)
            changed_paths = self._changed_paths[project.key]
            if edit.path not in changed_paths:
                changed_paths.append(edit.path)
        return [change for change in proposal.changes if change.n not in result.conflicts]

    def _data(self, path: str) -> bytes | None:
        if path in self._changed:
            return self._changed[path].data
        return fs.read_bytes(Path(path), SIZE_LIMIT)

    def _as_write(self, proposal: Proposal, made: Sequence[Change]) -> Write:
        return Write(
            id=proposal.id,
            at=self._context.now(),
            origin=proposal.origin,
            extractor=proposal.extractor,
            projects={project.key: project.name for project in proposal.projects},
            sessions=proposal.sessions,
            files=(),
            applied=tuple(made),
        )


def _moves_nested_lines(change: Change) -> bool:
    return bool(change.to_file and change.nested)


def net_proposal(context: Context, trial: Trial, closes: Sequence[Proposal]) -> Proposal:
    memories = list(trial.real.values())
    changes, dropped = trial.offers.combined_with(trial.net)
    changes = _within_budgets(context, trial, changes)
    latest = closes[-1].latest_source if closes else Source()
    changes = [_with_source(change, latest) for change in changes]

    by_rules = bool(closes) and all(close.origin == "rules" for close in closes)
    extractors = dict.fromkeys(close.extractor for close in closes)
    made = Proposal(
        id=proposals.new_id() if changes else "",
        created=context.now(),
        origin="rules" if by_rules else "model",
        extractor=", ".join(extractors),
        projects=tuple(memory.project for memory in memories),
        sessions=_sessions(closes, trial),
        changes=numbered(changes),
        dropped=tuple(dropped),
        warnings=_warnings(closes),
        input_tokens=sum(close.input_tokens for close in closes),
        output_tokens=sum(close.output_tokens for close in closes),
    )
    made = index.index(made, memories)
    made = _without_conflicts(context, made)
    return cleanup.cleanup(context, made, memories, None)


def _within_budgets(context: Context, trial: Trial, changes: list[Change]) -> list[Change]:
    result = []
    for key, memory in trial.real.items():
        own = [change for change in changes if change.project == key]
        if own:
            result += reconcile.within_budget(context, memory, own)
    return result


def _with_source(change: Change, latest: Source) -> Change:
    """Credit a change that no session made, such as a move for the budget, to the latest one."""
    if change.source.id:
        return change
    return replace(change, source=latest)


def _sessions(closes: Sequence[Proposal], trial: Trial) -> tuple[ClosedSession, ...]:
    """List the sessions, each with only those of its confirmed Status lines that no later one replaced."""
    standing: set[LineKey] = set()
    for real in trial.real.values():
        on_trial = trial.memory(real.project, real.git)
        for document, item in on_trial.items:
            standing.add(line_key(real.project.key, document.place, item.text))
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
    changes = []
    for change in made.changes:
        if change.n in conflicts:
            change = doubted(change, conflicts[change.n])
        changes.append(change)
    return replace(made, changes=tuple(changes))
