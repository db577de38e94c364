"""Adding to, rewording, ticking off and removing list items in the list's own style."""

import re

from session_close.memory.blocks import Block, Line
from session_close.memory.bullet import DONE_MARKS, OPEN_MARKS
from session_close.memory.document import Document, Item, Section
from session_close.memory.patch import Patch, blank, fresh_marker, insert

_MARK = re.compile(rf"[{DONE_MARKS}{OPEN_MARKS}]\ufe0f? ?")


def new_list(document: Document, at: int, role: str, texts: list[str]) -> list[str]:
    marker = fresh_marker(document, at) + ("[ ] " if role == "backlog" else "")
    return [marker + text for text in texts]


def append(document: Document, section: Section, texts: list[str]) -> Patch:
    lists = [block for block in section.blocks if block.kind == "list" and _top(block)]
    if lists:
        # Bold labels can divide a section into lists ("Done:", "Later:"); the one before any label is the general one.
        label = next((block.start for block in section.blocks if block.kind == "label"), len(document.lines))
        return extend(document, ([b for b in lists if b.start < label] or lists)[-1], section.role, texts)
    content = list(section.blocks)
    while content and content[-1].kind == "rule":
        content.pop()
    at = content[-1].end if content else section.heading.end if section.heading else document.body
    return insert(document, at, new_list(document, at, section.role, texts), gap=True)


def extend(document: Document, block: Block, role: str, texts: list[str]) -> Patch:
    siblings = _top(block)
    last = siblings[-1]
    # A list that numbers every item "1." goes on that way.
    step = 0 if len(siblings) > 1 and siblings[-2].marker == last.marker else 1
    number = re.search(r"\d+", last.marker)
    lines: list[str] = []
    for position, text in enumerate(texts, 1):
        marker = last.marker.replace(number[0], str(int(number[0]) + position * step)) if number else last.marker
        lines += [""] * _loose(document, block) + [marker + _state_mark(siblings, role) + text]
    return insert(document, block.end, lines, gap=False)


def reword(item: Item, text: str) -> Patch:
    return Patch(item.line.start, item.line.end, [item.line.marker + item.line.box + text])


def tick(document: Document, item: Item) -> list[Patch]:
    """Show an item as done the way its neighbours do. Only its first and last lines can change."""
    line = item.line
    head = line.marker + line.box
    before, after = _done_style(document, item)
    first = document.lines[line.start].rstrip("\r\n")[len(head) :]
    if before[:1] in DONE_MARKS and (mark := _MARK.match(first)):
        first = first[mark.end() :]
    first = line.marker + before + first
    if line.end - line.start == 1:
        return [Patch(line.start, line.end, [first.rstrip() + after if after else first])]
    last = [Patch(line.end - 1, line.end, [document.lines[line.end - 1].rstrip() + after])] if after else []
    return [Patch(line.start, line.start + 1, [first]), *last]


def remove(document: Document, item: Item) -> Patch:
    start, stop = item.line.start, item.line.stop
    block = next(block for block in item.section.blocks if block.start <= start < block.end)
    if _loose(document, block) and start > block.start and blank(document, start - 1) and blank(document, stop):
        start -= 1
    # With the last item gone, the text above would become a heading over a "---", or run into the text below.
    apart = stop == block.end and not blank(document, stop) and not document.lines[stop].startswith(("#", "**"))
    return Patch(start, stop, [""] * (apart and not blank(document, start - 1)))


def _top(block: Block) -> list[Line]:
    return [line for line in block.lines if line.depth == 0]


def _loose(document: Document, block: Block) -> bool:
    siblings = _top(block)
    return len(siblings) > 1 and all(blank(document, line.start - 1) for line in siblings[1:])


def _state_mark(siblings: list[Line], role: str) -> str:
    """What a new item starts with, in a list whose items show whether they are done."""
    marks = [mark[0] for line in siblings if (mark := _MARK.match(line.text))]
    if role == "backlog":
        return "[ ] " if any(line.box for line in siblings) else next((m for m in marks if m[0] in "⬜☐🔲"), "")
    if role == "features" and len(marks) == len(siblings):
        return next((mark for mark in marks if mark[0] in DONE_MARKS), "")
    return ("[x] " if role == "features" else "[ ] ") if all(line.box for line in siblings) else ""


def _done_style(document: Document, item: Item) -> tuple[str, str]:
    if item.line.box:
        return "[x]" + item.line.box[3:], ""
    done = [other for other in document.items if other.done and not other.line.box]
    for other in sorted(done, key=lambda other: other.section is not item.section):
        if other.text.startswith("~~"):
            return "~~", "~~"
        if mark := _MARK.match(other.text):
            return mark[0].strip() + " ", ""
        if other.text[-1] in DONE_MARKS:
            return "", " " + other.text[-1]
    return ("[x] ", "") if item.line.marker else ("~~", "~~")
