"""Merging a tracked memory file and its topics as one set: what one side moved, the other may have edited or retired.

Git merges one file at a time, and runs no driver on a file that only one side changed, or both alike. So the moved
copy always comes through as it was, and is found afterwards, from the three commits.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from session_close.base.errors import SessionCloseError
from session_close.git import ask, branches, checkout, unmerged
from session_close.git.unmerged import Join
from session_close.markdown import bullet, markers, patch, threeway
from session_close.markdown.document import SIZE_LIMIT, Document, Item
from session_close.markdown.markers import Hunk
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


class _Crossing(NamedTuple):
    old: Fact  # in the base
    moved_to: str  # a path
    changed: Fact | None  # None if the other side removed it
    conflicts: bool  # any merge stops at it, so that the user has had a say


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


def _stale(crossing: _Crossing, files: _Files) -> Stale | None:
    """Find the moved line if it still stands as it was, and what is left to do about it."""
    old, moved_to, changed, conflicts = crossing
    copy = _saying(old, files.get(moved_to))
    if copy is None:
        return None
    source = files.get(old.document.path)
    if changed is None or _saying(changed, source):
        return Stale(*copy, [], None)
    lines = _lines(changed)
    for hunk in markers.hunks(source) if source else ():
        if source and sorted(side.strip().splitlines() for side in (hunk.ours, hunk.theirs)) == [[], lines]:
            return Stale(*copy, lines, (source, hunk))
    return None if conflicts else Stale(*copy, lines, None)


def _crossings(project: Project, files: _Files) -> Iterator[_Crossing]:
    repository = checkout.of(project)
    if repository is None:
        return
    for main in project.main_files:
        if not Path(main).is_relative_to(repository.top):
            continue
        history = _History(repository.top, main)
        for join in unmerged.joins(repository, history.paths):
            for crossing in history.crossings(join):
                copy = _saying(crossing.old, files.get(crossing.moved_to))
                # A line that was removed and then written again is wanted.
                if copy and not (join.result and _was_touched_since(copy, join.result)):
                    yield crossing


def _was_touched_since(fact: Fact, commit: str) -> bool:
    return branches.changed_here(Path(fact.document.path), _lines(fact)[0], commit)


class _History:
    """The committed versions of a main file and its topics. Each is parsed once."""

    def __init__(self, top: Path, main: str) -> None:
        self._top = top
        self._main = Path(main).relative_to(top).as_posix()
        self.paths = [self._main, os.path.splitext(self._main)[0]]
        self._documents: dict[tuple[str, str], Document] = {}

    def crossings(self, join: Join) -> Iterator[_Crossing]:
        listed = [ask.blobs(self._top, commit, self.paths, SIZE_LIMIT) for commit in join[:3]]
        if listed[0] in listed[1:]:
            return
        # Versions that are not all there, or cannot be read, would pass for removals.
        with contextlib.suppress(SessionCloseError):
            base, ours, theirs = (_by_key(self._read(blobs)) for blobs in listed)
            if all(self._main in blobs for blobs in listed):
                yield from _crossed(base, ours, theirs)
                yield from _crossed(base, theirs, ours)

    def _read(self, blobs: dict[str, str]) -> Iterator[Document]:
        for name, blob_id in blobs.items():
            if not name.endswith(".md"):
                continue
            if (name, blob_id) not in self._documents:
                data = ask.blob(self._top, blob_id)
                if data is None:
                    raise SessionCloseError(f"This clone lacks a version of {name}.", "Fetch it.")
                self._documents[name, blob_id] = Document(str(self._top / name), data, {})
            document = self._documents[name, blob_id]
            if name == self._main or document.field("type") == "project":
                yield document


_Facts = dict[str, list[Fact]]  # by key; only items that are not nested


def _by_key(documents: Iterator[Document]) -> _Facts:
    facts: _Facts = {}
    for document in documents:
        for item in document.items:
            if not item.line.depth:
                facts.setdefault(bullet.key(item.text), []).append(Fact(document, item))
    return facts


def _crossed(base: _Facts, mover: _Facts, other: _Facts) -> Iterator[_Crossing]:
    """Find the lines that `mover` only moved, and `other` changed where they stood."""
    for key, (old, *repeats) in base.items():
        if repeats or len(mover.get(key, ())) != 1:
            continue
        [moved] = mover[key]
        if _place(moved) == _place(old) or _content(moved) != _content(old):
            continue
        kept = other.get(key, [])
        if any(_content(fact) == _content(old) or fact.document.path != old.document.path for fact in kept):
            continue
        rewritten = _as_rewritten(old, other)
        changed = kept[0] if kept else rewritten
        # Within one file, the driver asks about a move and a removal, and the user may have kept the line.
        if rewritten or moved.document.path != old.document.path:
            yield _Crossing(old, moved.document.path, changed, conflicts=rewritten is not None)


def _as_rewritten(old: Fact, other: _Facts) -> Fact | None:
    """Find what a side made of a line: that is what conflicts with the line's removal."""
    document, item = old
    facts = [fact for same in other.values() for fact in same if fact.document.path == document.path]
    if not facts:
        return None
    without = patch.apply(document, [patch.remove(item.line.start, item.line.stop)])
    for conflict in threeway.merge(document.data or b"", without, facts[0].document.data or b"").conflicts:
        for fact in facts:
            if _lines(fact) == conflict.theirs.strip().splitlines():
                return fact
    return None


def _saying(fact: Fact, document: Document | None) -> Fact | None:
    """Find the item of a file that says what a fact does."""
    if document is None:
        return None
    content = _content(fact)
    candidates = (Fact(document, item) for item in document.items if not item.line.depth)
    return next((candidate for candidate in candidates if _content(candidate) == content), None)


def _place(fact: Fact) -> tuple[str, str]:
    return fact.document.path, fact.item.section.name


def _content(fact: Fact) -> list[tuple[str, bool]]:
    return [(bullet.key(item.text), item.done) for item in (fact.item, *fact.document.nested(fact.item))]


def _lines(fact: Fact) -> list[str]:
    return "".join(fact.document.lines[fact.item.line.start : fact.item.line.stop]).strip().splitlines()
