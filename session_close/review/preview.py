"""The one function that makes both the text that is shown and the text that is written. Nothing reaches the disk."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.base.text import digest
from session_close.markdown import catalog
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.markdown.splice import HAS_LINES_BELOW, skeleton
from session_close.memory import topics
from session_close.memory.topics import ProjectFile, first_content
from session_close.model import places
from session_close.model.proposal import Change, FileEdit, Preview, Proposal
from session_close.review import steps, verbatim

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

    def put(self, file: ProjectFile, data: bytes | None) -> None:
        self._changed[self._first_name(file)] = data

    def edit_verbatim(self, file: ProjectFile, changes: list[Change]) -> None:
        data, conflicts = verbatim.apply(self._data(file), file.path, changes)
        self.conflicts.update(conflicts)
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
            self.conflicts[change.n] = HAS_LINES_BELOW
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


def needed_files(proposal: Proposal) -> dict[str, ProjectFile]:
    """List every file that `preview` may need, by its path."""
    needed = []
    for change in proposal.changes:
        project = proposal.project_of(change)
        needed += [ProjectFile(project, place) for place in _places_of(change)]
    needed = list(dict.fromkeys(needed))
    indexes = [file.index_file for file in needed if file.index_file]

    by_path: dict[str, ProjectFile] = {}
    for file in (*needed, *indexes):
        by_path.setdefault(file.path, file)
    return by_path


def preview(files: Files, proposal: Proposal, config: Config, aliases: Mapping[str, str] | None = None) -> Preview:
    """Merge the selected changes into `files`. `aliases` leads from a file's second name, as a link, to its first."""
    conflicts = verbatim.moves_without_their_setting(proposal)
    while True:
        fitting = [change for change in proposal.selected if change.n not in conflicts]
        draft = Draft(files, aliases or {}, config, proposal)
        edited = _make_changes(draft, proposal, fitting)
        conflicts.update(draft.conflicts)
        # A change of several steps may have been made in part, so the rest are made again without it.
        failed = [change for change in fitting if change.n in draft.conflicts]
        if not any(_has_several_steps(change) for change in failed):
            break

    warnings: list[str] = []
    for file in edited:
        if draft.is_index(file):
            continue
        if not _is_note(file):
            project_config = config.with_settings(file.project.settings)
            warnings += over_budget(draft.document(file), project_config)
        _list_in_index(draft, file, proposal)

    indexes = {file.index_file.path: file.index_file for file in edited if file.index_file}
    for index in indexes.values():
        warnings += catalog.warnings(draft.document(index))
    return Preview(draft.edits(), conflicts, tuple(warnings))


def over_budget(document: Document, config: Config) -> list[str]:
    """Warn of a file that is over its budget."""
    lines = len(document.lines)
    size = len(document.data or b"")
    if config.within_budget(lines, size):
        return []
    return [
        f"{document.name} has {lines} lines and {size / 1024:.1f} KB, over the budget of {config.memory_lines} lines "
        f"or {config.memory_bytes / 1024:g} KB; `session-close tidy` looks for what can go."
    ]


def _places_of(change: Change) -> list[str]:
    if change.deletes:
        return [place for place, _ in change.deletes]
    return [step.file for step in steps.of(change)]


def _has_several_steps(change: Change) -> bool:
    return change.done or len(steps.of(change)) > 1


def _make_changes(draft: Draft, proposal: Proposal, changes: Sequence[Change]) -> list[ProjectFile]:
    """Make the changes in the draft, and return the files whose lines that altered."""
    steps_by_file: dict[ProjectFile, list[Change]] = defaultdict(list)
    verbatim_by_file: dict[ProjectFile, list[Change]] = defaultdict(list)
    for change in changes:
        file = _file_of(proposal, change)
        if change.is_verbatim:
            verbatim_by_file[file].append(change)
        elif change.op == "delete":
            was_deleted = draft.delete(change, proposal.deleted_paths(change))
            if was_deleted and file.index_file:
                index = draft.document(file.index_file)
                for removal in _index_removals(change, index):
                    steps_by_file[file.index_file].append(removal)
        else:
            for step in steps.of(change):
                steps_by_file[_file_of(proposal, step)].append(step)

    for file, own in verbatim_by_file.items():
        draft.edit_verbatim(file, own)

    # A move needs its line as it was before the steps took it away.
    moves = [change for change in changes if change.to_file]
    source_files = {_file_of(proposal, change) for change in moves}
    sources = {file: draft.document(file) for file in source_files}

    edited = []
    for file, own_steps in steps_by_file.items():
        if draft.splice(file, own_steps):
            edited.append(file)

    for change in moves:
        if change.n not in draft.conflicts:
            source = sources[_file_of(proposal, change)]
            draft.complete_move(source, _final_file_of(proposal, change), change)
    for change in changes:
        is_ticked = steps.of(change)[0].op == "complete"
        if change.ends_done and not is_ticked and change.n not in draft.conflicts:
            draft.tick_off(_final_file_of(proposal, change), change)

    for file in list(edited):
        if _is_emptied(draft, file) and _unlist(draft, file, steps_by_file[file][-1]):
            draft.put(file, None)
            edited.remove(file)
    return edited


def _is_note(file: ProjectFile) -> bool:
    """Whether a file is a topic or the host's own. It has no budget, and need not exist."""
    return bool(topics.topic_of(file.project, file.place)) or topics.is_hosts(file.project, file.place)


def _is_emptied(draft: Draft, file: ProjectFile) -> bool:
    """Whether only the front matter and the headings are left of a note that is not the team's."""
    if not _is_note(file) or draft.is_index(file) or file.project.is_shared(file.path):
        return False
    document = draft.document(file)
    return not document.conflicts and not any(section.blocks for section in document.sections)


def _unlist(draft: Draft, file: ProjectFile, last_step: Change) -> bool:
    """Take an emptied file's lines out of the index. Returns whether nothing there leads to it any more."""
    if file.index_file is None:
        return True
    deletion = Change(n=last_step.n, project=last_step.project, file=file.place, section="", op="delete")
    draft.splice(file.index_file, _index_removals(deletion, draft.document(file.index_file)))
    return not catalog.lists(draft.document(file.index_file), places.name_of(file.place))


def _file_of(proposal: Proposal, change: Change) -> ProjectFile:
    return ProjectFile(proposal.project_of(change), change.file)


def _final_file_of(proposal: Proposal, change: Change) -> ProjectFile:
    """Return the file in which a change leaves its line."""
    return ProjectFile(proposal.project_of(change), change.final_file)


def _list_in_index(draft: Draft, file: ProjectFile, proposal: Proposal) -> None:
    if file.index_file is None:
        return
    index = draft.document(file.index_file)
    name = places.name_of(file.place)
    line = file.line_among(proposal.index_lines)
    if line is None:
        return
    subjects = topics.subjects_of(file, draft.document(file))
    if not catalog.lists(index, name):
        draft.put(file.index_file, catalog.with_entry(index, name, line.title, subjects or line.description))
    elif subjects:
        outdated = topics.description(file.project.name, topics.topic_of(file.project, file.place))
        draft.put(file.index_file, catalog.with_summaries(index, {name: subjects}, outdated))


def _index_removals(deletion: Change, index: Document) -> list[Change]:
    """Make the changes that take a deleted file's lines out of the index. One that also leads elsewhere stays."""
    name = places.name_of(deletion.file)
    links = catalog.links(index)
    leading_elsewhere = {link.item.id for link in links if link.target != name}
    own_items = {link.item.id: link.item for link in links if link.item.id not in leading_elsewhere}
    removals = []
    for item in own_items.values():
        has_children = item.line.stop != item.line.end
        if item.line.marker and not has_children:
            removals.append(replace(deletion.aimed_at("retire", item.id, item.text), file=index.place))
    return removals
