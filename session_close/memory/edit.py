"""The changes to one document, gathered and turned into line patches."""

import re
from collections import Counter

from session_close.memory import bullet, dates, layout, lists, marks, patch, sections, spans
from session_close.memory.document import Document, Item
from session_close.memory.outline import Section
from session_close.memory.patch import Patch
from session_close.model.proposal import Change

_IN_CONFLICT = "its section is inside an unresolved merge conflict"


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
        patches += marks.tick(document, self.ticked)
        patches += lists.remove(document, self.removed.values())
        missing = {}
        for name, texts in self.additions.items():
            section = document.section(name)
            if section:
                patches += lists.add(document, section, texts, by_subject=self.by_subject)
            else:
                missing[name] = texts
        patches += layout.new_sections(document, missing, self.at)
        if self.touches_status and self.at:
            patches += self._status_date()
        return patches

    def reads_back(self, result: Document) -> bool:
        """Whether the result holds just the items that it should, and all of the old headings and code."""
        if _item_keys(result) != self.expected:
            return False
        if result.verbatim() != self.document.verbatim():
            return False
        if _untouchable(result) != _untouchable(self.document):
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
        if item.line.stop > item.line.end:
            raise DoesNotFit("the lines below it cannot move with it; move it by hand")
        target = self.document.section(change.section)
        if target and self._is_inside_conflict(target):
            raise DoesNotFit(_IN_CONFLICT)
        self._remove(item, change)
        self._add(change.section, text)

    def _remove(self, item: Item, change: Change) -> None:
        if item.line.holds_verbatim:
            raise DoesNotFit("the item holds code or a table; remove it by hand")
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


def _untouchable(document: Document) -> list[str]:
    """Return the text of each conflict and generated block."""
    texts = []
    for span in (*document.conflicts, *document.generated):
        text = "".join(document.lines[span.start : span.stop])
        texts.append(text.rstrip())
    return texts


def _heading_names(document: Document) -> Counter[str]:
    return Counter(section.name for section in document.sections if section.heading and not section.is_label)
