"""How a list shows that an item is open or done: a checkbox, an emoji, a word or a strike-through."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from session_close.memory import bullet, patch
from session_close.memory.blocks import Line
from session_close.memory.bullet import DONE_MARKS, OPEN_MARKS
from session_close.memory.document import Document, Item
from session_close.memory.patch import Patch

OPEN_BOX = "[ ] "
_TICKED_BOX = "[x] "
_BOX_WIDTH = len("[x]")
_STRIKE = "~~"
_LEADING_MARK = re.compile(rf"[{DONE_MARKS}{OPEN_MARKS}]\ufe0f? ?|(?:TODO|DONE): ")
_TRAILING_MARK = re.compile(rf" ?[{DONE_MARKS}]\ufe0f?$")
# The marks that only say "open", each with its way of saying "done".
_DONE_FORMS = {"⬜": "✅ ", "🔲": "✅ ", "☐": "☑ ", "TODO:": "DONE: "}


class _DoneStyle(Struct, frozen=True):
    """What goes before and after the text of a done item."""

    before: str
    after: str = ""


def leading(text: str) -> str:
    """Return the mark that a text starts with; empty if it has none."""
    mark = _LEADING_MARK.match(text)
    return mark[0] if mark else ""


def kept_on_rewording(item: Item) -> str:
    """Return the item's mark if it stands in for a checkbox, and so stays as a checkbox does."""
    mark = leading(item.text)
    if item.section.role != "status" and (item.done or _done_form(mark)):
        return mark
    return ""


def for_new_item(siblings: list[Line], role: str) -> str:
    """Return what a new item starts with, in a list whose items show whether they are done."""
    marks = [leading(line.text) for line in siblings]
    boxes = [line.box for line in siblings]
    if role == "backlog":
        if any(boxes):
            return OPEN_BOX
        return next(filter(_done_form, marks), "")
    if role == "features" and all(marks):
        return next(filter(_says_done, marks), "")
    if not all(boxes):
        return ""
    return _TICKED_BOX if role == "features" else OPEN_BOX


def tick(document: Document, items: Sequence[Item]) -> Iterator[Patch]:
    """Show items as done the way their neighbours do. Only the first and last lines of each can change."""
    if not items:
        return
    models = _first_done_lines(document)
    for item in items:
        line = item.line
        style = _done_style(line, _model_for(item, models))
        first = _ticked_first_line(document, line, style)
        last = line.end - 1
        if not style.after:
            yield patch.replace_line(line.start, first)
        elif last == line.start:
            yield patch.replace_line(line.start, first.rstrip() + style.after)
        else:
            yield patch.replace_line(line.start, first)
            yield patch.replace_line(last, document.lines[last].rstrip() + style.after)


def _done_form(mark: str) -> str:
    return _DONE_FORMS.get(mark.strip(" \ufe0f"), "")


def _says_done(mark: str) -> bool:
    return bullet.shows_done(f"{mark}some text")


_Models = dict[tuple[str | None, bool], Line]


def _first_done_lines(document: Document) -> _Models:
    """Find the first done line with a checkbox and without, in each section and (under None) in the file."""
    models: _Models = {}
    for item in document.items:
        if item.done:
            has_box = bool(item.line.box)
            models.setdefault((item.section.name, has_box), item.line)
            models.setdefault((None, has_box), item.line)
    return models


def _model_for(item: Item, models: _Models) -> Line | None:
    """Choose the done line to take after: one of the same section, or else one of the file."""
    section = item.section.name
    if item.line.box:
        return models.get((section, True)) or models.get((None, True))
    return models.get((section, False)) or models.get((section, True)) or models.get((None, False))


def _done_style(line: Line, model: Line | None) -> _DoneStyle:
    if not line.marker and bullet.leading_label(line.text):
        return _DoneStyle(_STRIKE, _STRIKE)

    model_text = model.text if model else ""
    mark = leading(model_text)
    if not _says_done(mark):
        mark = ""
    strike = _STRIKE if model_text.startswith(mark + _STRIKE) else ""
    if line.box:
        box = model.box if model else _TICKED_BOX
        spacing = line.box[_BOX_WIDTH:]
        return _DoneStyle(box[:_BOX_WIDTH] + spacing + strike, strike)

    trailing = _TRAILING_MARK.search(model_text)
    if trailing:
        return _DoneStyle(mark + strike, strike + trailing[0])
    if mark or strike:
        return _DoneStyle(mark + strike, strike)
    own_form = _done_form(leading(line.text))
    if own_form:
        return _DoneStyle(own_form)
    if line.marker:
        return _DoneStyle(_TICKED_BOX)
    return _DoneStyle(_STRIKE, _STRIKE)


def _ticked_first_line(document: Document, line: Line, style: _DoneStyle) -> str:
    head_width = len(line.marker + line.box)
    written = document.text_at(line.start)[head_width:]
    text = written.lstrip()
    indent = written.removesuffix(text)
    # In prose the bold label is the file's structure, so the strike-through starts after it.
    label = "" if line.marker else bullet.leading_label(line.text)
    if label and text.startswith(label):
        return indent + label + style.before + text.removeprefix(label)
    return line.marker + indent + style.before + text.removeprefix(leading(text))
