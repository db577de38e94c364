"""Absence is not deletion: a file that is missing, or was started anew, gets back what nobody removed from it."""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from session_close.base.errors import SessionCloseError
from session_close.markdown import bullet, catalog, threeway
from session_close.markdown.document import Document
from session_close.markdown.threeway.units import rewording_score
from session_close.model import places
from session_close.model.proposal import Change, Write, WrittenFile
from session_close.store.journal import Journal

_MOST_COMPARISONS = 100_000


class Approved(Struct):
    """What this machine's writes and undos did to one file since the last sync. Lines go by their keys."""

    removed: set[str] = set()
    added: set[str] = set()
    is_created: bool = False
    is_deleted: bool = False


def approved(journal: Journal, unsent: Mapping[str, bool], file: WrittenFile, present: Collection[str]) -> Approved:
    """Read it from the journal. `unsent` says of each write whether it is new; `present` is what the file states."""

    def is_the_file(project: str, place: str) -> bool:
        return place == file.place and (project == file.project or places.anchor_of(place) == places.PERSONAL)

    result = Approved()
    writes = [write for write in map(journal.get, unsent) if write]
    for write in sorted(writes, key=lambda write: write.undone or write.position):
        for change in write.applied:
            if any(is_the_file(change.project, place) for place, _ in change.deletes):
                result.is_deleted = not write.undone
            elif is_the_file(change.project, change.file):
                old, new = _old_and_new(change, is_undone=bool(write.undone))
                result.added |= new
                result.removed -= new
                # A rewording that was lost with the file removes nothing.
                if all(key in present for key in new):
                    result.removed |= old - new
            elif not write.undone:
                merged_away = [line for line in change.merged if is_the_file(change.project, line.file)]
                result.removed |= {bullet.key(line.text) for line in merged_away}
        if unsent[write.id] and any(is_the_file(one.project, one.place) for one in _created_by(journal, write)):
            result.is_created = True
    return result


def is_started_anew(base: bytes, ours: bytes, theirs: bytes, approved: Approved) -> bool:
    """Whether a file lacks lines by accident. It is the same file if most of it, or of its old lines, is as it was."""
    old = threeway.statements(base) - approved.removed
    present = threeway.statements(ours)
    their_lines = threeway.statements(theirs)
    if not old & their_lines - present:
        return False
    if approved.is_created:
        return True

    lost = old - present
    new = present - old - their_lines - approved.added
    reworded = 0
    if len(lost) * len(new) <= _MOST_COMPARISONS:
        reworded = min(len(new), sum(any(rewording_score(line, other) for other in new) for line in lost))
    kept = len(old & present) + reworded
    if not kept:
        return bool(new) or _outline(ours) != _outline(base) or not ours.strip()
    return kept <= len(new) - reworded and kept < len(lost) - reworded


def emptied(data: bytes) -> bytes:
    """Leave only a file's frontmatter and headings."""
    return threeway.without(data, threeway.statements(data))


def index_lines(index: bytes, names: Collection[str]) -> set[str]:
    """Return the keys of the lines in which an index lists these files."""
    try:
        links = catalog.links(Document(catalog.INDEX, index, {})) if names else []
    except SessionCloseError:
        links = []
    return {bullet.key(link.item.text) for link in links if link.target in names}


def listing_again(base: bytes, index: bytes | None, names: Collection[str]) -> bytes | None:
    """Give an index its old lines for files that stay after all."""
    unlisted = [name for name in names if not index_lines(index or b"", [name])]
    lines = index_lines(base, unlisted)
    if not lines:
        return index
    merged = threeway.merge(threeway.without(base, lines), index or emptied(base), base)
    return index if merged.conflicts else merged.data()


def _old_and_new(change: Change, *, is_undone: bool) -> tuple[set[str], set[str]]:
    """Return the lines that a change took out of its file, and those that it put there."""
    # A line that moved within the memory folder is found there, or else was lost with it.
    if (change.op == "complete" and not change.after) or places.anchor_of(change.to_file) == places.MEMORY:
        return set(), set()
    stays = change.after and not change.to_file
    old = {bullet.key(text) for text in (*change.old_texts, *(() if stays else change.nested))}
    new = {bullet.key(bullet.clean(change.after))} if change.after and stays else set()
    return (new, old) if is_undone else (old, new)


def _created_by(journal: Journal, write: Write) -> Iterator[WrittenFile]:
    images = journal.images.of_write(write.id)
    for file, edit in zip(write.files, images.edits if images else (), strict=False):
        if edit.before is None:
            yield file


def _outline(data: bytes) -> list[bytes]:
    return emptied(data).split()
