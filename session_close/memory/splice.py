"""Turning changes into line patches, and checking the result before anyone sees it."""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from session_close.memory import bullet, layout, lists, patch, sections
from session_close.memory.document import Document, Item
from session_close.memory.patch import Patch
from session_close.model.proposal import Change
from session_close.text import one_line, slug


class _Misfit(Exception):
    """A change has no place in the document as it is now."""


def skeleton(project: str, *, frontmatter: bool) -> bytes:
    """What a new memory file starts as."""
    name = one_line(project)
    description = json.dumps(f"Status, backlog, decisions and gotchas of {name}", ensure_ascii=False)
    head = f"---\nname: project-{slug(name).replace('_', '-')}\ndescription: {description}\n"
    return ((f"{head}metadata:\n  type: project\n---\n\n" if frontmatter else "") + f"# {name}\n").encode()


def splice(document: Document, changes: Sequence[Change], at: float) -> tuple[bytes, dict[int, str]]:
    """The document with the changes made, and why each change that was left out does not fit.

    `at` is the session's time, for the Status heading; 0 leaves its date alone.
    """
    data, conflicts = _attempt(document, changes, at)
    if data is not None:
        return data, conflicts
    placed = [change for change in changes if change.n not in conflicts]
    unsafe = _unsafe(document, placed, at)
    conflicts |= {change.n: "it would change the meaning of the markdown around it" for change in unsafe}
    rest = [change for change in placed if change.n not in conflicts]
    data, more = splice(document, rest, at) if rest else (document.data or b"", {})
    return data, conflicts | more


def _attempt(document: Document, changes: Sequence[Change], at: float) -> tuple[bytes | None, dict[int, str]]:
    """No data if the result does not read back as it should."""
    edit = _Edit(document, at)
    conflicts = {}
    # Removals go first, so that a line can be removed in one place and added in another.
    for change in sorted(changes, key=lambda change: change.op == "add"):
        try:
            edit.take(change)
        except _Misfit as misfit:
            conflicts[change.n] = str(misfit)
    data = patch.apply(document, edit.patches())
    return data if edit.intact(Document(document.path, data, document.headings, document.place)) else None, conflicts


def _unsafe(document: Document, changes: Sequence[Change], at: float) -> Sequence[Change]:
    """Of changes that fail together, those to leave out. Halving spares a parse of the file for each."""
    if len(changes) <= 1:
        return changes
    halves = changes[: len(changes) // 2], changes[len(changes) // 2 :]
    failing = [half for half in halves if _attempt(document, half, at)[0] is None]
    if failing:
        return [change for half in failing for change in _unsafe(document, half, at)]
    # Each half is sound alone, so find the first change that spoils those before it.
    first = bisect_left(
        range(len(changes) - 1), True, key=lambda n: _attempt(document, changes[: n + 1], at)[0] is None
    )
    return [changes[first]]


class _Edit:
    def __init__(self, document: Document, at: float) -> None:
        self.document, self.at = document, at
        self.reworded: list[Patch] = []
        self.ticked: list[Item] = []
        self.removed: dict[str, Item] = {}
        self.additions: dict[str, list[str]] = {}
        self.taken: dict[str, int] = {}
        self.expected = Counter(bullet.key(item.text) for item in document.items)
        self.touches_status = False

    def take(self, change: Change) -> None:
        text = bullet.clean(change.after or "")
        if change.op in ("add", "revise") and not text:
            raise _Misfit("its text is empty")
        if change.op == "add":
            self._add(change.section, text)
            return
        item = self.document.by_id.get(change.target)
        if item and change.op == "complete" and item.done:
            return
        if item is None or item.text != change.before:
            if change.op == "revise" and self.expected[bullet.key(text)]:
                return
            raise _Misfit("the line was changed or removed after the proposal was made")
        moved = change.op == "revise" and sections.name_key(change.section) != sections.name_key(item.section.name)
        if moved and item.line.stop > item.line.end:
            raise _Misfit("the lines below it cannot move with it; move it by hand")
        if change.op == "retire" or moved:
            self._remove(item, change)
        elif change.op == "complete":
            self._claim([item], change)
            self.ticked.append(item)
        else:
            self._claim([item], change)
            self.reworded.append(lists.reword(self.document, item, text))
            self.expected.subtract([bullet.key(item.text)])
            self.expected.update([bullet.key(text)])
        if moved:
            self._add(change.section, text)
        self.touches_status |= item.section.role == "status"

    def _claim(self, items: list[Item], change: Change) -> None:
        if other := next((self.taken[item.id] for item in items if item.id in self.taken), None):
            raise _Misfit(f"change {other} edits the same line")
        self.taken |= {item.id: change.n for item in items}

    def _remove(self, item: Item, change: Change) -> None:
        nested = self.document.nested(item)
        if item.line.holds_verbatim:
            raise _Misfit("the item holds code or a table; remove it by hand")
        if tuple(child.text for child in nested) != change.nested:
            raise _Misfit("the lines below it were changed after the proposal was made")
        # Removing both an item and one below it is no conflict.
        family = [member for member in [item, *nested] if member.id not in self.removed]
        self._claim(family, change)
        self.removed |= {member.id: member for member in family}
        self.expected.subtract(bullet.key(member.text) for member in family)

    def _add(self, name: str, text: str) -> None:
        if self.expected[bullet.key(text)] > 0:
            return
        section = self.document.section(name)
        self.additions.setdefault(section.name if section else name, []).append(text)
        self.expected.update([bullet.key(text)])
        self.touches_status |= section is not None and section.role == "status"

    def patches(self) -> list[Patch]:
        document = self.document
        patches = [*self.reworded, *lists.tick(document, self.ticked), *lists.remove(document, self.removed.values())]
        missing = {}
        for name, texts in self.additions.items():
            if section := document.section(name):
                patches.append(lists.append(document, section, texts))
            else:
                missing[name] = texts
        patches += layout.new_sections(document, missing, self.at)
        status = document.section("status")
        if self.touches_status and self.at and status and (heading := status.heading):
            line = document.lines[heading.start].rstrip("\r\n")
            written = re.search(r"\s+".join(map(re.escape, heading.title.split())), line)
            dated = line.replace(written[0], sections.dated(heading.title, self.at), 1) if written else line
            patches.append(Patch(heading.start, heading.start + 1, [dated]))
        return patches

    def intact(self, result: Document) -> bool:
        """Whether the result holds just the items that it should, and all of the old headings and code."""
        if Counter(bullet.key(item.text) for item in result.items) != +self.expected:
            return False
        return result.verbatim() == self.document.verbatim() and not _names(self.document) - _names(result)


def _names(document: Document) -> Counter[str]:
    return Counter(section.name for section in document.sections if section.heading and not section.heading.is_label)
