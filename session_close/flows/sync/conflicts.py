"""Merging a file that both sides changed. Each side keeps its version of a disputed item until the review answers."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close import threeway
from session_close.memory import sections
from session_close.memory.document import Document, Item
from session_close.model.project import Project
from session_close.model.proposal import Change
from session_close.text import digest, one_line
from session_close.threeway import Conflict, Merged

Parse = Callable[[bytes], Document]


class FileMerge(Struct, frozen=True):
    """The three are equal unless a conflict is open. None stands for no file."""

    ours: bytes | None
    theirs: bytes | None
    base: bytes | None
    open: Sequence[Conflict] = ()
    answered: Sequence[Conflict] = ()
    keeps_both: bool = False  # of some text that the review cannot ask about


def agreed(data: bytes | None) -> FileMerge:
    return FileMerge(data, data, data)


def conflict_id(name: str, conflict: Conflict) -> str:
    """Identify a conflict without our side, which the answer may change."""
    return digest(name, conflict.base, conflict.theirs, size=16)


def merge(base: bytes, ours: bytes, theirs: bytes, parse: Parse, is_answered: Callable[[Conflict], bool]) -> FileMerge:
    merged = threeway.merge(base, ours, theirs)
    if not merged.conflicts:
        return agreed(merged.data())

    our_document = parse(ours)
    their_document = parse(theirs)
    pieces: list[str | Conflict] = []
    answered = []
    keeps_both = False
    for piece in merged.pieces:
        if isinstance(piece, str):
            pieces.append(piece)
        elif _is_only_moved(piece, merged):
            pieces.append(piece.theirs)
        elif not _is_one_item(piece, our_document, their_document, merged):
            pieces.append(_both(piece, our_document, merged.form.line_end))
            keeps_both = True
        elif is_answered(piece):
            pieces.append(piece.theirs if _is_reopened(piece, parse) else piece.ours)
            answered.append(piece)
        else:
            pieces.append(piece)

    rest = replace(merged, pieces=tuple(pieces))
    return FileMerge(
        ours=_settled(rest, lambda conflict: conflict.ours),
        theirs=_settled(rest, lambda conflict: conflict.theirs),
        base=_settled(rest, lambda conflict: conflict.base),
        open=rest.conflicts,
        answered=answered,
        keeps_both=keeps_both,
    )


def as_change(conflict: Conflict, project: Project, ours: Document, theirs: Document) -> Change | None:
    """Make the unticked change that takes the other machine's version of an item."""
    our_item = _item_with(conflict.ours, ours)
    their_item = _item_with(conflict.theirs, theirs)
    item = our_item or their_item
    if item is None:
        return None

    change = Change(
        project=project.key,
        file=ours.place,
        section=item.section.name,
        strategy=sections.strategy(item.section.role),
        op="revise",
        before=our_item.text if our_item else None,
        after=their_item.text if their_item else None,
        target=our_item.id if our_item else "",
        done=bool(their_item and their_item.done),
        origin="sync",
        selected=False,
    )
    if our_item is None:
        return replace(change, op="add", warnings=("you removed this line here, and changed it on another machine",))
    if their_item is None:
        nested = tuple(child.text for child in ours.nested(our_item))
        why = "you changed this line here, and removed it on another machine"
        return replace(change, op="retire", nested=nested, warnings=(why,))
    if their_item.done and not our_item.done and their_item.text in conflict.base:
        why = "you changed this line here, and ticked it off on another machine"
        return replace(change, op="complete", after=None, done=False, warnings=(why,))
    return replace(change, warnings=("you changed this line both here and on another machine",))


def _settled(merged: Merged, side: Callable[[Conflict], str]) -> bytes:
    pieces = [piece if isinstance(piece, str) else side(piece) for piece in merged.pieces]
    return replace(merged, pieces=tuple(pieces)).data()


def as_comment(heading: str) -> str:
    """Keep the words of a heading that another replaces. A second heading would change what stands below which."""
    return f"<!-- {one_line(heading).replace('-->', '->')} -->"


def _both(conflict: Conflict, ours: Document, line_end: str) -> str:
    """Write both versions of a passage. A heading or a frontmatter field can stand only once, so ours is a comment."""
    our_lines = conflict.ours.splitlines()
    if not our_lines or not conflict.theirs:
        return conflict.ours + conflict.theirs
    frontmatter = {ours.text_at(number) for number in range(ours.body)}
    if not conflict.section and frontmatter.issuperset(our_lines):
        known = (conflict.base + conflict.theirs).splitlines()
        return conflict.theirs + "".join(f"# {line}{line_end}" for line in our_lines if line not in known)
    if any("".join(ours.lines[title.start : title.end]).splitlines() == our_lines for title in ours.titles):
        return conflict.theirs + as_comment(our_lines[0]) + line_end
    return conflict.ours + conflict.theirs


def _is_reopened(conflict: Conflict, parse: Parse) -> bool:
    """Whether the answer took the words of an item whose tick they removed. A change cannot remove a tick."""
    versions = [parse(text.encode()).items for text in (conflict.base, conflict.ours, conflict.theirs)]
    if not all(versions):
        return False
    base, ours, theirs = (items[0] for items in versions)
    return base.done and not theirs.done and ours.text == theirs.text


def _is_only_moved(conflict: Conflict, merged: Merged) -> bool:
    """Whether no word is at stake, but only where one line was moved to."""
    halves = _halves(conflict, merged)
    return len(halves) > 1 and "".join(half.ours for half in halves) == "".join(half.theirs for half in halves)


def _is_one_item(conflict: Conflict, ours: Document, theirs: Document, merged: Merged) -> bool:
    if len(_halves(conflict, merged)) > 1:
        return False
    for text, document in ((conflict.ours, ours), (conflict.theirs, theirs)):
        if text and _item_with(text, document) is None:
            return False
    return True


def _halves(conflict: Conflict, merged: Merged) -> list[Conflict]:
    """An item that the sides moved to two places has a conflict in each."""
    return [other for other in merged.conflicts if conflict.base and other.base == conflict.base]


def _item_with(text: str, document: Document) -> Item | None:
    """Find the item that is written exactly so."""
    wanted = text.strip().splitlines()
    for item in document.items:
        written = "".join(document.lines[item.line.start : item.line.end])
        if wanted and written.strip().splitlines() == wanted:
            return item
    return None
