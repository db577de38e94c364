"""Grouping a file's headings and blocks into sections, each with its role."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from session_close.markdown import dates, sections, spans
from session_close.markdown.blocks import LABEL_LEVEL, Block, Heading
from session_close.markdown.sections import Headings

_LONGEST_PLAIN_LABEL = 79
_Parents = dict[Heading, Heading | None]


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
    past = _in_log_entries(headings, title, parents, extra)
    generated_headings = set(headings) - set(own_headings)
    closed = past | generated_headings | _about_one_topic(headings, title, parents, extra)

    def own_role(heading: Heading) -> str:
        if heading in past:
            return ""
        return sections.role_of(heading.title, extra)

    candidates = [heading for heading in headings if heading is not title and heading not in closed]
    roles = _roles(parents, own_role, candidates)

    found = [Section(name="", role="", heading=None, blocks=[])]
    for part in parts:
        if isinstance(part, Block):
            found[-1].blocks.append(part)
            continue
        role = roles[part]
        inherited = role not in ("", own_role(part))
        name = dates.undated(part.title)
        found.append(Section(name, role, part, blocks=[], inherited=inherited, closed=part in closed))
    return found


def _roles(
    parents: _Parents, own_role: Callable[[Heading], str], may_be_status: list[Heading]
) -> dict[Heading | None, str]:
    """Find each heading's role. One that has none takes that of a list above it."""
    status = _status_heading(may_be_status, own_role)
    roles: dict[Heading | None, str] = {None: ""}
    for heading, parent in parents.items():
        parent_role = roles[parent]
        role = own_role(heading)
        if role == "status" and heading is not status:
            role = ""
        # The "Features" of a roadmap are not built yet.
        if role == "features" and parent_role == "backlog":
            role = ""
        if not role and sections.strategy(parent_role) == "MERGE-LIST":
            role = parent_role
        roles[heading] = role
    return roles


def _parents(headings: list[Heading], generated: Sequence[range] = ()) -> _Parents:
    """Find the heading that each is below. One in a generated block has nothing below it outside."""
    parents: _Parents = {}
    # The headings that are still open, outermost first: the owner's, and those of the present generated block.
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


def _in_log_entries(headings: list[Heading], title: Heading | None, parents: _Parents, extra: Headings) -> set[Heading]:
    """Find the headings that start an entry of a log, or are inside one."""
    past: set[Heading] = set()
    planned: set[Heading] = set()
    for heading in headings:
        parent = parents[heading]
        role = sections.role_of(heading.title, extra)
        is_below_log = parent and parent is not title and sections.is_log(parent.title)
        if is_below_log or parent in past:
            past.add(heading)
        elif role == "backlog" or parent in planned:
            planned.add(heading)  # a date in a backlog is a deadline
        elif not role and heading is not title and sections.is_dated(heading.title):
            past.add(heading)
    return past


def _about_one_topic(
    headings: list[Heading], title: Heading | None, parents: _Parents, extra: Headings
) -> set[Heading]:
    """Find the headings whose role is about their parent and not the project, and all below those."""
    nested = [heading for heading in headings if parents[heading] not in (None, title)]
    with_role = {heading for heading in nested if sections.role_of(heading.title, extra)}
    times_used = Counter(sections.name_key(heading.title) for heading in nested)
    roles_below = Counter(parents[heading] for heading in with_role)

    found: set[Heading] = set()
    for heading in nested:
        parent = parents[heading]
        if parent in found:
            found.add(heading)
        elif parent and heading in with_role:
            recurs = times_used[sections.name_key(heading.title)] > 1
            # A lone "Conventions" under "Testing" is about testing.
            is_lone = roles_below[parent] == 1 and not sections.is_plain(heading.title, extra)
            if recurs or is_lone or sections.is_numbered(parent.title):
                found.add(heading)
    return found


def _settle_labels(parts: Sequence[Heading | Block], extra: Headings) -> list[Heading | Block]:
    """Decide which label lines start a section. Below a heading with a role, only a role's plain name does."""
    real_headings = [heading for heading in _headings(parts) if not heading.is_label]
    title = _title(real_headings)
    has_only_a_title = real_headings == [title]
    if has_only_a_title or not real_headings:
        parts = [_plain_label(part, extra) or part for part in parts]

    def own_role(heading: Heading) -> str:
        if heading.is_label and not sections.is_plain(heading.title, extra):
            return ""
        return sections.role_of(heading.title, extra)

    headings = _headings(parts)
    parents = _parents(headings)
    roles = _roles(parents, own_role, [heading for heading in headings if heading is not title])

    settled: list[Heading | Block] = []
    for part in parts:
        if isinstance(part, Heading) and part.is_label and roles[parents[part]]:
            keeps_own_role = roles[part] and roles[part] == own_role(part)
            if not keeps_own_role:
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
    if text.endswith(":") and len(text) <= _LONGEST_PLAIN_LABEL and sections.is_plain(text, extra):
        return Heading(text[:-1], LABEL_LEVEL, part.start, part.end)
    return None


def _status_heading(headings: list[Heading], role_of: Callable[[Heading], str]) -> Heading | None:
    """Find the one Status of the project. One that recurs under each ticket or decision record is not it."""
    candidates = [heading for heading in headings if role_of(heading) == "status"]
    if not candidates:
        return None
    first = min(candidates, key=_status_precedence)
    is_nested = any(other.level < first.level and other.start < first.start for other in headings)
    twins = [other for other in candidates if other.title == first.title and other.level == first.level]
    if is_nested and len(twins) > 1:
        return None
    return first


def _status_precedence(heading: Heading) -> tuple[int, bool, float]:
    """Sort the outermost heading first, a plain "Status" before a "Current Work" beside it, and then the newest."""
    return heading.level, not sections.is_plain(heading.title, {}), -dates.date_of(heading.title)
