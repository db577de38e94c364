"""Adding, rewording and removing list items in the list's own style."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator

from session_close import words
from session_close.memory import bullet, marks, patch, spans
from session_close.memory.blocks import Block, Line
from session_close.memory.document import Document, Item
from session_close.memory.outline import Section
from session_close.memory.patch import Patch, Space, gap_if
from session_close.text import digest

BULLETS = ("-", "*", "+")
_SENTENCE_ENDS = (".", ":", "!", "?", "。", "：")
_HIGHEST_NUMBER = 999_999_999  # that markdown takes for a marker


def new_list(document: Document, at: int, role: str, texts: list[str]) -> list[str]:
    """Make the lines of a list that will start before line `at`."""
    head = fresh_marker(document, at)
    if role == "backlog":
        head += marks.OPEN_BOX
    return [head + text for text in texts]


def fresh_marker(document: Document, at: int) -> str:
    """Choose the marker for a new list before line `at`: the file's usual one, too wide to adopt what follows."""
    marker = _usual_bullet(document)
    following = document.next_text(at)
    if following < len(document.lines):
        next_line = document.lines[following].expandtabs(4)
        if next_line.startswith("  "):
            return marker + "    "
    return marker + " "


def advanced(marker: str, steps: int) -> str:
    """Count a numbered marker up. A bullet stays as it is."""
    number = re.search(r"\d+", marker)
    if not number:
        return marker
    higher = min(int(number[0]) + steps, _HIGHEST_NUMBER)
    return marker.replace(number[0], str(higher))


def add(document: Document, section: Section, texts: list[str], *, by_subject: bool) -> list[Patch]:
    """Add items to a section's list, at its end or `by_subject`, or start a list after its text."""
    block = _list_to_extend(document, section)
    if block:
        return list(_extend(document, block, section.role, texts, by_subject))

    content = [block for block in section.blocks if block.kind != "rule"]
    if content:
        at = content[-1].end
    elif section.heading:
        at = section.heading.end
    else:
        at = document.body
    at = spans.before([*document.generated, *document.conflicts], at)
    lines = new_list(document, at, section.role, texts)
    gap = bool(content) or has_gap_below_heading(document, section)
    return [patch.insert(document, at, lines, gap=gap)]


def reword(document: Document, item: Item, text: str) -> Patch:
    """Replace an item's text. Its marker and its checkbox stay."""
    line = item.line
    mark = "" if marks.leading(text) else marks.kept_on_rewording(item)
    if line.marker:
        return Patch(line.start, line.end, [line.marker + line.box + mark + text])
    # Only its label keeps a line of prose from running into the one above, and the next field from running into it.
    loses_label = _is_labelled(item.text) and not _is_labelled(text)
    above = gap_if(loses_label and not patch.stands_alone(document, line.start - 1))
    below = gap_if(loses_label and bool(document.items_between(line.end, line.end + 1)))
    hard_break = "  " if document.text_at(line.end - 1).endswith("  ") else ""
    return Patch(line.start, line.end, [*above, mark + text + hard_break, *below])


def remove(document: Document, items: Collection[Item]) -> Iterator[Patch]:
    """Remove items, each with all that is nested in it."""
    gone = {item.line.start for item in items}
    for block in document.blocks:
        for line in block.lines:
            if line.start in gone:
                yield patch.remove(line.start, line.stop)
        if block.kind == "list" and block.start in gone:
            yield from _keep_apart(document, block, gone)


def has_gap_below_heading(document: Document, section: Section | None) -> bool:
    """Whether a blank line follows a heading: this one's, or else that of the first section with a list."""
    if section and section.blocks:
        return not section.heading or document.is_blank(section.heading.end)
    for other in document.sections:
        if other.heading and other.blocks and other.blocks[0].kind == "list":
            return document.is_blank(other.heading.end)
    return True


def is_loose(document: Document, block: Block) -> bool:
    """Whether a list has blank lines between its items."""
    later = block.top_lines[1:]
    return bool(later) and all(document.is_blank(line.start - 1) for line in later)


def _is_labelled(text: str) -> bool:
    return bool(bullet.leading_label(text) or bullet.FIELD.match(text))


def _usual_bullet(document: Document) -> str:
    used: Counter[str] = Counter()
    for block in _own_lists(document, document.blocks):
        used.update(line.marker.strip() for line in block.top_lines)
    for marker, _ in used.most_common():
        if marker in BULLETS:
            return marker
    return "-"


def _own_lists(document: Document, blocks: list[Block]) -> list[Block]:
    """Return the lists that the file's owner wrote and meant as lists."""
    found = []
    for above, block in zip([None, *blocks], blocks, strict=False):
        if block.kind != "list" or not block.top_lines or spans.holds(document.generated, block.start):
            continue
        if not (above and _continues_sentence(above, block)):
            found.append(block)
    return found


def _continues_sentence(above: Block, block: Block) -> bool:
    """Whether a list is only a wrapped sentence whose next line happens to start with "+" or "1."."""
    if above.kind != "prose" or above.end != block.start or not above.lines or len(block.lines) > 1:
        return False
    if above.lines[0].text.rstrip("*_").endswith(_SENTENCE_ENDS):
        return False
    line = block.lines[0]
    is_end_of_sentence = line.text[:1].islower() and line.text.endswith(_SENTENCE_ENDS)
    return is_end_of_sentence or line.marker.strip() == "+"


def _list_to_extend(document: Document, section: Section) -> Block | None:
    choices = _own_lists(document, section.blocks)
    if not choices:
        return None
    if section.role == "backlog":
        unfinished = [block for block in choices if _has_open_item(block)]
        choices = unfinished or choices
    # Bold labels can divide a section into lists ("Done:", "Later:"); the one before any label is the general one.
    labels = [block for block in section.blocks if block.kind == "label"]
    if labels:
        general = [block for block in choices if block.start < labels[0].start]
        choices = general or choices
    return choices[-1]


def _has_open_item(block: Block) -> bool:
    return not all(line.done for line in block.top_lines)


def _extend(document: Document, block: Block, role: str, texts: list[str], by_subject: bool) -> Iterator[Patch]:
    siblings = block.top_lines
    marker = siblings[-1].marker
    # A list that numbers every item "1." goes on that way.
    counts_up = len(siblings) == 1 or siblings[-2].marker != marker
    gap = gap_if(is_loose(document, block))
    mark = marks.for_new_item(siblings, role)
    labels = [bullet.leading_label(line.text) for line in siblings]

    lines: list[str | Space] = []
    for text in texts:
        if counts_up:
            marker = advanced(marker, 1)
        if all(labels):
            text = bullet.with_bold_label(text, labels[-1])
        brings_own_mark = marks.leading(mark) and marks.leading(text)
        content = text if brings_own_mark else mark + text
        # A numbered list is in its owner's order, and a line within it would need the later ones renumbered.
        neighbour = _neighbour(siblings, text) if by_subject and marker.strip() in BULLETS else siblings[-1]
        if neighbour is siblings[-1]:
            lines += [*gap, marker + content]
        else:
            yield Patch(neighbour.stop, neighbour.stop, [*gap, neighbour.marker + content])
    if lines:
        yield patch.insert(document, block.end, lines, gap=False)


def _neighbour(siblings: list[Line], text: str) -> Line:
    """Choose the item that a new one follows: the one that shares most of its rare words.

    A hash of the two texts decides among equals, so that lines on new subjects spread over the list.
    """
    subject = words.terms(text)
    lines_with = Counter(word for line in siblings for word in words.terms(line.text) & subject)

    def closeness(line: Line) -> tuple[bool, float, str, int]:
        # Below a finished line with the same text, the new one does not take over its id.
        is_same = bullet.key(line.text) == bullet.key(text)
        shared = math.fsum(1 / lines_with[word] for word in words.terms(line.text) & subject)
        return is_same, shared, "" if is_same else digest(text, line.text), line.start

    return max(siblings, key=closeness)


def _keep_apart(document: Document, block: Block, gone: set[int]) -> Iterator[Patch]:
    """Keep text right above a list from running into what is left: a "2.", a "---" that makes a heading, more text."""
    above = block.start - 1
    if document.is_blank(above) or document.lines[above].startswith("#"):
        return
    rest = [line for line in block.top_lines if line.start not in gone]
    if rest and rest[0].marker.strip() in BULLETS:
        return
    at = block.start if rest else block.end
    if not patch.stands_alone(document, at):
        yield Patch(at, at, [Space.GAP])
