"""A memory file as lines, sections and items. Positions come from markdown-it; the text is never rendered."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath

from msgspec import Struct

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.memory import bullet, sections
from session_close.memory.blocks import LABEL_LEVEL, Block, Heading, Line, scan
from session_close.memory.sections import Headings
from session_close.redact import redact
from session_close.text import digest

SIZE_LIMIT = 4 * fs.MB
MOST_LINES = 50_000
LONGEST_LINE = 100_000


class Section(Struct, frozen=True):
    name: str  # without its date; empty for the text before any heading
    role: str
    heading: Heading | None
    blocks: tuple[Block, ...]  # its own, without those of child sections
    inherited: bool = False  # the role is the parent's: "### Soon" under "## Backlog"

    @property
    def level(self) -> int:
        return self.heading.level if self.heading else 0


class Item(Struct, frozen=True):
    id: str
    section: Section
    line: Line

    @property
    def text(self) -> str:
        return self.line.text

    @property
    def done(self) -> bool:
        return self.line.done


class Document:
    """A parsed memory file. `data` is None for a file that does not exist yet.

    `place` is the file's portable name, from which its items get their ids. A file of no project goes by its path.
    """

    def __init__(self, path: str, data: bytes | None, headings: Headings, place: str = "") -> None:
        self.path = path
        self.place = place or path
        self.data = data
        self.headings = headings
        self.lines = _lines(data or b"", path)
        self.body = _body_start(self.lines)
        outline = scan(tuple(self.lines), self.body, path)
        self.end = outline.end
        self.sections = _sections(outline.parts, headings)
        self.items = self._items()
        self._named: dict[str, Section | None] = {}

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
        if name not in self._named:
            wanted = sections.name_key(name)
            role = sections.role_of(name, self.headings)
            named = [s for s in self.sections if sections.name_key(s.name) == wanted and (s.role == role or not role)]
            playing = [s for s in self.sections if role and s.role == role and not s.inherited]
            # "C#" is not "C++" if both exist, and the project's own Backlog is not the one under a ticket.
            self._named[name] = min(
                named or playing, key=lambda s: (s.level, s.name != name) if role else (s.name != name, 0), default=None
            )
        return self._named[name]

    def items_in(self, role: str) -> list[Item]:
        return [item for item in self.items if item.section.role == role]

    def nested(self, item: Item) -> list[Item]:
        first, stop = (
            bisect_left(self.items, number, key=lambda other: other.line.start)
            for number in (item.line.start + 1, item.line.stop)
        )
        return self.items[first:stop]

    def verbatim(self) -> list[str]:
        """The code blocks, tables and HTML blocks, which no edit may touch."""
        blocks = (block for section in self.sections for block in section.blocks if block.kind == "verbatim")
        return ["".join(self.lines[block.start : block.end]).rstrip() for block in blocks]

    @property
    def status_date(self) -> float:
        status = self.section("status")
        return sections.date_of(status.heading.title) if status and status.heading else 0.0

    def _items(self) -> list[Item]:
        """Ids come from the content, so a stale id finds nothing rather than the wrong line."""
        seen: Counter[tuple[str, str]] = Counter()
        items = []
        for section in self.sections:
            for line in (line for block in section.blocks for line in block.lines):
                identity = (sections.name_key(section.name), bullet.key(line.text))
                seen[identity] += 1
                items.append(Item(item_id(self.place, section.name, line.text, seen[identity]), section, line))
        return items


def item_id(place: str, section_name: str, text: str, occurrence: int) -> str:
    """Make the id of an item. `occurrence` counts from 1 among equal items of one section.

    Stored proposals hold these ids, so a change to how they are made needs a migration.
    """
    return digest(place, sections.name_key(section_name), bullet.key(text), str(occurrence), size=8)


def _lines(data: bytes, path: str) -> list[str]:
    text = fs.decode(data, path)
    if "\0" in text:
        raise SessionCloseError(
            f"{path} holds NUL bytes, so it is binary, or UTF-16 without a byte order mark.", "Save it as UTF-8."
        )
    if max(text.count("\n"), text.count("\r")) > MOST_LINES:
        raise SessionCloseError(f"{path} is over the limit of {MOST_LINES:,} lines.", "Split it.")
    # Not str.splitlines, which also splits where markdown does not.
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
    for number, line in enumerate(lines, 1):
        if len(line.rstrip("\r\n")) > LONGEST_LINE:
            raise SessionCloseError(
                f"Line {number} of {path} is over the limit of {LONGEST_LINE:,} characters.", "Shorten or move it."
            )
    return lines


def _body_start(lines: list[str]) -> int:
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if lines and lines[first].rstrip() == "---":
        for number in range(first + 1, len(lines)):
            if lines[number].rstrip() in ("---", "..."):
                # Two rules around ordinary text are not frontmatter.
                opening = next((line for line in lines[first + 1 : number] if line.strip() and line[0] != "#"), "")
                return number + 1 if re.match(r"[\w\"'][\w \"'-]*:", opening) else 0
    return 0


def _sections(parts: Sequence[Heading | Block], extra: Headings) -> list[Section]:
    real = [part for part in parts if isinstance(part, Heading) and not part.is_label]
    title = real[0] if real and real[0].level == 1 and all(other.level > 1 for other in real[1:]) else None
    if real in ([], [title]):
        parts = [_plain_label(part, extra) for part in parts]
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


def _plain_label(part: Heading | Block, extra: Headings) -> Heading | Block:
    """In a file without headings, a line such as "TODO:" is one."""
    if isinstance(part, Block) and part.kind == "prose" and part.lines and part.end - part.start == 1:
        text = part.lines[0].text
        if text.endswith(":") and len(text) < 80 and sections.role_of(text, extra):
            return Heading(text[:-1], LABEL_LEVEL, part.start, part.end)
    return part


def _status_heading(headings: list[Heading], extra: Headings) -> Heading | None:
    """The one Status of the project. One that recurs under each ticket or decision record is not it."""
    alike = [heading for heading in headings if sections.role_of(heading.title, extra) == "status"]
    first = min(alike, key=lambda heading: heading.level, default=None)
    nested = first and any(other.level < first.level and other.start < first.start for other in headings)
    if first and nested and sum(other.title == first.title and other.level == first.level for other in alike) > 1:
        return None
    return first
