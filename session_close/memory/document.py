"""A memory file as lines, sections and items. Positions come from markdown-it; the text is never rendered."""

import re
from collections import Counter
from functools import cached_property
from pathlib import PurePath

from msgspec import Struct

from session_close import fs
from session_close.memory import bullet, sections
from session_close.memory.blocks import Block, Heading, Line, scan
from session_close.memory.sections import Headings
from session_close.redact import redact
from session_close.text import digest

SIZE_LIMIT = 4 * fs.MB


class Section(Struct, frozen=True):
    name: str  # without its date; empty for the text before any heading
    role: str
    heading: Heading | None
    blocks: tuple[Block, ...]  # its own, without those of child sections
    inherited: bool = False  # the role is the parent's: "### Soon" under "## Backlog"


class Item(Struct, frozen=True):
    id: str
    section: Section
    line: Line

    @property
    def text(self) -> str:
        return self.line.text

    @property
    def done(self) -> bool:
        return self.line.box.lower().startswith("[x") or bullet.shows_done(self.text)


class Document:
    """`data` is None for a file that does not exist yet."""

    def __init__(self, path: str, data: bytes | None, headings: Headings) -> None:
        self.path, self.data, self.headings = path, data, headings
        # Not str.splitlines, which also splits where markdown does not.
        self.lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", fs.decode(data or b"", path))
        self.body = _body_start(self.lines)
        outline = scan(self.lines, self.body)
        self.end = outline.end
        self.sections = _sections(outline.parts, headings)
        self.items = self._items()

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    @cached_property
    def by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items}

    def encode(self, text: str) -> bytes:
        mark, encoding = fs.sniff(self.data or b"")
        return mark + text.encode(encoding)

    def field(self, name: str) -> str:
        """A frontmatter value at any depth. It is read by line, because real frontmatter is often not valid YAML."""
        for line in self.lines[: self.body]:
            label, colon, value = line.partition(":")
            if colon and label.strip().lower() == name:
                return redact(value).strip().strip("\"'")
        return ""

    def section(self, name: str) -> Section | None:
        """The section that a role or a heading's name stands for."""
        wanted = sections.name_key(name)
        role = sections.role_of(name, self.headings)
        named = [s for s in self.sections if sections.name_key(s.name) == wanted and (s.role == role or not role)]
        playing = [s for s in self.sections if role and s.role == role and not s.inherited]
        return next(iter(named + playing), None)

    def items_in(self, role: str) -> list[Item]:
        return [item for item in self.items if item.section.role == role]

    def nested(self, item: Item) -> list[Item]:
        if item.line.stop == item.line.end:
            return []
        return [other for other in self.items if item.line.start < other.line.start < item.line.stop]

    @property
    def status_date(self) -> float:
        status = self.section("status")
        return sections.date_of(status.heading.title) if status and status.heading else 0.0

    def _items(self) -> list[Item]:
        """Ids come from the content, so a stale id finds nothing rather than the wrong line."""
        seen: Counter[tuple[str, str]] = Counter()
        items = []
        for section in self.sections:
            place = sections.name_key(section.name)
            for line in (line for block in section.blocks for line in block.lines):
                identity = (place, bullet.key(line.text))
                seen[identity] += 1
                items.append(Item(digest(self.path, *identity, str(seen[identity]), size=8), section, line))
        return items


def _body_start(lines: list[str]) -> int:
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if lines and lines[first].rstrip() == "---":
        for number in range(first + 1, len(lines)):
            if lines[number].rstrip() in ("---", "..."):
                # Two rules around ordinary text are not frontmatter.
                opening = next((line for line in lines[first + 1 : number] if line.strip() and line[0] != "#"), "")
                return number + 1 if re.match(r"[\w\"'][\w \"'-]*:", opening) else 0
    return 0


def _sections(parts: list[Heading | Block], extra: Headings) -> list[Section]:
    real = [part for part in parts if isinstance(part, Heading) and not part.is_label]
    title = real[0] if real and real[0].level == 1 and all(other.level > 1 for other in real[1:]) else None
    status = _status_heading([part for part in parts if isinstance(part, Heading) and part is not title], extra)

    found: list[tuple[Heading | None, str, bool, list[Block]]] = [(None, "", False, [])]
    parents: list[tuple[int, str]] = []
    for part in parts:
        if isinstance(part, Block):
            found[-1][3].append(part)
            continue
        while parents and parents[-1][0] >= part.level:
            parents.pop()
        above = parents[-1][1] if parents else ""
        role = sections.role_of(part.title, extra)
        if role == "status" and part is not status:
            role = ""
        if part.is_label and above and not role:
            found[-1][3].append(Block("label", part.start, part.end))
            continue
        inherits = not role and sections.strategy(above) == "MERGE-LIST"
        found.append((part, above if inherits else role, inherits, []))
        parents.append((part.level, found[-1][1]))
    return [
        Section(sections.undated(heading.title) if heading else "", role, heading, tuple(blocks), inherited)
        for heading, role, inherited, blocks in found
    ]


def _status_heading(headings: list[Heading], extra: Headings) -> Heading | None:
    """The one Status of the project. One that recurs under each ticket or decision record is not it."""
    alike = [heading for heading in headings if sections.role_of(heading.title, extra) == "status"]
    first = min(alike, key=lambda heading: heading.level, default=None)
    nested = first and any(other.level < first.level and other.start < first.start for other in headings)
    if first and nested and sum(other.title == first.title and other.level == first.level for other in alike) > 1:
        return None
    return first
