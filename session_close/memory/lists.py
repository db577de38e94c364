"""Adding to, rewording, ticking off and removing list items in the list's own style."""

import re
from collections.abc import Collection, Iterator, Sequence

from session_close.memory import bullet
from session_close.memory.blocks import Block, Line
from session_close.memory.bullet import DONE_MARKS, OPEN_MARKS
from session_close.memory.document import Document, Item, Section
from session_close.memory.patch import Patch, Space, blank, fresh_marker, gap_if, insert, stands_alone

_MARK = re.compile(rf"[{DONE_MARKS}{OPEN_MARKS}]\ufe0f? ?|(?:TODO|DONE): ")
_LAST_MARK = re.compile(rf" ?[{DONE_MARKS}]\ufe0f?$")
# The marks that only say "open", each with its way of saying "done".
_TICKED = {"⬜": "✅ ", "🔲": "✅ ", "☐": "☑ ", "TODO:": "DONE: "}


def new_list(document: Document, at: int, role: str, texts: list[str]) -> list[str]:
    marker = fresh_marker(document, at) + ("[ ] " if role == "backlog" else "")
    return [marker + text for text in texts]


def append(document: Document, section: Section, texts: list[str]) -> Patch:
    lists = [block for block in section.blocks if block.kind == "list" and _top(block)]
    if lists:
        # Bold labels can divide a section into lists ("Done:", "Later:"); the one before any label is the general one.
        label = next((block.start for block in section.blocks if block.kind == "label"), len(document.lines))
        unfinished = [
            block for block in lists if section.role == "backlog" and not all(line.done for line in _top(block))
        ]
        choices = unfinished or lists
        return _extend(document, ([b for b in choices if b.start < label] or choices)[-1], section.role, texts)
    content = list(section.blocks)
    while content and content[-1].kind == "rule":
        content.pop()
    at = content[-1].end if content else section.heading.end if section.heading else document.body
    lines = new_list(document, at, section.role, texts)
    return insert(document, at, lines, gap=bool(content) or is_airy(document, section))


def is_airy(document: Document, section: Section | None) -> bool:
    """Whether a blank line follows a heading: this one's, or else that of the first section with a list."""
    models = (s for s in document.sections if s.heading and s.blocks and s.blocks[0].kind == "list")
    model = section if section and section.blocks else next(models, None)
    return not model or not model.heading or blank(document, model.heading.end)


def _extend(document: Document, block: Block, role: str, texts: list[str]) -> Patch:
    siblings = _top(block)
    last = siblings[-1]
    # A list that numbers every item "1." goes on that way.
    step = 0 if len(siblings) > 1 and siblings[-2].marker == last.marker else 1
    number = re.search(r"\d+", last.marker)
    gap, mark = gap_if(is_loose(document, block)), _state_mark(siblings, role)
    lines: list[str | Space] = []
    for position, text in enumerate(texts, 1):
        marker = last.marker
        if number:
            marker = marker.replace(number[0], str(min(int(number[0]) + position * step, 999_999_999)))
        lines += [*gap, marker + ("" if _MARK.match(mark) and _MARK.match(text) else mark) + text]
    return insert(document, block.end, lines, gap=False)


def reword(document: Document, item: Item, text: str) -> Patch:
    """A mark that stands in for a checkbox stays, as a checkbox does."""
    mark = "" if _MARK.match(text) or item.section.role == "status" else _mark(item.text)
    kept = mark if item.done or _ticked(mark) else ""
    # Only its bold label keeps a line of prose from running into the one above.
    loses_label = _label(item) and not bullet.LEADING_LABEL.match(text)
    gap = gap_if(bool(loses_label) and not stands_alone(document, item.line.start - 1))
    return Patch(item.line.start, item.line.end, [*gap, item.line.marker + item.line.box + kept + text])


def tick(document: Document, items: Sequence[Item]) -> Iterator[Patch]:
    """Show items as done the way their neighbours do. Only the first and last lines of each can change."""
    done = [item for item in reversed(document.items) if item.done] if items else []
    # The first done item of the same section is the model, or else the first of the file.
    models = {(place, bool(item.line.box)): item for item in done for place in (item.section.name, None)}
    for item in items:
        line = item.line
        near = [models.get((item.section.name, boxed)) for boxed in ((True,) if line.box else (False, True))]
        before, after = _done_style(line, next(filter(None, [*near, models.get((None, bool(line.box)))]), None))
        first = document.lines[line.start].rstrip("\r\n")[len(line.marker + line.box) :]
        indent, first = first[: len(first) - len(first.lstrip())], first.lstrip()
        label = _label(item) if before == "~~" and first.startswith(_label(item)) else ""
        first = line.marker + indent + label + before + first.removeprefix(label or _mark(first))
        if line.end - line.start == 1:
            yield Patch(line.start, line.end, [first.rstrip() + after if after else first])
            continue
        yield Patch(line.start, line.start + 1, [first])
        if after:
            yield Patch(line.end - 1, line.end, [document.lines[line.end - 1].rstrip() + after])


def remove(document: Document, items: Collection[Item]) -> Iterator[Patch]:
    gone = {item.line.start for item in items}
    for block in (block for section in document.sections for block in section.blocks):
        lines = [line for line in block.lines if line.start in gone]
        yield from (Patch(line.start, line.stop, [Space.SEAM]) for line in lines)
        # Text right above a list would run into what is left: a "2.", a "---" that makes it a heading, more text.
        if block.kind == "list" and block.start in gone and not blank(document, block.start - 1):
            rest = [line for line in _top(block) if line.start not in gone]
            below_heading = document.lines[block.start - 1].startswith("#")
            if not below_heading and (rest[0].marker.strip()[0].isdigit() if rest else True):
                at = block.start if rest else block.end
                yield Patch(at, at, gap_if(not stands_alone(document, at)))


def _top(block: Block) -> list[Line]:
    return [line for line in block.lines if line.depth == 0]


def is_loose(document: Document, block: Block) -> bool:
    siblings = _top(block)
    return len(siblings) > 1 and all(blank(document, line.start - 1) for line in siblings[1:])


def _label(item: Item) -> str:
    return found[0] if not item.line.marker and (found := bullet.LEADING_LABEL.match(item.text)) else ""


def _mark(text: str) -> str:
    return found[0] if (found := _MARK.match(text)) else ""


def _ticked(mark: str) -> str:
    return _TICKED.get(mark.strip(" \ufe0f"), "")


def _state_mark(siblings: list[Line], role: str) -> str:
    """What a new item starts with, in a list whose items show whether they are done."""
    marks = [mark for line in siblings if (mark := _mark(line.text))]
    if role == "backlog":
        return "[ ] " if any(line.box for line in siblings) else next(filter(_ticked, marks), "")
    if role == "features" and len(marks) == len(siblings):
        return next((mark for mark in marks if bullet.shows_done(mark + "x")), "")
    return ("[x] " if role == "features" else "[ ] ") if all(line.box for line in siblings) else ""


def _done_style(line: Line, model: Item | None) -> tuple[str, str]:
    """What goes before and after the text."""
    if not line.marker and bullet.LEADING_LABEL.match(line.text):
        return "~~", "~~"
    text = model.text if model else ""
    mark = _mark(text) if bullet.shows_done(_mark(text) + "x") else ""
    strike = "~~" if text.removeprefix(mark).startswith("~~") else ""
    last = found[0] if (found := _LAST_MARK.search(text)) else ""
    if line.box:
        return (model.line.box[:3] if model else "[x]") + line.box[3:] + strike, strike
    if mark or strike or last:
        return mark + strike, strike + last
    if own := _ticked(_mark(line.text)):
        return own, ""
    return ("[x] ", "") if line.marker else ("~~", "~~")
