"""Adding, rewording, ticking and removing list items in the list's own style."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from session_close.base import words
from session_close.base.text import digest
from session_close.markdown import bullet, patch, spans
from session_close.markdown.blocks import Block, Line
from session_close.markdown.bullet import DONE_MARKS, OPEN_MARKS
from session_close.markdown.document import Document, Item
from session_close.markdown.outline import Section
from session_close.markdown.patch import Patch, Space, gap_if

OPEN_BOX = "[ ] "
_TICKED_BOX = "[x] "
_BOX_WIDTH = len("[x]")
_STRIKE = "~~"
_LEADING_MARK = rf"[{DONE_MARKS}{OPEN_MARKS}]\ufe0f? ?|(?:TODO|DONE): "
_TRAILING_MARK = rf" ?[{DONE_MARKS}]\ufe0f?$"
# The marks that only say "open", each with its way of saying "done".
_DONE_FORMS = {"⬜": "✅ ", "🔲": "✅ ", "☐": "☑ ", "TODO:": "DONE: "}


_Models = dict[tuple[str | None, bool], Line]


BULLETS = ("-", "*", "+")
_SENTENCE_ENDS = (".", ":", "!", "?", "。", "：")
_HIGHEST_NUMBER = 999_999_999  # that markdown takes for a marker


class _DoneStyle(Struct, frozen=True):
    """What goes before and after the text of a done item."""

    before: str
    after: str = ""


def leading(text: str) -> str:
    """Return the mark that a text starts with; empty if it has none."""
    mark = re.match(_LEADING_MARK, text)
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

    trailing = re.search(_TRAILING_MARK, model_text)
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


def new_list(document: Document, at: int, role: str, texts: list[str]) -> list[str]:
    """Make the lines of a list that will start before line `at`."""
    head = fresh_marker(document, at)
    if role == "backlog":
        head += OPEN_BOX
    return [(head.removesuffix(OPEN_BOX) if bullet.shows_done(text) else head) + text for text in texts]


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

    general = _general_part(document, section)
    content = [block for block in general if block.kind != "rule"]
    if content:
        at = content[-1].end
    elif section.heading:
        at = section.heading.end
    else:
        at = document.body
    at = spans.before([*document.generated, *document.conflicts], at)
    lines = new_list(document, at, section.role, texts)
    gap = bool(content) or has_gap_below_heading(document, section)
    return [patch.insert(document, at, [*lines, *gap_if(len(general) < len(section.blocks))], gap=gap)]


def reword(document: Document, item: Item, text: str) -> Patch:
    """Replace an item's text. Its marker and its checkbox stay."""
    line = item.line
    mark = "" if leading(text) else kept_on_rewording(item)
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
    if section.role == "backlog":
        unfinished = [block for block in choices if _has_open_item(block)]
        if len(unfinished) == 1 < len(choices):  # as under "Open" and "Done"
            return unfinished[0]
        choices = unfinished or choices
    # Labels can divide a section into lists ("Always:", "Never:"), and a numbered one can be the steps of a task.
    general = [block for block in _general_part(document, section) if block in choices]
    return general[-1] if general else None


def _general_part(document: Document, section: Section) -> list[Block]:
    """List a section's blocks up to its first label, or the lead-in of numbered steps."""
    for at, block in enumerate(section.blocks):
        if block.kind == "label":
            return section.blocks[:at]
        if document.label_of(block) or (document.holds_steps(block, section.role) and document.lead_in(block)):
            return section.blocks[: at - 1]
    return section.blocks


def _has_open_item(block: Block) -> bool:
    return not all(line.done for line in block.top_lines)


def _extend(document: Document, block: Block, role: str, texts: list[str], by_subject: bool) -> Iterator[Patch]:
    siblings = block.top_lines
    marker = siblings[-1].marker
    # A list that numbers every item "1." goes on that way.
    counts_up = len(siblings) == 1 or siblings[-2].marker != marker
    gap = gap_if(is_loose(document, block))
    mark = for_new_item(siblings, role)
    labels = [bullet.leading_label(line.text) for line in siblings]

    lines: list[str | Space] = []
    for text in texts:
        if counts_up:
            marker = advanced(marker, 1)
        if all(labels):
            text = bullet.with_bold_label(text, labels[-1])
        brings_own_mark = (leading(mark) and leading(text)) or (mark == OPEN_BOX and bullet.shows_done(text))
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
