"""The one function that makes both the text that is shown and the text that is written."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from session_close import fs
from session_close.config import Config
from session_close.errors import SessionCloseError
from session_close.memory import catalog
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.memory.splice import skeleton, splice
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, FileEdit, Preview, Proposal
from session_close.text import digest

Files = Mapping[str, bytes | None]
INDEX_PLACE = f"{places.MEMORY}:{catalog.INDEX}"


class ProjectFile(NamedTuple):
    project: Project
    place: str

    @property
    def path(self) -> str:
        return places.path_of(self.project, self.place)

    @property
    def index_file(self) -> "ProjectFile | None":
        """The index that should list this file; None for a file outside the memory folder."""
        if PurePath(self.path).parent != PurePath(self.project.memory_dir):
            return None
        return ProjectFile(self.project, INDEX_PLACE)


def needed_files(proposal: Proposal) -> dict[str, ProjectFile]:
    """Every file that `preview` may need, by its path."""
    needed = []
    for change in proposal.changes:
        file = _file_of(proposal, change)
        needed += [ProjectFile(file.project, place) for place, _ in change.deletes] or [file]
    needed = list(dict.fromkeys(needed))
    indexes = [file.index_file for file in needed if file.index_file]

    by_path: dict[str, ProjectFile] = {}
    for file in (*needed, *indexes):
        by_path.setdefault(file.path, file)
    return by_path


def preview(files: Files, proposal: Proposal, config: Config, aliases: Mapping[str, str] | None = None) -> Preview:
    """Merge the selected changes into `files`. `aliases` leads from a file's second name, as a link, to its first."""
    draft = _Draft(files, aliases or {}, config)
    line_changes: dict[ProjectFile, list[Change]] = {}
    for change in proposal.selected:
        file = _file_of(proposal, change)
        if change.op != "delete":
            line_changes.setdefault(file, []).append(change)
        elif draft.delete(change, proposal.deleted_paths(change)) and file.index_file:
            for removal in _index_removals(change, draft.document(file.index_file)):
                line_changes.setdefault(file.index_file, []).append(removal)

    edited = [file for file, changes in line_changes.items() if draft.splice(file, changes)]

    warnings: list[str] = []
    for file in edited:
        if not draft.is_index(file):
            warnings += over_budget(draft.document(file), config)
            _list_in_index(draft, file, proposal)
    indexes = {file.index_file.path: file.index_file for file in edited if file.index_file}
    for index in indexes.values():
        warnings += catalog.warnings(draft.document(index))
    return Preview(draft.edits(), draft.conflicts, tuple(warnings))


def over_budget(document: Document, config: Config) -> list[str]:
    lines = len(document.lines)
    size = len(document.data or b"")
    if config.within_budget(lines, size):
        return []
    return [
        f"{document.name} has {lines} lines and {size / 1024:.1f} KB, over the budget of {config.memory_lines} lines "
        f"or {config.memory_bytes / 1024:g} KB; `session-close tidy` looks for what can go."
    ]


class _Draft:
    """The files as the changes so far leave them, and the changes that did not fit."""

    def __init__(self, files: Files, aliases: Mapping[str, str], config: Config) -> None:
        self.conflicts: dict[int, str] = {}
        self._original = files
        self._aliases = aliases
        self._config = config
        self._changed: dict[str, bytes | None] = {}

    def document(self, file: ProjectFile) -> Document:
        return Document(file.path, self._data(file), self._config.headings, file.place)

    def is_index(self, file: ProjectFile) -> bool:
        return file.index_file is not None and self._first_name(file.index_file) == self._first_name(file)

    def put(self, file: ProjectFile, data: bytes) -> None:
        self._changed[self._first_name(file)] = data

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

    def splice(self, file: ProjectFile, changes: list[Change]) -> bool:
        """Make the changes in a file, which need not exist yet. Returns whether that altered it."""
        if self._changed.get(self._first_name(file), b"") is None:
            for change in changes:
                self.conflicts[change.n] = "another selected change deletes this file"
            return False
        wants_frontmatter = file.index_file is not None and not self.is_index(file)
        before = self._data(file) or skeleton(file.project.name, frontmatter=wants_frontmatter)
        document = Document(file.path, before, self._config.headings, file.place)
        latest_session = max(change.source.at for change in changes)
        after, conflicts = splice(document, changes, latest_session)
        self.conflicts.update(conflicts)
        if after == before:
            return False
        self.put(file, after)
        return True

    def edits(self) -> tuple[FileEdit, ...]:
        edits = []
        for path, data in self._changed.items():
            if len(data or b"") > SIZE_LIMIT:
                raise SessionCloseError(f"{path} would be over the limit of {SIZE_LIMIT // fs.MB} MB.", "Split it.")
            if data != self._original[path]:
                edits.append(FileEdit(path, self._original[path], data))
        return tuple(edits)

    def _first_name(self, file: ProjectFile) -> str:
        return self._aliases.get(file.path, file.path)

    def _data(self, file: ProjectFile) -> bytes | None:
        return self._changed.get(self._first_name(file), self._original[file.path])


def _file_of(proposal: Proposal, change: Change) -> ProjectFile:
    return ProjectFile(proposal.project_of(change), change.file)


def _list_in_index(draft: _Draft, file: ProjectFile, proposal: Proposal) -> None:
    if file.index_file is None:
        return
    index = draft.document(file.index_file)
    name = places.name_of(file.place)
    if catalog.lists(index, name):
        return
    for line in proposal.index_lines:
        if line.project == file.project.key and line.file == file.place:
            draft.put(file.index_file, catalog.with_entry(index, name, line.title, line.description))
            return


def _index_removals(deletion: Change, index: Document) -> list[Change]:
    """A deleted file takes its line in the index with it, unless that line also leads to something else."""
    name = places.name_of(deletion.file)
    links = catalog.links(index)
    leading_elsewhere = {link.item.id for link in links if link.target != name}
    own_items = {link.item.id: link.item for link in links if link.item.id not in leading_elsewhere}
    removals = []
    for item in own_items.values():
        has_children = item.line.stop != item.line.end
        if item.line.marker and not has_children:
            removals.append(replace(deletion, op="retire", file=index.place, target=item.id, before=item.text))
    return removals
