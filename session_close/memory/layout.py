"""Where a new section goes, and what its heading looks like."""

from collections import Counter
from collections.abc import Iterator

from session_close.memory import lists, patch, sections
from session_close.memory.blocks import Heading
from session_close.memory.document import Document, Section
from session_close.memory.patch import Patch, gap_if


def new_sections(document: Document, wanted: dict[str, list[str]], at: float) -> Iterator[Patch]:
    """`wanted` holds the items of each new section by its name, and `at` dates a new Status."""
    if not wanted:
        return
    model = _model(document)
    gap = gap_if(lists.is_airy(document, model))
    roles = {name: sections.role_of(name, document.headings) for name in wanted}
    for name in sorted(wanted, key=lambda name: _rank(roles[name])):
        role = roles[name]
        place = _place(document, model, role)
        title = sections.dated(name, at) if role == "status" and at else name
        heading = _heading(document, model.heading if model else None, title)
        items = lists.new_list(document, place, role, wanted[name])
        yield patch.insert(document, place, [*heading, *gap, *items], gap=True)


def _rank(role: str) -> int:
    return [*sections.NAMES, ""].index(role)


def _model(document: Document) -> Section | None:
    """The section that a new one takes after: one of the usual ones if there is any, else one of the outermost."""
    titled = [section for section in document.sections if section.heading]
    if sum(section.level == 1 for section in titled) == 1:
        titled = [section for section in titled if section.level > 1]  # a lone "# TODO" is the title
    times = Counter(section.name for section in titled)
    usual = [section for section in titled if section.role and not section.inherited and times[section.name] == 1]
    model = min(usual or titled, key=lambda section: section.level, default=None)
    # One bold line does not make a file of bold labels, and among real headings a label has no siblings.
    if model and model.heading and model.heading.is_label:
        outermost = min(titled, key=lambda section: section.level)
        return outermost if outermost.level < model.level else model if usual or len(titled) > 1 else None
    return model


def _place(document: Document, model: Section | None, role: str) -> int:
    """Among the model's siblings, before the first that comes later in a new file, or else after them all."""
    if not model or not model.heading:
        return document.end
    headed = [(section.heading.start, section) for section in document.sections if section.heading]
    outer = [start for start, section in headed if section.level < model.level]
    first = max((start for start in outer if start < model.heading.start), default=0)
    end = min((start for start in outer if start > model.heading.start), default=document.end)
    # The first "# " heading may be the title, and nothing goes above that.
    first = max(first, headed[0][0] + 1) if model.level == 1 else first
    siblings = ((start, s) for start, s in headed if first <= start < end and s.level == model.level)
    return next((start for start, s in siblings if s.role and not s.inherited and _rank(s.role) > _rank(role)), end)


def _heading(document: Document, model: Heading | None, title: str) -> list[str]:
    if model is None:
        return [f"## {title}"]
    line = document.lines[model.start].strip()
    if model.is_label:
        before, found, after = line.partition(model.title)
        return [before + title + after if found else f"**{title}:**"]
    if model.end - model.start > 1:
        return [title, "=-"[model.level - 1] * max(len(title), 3)]
    return [f"{'#' * model.level} {title}"]
