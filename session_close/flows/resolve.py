"""`resolve`: the merge driver's work, done afterwards, and a proposal for the conflicts that are real."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from session_close import threeway
from session_close.context import Context
from session_close.flows import memory_files
from session_close.flows.close import present
from session_close.git import unmerged
from session_close.git.unmerged import Stages
from session_close.memory import markers
from session_close.memory.document import Document
from session_close.memory.markers import Hunk
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, FileEdit, Proposal, Source
from session_close.model.write import Receipt, Write, WrittenFile
from session_close.projects import settings
from session_close.projects.register import register
from session_close.reconcile import conflicts, contradictions, match

# Two lines that are at least this alike may be two edits of one.
_ALIKE = 0.4


def conflicted(context: Context, project: Project) -> list[Document]:
    """List the project's memory files that hold conflict markers."""
    settings.require_on(project)
    memory = memory_files.read_memory(context, project, writes=())
    return [document for document in memory.documents if document.conflicts and memory.editable(document)]


def merged_by_item(documents: Sequence[Document]) -> list[FileEdit]:
    """Merge each file again. Markers stay only where both sides changed the same item."""
    edits = []
    for document in documents:
        versions = _versions(document)
        if versions is None:
            continue
        merged = threeway.merge(*versions)
        sides_now = [(hunk.ours, hunk.theirs) for hunk in markers.hunks(document)]
        if [(conflict.ours, conflict.theirs) for conflict in merged.conflicts] != sides_now:
            edits.append(FileEdit(document.path, document.data, merged.data()))
    return edits


def write(context: Context, project: Project, edits: Sequence[FileEdit]) -> Receipt:
    """Write the merged files through the journal. It refuses one that has changed since it was read."""
    now = context.now()
    files = [WrittenFile(project.key, places.place_of(project, edit.path)) for edit in edits]
    changes = []
    for file in files:
        summary = f"{places.name_of(file.place)}, merged by item"
        change = Change(project=project.key, file=file.place, section="", op="merge", after=summary, origin="conflict")
        changes.append(replace(change, source=Source(at=now)))
    entry = Write(
        id=present.new_id(),
        at=now,
        origin="resolve",
        extractor="resolve",
        projects={project.key: project.name},
        files=tuple(files),
        applied=tuple(changes),
    )
    register(context.projects, project)
    with context.store.journal.locked():
        context.store.journal.commit(entry, edits)
    return Receipt(entry.id, tuple(edit.path for edit in edits), len(changes))


def what_is_left(context: Context, project: Project, documents: Sequence[Document]) -> Proposal:
    """Propose the sides of each conflict in these files. Nothing is saved."""
    changes = []
    warnings = []
    for document in documents:
        changes += conflicts.offers(project, document)
        if len(markers.hunks(document)) < len(document.conflicts):
            warnings.append(f"{document.path} has a conflict whose markers are not whole; finish it by hand.")
    return present.of_command(
        "resolve",
        project,
        changes,
        created=context.now(),
        warnings=tuple(warnings),
    )


def _versions(document: Document) -> Stages | None:
    """Find the three versions to merge. None if a merge would be a guess."""
    hunks = markers.hunks(document)
    if len(hunks) < len(document.conflicts):
        return None
    stages = unmerged.stages(Path(document.path))
    if stages and _is_as_git_left_it(document, stages):
        return stages

    # Sides that are read from the file itself keep whatever was edited there since the merge.
    ours = markers.with_texts(document, {hunk: hunk.ours for hunk in hunks})
    theirs = markers.with_texts(document, {hunk: hunk.theirs for hunk in hunks})
    base = stages.base if stages else _base_from_markers(document, hunks)
    return None if base is None else Stages(base, ours, theirs)


def _is_as_git_left_it(document: Document, stages: Stages) -> bool:
    """Whether the file has no line that no side has, and lacks none that both sides have or one has added."""
    base, ours, theirs = (_lines(data) for data in stages)
    present_lines = _lines(document.data or b"")
    wanted = (ours & theirs) | ((ours | theirs) - base)
    return wanted <= present_lines <= base | ours | theirs


def _lines(data: bytes) -> set[str]:
    lines = data.decode("utf-8-sig", "replace").splitlines()
    return {line for line in lines if not markers.is_marker(line)}


def _base_from_markers(document: Document, hunks: list[Hunk]) -> bytes | None:
    shown_base = markers.with_texts(document, {hunk: hunk.base or "" for hunk in hunks})
    if all(hunk.base is not None for hunk in hunks):
        return shown_base
    closing_markers = {hunk.lines[-1]: document.lines[hunk.lines[-1]] for hunk in hunks}
    committed = unmerged.committed_base(Path(document.path), closing_markers)
    if committed is not None:
        return committed
    # With no ancestor, every line passes for an addition. That would keep both of two edits of one line.
    return None if any(map(_may_be_two_edits, hunks)) else shown_base


def _may_be_two_edits(hunk: Hunk) -> bool:
    ours = _lines(hunk.ours.encode()) - {""}
    theirs = _lines(hunk.theirs.encode()) - {""}
    if not ours or not theirs:
        return True  # one side removed what the other edited
    for one, other in product(ours - theirs, theirs - ours):
        if match.likeness(one, other) >= _ALIKE or contradictions.conflict(one, other):
            return True
    return False
