"""Merging a tracked memory file and its topics as one set: what one side moved, the other may have edited or retired.

Git merges one file at a time, and runs no driver on a file that only one side changed, or both alike. So the moved
copy always comes through as it was, and is found afterwards, from the three commits.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from session_close.base.errors import SessionCloseError
from session_close.git import ask, branches, checkout, unmerged
from session_close.git.unmerged import Join
from session_close.markdown import markers, patch, threeway
from session_close.markdown.document import SIZE_LIMIT, Document, Item
from session_close.markdown.markers import Hunk
from session_close.markdown.threeway import Crossing
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.model.project import Project
from session_close.model.proposal import Change, Evidence

PROBLEM = (
    "one side of a merge moved this line here, and the other changed or removed it; "
    "run `session-close resolve`, or reword the line if it still holds"
)

_Files = dict[str, Document]  # by path


class Stale(NamedTuple):
    """A moved line that missed the other side's change."""

    document: Document
    item: Item
    lines: list[str]  # what takes its place, with what is nested in it; none if it only goes
    conflict: tuple[Document, Hunk] | None  # the one at its old place, which that settles


def find(project: Project, documents: Sequence[Document]) -> list[Stale]:
    files = {document.path: document for document in documents}
    found = (_stale(crossing, files) for crossing in _crossings(project, files))
    return list({(stale.document.path, stale.item.id): stale for stale in found if stale}.values())


def offers(memory: ProjectMemory) -> list[Change]:
    """Offer a close the removal of each moved line that only has to go. A rule is the user's to tick."""
    changes = []
    for document, item, lines, _ in find(memory.project, memory.documents):
        if not lines and not item.line.holds_verbatim:
            evidence = Evidence("a merge kept this moved line, which its other side changed or removed", "git")
            is_ticked = item.section.role != "rules"
            changes.append(memory.change("retire", document, item, origin="git", evidence=evidence, selected=is_ticked))
    return changes


def settled(project: Project, documents: Sequence[Document]) -> list[Document]:
    """Give each moved line the other side's change."""
    files = {document.path: document for document in documents}
    for crossing in _crossings(project, dict(files)):
        stale = _stale(crossing, files)
        if stale is None:
            continue
        start, stop = stale.item.line.start, stale.item.line.stop
        patches = defaultdict(list)
        patches[stale.document].append(patch.Patch(start, stop, stale.lines or [patch.Space.SEAM]))
        if stale.conflict:
            document, hunk = stale.conflict
            patches[document].append(patch.remove(hunk.lines.start, hunk.lines.stop))
        for document, own in patches.items():
            data = patch.apply(document, own)
            files[document.path] = Document(document.path, data, document.headings, document.place)
    return list(files.values())


def _stale(crossing: Crossing, files: _Files) -> Stale | None:
    """Find the moved line if it still stands as it was, and what is left to do about it."""
    copy = _saying(crossing.moved, files.get(crossing.destination))
    source = files.get(crossing.source)
    if copy and (not crossing.changed or _saying(crossing.changed, source)):
        return Stale(*copy, [], None)
    if copy is None or source is None:
        return None
    # Any merge stops at an edit. If its conflict is gone and the edit too, the user has turned that down.
    for hunk in markers.hunks(source):
        sides = sorted(side.strip().splitlines() for side in (hunk.ours, hunk.theirs))
        if sides == [[], crossing.changed.strip().splitlines()]:
            return Stale(*copy, crossing.wanted.strip().splitlines(), (source, hunk))
    return None


def _crossings(project: Project, files: _Files) -> Iterator[Crossing]:
    repository = checkout.of(project)
    for main in map(Path, project.main_files):
        if repository is None or not main.is_relative_to(repository.top):
            continue
        name = main.relative_to(repository.top).as_posix()
        read = cache(partial(ask.blob, repository.top))  # one merge's side is often the next one's base
        for join in unmerged.joins(repository, [name, os.path.splitext(name)[0]]):
            for crossing in _crossings_of(join, repository.top, name, read):
                copy = _saying(crossing.moved, files.get(crossing.destination))
                # A line that was removed and then written again is wanted.
                if copy and not (join.result and _was_touched_since(copy, join.result)):
                    yield crossing


def _was_touched_since(fact: Fact, commit: str) -> bool:
    document, item = fact
    return branches.changed_here(Path(document.path), document.text_at(item.line.start).strip(), commit)


def _crossings_of(join: Join, top: Path, main: str, read: Callable[[str], bytes | None]) -> list[Crossing]:
    """Compare the three versions of a main file and its topics. Those that nobody changed are not read."""
    listed = [ask.blobs(top, commit, [main, os.path.splitext(main)[0]], SIZE_LIMIT) for commit in join[:3]]
    if listed[0] in listed[1:] or not all(main in blobs for blobs in listed):
        return []
    versions: list[dict[str, bytes]] = [{}, {}, {}]
    for name in sorted(set().union(*listed)):
        ids = [blobs.get(name) for blobs in listed]
        if len(set(ids)) == 1 or not name.endswith(".md"):
            continue
        contents = [read(blob_id) if blob_id else b"" for blob_id in ids]
        # Versions that are not all there, or cannot be read, would pass for removals.
        if None in contents:
            return []
        try:
            is_memory = name == main or any(Document(name, data, {}).field("type") == "project" for data in contents)
        except SessionCloseError:
            return []
        if is_memory:
            for files, data in zip(versions, contents, strict=True):
                files[str(top / name)] = data or b""
    return list(threeway.crossings(*versions))


def _saying(text: str, document: Document | None) -> Fact | None:
    """Find the item of a file that says what a text does, with the lines below it."""
    if document is None:
        return None
    wanted = threeway.content(text)
    for item in document.items:
        if not item.line.depth and [member.content for member in (item, *document.nested(item))] == wanted:
            return Fact(document, item)
    return None
