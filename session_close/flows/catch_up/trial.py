"""The memory and its history as the sessions so far would leave them. Nothing here reaches the disk."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.flows import memory_files
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Change, Proposal
from session_close.model.write import Write
from session_close.reconcile import preview
from session_close.reconcile.net_changes import NetChanges
from session_close.reconcile.net_offers import NetOffers
from session_close.reconcile.project_memory import ProjectMemory
from session_close.reconcile.write_history import WriteHistory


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
            self.real[project.key] = memory_files.read_memory(self._context, project, self._writes)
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
