"""The one function that makes both the text that is shown and the text that is written."""

import json
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from session_close import fs
from session_close.config import Config
from session_close.errors import SessionCloseError
from session_close.memory import catalog
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.memory.splice import skeleton
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, FileEdit, IndexLine, Preview, Proposal
from session_close.reconcile import conflicts as merge_conflicts
from session_close.reconcile import set_up, steps, topics
from session_close.text import digest, one_line, slug

Files = Mapping[str, bytes | None]
_FRONTMATTER = "---\nname: {name}\ndescription: {description}\nmetadata:\n  type: {kind}\n---\n"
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
        own_places = [place for place, _ in change.deletes] or [step.file for step in steps.of(change)]
        needed += [ProjectFile(file.project, place) for place in own_places]
    needed = list(dict.fromkeys(needed))
    indexes = [file.index_file for file in needed if file.index_file]

    by_path: dict[str, ProjectFile] = {}
    for file in (*needed, *indexes):
        by_path.setdefault(file.path, file)
    return by_path


def preview(files: Files, proposal: Proposal, config: Config, aliases: Mapping[str, str] | None = None) -> Preview:
    """Merge the selected changes into `files`. `aliases` leads from a file's second name, as a link, to its first."""
    conflicts = set_up.moves_without_their_setting(proposal)
    while True:
        fitting = [change for change in proposal.selected if change.n not in conflicts]
        draft = _Draft(files, aliases or {}, config, proposal)
        edited = _make_changes(draft, proposal, fitting)
        conflicts.update(draft.conflicts)
        # A change of several steps may have been made in part, so the rest are made again without it.
        if not any(change.n in draft.conflicts and (change.done or len(steps.of(change)) > 1) for change in fitting):
            break

    warnings: list[str] = []
    for file in edited:
        if not draft.is_index(file):
            if not topics.topic_of(file.project, file.place):
                warnings += over_budget(draft.document(file), config.with_settings(file.project.settings))
            _list_in_index(draft, file, proposal)
    indexes = {file.index_file.path: file.index_file for file in edited if file.index_file}
    for index in indexes.values():
        warnings += catalog.warnings(draft.document(index))
    return Preview(draft.edits(), conflicts, tuple(warnings))


def first_content(project: Project, place: str, index_lines: Sequence[IndexLine]) -> bytes:
    """Make what a new file starts as."""
    file = ProjectFile(project, place)
    if file.path not in project.own_files:
        for line in index_lines:
            if line.project == project.key and line.file == place:
                kind = "user" if file.path == project.personal_file else "project"
                description = json.dumps(line.description, ensure_ascii=False)
                head = _FRONTMATTER.format(name=slug(line.title), description=description, kind=kind)
                return f"{head}\n# {one_line(line.title)}\n".encode()
    return skeleton(project.name, frontmatter=file.index_file is not None and place != INDEX_PLACE)


def _make_changes(draft: "_Draft", proposal: Proposal, changes: Sequence[Change]) -> list[ProjectFile]:
    """Make the changes in the draft, and return the files whose lines that altered."""
    steps_by_file: dict[ProjectFile, list[Change]] = {}
    sides_by_file: dict[ProjectFile, list[Change]] = {}
    for change in changes:
        file = _file_of(proposal, change)
        if change.origin == "setup":
            draft.set_up(file, change)
        elif change.origin == "conflict":
            sides_by_file.setdefault(file, []).append(change)
        elif change.op != "delete":
            for step in steps.of(change):
                steps_by_file.setdefault(_file_of(proposal, step), []).append(step)
        elif draft.delete(change, proposal.deleted_paths(change)) and file.index_file:
            for removal in _index_removals(change, draft.document(file.index_file)):
                steps_by_file.setdefault(file.index_file, []).append(removal)

    for file, sides in sides_by_file.items():
        draft.settle(file, sides)
    moves = [change for change in changes if change.to_file]
    sources = {file: draft.document(file) for file in {_file_of(proposal, change) for change in moves}}
    edited = [file for file, own_steps in steps_by_file.items() if draft.splice(file, own_steps)]
    for change in moves:
        file = _file_of(proposal, change)
        if change.n not in draft.conflicts:
            draft.complete_move(sources[file], ProjectFile(file.project, change.to_file), change)
    for change in changes:
        if change.done and change.n not in draft.conflicts:
            draft.tick_off(ProjectFile(proposal.project_of(change), change.to_file or change.file), change)
    return edited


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
        config = self._config.with_settings(file.project.settings)
        return Document(file.path, data, config.headings, file.place)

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

    def splice(self, file: ProjectFile, changes: list[Change]) -> bool:
        """Make the changes in a file, which need not exist yet. Returns whether that altered it."""
        if self._changed.get(self._first_name(file), b"") is None:
            for change in changes:
                self.conflicts[change.n] = "another selected change deletes this file"
            return False
        before = self._data(file)
        if not before and self.is_index(file):
            before = skeleton(file.project.name, frontmatter=False)
        before = before or first_content(file.project, file.place, self._index_lines)
        document = self._parsed(file, before)
        # A date that every close changes would make every two branches conflict.
        latest_date = 0.0 if file.project.is_shared(file.path) else self._proposed_at
        after, conflicts = steps.apply(document, changes, latest_date)
        self.conflicts.update(conflicts)
        if after == before:
            return False
        self.put(file, after)
        return True

    def complete_move(self, source: Document, destination: ProjectFile, change: Change) -> None:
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
