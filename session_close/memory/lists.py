"""Adding, rewording and removing list items in the list's own style."""

import re
from collections.abc import Collection, Iterator

from session_close.memory import bullet, marks, patch
from session_close.memory.blocks import Block
from session_close.memory.document import Document, Item
from session_close.memory.outline import Section
from session_close.memory.patch import Patch, Space, gap_if

BULLETS = ("-", "*", "+")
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
    if following < len(document.lines) and document.lines[following].expandtabs(4).startswith("  "):
        return marker + "    "
    return marker + " "


def advanced(marker: str, steps: int) -> str:
    """Count a numbered marker up. A bullet stays as it is."""
    number = re.search(r"\d+", marker)
    if not number:
        return marker
    higher = min(int(number[0]) + steps, _HIGHEST_NUMBER)
    return marker.replace(number[0], str(higher))


def append(document: Document, section: Section, texts: list[str]) -> Patch:
    """Add items to a section's list, or start one after its text."""
    block = _list_to_extend(section)
    if block:
        return _extend(document, block, section.role, texts)

    content = [block for block in section.blocks if block.kind != "rule"]
    if content:
        at = content[-1].end
    elif section.heading:
        at = section.heading.end
    else:
        at = document.body
    lines = new_list(document, at, section.role, texts)
    gap = bool(content) or has_gap_below_heading(document, section)
    return patch.insert(document, at, lines, gap=gap)


def reword(document: Document, item: Item, text: str) -> Patch:
    """Replace an item's text. Its marker and its checkbox stay."""
    line = item.line
    mark = "" if marks.leading(text) else marks.kept_on_rewording(item)
    # Only its bold label keeps a line of prose from running into the one above.
    is_labelled_prose = not line.marker and bool(bullet.leading_label(item.text))
    loses_label = is_labelled_prose and not bullet.leading_label(text)
    gap = gap_if(loses_label and not patch.stands_alone(document, line.start - 1))
    return Patch(line.start, line.end, [*gap, line.marker + line.box + mark + text])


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


def _usual_bullet(document: Document) -> str:
    for item in document.items:
        marker = item.line.marker.strip()
        if marker in BULLETS:
            return marker
    return "-"


def _list_to_extend(section: Section) -> Block | None:
    choices = [block for block in section.blocks if block.kind == "list" and block.top_lines]
    if not choices:
        return None
    if section.role == "backlog":
        choices = list(filter(_has_open_item, choices)) or choices
    # Bold labels can divide a section into lists ("Done:", "Later:"); the one before any label is the general one.
    labels = [block for block in section.blocks if block.kind == "label"]
    if labels:
        general = [block for block in choices if block.start < labels[0].start]
        choices = general or choices
    return choices[-1]


def _has_open_item(block: Block) -> bool:
    return not all(line.done for line in block.top_lines)


def _extend(document: Document, block: Block, role: str, texts: list[str]) -> Patch:
    siblings = block.top_lines
    marker = siblings[-1].marker
    # A list that numbers every item "1." goes on that way.
    counts_up = len(siblings) == 1 or siblings[-2].marker != marker
    gap = gap_if(is_loose(document, block))
    mark = marks.for_new_item(siblings, role)

    lines: list[str | Space] = []
    for text in texts:
        if counts_up:
            marker = advanced(marker, 1)
        brings_own_mark = marks.leading(mark) and marks.leading(text)
        content = text if brings_own_mark else mark + text
        lines += [*gap, marker + content]
    return patch.insert(document, block.end, lines, gap=False)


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
