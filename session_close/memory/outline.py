"""Grouping a file's headings and blocks into sections, each with its role."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from session_close.memory import dates, entries, sections, spans
from session_close.memory.blocks import LABEL_LEVEL, Block, Heading
from session_close.memory.sections import Headings

_LONGEST_PLAIN_LABEL = 79


class Section(Struct, frozen=True):
    name: str  # without its date; empty for the text before any heading
    role: str
    heading: Heading | None
    blocks: list[Block]  # its own, without those of child sections
    inherited: bool = False  # the role is the parent's: "### Soon" under "## Backlog"
    closed: bool = False  # it takes no new lines: it is in a log entry or a generated block, or belongs to one topic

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


def group(parts: Sequence[Heading | Block], extra: Headings, generated: Sequence[range]) -> list[Section]:
    """Make the sections in file order. The first holds what stands before any heading."""
    parts = _settle_labels(parts, extra)
    headings = _headings(parts)
    own_headings = [heading for heading in headings if not spans.holds(generated, heading.start)]
    title = _title(own_headings)
    parents = _parents(headings, generated)
    past, closed = _past_and_closed(headings, title, parents, extra)
    closed.update(heading for heading in headings if spans.holds(generated, heading.start))

    def own_role(heading: Heading) -> str:
        if heading in past:
            return ""
        return sections.role_of(heading.title, extra)

    candidates = [heading for heading in headings if heading is not title and heading not in closed]
    status = _status_heading(candidates, own_role)

    found = [Section("", "", None, [])]
    roles: dict[Heading | None, str] = {None: ""}
    for part in parts:
        if isinstance(part, Block):
            found[-1].blocks.append(part)
            continue
        parent_role = roles[parents[part]]
        role = own_role(part)
        # The "Features" of a roadmap are not built yet.
        if (role == "status" and part is not status) or (role == "features" and parent_role == "backlog"):
            role = ""
        inherited = not role and _passes_on(parent_role)
        roles[part] = parent_role if inherited else role
        found.append(Section(dates.undated(part.title), roles[part], part, [], inherited, part in closed))
    return found


def _passes_on(role: str) -> bool:
    return sections.strategy(role) == "MERGE-LIST"


def _parents(headings: list[Heading], generated: Sequence[range] = ()) -> dict[Heading, Heading | None]:
    """Find the heading that each is below. One in a generated block has nothing below it outside."""
    parents: dict[Heading, Heading | None] = {}
    own: list[Heading] = []
    inside: list[Heading] = []
    for heading in headings:
        if spans.holds(generated, heading.start):
            above = inside
        else:
            above = own
            inside.clear()
        while above and above[-1].level >= heading.level:
            above.pop()
        parents[heading] = above[-1] if above else None
        above.append(heading)
    return parents


def _past_and_closed(
    headings: list[Heading],
    title: Heading | None,
    parents: dict[Heading, Heading | None],
    extra: Headings,
) -> tuple[set[Heading], set[Heading]]:
    """Find the headings that belong to a log's entries, and all that take no new lines, which those are among."""
    nested = [heading for heading in headings if parents[heading] not in (None, title)]
    times = Counter(sections.name_key(heading.title) for heading in nested)
    with_role = [heading for heading in nested if sections.role_of(heading.title, extra)]
    roles_below = Counter(parents[heading] for heading in with_role)
    past: set[Heading] = set()
    closed: set[Heading] = set()
    planned: set[Heading] = set()
    for heading in headings:
        parent = parents[heading]
        role = sections.role_of(heading.title, extra)
        if parent in past or (parent and parent is not title and entries.is_log(parent.title)):
            past.add(heading)
        elif role == "backlog" or parent in planned:
            planned.add(heading)  # a date in a backlog is a deadline
        elif not role and heading is not title and entries.is_dated(heading.title):
            past.add(heading)

        if parent is None or parent is title:
            continue
        recurs = times[sections.name_key(heading.title)] > 1
        # A lone "Conventions" under "Testing" is about testing.
        is_about_parent = roles_below[parent] == 1 and not sections.basic_role_of(heading.title, extra)
        if parent in closed or (role and (recurs or is_about_parent or entries.is_numbered(parent.title))):
            closed.add(heading)
    return past, closed | past


def _settle_labels(parts: Sequence[Heading | Block], extra: Headings) -> list[Heading | Block]:
    """Decide which label lines start a section. Below a heading with a role, one without a role only divides it."""
    real_headings = [heading for heading in _headings(parts) if not heading.is_label]
    title = _title(real_headings)
    if real_headings in ([], [title]):
        parts = [_plain_label(part, extra) or part for part in parts]

    def basic_role(heading: Heading) -> str:
        return sections.basic_role_of(heading.title, extra)

    headings = _headings(parts)
    parents = _parents(headings)
    status = _status_heading([heading for heading in headings if heading is not title], basic_role)
    roles: dict[Heading | None, str] = {None: ""}
    settled: list[Heading | Block] = []
    for part in parts:
        if isinstance(part, Heading):
            parent_role = roles[parents[part]]
            role = basic_role(part)
            if role == "status" and part is not status:
                role = ""
            roles[part] = parent_role if not role and _passes_on(parent_role) else role
            if part.is_label and parent_role and not role:
                part = Block("label", part.start, part.end)
        settled.append(part)
    return settled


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
    if text.endswith(":") and len(text) <= _LONGEST_PLAIN_LABEL and sections.basic_role_of(text, extra):
        return Heading(text[:-1], LABEL_LEVEL, part.start, part.end)
    return None


def _status_heading(headings: list[Heading], role_of: Callable[[Heading], str]) -> Heading | None:
    """Find the one Status of the project. One that recurs under each ticket or decision record is not it."""
    candidates = [heading for heading in headings if role_of(heading) == "status"]
    if not candidates:
        return None
    # A plain "Status" goes before a "Current Work" beside it.
    first = min(candidates, key=lambda heading: (heading.level, not sections.basic_role_of(heading.title, {})))
    is_nested = any(other.level < first.level and other.start < first.start for other in headings)
    twins = [other for other in candidates if other.title == first.title and other.level == first.level]
    if is_nested and len(twins) > 1:
        return None
    return first
