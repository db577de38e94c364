"""`undo`: taking a write back, but for what another write also approved, and opening its sessions again."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.base.text import shorten
from session_close.context import Context
from session_close.git import branches, checkout, merge_driver
from session_close.markdown import bullet, catalog, threeway
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.markdown.revert import head_of, lines_of, revert, revert_plain_text
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, FileEdit, Receipt, Write, WrittenFile
from session_close.projects.finder import forget_named_file
from session_close.review import approval, log, steps, verbatim
from session_close.review.log import path_of, project_of
from session_close.store.database import DamagedError
from session_close.store.images import Images
from session_close.store.root import Store

_MOST_LATER_WRITES = 20
_AFTER_SYNC = (
    "Your other machines keep those changes. Syncs leave these files alone until you choose: "
    "`session-close sync --after-undo restore` takes the changes in again, and `spread` removes them everywhere."
)


class SharedApprovals:
    """What the other writes mean for the undoing of `entry`."""

    def __init__(self, context: Context, entry: Write) -> None:
        self._context = context
        self._entry = entry
        others = [write for write in context.store.journal.writes() if write.id != entry.id]
        standing = [write for write in others if not write.undone]
        self._later = [write for write in standing if write.position > entry.position]
        self._approved_later = _identities(self._later)

        # An earlier write wrote these, and when it was undone they stayed for this one's sake.
        earlier = [write for write in others if write.position < entry.position]
        undone_since = [write for write in earlier if write.undone >= entry.at]
        left_behind = _identities(undone_since) - _identities(standing)
        self._inherited = [change for change in entry.applied if _identity(change) in left_behind]

    def is_needed_later(self, file: WrittenFile) -> bool:
        """Whether a later write that stands approved any change to a file."""
        later = (change for write in self._later for change in _changes_to(file, write.applied))
        return any(_is_in_the_same_files(self._entry, change) for change in later)

    def inherited_files(self) -> list[WrittenFile]:
        """List, once each, the files with a change that stood only for this write's sake."""
        written = [WrittenFile(change.project, change.file) for change in self._inherited]
        return list(dict.fromkeys(written))

    def own_part(self, file: WrittenFile, edit: FileEdit) -> FileEdit:
        """Narrow an edit to what no later write approved, as if the rest had been there before it."""
        changes = _changes_to(file, self._entry.applied)
        shared = [change for change in changes if _identity(change) in self._approved_later]
        # A file that this write made stays, if only as its head. Or the later write could not be undone.
        if edit.after is None or not (shared or (edit.before is None and self.is_needed_later(file))):
            return edit
        if shared and len(shared) == len(changes):
            return replace(edit, before=edit.after)
        start = edit.before or head_of(self._document(file, edit.path, edit.after))
        document = self._document(file, edit.path, start)
        is_shared = project_of(self._context, self._entry, file.project).is_shared(edit.path)
        with_shared, _ = steps.apply(document, shared, self._entry.at, shared=is_shared)
        return replace(edit, before=with_shared)

    def without_inherited(self, file: WrittenFile, path: str, data: bytes | None) -> bytes | None:
        """Take back the additions and rewordings that stood only for this write's sake."""
        changes = _changes_to(file, self._inherited)
        if not changes or data is None:
            return data
        document = self._document(file, path, data)
        items = {bullet.key(item.text): item for item in document.items}
        inverses = []
        for change in changes:
            item = items.get(bullet.key(change.after or ""))
            if item is None or change.op not in ("add", "revise"):
                continue
            inverse = change.aimed_at("retire" if change.op == "add" else "revise", item.id, item.text, change.before)
            inverses.append(replace(inverse, section=item.section.name))
        result, _ = steps.apply(document, inverses, 0)
        return result

    def _document(self, file: WrittenFile, path: str, data: bytes) -> Document:
        project = project_of(self._context, self._entry, file.project)
        return Document(path, data, project.headings_for(path, self._context.config.headings), file.place)


def _identity(change: Change) -> tuple[str, ...]:
    """Return what is equal in two writes' approvals of the same change."""
    old = bullet.key(change.before or "")
    new = bullet.key(change.after or "")
    return change.project, change.file, change.op, old, new


def _identities(writes: Iterable[Write]) -> set[tuple[str, ...]]:
    found = set()
    for write in writes:
        for change in write.applied:
            if change.op == "delete" or change.is_verbatim:
                continue
            # A change of several steps is refused when it is made twice, so no two writes share one.
            if len(steps.of(change)) == 1:
                found.add(_identity(change))
    return found


def _changes_to(file: WrittenFile, changes: Iterable[Change]) -> list[Change]:
    found = []
    for change in changes:
        if change.project == file.project and file.place in (change.file, change.to_file):
            found.append(change)
    return found


def undo(context: Context, write_id: str = "", project_name: str = "") -> Receipt:
    """Take back a write. Without an id, that is the project's latest or, outside any project, the latest of all."""
    store = context.store
    store.check_format()
    project = None if write_id else context.project_if_any(project_name)
    with store.journal.locked():
        entry = store.journal.get(write_id) if write_id else _latest(store, project)
        if entry is None:
            raise NotFoundError(f"There is no write {write_id!r}.", "`session-close log` lists them.")
        _check_it_can_be_undone(context, entry)
        images = store.journal.images.of_write(entry.id)
        if images is None and entry.files:
            raise SessionCloseError(
                f"Write {entry.id} cannot be undone: its before-images were erased.", "Edit the file by hand."
            )
        written = _relocated_edits(context, entry, images) if images else []
        edits, taken_back = _reverse_edits(context, entry, written)
        # First, because a crash should leave a session needlessly open rather than closed and not in memory.
        approval.track_sessions(store, entry, is_open=True)
        if proposal := store.proposals.stored.find(entry.id):
            approval.settle_notes(store, proposal, is_undone=True)
        undone = replace(entry, undone=context.now())
        modes = images.modes if images else None
        store.journal.commit(undone, edits, modes, partial(_take_out_of_later_images, store, entry, taken_back))
        with contextlib.suppress(SessionCloseError):
            _remove_emptied_folders(context, entry, edits)
            _forget_named_files(context, entry)
            log.record_undo(context, entry)
    was_sync = entry.origin == "sync" and not entry.applied
    warnings = (_AFTER_SYNC,) if was_sync else ()
    paths = tuple(edit.path for edit in edits)
    return Receipt(entry.id, paths, len(entry.applied), warnings)


def _check_it_can_be_undone(context: Context, entry: Write) -> None:
    if entry.undone:
        raise ConflictError(f"Write {entry.id} is already undone.", "`session-close log` lists the others.")
    if entry.elsewhere:
        raise SessionCloseError(
            f"Write {entry.id} was made on another machine, and only that one can undo it.",
            "Undo it there and sync, or edit the file here.",
        )
    _check_nothing_was_shared_since(context, entry)
    _check_no_line_was_changed_since(context, entry)


def _check_no_line_was_changed_since(context: Context, entry: Write) -> None:
    """One file cannot tell that a line has gone on to another, or has come and gone again."""
    own = {_identity(change) for change in entry.applied}
    lines = {line for change in entry.applied for line in _lines(change)}
    for write in reversed(context.store.journal.writes()):
        if write.undone or write.elsewhere or write.position <= entry.position:
            continue
        for change in write.applied:
            # A rewording shows in the file itself.
            is_hidden = change.to_file or change.op not in ("revise", "complete")
            is_here = _is_in_the_same_files(entry, change)
            if is_hidden and is_here and _identity(change) not in own and not lines.isdisjoint(_lines(change)):
                raise ConflictError(
                    f"Nothing was undone: a later write had this line changed: {shorten(change.text, 80)!r}.",
                    f"Undo the later write first: session-close undo {write.id}",
                )


def _is_in_the_same_files(entry: Write, change: Change) -> bool:
    """Another branch has files of its own."""
    is_on_its_branch = any(own.source.branch == change.source.branch for own in entry.applied)
    return is_on_its_branch or places.anchor_of(change.file) != places.REPOSITORY


def _lines(change: Change) -> list[tuple[str, str]]:
    texts = () if change.is_verbatim or change.op == "delete" else (*change.old_texts, change.text)
    return [(change.project, bullet.key(text)) for text in texts]


def _check_nothing_was_shared_since(context: Context, entry: Write) -> None:
    """Once sharing is taken back, nothing reads the shared file, so a later write's lines would be lost in it."""
    if not any(verbatim.starts_sharing(change) for change in entry.applied):
        return
    project = project_of(context, entry, entry.applied[0].project)
    for write in reversed(context.store.journal.writes()):
        if write.undone or write.position <= entry.position:
            continue
        changed_places = [file.place for file in write.files if file.project == project.key]
        if any(places.is_shared(project, place) for place in changed_places):
            raise ConflictError(
                f"Nothing was undone: write {write.id} has since changed the shared memory.",
                f"Undo that first: session-close undo {write.id}",
            )


def _relocated_edits(context: Context, entry: Write, images: Images) -> list[FileEdit]:
    """Follow the files that have moved with their project. Each of the others is undone where it was written."""
    edits = []
    for file, edit in zip(entry.files, images.edits, strict=True):
        _, _, relative_path = file.place.partition(":")
        folder = edit.path.removesuffix(os.path.normpath(relative_path))
        if not os.path.isdir(folder) or _holds_another_project(context, folder, file):
            edit = replace(edit, path=path_of(context, entry, file))
        edits.append(edit)
    return edits


def _holds_another_project(context: Context, folder: str, file: WrittenFile) -> bool:
    if places.anchor_of(file.place) != places.REPOSITORY:
        return False
    return context.projects.at(folder).key != file.project


def _reverse_edits(
    context: Context, entry: Write, written: Sequence[FileEdit]
) -> tuple[list[FileEdit], list[FileEdit]]:
    """Make the edits that take a write back, but for what another write also approved. Also returns what they undo."""
    shared = SharedApprovals(context, entry)
    by_file = dict(zip(entry.files, written, strict=False))
    edits = []
    taken_back = []
    still_listed: list[Path] = []  # files that stay in use, and so keep their line in the index
    files = list(by_file)
    files += [file for file in shared.inherited_files() if file not in by_file]
    # An index comes last, when it is known which files stay.
    for file in sorted(files, key=_is_index):
        edit = by_file.get(file)
        if edit and _is_index(file):
            edit = _but_for_lines_on(edit, still_listed)
        path = edit.path if edit else path_of(context, entry, file)
        current = fs.read_bytes(Path(path), SIZE_LIMIT)
        restored = current
        if edit and _is_index(file):
            edit = _with_later_subjects(edit, current)
        if edit and checkout.find(Path(path)):
            _check_it_is_on_this_branch(entry, edit, current)
        if edit and file.place == places.GIT_CONFIG:
            restored = edit.before if current == edit.after else _without_driver(path, current)
        elif edit and _is_only_set_up(entry, file):
            restored = revert_plain_text(edit, current)
        elif edit:
            taken_back.append(shared.own_part(file, edit))
            restored = revert(taken_back[-1], current)
            outlives_write = edit.before is None and restored is not None
            if outlives_write or shared.is_needed_later(file):
                still_listed.append(Path(path))
        restored = shared.without_inherited(file, path, restored)
        if restored != current:
            edits.append(FileEdit(path, current, restored))
    return edits, taken_back


def _take_out_of_later_images(store: Store, entry: Write, taken_back: Sequence[FileEdit]) -> None:
    """Undo a write in the next ones' copies of its files too. Or undoing those would bring back its dates and order."""
    own = {edit.path: edit for edit in taken_back if edit.before is not None}

    def without_it(later: FileEdit) -> FileEdit:
        if later.path in own:
            with contextlib.suppress(SessionCloseError):
                return FileEdit(later.path, *(revert(own[later.path], data) for data in (later.before, later.after)))
        return later

    later_ids = [key for key, position in store.journal.entries.times().items() if position > entry.position]
    for write_id in later_ids[:_MOST_LATER_WRITES]:
        with contextlib.suppress(DamagedError):
            images = store.journal.images.of_write(write_id)
            if images and (edits := tuple(map(without_it, images.edits))) != images.edits:
                store.journal.images.put_images(replace(images, edits=edits))


def _check_it_is_on_this_branch(entry: Write, edit: FileEdit, current: bytes | None) -> None:
    """An edit that was committed to another branch would stay there, while the journal calls it undone."""
    try:
        before, after, now = (lines_of(Document(edit.path, data, {})) for data in (edit.before, edit.after, current))
    except SessionCloseError:
        return  # a file that is no text can still get its bytes back
    added = after - before
    removed = before - after
    file = Path(os.path.realpath(edit.path))
    if not (added or removed) or (added and added <= now):
        return
    line = max([*added, *removed], key=len)
    branch = branches.that_changed(file, line, since=entry.at)
    # A line is also absent from a branch that never had it.
    is_removed_here = not added and now[line] < before[line] and branches.changed_here(file, line)
    if branch and not is_removed_here:
        raise ConflictError(
            f"Nothing was undone: that write's change to {edit.path} is on the branch {branch}, and not here.",
            f"Check out {branch}, and run: session-close undo {entry.id}",
        )


def _without_driver(path: str, config: bytes | None) -> bytes | None:
    """`install` may have brought the driver that a write added up to date."""
    text = fs.decode(config or b"", path)
    if config is None or merge_driver.is_the_users_own(text):
        return config
    return fs.encoded_like(config, merge_driver.without_section(text))


def _is_index(file: WrittenFile) -> bool:
    return places.name_of(file.place) == catalog.INDEX


def _with_later_subjects(edit: FileEdit, current: bytes | None) -> FileEdit:
    """A topic that a later write has summed up anew stays so."""
    before, after, now = (Document(edit.path, data, {}) for data in (edit.before, edit.after, current))
    later = catalog.changed_subjects(after, now)
    return FileEdit(
        edit.path,
        edit.before and catalog.with_summaries(before, later),
        edit.after and catalog.with_summaries(after, later),
    )


def _is_only_set_up(entry: Write, file: WrittenFile) -> bool:
    """Whether a write edited a file as settings, and not as memory."""
    own = [change for change in entry.applied if file.place in (change.file, change.to_file)]
    return bool(own) and all(change.origin == "setup" for change in own)


def _but_for_lines_on(edit: FileEdit, staying: Sequence[Path]) -> FileEdit:
    """Narrow an edit that listed files which stay to its lines on the others."""
    before, after = (Document(edit.path, data, {}) for data in (edit.before, edit.after))
    new = [link for link in catalog.links(after) if not catalog.lists(before, link.target)]
    keys = [bullet.key(link.item.text) for link in new if Path(edit.path).parent / link.target in staying]
    return replace(edit, after=edit.after and threeway.without(edit.after, keys))


def _remove_emptied_folders(context: Context, undone: Write, edits: Sequence[FileEdit]) -> None:
    """Remove the folder of topic files beside a named memory file, once its last file is gone."""
    folders = {Path(edit.path).parent for edit in edits if edit.after is None}
    for key in undone.projects:
        project = project_of(context, undone, key)
        folders -= {Path(project.memory_dir), Path(project.memory_file).parent}
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()


def _forget_named_files(context: Context, undone: Write) -> None:
    """A file that was named with --memory-file stops being the memory once no write to it stands."""
    for file in undone.files:
        project = project_of(context, undone, file.project)
        if not project.chosen or places.place_of(project, project.memory_file) != file.place:
            continue
        standing = [write for write in context.store.journal.writes() if not write.undone]
        if not any(file in write.files for write in standing):
            forget_named_file(context.projects, project)


def _latest(store: Store, project: Project | None) -> Write:
    # A damaged entry may be the latest, and undoing an older one instead would be a surprise. Reading it says so.
    for write in map(store.journal.get, reversed(store.journal.entries.times())):
        if not write or not write.has_changes or write.undone or write.elsewhere:
            continue
        if project is None or write.concerns(project):
            return write
    scope = f" for {project.name}" if project else ""
    raise NotFoundError(f"There is nothing to undo{scope}.", "`session-close log --all` lists every write.")
