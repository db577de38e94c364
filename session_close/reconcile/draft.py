"""The files as the changes so far leave them. `preview` makes each change here, and nothing reaches the disk."""

from collections.abc import Mapping

from session_close import fs
from session_close.config import Config
from session_close.errors import SessionCloseError
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.memory.splice import skeleton
from session_close.model.proposal import Change, FileEdit, Proposal
from session_close.reconcile import conflicts as merge_conflicts
from session_close.reconcile import set_up, steps
from session_close.reconcile.project_file import ProjectFile, first_content
from session_close.text import digest

Files = Mapping[str, bytes | None]  # by path; None for a file that does not exist


class Draft:
    """Each method makes one kind of edit. A change that does not fit goes in `conflicts`, by number, with why."""

    def __init__(self, files: Files, aliases: Mapping[str, str], config: Config, proposal: Proposal) -> None:
        self._index_lines = proposal.index_lines
        self._proposed_at = proposal.created
        self.conflicts: dict[int, str] = {}
        self._original = files
        self._aliases = aliases
        self._config = config
        self._changed: dict[str, bytes | None] = {}

    def document(self, file: ProjectFile) -> Document:
        return self._parsed(file, self._data(file))

    def _parsed(self, file: ProjectFile, data: bytes | None) -> Document:
        return Document(file.path, data, file.project.headings_for(file.path, self._config.headings), file.place)

    def is_index(self, file: ProjectFile) -> bool:
        return file.index_file is not None and self._first_name(file.index_file) == self._first_name(file)

    def put(self, file: ProjectFile, data: bytes) -> None:
        self._changed[self._first_name(file)] = data

    def set_up(self, file: ProjectFile, change: Change) -> None:
        data = set_up.apply(self._data(file), file.path, change)
        if data is None:
            self.conflicts[change.n] = "the project was shared in another file after the proposal was made"
        else:
            self.put(file, data)

    def settle(self, file: ProjectFile, sides: list[Change]) -> None:
        data, conflicts = merge_conflicts.settle(self.document(file), sides)
        self.conflicts.update(conflicts)
        if len(conflicts) < len(sides):
            self.put(file, data)

    def delete(self, change: Change, digests: Mapping[str, str]) -> bool:
        """Delete the files, unless one has changed since it was offered. Returns whether they were deleted."""
        for path, expected in digests.items():
            data = self._original[path]
            if data is not None and digest(data) != expected:
                self.conflicts[change.n] = "the file was changed after the proposal was made"
                return False
        for path in digests:
            self._changed[path] = None
        return True

    def remove(self, file: ProjectFile) -> None:
        self._changed[self._first_name(file)] = None

    def splice(self, file: ProjectFile, changes: list[Change]) -> bool:
        """Make the changes in a file, which need not exist yet. Returns whether that altered it."""
        if self._is_deleted(file):
            for change in changes:
                self.conflicts[change.n] = "another selected change deletes this file"
            return False
        before = self._data(file) or self._first_content(file)
        document = self._parsed(file, before)
        is_shared = file.project.is_shared(file.path)
        after, conflicts = steps.apply(document, changes, self._proposed_at, shared=is_shared)
        self.conflicts.update(conflicts)
        if after == before:
            return False
        self.put(file, after)
        return True

    def complete_move(self, source: Document, destination: ProjectFile, change: Change) -> None:
        """Give a moved line the nested lines and the tick that it had in `source`."""
        if not change.nested and not source.by_id[change.target].done:
            return
        data = steps.complete_move(source, self.document(destination), change)
        if data is None:
            self.conflicts[change.n] = "the lines below it cannot move with it; move it by hand"
        else:
            self.put(destination, data)

    def tick_off(self, file: ProjectFile, change: Change) -> None:
        data = steps.ticked_off(self.document(file), change)
        if data is None:
            self.conflicts[change.n] = "it cannot be marked as done"
        else:
            self.put(file, data)

    def edits(self) -> tuple[FileEdit, ...]:
        edits = []
        for path, data in self._changed.items():
            if len(data or b"") > SIZE_LIMIT:
                raise SessionCloseError(f"{path} would be over the limit of {SIZE_LIMIT // fs.MB} MB.", "Split it.")
            if data != self._original[path]:
                edits.append(FileEdit(path, self._original[path], data))
        return tuple(edits)

    def _is_deleted(self, file: ProjectFile) -> bool:
        path = self._first_name(file)
        return path in self._changed and self._changed[path] is None

    def _first_content(self, file: ProjectFile) -> bytes:
        if self.is_index(file):
            return skeleton(file.project.name, frontmatter=False)
        return first_content(file.project, file.place, self._index_lines)

    def _first_name(self, file: ProjectFile) -> str:
        """Return the one path under which a file is edited, however many links lead to it."""
        return self._aliases.get(file.path, file.path)

    def _data(self, file: ProjectFile) -> bytes | None:
        return self._changed.get(self._first_name(file), self._original[file.path])
