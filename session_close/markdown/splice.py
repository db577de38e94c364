"""Making changes to a document as line patches, and reading the result back before anyone sees it."""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from session_close.base.text import one_line, slug
from session_close.markdown import bullet, dates, lists, patch, sections, spans
from session_close.markdown.document import Document, Item
from session_close.markdown.outline import Section
from session_close.markdown.patch import Patch, gap_if
from session_close.model.proposal import Change

_SHORTEST_UNDERLINE = 3


HAS_LINES_BELOW = "the lines below it cannot move with it; move it by hand"
HOLDS_MORE = "the item holds code or a table, or more paragraphs; remove it by hand"
_IN_CONFLICT = "its section is inside an unresolved merge conflict"


FRONTMATTER = "---\nname: {name}\ndescription: {description}\nmetadata:\n  type: {kind}\n---\n\n"


def new_sections(document: Document, wanted: dict[str, list[str]], at: float) -> Iterator[Patch]:
    """Add sections. `wanted` holds the items of each by its name, and `at` dates a new Status."""
    model = _model(document)
    gap = gap_if(lists.has_gap_below_heading(document, model))
    roles = {name: sections.role_of(name, document.headings) for name in wanted}
    for name in sorted(wanted, key=lambda name: _rank(roles[name])):
        role = roles[name]
        title = name
        if role == "status" and at:
            title = document.dated(name, at)
        place = _outside_spans(document, _place(document, model, role))
        heading = _heading(document, model, title)
        items = lists.new_list(document, place, role, wanted[name])
        yield patch.insert(document, place, [*heading, *gap, *items], gap=True)


def _rank(role: str) -> int:
    """Return a role's position in a new file. Sections without a role come last."""
    return [*sections.NAMES, ""].index(role)


def _outermost(choices: list[Section]) -> Section:
    return min(choices, key=lambda section: section.level)


def _model(document: Document) -> Section | None:
    """Choose the section that a new one takes after: one with a role if there is any, else one of the outermost."""
    titled = [section for section in document.sections if section.heading]
    titled = [section for section in titled if not spans.holds(document.generated, section.start)]
    top = [section for section in titled if section.level == 1]
    if len(top) == 1:
        titled.remove(top[0])  # a lone "# TODO" is the title
    if not titled:
        return None

    times = Counter(section.name for section in titled)
    with_role = [section for section in titled if section.own_role and not section.closed]
    with_role = [section for section in with_role if times[section.name] == 1]
    model = _outermost(with_role or titled)
    if not model.is_label:
        return model
    # Among real headings a label has no siblings, and one bold line does not make a file of bold labels.
    outermost = _outermost(titled)
    if not outermost.is_label:
        return outermost
    if top and top[0].role:
        return None  # a label would only divide the list that the title names
    if with_role or len(titled) > 1:
        return model
    return None


def _place(document: Document, model: Section | None, role: str) -> int:
    """Find the line for a new section: before the model's first sibling that comes later in a new file, else last."""
    if model is None:
        return document.end
    # The model's siblings lie between the nearest outer headings above and below it.
    outer = [title.start for title in document.titles if title.level < model.level]
    first = max((start for start in outer if start < model.start), default=0)
    end = min((start for start in outer if start > model.start), default=document.end)
    if model.level == 1:
        # The first "# " heading may be the title, and nothing goes above that.
        first = document.titles[0].start + 1

    for section in document.sections:
        is_sibling = first <= section.start < end and section.level == model.level
        if not is_sibling or section.closed or not section.own_role:
            continue
        if _rank(section.role) > _rank(role):
            return section.start
    return end


def _outside_spans(document: Document, place: int) -> int:
    """Move a place out of a generated block or a conflict."""
    # The lines at the top of a conflict belong to the section above it, so no heading can go right before it.
    if spans.before(document.conflicts, place) != place:
        place = document.end
    return spans.before(document.generated, place)


def _heading(document: Document, model: Section | None, title: str) -> list[str]:
    """Write a heading in the model's form."""
    if model is None or model.heading is None:
        return [f"## {title}"]
    heading = model.heading
    if heading.is_label:
        written = document.lines[heading.start].strip()
        is_bold = written.startswith(("**", "__"))
        reads_as_heading = is_bold or sections.is_plain(title, document.headings)
        if heading.title in written and reads_as_heading:
            return [written.replace(heading.title, title, 1)]
        return [f"**{title}:**"]
    if heading.end - heading.start > 1:
        underline = "=" if heading.level == 1 else "-"
        return [title, underline * max(len(title), _SHORTEST_UNDERLINE)]
    return [f"{'#' * heading.level} {title}"]


class DoesNotFit(Exception):
    """A change has no place in the document as it is now. The message says why."""


class Edit:
    """Takes changes one by one, and knows which items the result must hold. `at` dates the Status heading."""

    def __init__(self, document: Document, at: float, by_subject: bool) -> None:
        self.document = document
        self.at = at
        self.by_subject = by_subject
        self.reworded: list[Patch] = []
        self.ticked: list[Item] = []
        self.removed: dict[str, Item] = {}
        self.additions: dict[str, list[str]] = {}  # texts by section name
        self.edited_by: dict[str, int] = {}  # change numbers by item id
        self.expected = _item_keys(document)
        self.over = {item.id: bullet.key(item.text) for item in document.items if document.is_over(item)}
        self.finishing: Counter[str] = Counter()  # the keys of the lines that end up ticked off by these changes
        self.touches_status = False

    def take(self, change: Change) -> None:
        """Take in a change, or raise DoesNotFit. One that the file already shows does nothing."""
        text = bullet.clean(change.after or "")
        if change.op in ("add", "revise") and not text:
            raise DoesNotFit("its text is empty")
        if change.op == "add":
            self._add(change.section, text)
            self.finishing[bullet.key(text)] += change.done
            return

        item = self.document.by_id.get(change.target)
        if item and change.twins and change.twins != self.document.twins(item):
            raise DoesNotFit("one of several equal lines was changed after the proposal was made")
        if item and change.op == "complete" and item.done:
            return
        if item is None or item.text != change.before:
            if change.op == "revise" and self.expected[bullet.key(text)]:
                return
            raise DoesNotFit("the line was changed or removed after the proposal was made")
        if self.document.is_generated(item):
            raise DoesNotFit("the line is in a block that another tool generates")

        if change.op == "retire":
            self._remove(item, change)
        elif change.op == "complete":
            self._reserve([item], change)
            self.ticked.append(item)
            self.finishing[bullet.key(item.text)] += 1
        elif sections.name_key(change.section) == sections.name_key(item.section.name):
            self._reword(item, change, text)
        else:
            self._move(item, change, text)
        if item.section.role == "status":
            self.touches_status = True

    def patches(self) -> list[Patch]:
        document = self.document
        patches = list(self.reworded)
        patches += lists.tick(document, self.ticked)
        patches += lists.remove(document, self.removed.values())
        missing = {}
        for name, texts in self.additions.items():
            section = document.section(name)
            if section:
                patches += lists.add(document, section, texts, by_subject=self.by_subject)
            else:
                missing[name] = texts
        patches += new_sections(document, missing, self.at)
        if self.touches_status and self.at:
            patches += self._status_date()
        return patches

    def reads_back(self, result: Document) -> bool:
        """Whether the result holds just the items that it should, and all of the old headings and code."""
        if _item_keys(result) != self.expected:
            return False
        if result.untouchable() != self.document.untouchable():
            return False
        return _heading_names(result) >= _heading_names(self.document)

    def _reserve(self, items: list[Item], change: Change) -> None:
        """Note that a change edits these items, which no other change may then edit."""
        for item in items:
            other = self.edited_by.get(item.id)
            if other:
                raise DoesNotFit(f"change {other} edits the same line")
        for item in items:
            self.edited_by[item.id] = change.n

    def _add(self, name: str, text: str) -> None:
        key = bullet.key(text)
        if self._holds(text):
            return
        section = self.document.section(name)
        if section is None:
            name = self._new_section_name(name)
        elif self._is_inside_conflict(section):
            raise DoesNotFit(_IN_CONFLICT)
        else:
            name = section.name
            if section.role == "status":
                self.touches_status = True
        self.additions.setdefault(name, []).append(text)
        self.expected[key] += 1

    def _holds(self, text: str) -> bool:
        """Whether the result has a text already. A line that is over does not stand for one that is due again."""
        key = bullet.key(text)
        over = [item_id for item_id, own in self.over.items() if own == key and item_id not in self.edited_by]
        return self.expected[key] > (0 if bullet.shows_done(text) else len(over) + self.finishing[key])

    def _new_section_name(self, name: str) -> str:
        """Return the name of a section that is being added for the same role, or else `name`."""
        role = sections.role_of(name, self.document.headings)
        for other in self.additions:
            if role and sections.role_of(other, self.document.headings) == role:
                return other
        return name

    def _is_inside_conflict(self, section: Section) -> bool:
        if not section.heading:
            return False
        end = section.blocks[-1].end if section.blocks else section.start
        return any(section.start in span and end in span for span in self.document.conflicts)

    def _reword(self, item: Item, change: Change, text: str) -> None:
        self._reserve([item], change)
        self.reworded.append(lists.reword(self.document, item, text))
        self.expected[bullet.key(item.text)] -= 1
        self.expected[bullet.key(text)] += 1

    def _move(self, item: Item, change: Change, text: str) -> None:
        """A stored proposal can have a revision that names another section, and no `to_file`."""
        if item.line.stop > item.line.end:
            raise DoesNotFit(HAS_LINES_BELOW)
        target = self.document.section(change.section)
        if target and self._is_inside_conflict(target):
            raise DoesNotFit(_IN_CONFLICT)
        self._remove(item, change)
        self._add(change.section, text)

    def _remove(self, item: Item, change: Change) -> None:
        if item.line.holds_verbatim:
            raise DoesNotFit(HOLDS_MORE)
        nested = self.document.nested(item)
        if tuple(child.text for child in nested) != change.nested:
            raise DoesNotFit("the lines below it were changed after the proposal was made")
        # Removing both an item and one below it is no conflict.
        family = [member for member in [item, *nested] if member.id not in self.removed]
        self._reserve(family, change)
        for member in family:
            self.removed[member.id] = member
            self.expected[bullet.key(member.text)] -= 1

    def _status_date(self) -> list[Patch]:
        status = self.document.section("status")
        if status is None or status.heading is None or spans.holds(self.document.conflicts, status.start):
            return []
        heading = status.heading
        # The owner's tools may look for the heading just as it is.
        if dates.undated(heading.title) == heading.title:
            return []
        line = self.document.text_at(heading.start)
        # The title's spacing was evened out when it was read.
        words = map(re.escape, heading.title.split())
        written = re.search(r"\s+".join(words), line)
        if not written:
            return []
        title = self.document.dated(heading.title, self.at)
        return [patch.replace_line(heading.start, line.replace(written[0], title, 1))]


def _item_keys(document: Document) -> Counter[str]:
    return Counter(bullet.key(item.text) for item in document.items)


def _heading_names(document: Document) -> Counter[str]:
    return Counter(section.name for section in document.sections if section.heading and not section.is_label)


def skeleton(project: str, *, frontmatter: bool) -> bytes:
    """Make what a new memory file starts as."""
    name = one_line(project)
    text = f"# {name}\n"
    if frontmatter:
        description = json.dumps(f"Status, backlog, decisions and gotchas of {name}", ensure_ascii=False)
        short_name = slug(name).replace("_", "-")
        text = FRONTMATTER.format(name=f"project-{short_name}", description=description, kind="project") + text
    return text.encode()


def splice(
    document: Document, changes: Sequence[Change], at: float, *, by_subject: bool = False
) -> tuple[bytes, dict[int, str]]:
    """Return the document with the changes made, and why each change that was left out does not fit.

    `at` is the session's time, for the Status heading; 0 leaves its date alone. `by_subject` puts a new line beside
    those on its subject: at the end of a list, any two branches' additions would conflict in plain git.
    """

    def fails_up_to(last: int) -> bool:
        data, _ = _attempt(document, changes[: last + 1], at, by_subject)
        return data is None

    left_out: dict[int, str] = {}
    while changes:
        data, reasons = _attempt(document, changes, at, by_subject)
        if data is not None:
            return data, left_out | reasons
        # Leave out the first change that spoils the result. Halving spares a parse of the file for each.
        first = bisect_left(range(len(changes) - 1), True, key=fails_up_to)
        left_out[changes[first].n] = "it would change the meaning of the markdown around it"
        changes = [*changes[:first], *changes[first + 1 :]]
    return document.data or b"", left_out


def _attempt(
    document: Document, changes: Sequence[Change], at: float, by_subject: bool
) -> tuple[bytes | None, dict[int, str]]:
    """Make the changes that fit. There is no data if the result does not read back as it should."""
    edit = Edit(document, at, by_subject)
    reasons = {}
    # Additions go last, so that a line can be removed in one place and added in another.
    for change in sorted(changes, key=lambda change: change.op == "add"):
        try:
            edit.take(change)
        except DoesNotFit as reason:
            reasons[change.n] = str(reason)
    data = patch.apply(document, edit.patches())
    result = Document(document.path, data, document.headings, document.place)
    if edit.reads_back(result):
        return data, reasons
    return None, reasons
