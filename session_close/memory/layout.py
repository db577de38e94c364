"""Where a new section goes, and what its heading looks like."""

from collections import Counter
from collections.abc import Iterator

from session_close.memory import lists, patch, sections, spans
from session_close.memory.document import Document
from session_close.memory.outline import Section
from session_close.memory.patch import Patch, gap_if

_SHORTEST_UNDERLINE = 3


def new_sections(document: Document, wanted: dict[str, list[str]], at: float) -> Iterator[Patch]:
    """Add sections. `wanted` holds the items of each by its name, and `at` dates a new Status."""
    if not wanted:
        return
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
        reads_as_heading = is_bold or sections.basic_role_of(title, document.headings)
        if heading.title in written and reads_as_heading:
            return [written.replace(heading.title, title, 1)]
        return [f"**{title}:**"]
    if heading.end - heading.start > 1:
        underline = "=" if heading.level == 1 else "-"
        return [title, underline * max(len(title), _SHORTEST_UNDERLINE)]
    return [f"{'#' * heading.level} {title}"]
