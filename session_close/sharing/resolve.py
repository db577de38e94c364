"""`resolve`: the merge driver's work, done afterwards, and a proposal for the conflicts that are real."""

from collections.abc import Sequence
from pathlib import Path

from session_close.base import fs
from session_close.context import Context
from session_close.git import unmerged
from session_close.git.unmerged import Stages
from session_close.markdown import markers, spans, threeway
from session_close.markdown.document import Document
from session_close.markdown.markers import Hunk
from session_close.memory import moved_lines
from session_close.memory.project_memory import ProjectMemory
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, FileEdit, Proposal, Receipt, WrittenFile
from session_close.projects import settings
from session_close.projects.finder import register
from session_close.review import verbatim
from session_close.review.proposals import of_command


def conflicted(context: Context, project: Project) -> list[Document]:
    """List the project's memory files that hold conflict markers."""
    return [document for document in _documents(context, project) if document.conflicts]


def merged_by_item(context: Context, project: Project) -> list[FileEdit]:
    """Merge each file again, and then the files as one set. Markers stay only where both sides changed one item."""
    documents = _documents(context, project)
    merged = moved_lines.settled(project, [_merged_again(document) for document in documents])
    pairs = zip(documents, merged, strict=True)
    return [FileEdit(old.path, old.data, new.data) for old, new in pairs if old.data != new.data]


def _documents(context: Context, project: Project) -> list[Document]:
    settings.require_on(project)
    return ProjectMemory(context, project, writes=()).documents


def _merged_again(document: Document) -> Document:
    if not document.conflicts:
        return document
    left = unmerged.as_git_left_it(Path(document.path))
    versions = _versions(document, is_untouched=document.data == left)
    if versions is None:
        return document
    merged = threeway.merge(*versions)
    sides_now = [(hunk.ours, hunk.theirs) for hunk in markers.hunks(document)]
    if [(conflict.ours, conflict.theirs) for conflict in merged.conflicts] == sides_now:
        return document
    data = merged.data()
    # A line that was typed back into one side of a conflict would pass for one that the other side removed.
    if left and not _lines(document.data or b"") - _lines(left) <= _lines(data):
        return document
    return Document(document.path, data, document.headings, document.place)


def _lines(data: bytes) -> set[str]:
    lines = fs.readable(data).splitlines()
    return {line for line in lines if not spans.marker(line)}


def write(context: Context, project: Project, edits: Sequence[FileEdit]) -> Receipt:
    """Write the merged files through the journal. It refuses one that has changed since it was read."""
    now = context.now()
    files = [WrittenFile(project.key, places.place_of(project, edit.path)) for edit in edits]
    changes = []
    for file in files:
        summary = f"{places.name_of(file.place)}, merged by item"
        changes.append(
            Change(project=project.key, file=file.place, section="", op="merge", after=summary, origin="conflict")
        )
    entry = of_command("resolve", project, changes, created=now).as_write(now, tuple(files))
    register(context.projects, project)
    with context.store.journal.locked():
        context.store.journal.commit(entry, edits)
    return Receipt(entry.id, tuple(edit.path for edit in edits), len(changes))


def what_is_left(context: Context, project: Project, documents: Sequence[Document]) -> Proposal:
    """Propose the sides of each conflict in these files. Nothing is saved."""
    changes = []
    warnings = []
    for document in documents:
        changes += verbatim.sides(project, document)
        if len(markers.hunks(document)) < len(document.conflicts):
            warnings.append(f"{document.path} has a conflict whose markers are not whole; finish it by hand.")
    return of_command("resolve", project, changes, created=context.now(), warnings=tuple(warnings))


def _versions(document: Document, *, is_untouched: bool) -> Stages | None:
    """Find the three versions to merge. None if a merge would be a guess."""
    hunks = markers.hunks(document)
    if len(hunks) < len(document.conflicts):
        return None
    stages = unmerged.stages(Path(document.path))
    if stages and is_untouched:
        return stages

    # Sides that are read from the file itself keep whatever was edited there since the merge.
    ours = markers.with_texts(document, {hunk: hunk.ours for hunk in hunks})
    theirs = markers.with_texts(document, {hunk: hunk.theirs for hunk in hunks})
    base = stages.base if stages else _base_from_markers(document, hunks)
    return None if base is None else Stages(base, ours, theirs)


def _base_from_markers(document: Document, hunks: list[Hunk]) -> bytes | None:
    """Without an ancestor, nothing tells two additions from two edits of one line, so there is no stand-in for it."""
    if all(hunk.base is not None for hunk in hunks):
        return markers.with_texts(document, {hunk: hunk.base or "" for hunk in hunks})
    closing_markers = {hunk.lines[-1]: document.lines[hunk.lines[-1]] for hunk in hunks}
    return unmerged.committed_base(Path(document.path), closing_markers)
