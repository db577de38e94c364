"""Changes that several writes approved. The first one wrote it, and it stays until the last one is undone."""

from collections.abc import Iterable

from msgspec.structs import replace

from session_close.context import Context
from session_close.flows.log import project_of
from session_close.memory import bullet
from session_close.memory.document import Document
from session_close.model.proposal import Change, FileEdit
from session_close.model.write import Write, WrittenFile
from session_close.reconcile import steps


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
        return any(_changes_to(file, write.applied) for write in self._later)

    def inherited_files(self) -> list[WrittenFile]:
        """List, once each, the files with a change that stood only for this write's sake."""
        written = [WrittenFile(change.project, change.file) for change in self._inherited]
        return list(dict.fromkeys(written))

    def own_part(self, file: WrittenFile, edit: FileEdit) -> FileEdit:
        """Narrow an edit to what no later write approved, as if the rest had been there before it."""
        changes = _changes_to(file, self._entry.applied)
        shared = [change for change in changes if _identity(change) in self._approved_later]
        if not shared or edit.after is None:
            return edit
        if len(shared) == len(changes):
            return replace(edit, before=edit.after)
        start = edit.before
        if not start:
            new_file = self._document(file, edit.path, edit.after)
            start = _head(new_file)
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
            inverse = replace(
                change,
                op="retire" if change.op == "add" else "revise",
                target=item.id,
                section=item.section.name,
                before=item.text,
                after=change.before,
            )
            inverses.append(inverse)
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


def _head(document: Document) -> bytes:
    """Return the frontmatter and title that a new file started with."""
    end = document.titles[0].end if document.titles else document.body
    head = "".join(document.lines[:end])
    return document.encode(head)
