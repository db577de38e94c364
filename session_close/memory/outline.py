"""Grouping a file's headings and blocks into sections, each with its role."""

from collections.abc import Sequence

from msgspec import Struct

from session_close.memory import dates, sections
from session_close.memory.blocks import LABEL_LEVEL, Block, Heading
from session_close.memory.sections import Headings

_LONGEST_PLAIN_LABEL = 79


class Section(Struct, frozen=True):
    name: str  # without its date; empty for the text before any heading
    role: str
    heading: Heading | None
    blocks: list[Block]  # its own, without those of child sections
    inherited: bool = False  # the role is the parent's: "### Soon" under "## Backlog"

    @property
    def level(self) -> int:
        return self.heading.level if self.heading else 0

    @property
    def start(self) -> int:
        return self.heading.start if self.heading else 0

    @property
    def is_label(self) -> bool:
        return self.level == LABEL_LEVEL

    @property
    def own_role(self) -> str:
        return "" if self.inherited else self.role


def group(parts: Sequence[Heading | Block], extra: Headings) -> list[Section]:
    """Make the sections in file order. The first holds what stands before any heading."""
    real_headings = [heading for heading in _headings(parts) if not heading.is_label]
    title = _title(real_headings)
    if real_headings in ([], [title]):
        parts = [_plain_label(part, extra) or part for part in parts]
    below_title = [heading for heading in _headings(parts) if heading is not title]
    status = _status_heading(below_title, extra)

    found = [Section("", "", None, [])]
    parents: list[Section] = []
    for part in parts:
        if isinstance(part, Block):
            found[-1].blocks.append(part)
            continue
        while parents and parents[-1].level >= part.level:
            parents.pop()
        parent_role = parents[-1].role if parents else ""
        role = sections.role_of(part.title, extra)
        if role == "status" and part is not status:
            role = ""
        if part.is_label and parent_role and not role:
            found[-1].blocks.append(Block("label", part.start, part.end))
            continue
        inherited = not role and sections.strategy(parent_role) == "MERGE-LIST"
        if inherited:
            role = parent_role
        section = Section(dates.undated(part.title), role, part, [], inherited)
        found.append(section)
        parents.append(section)
    return found


def _headings(parts: Sequence[Heading | Block]) -> list[Heading]:
    return [part for part in parts if isinstance(part, Heading)]


def _title(headings: list[Heading]) -> Heading | None:
    """Return the document's title: a first heading that is the only one of level 1."""
    top = [heading for heading in headings if heading.level == 1]
    if top and top == headings[:1]:
        return top[0]
    return None


def _plain_label(part: Heading | Block, extra: Headings) -> Heading | None:
    """Read a line such as "TODO:" as a heading, as it is in a file that has no others."""
    if isinstance(part, Heading) or part.kind != "prose":
        return None
    if not part.lines or part.end - part.start > 1:
        return None
    text = part.lines[0].text
    if text.endswith(":") and len(text) <= _LONGEST_PLAIN_LABEL and sections.role_of(text, extra):
        return Heading(text[:-1], LABEL_LEVEL, part.start, part.end)
    return None


def _status_heading(headings: list[Heading], extra: Headings) -> Heading | None:
    """Find the one Status of the project. One that recurs under each ticket or decision record is not it."""
    candidates = [heading for heading in headings if sections.role_of(heading.title, extra) == "status"]
    if not candidates:
        return None
    first = min(candidates, key=lambda heading: heading.level)
    is_nested = any(other.level < first.level and other.start < first.start for other in headings)
    twins = [other for other in candidates if other.title == first.title and other.level == first.level]
    if is_nested and len(twins) > 1:
        return None
    return first
