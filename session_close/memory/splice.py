"""Turning changes into line patches, and checking the result before anyone sees it."""

import json
from collections import Counter
from collections.abc import Sequence

from session_close.memory import bullet, lists, patch, sections
from session_close.memory.document import Document, Item, Section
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
    edit = _Edit(document, at)
    conflicts = {}
    # Removals go first, so that a line can be removed in one place and added in another.
    for change in sorted(changes, key=lambda change: change.op == "add"):
        try:
            edit.take(change)
        except _Misfit as misfit:
            conflicts[change.n] = str(misfit)
    data = patch.apply(document, edit.patches())
    if edit.intact(Document(document.path, data, document.headings)):
        return data, conflicts
    placed = [change for change in changes if change.n not in conflicts]
    unsafe = placed if len(placed) == 1 else [change for change in placed if splice(document, [change], at)[1]]
    conflicts |= {change.n: "it would change the meaning of the markdown around it" for change in unsafe or placed}
    rest = [change for change in placed if change.n not in conflicts]
    data, more = splice(document, rest, at) if rest else (document.data or b"", {})
    return data, conflicts | more


class _Edit:
    def __init__(self, document: Document, at: float) -> None:
        self.document, self.at = document, at
        self.in_place: list[Patch] = []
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
        moved = change.op == "revise" and change.section != item.section.name
        if change.op == "retire" or moved:
            self._remove(item, change)
        elif change.op == "complete":
            self._claim([item], change)
            self.in_place += lists.tick(self.document, item)
        else:
            self._claim([item], change)
            self.in_place.append(lists.reword(item, text))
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
        self._claim([item, *nested], change)
        self.in_place.append(lists.remove(self.document, item))
        self.expected.subtract(bullet.key(gone.text) for gone in [item, *nested])

    def _add(self, name: str, text: str) -> None:
        if self.expected[bullet.key(text)] > 0:
            return
        section = self.document.section(name)
        self.additions.setdefault(section.name if section else name, []).append(text)
        self.expected.update([bullet.key(text)])
        self.touches_status |= section is not None and section.role == "status"

    def patches(self) -> list[Patch]:
        document = self.document
        patches = list(self.in_place)
        missing = {}
        for name, texts in self.additions.items():
            if section := document.section(name):
                patches.append(lists.append(document, section, texts))
            else:
                missing[name] = texts
        patches += self._new_sections(missing)
        status = document.section("status")
        if self.touches_status and self.at and status and (heading := status.heading):
            line = document.lines[heading.start].rstrip("\r\n")
            dated = line.replace(heading.title, sections.dated(heading.title, self.at), 1)
            patches.append(Patch(heading.start, heading.start + 1, [dated]))
        return patches

    def _new_sections(self, missing: dict[str, list[str]]) -> list[Patch]:
        """Each goes where a new file would have it: before the first section that belongs after it."""
        document = self.document
        model = _model_section(document)
        level = model.heading.level if model and model.heading else 2
        groups: dict[int, list[str]] = {}
        roles = {name: sections.role_of(name, document.headings) for name in missing}
        for name in sorted(missing, key=lambda name: _rank(roles[name])):
            role = roles[name]
            later = (s.heading for s in document.sections if s.role and _rank(s.role) > _rank(role))
            at = next((h.start for h in later if h and h.level == level > 1), document.end)
            title = sections.dated(name, self.at) if role == "status" and self.at else name
            heading = (
                f"**{title}:**" if model and model.heading and model.heading.is_label else f"{'#' * level} {title}"
            )
            gap = [] if model and model.heading and not patch.blank(document, model.heading.end) else [""]
            groups.setdefault(at, []).extend(["", heading, *gap, *lists.new_list(document, at, role, missing[name])])
        return [patch.insert(document, at, lines[1:], gap=True) for at, lines in groups.items()]

    def intact(self, result: Document) -> bool:
        """Whether the result holds just the items that it should, and all of the old headings and code."""
        if Counter(bullet.key(item.text) for item in result.items) != +self.expected:
            return False
        return _verbatim(result) == _verbatim(self.document) and not _names(self.document) - _names(result)


def _rank(role: str) -> int:
    return [*sections.NAMES, ""].index(role)


def _model_section(document: Document) -> Section | None:
    """The section that a new one takes after. A lone "# TODO" is a title, and no model."""
    titled = [(section, section.heading.level) for section in document.sections if section.heading]
    several_at_top = sum(level == 1 for _, level in titled) > 1
    return next((s for s, level in titled if s.role and not s.inherited and (level > 1 or several_at_top)), None)


def _names(document: Document) -> Counter[str]:
    return Counter(section.name for section in document.sections if section.heading and not section.heading.is_label)


def _verbatim(document: Document) -> list[str]:
    blocks = [block for section in document.sections for block in section.blocks if block.kind == "verbatim"]
    return ["".join(document.lines[block.start : block.end]).rstrip() for block in blocks]
