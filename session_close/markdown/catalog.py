"""The index, MEMORY.md: the one file that the host loads at start-up, and only its first part."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from msgspec import Struct

from session_close.base.text import count, shorten
from session_close.markdown import lists as list_style
from session_close.markdown import patch, sections, spans
from session_close.markdown.document import Document, Item
from session_close.markdown.languages import in_any_language
from session_close.markdown.outline import Section
from session_close.markdown.patch import Patch

INDEX = "MEMORY.md"
SUBJECTS = "subjects: "  # starts a summary that we derive from its file, and keep true
LOADED_LINES = 200
LOADED_CHARACTERS = 25_000
WARN_LINES = 180
# The room that a new entry may need, with the blank lines around it.
_ENTRY_LINES = 3
_ENTRY_CHARACTERS = 600
_LONGEST_LABEL = 60
_LONGEST_SUMMARY = 100
_LOST_LINES_SHOWN = 3
# The host sorts its files into the types user, feedback, project and reference, and many an index has these headings.
_PROJECT_HEADING = in_any_language(
    "projects", "(?:active |current )?(?:{})(?: (?:memory|memories|notes|files|context|state|status))?"
)
_OTHER_HEADING = in_any_language("not_projects")
_LINK = r"\[(?P<label>[^\[\]]*)\]\(<?(?P<target>[^()<>#]+\.md)>?(?:#[^()]*)?\)(?P<dash>\**\s*[—–:-]+ )?"


class Link(Struct, frozen=True):
    item: Item
    label: str
    target: str
    dash: str  # between the link and its summary
    summary: str


def links(index: Document) -> list[Link]:
    """Find the items that point at a local markdown file."""
    found = []
    for item in index.items:
        for match in re.finditer(_LINK, item.text):
            if "://" in match["target"]:
                continue
            target = unquote(match["target"]).removeprefix("./")
            dash = (match["dash"] or "").lstrip("*")
            found.append(Link(item, match["label"], target, dash, item.text[match.end() :]))
    return found


def loaded(index: Document, spare: int = 0) -> int:
    """Count the lines that the host loads, if `spare` characters are kept free."""
    size = spare
    for number, line in enumerate(index.lines[:LOADED_LINES]):
        size += len(line.encode("utf-16-le")) // 2  # as JavaScript counts
        if size > LOADED_CHARACTERS:
            return number
    return min(len(index.lines), LOADED_LINES)


def lists(index: Document, name: str) -> bool:
    """Whether the part that loads points at the file, in any form: a link, a table cell, a wiki link."""
    return names(unquote("".join(index.lines[: loaded(index)])), name)


def names(text: str, name: str) -> bool:
    by_name = rf"(?<![\w./-])(?:\./)?{re.escape(name)}(?!\.?\w)"
    wiki_link = rf"\[\[{re.escape(name.removesuffix('.md'))}[\]|]"
    return bool(re.search(f"{by_name}|{wiki_link}", text))


def with_entry(index: Document, name: str, title: str, hook: str) -> bytes:
    """Add a line for the file `name`, under a fitting heading and in the part that loads. `hook` sums it up."""
    # The number of lines that will still load once the entry is in.
    room = min(loaded(index, spare=_ENTRY_CHARACTERS), LOADED_LINES - _ENTRY_LINES)
    entries = [link for link in links(index) if link.item.line.marker and link.item.line.depth == 0]
    text = _entry_text(entries, name, title, hook)

    loading = [link for link in entries if link.item.line.stop <= room and not index.is_generated(link.item)]
    section = _project_section(index, room)
    if section:
        choices = [link for link in loading if link.item.section is section]
    else:
        choices = _likely_neighbours(loading)

    if choices:
        # In an index that is nearly full, the last lines are the next to be cut off.
        is_nearly_full = len(index.lines) > room
        neighbour = choices[0] if is_nearly_full else choices[-1]
        addition = _below(index, neighbour.item, text)
    elif section and _loads_to_its_end(section, room):
        [addition] = list_style.add(index, section, [text], by_subject=False)
    else:
        addition = _at_top(index, text, room)
    return patch.apply(index, [addition])


def with_summaries(index: Document, summaries: Mapping[str, str], outdated: str = SUBJECTS) -> bytes:
    """Sum up files anew, by name. Only a derived summary is replaced, or one that is `outdated`."""
    lines = list(index.lines)
    for link in links(index):
        is_ours = link.summary.startswith(SUBJECTS) or link.summary == shorten(outdated, _LONGEST_SUMMARY)
        if is_ours and link.target in summaries:
            before, found, after = lines[link.item.line.start].rpartition(link.summary)
            if found:
                lines[link.item.line.start] = before + shorten(summaries[link.target], _LONGEST_SUMMARY) + after
    return index.encode("".join(lines))


def changed_subjects(old: Document, new: Document) -> dict[str, str]:
    """List the derived summaries that one version of an index has, and an older one does not."""
    known = {(link.target, link.summary) for link in links(old)}
    derived = [link for link in links(new) if link.summary.startswith(SUBJECTS)]
    return {link.target: link.summary for link in derived if (link.target, link.summary) not in known}


def warnings(index: Document) -> list[str]:
    """Say what the host will not load, or soon will not."""
    cut = loaded(index)
    lost = [line.strip() for line in index.lines[cut:] if line.strip()]
    if lost:
        shown = [shorten(line, _LONGEST_LABEL) for line in lost[:_LOST_LINES_SHOWN]]
        if len(lost) > _LOST_LINES_SHOWN:
            shown.append("…")
        return [
            f"{INDEX} loads only its first {LOADED_LINES} lines or {LOADED_CHARACTERS:,} characters, "
            f"so {count(len(lost), 'line')} from line {cut + 1} will not load: {'; '.join(shown)}"
        ]
    if len(index.lines) >= WARN_LINES:
        return [f"{INDEX} has {len(index.lines)} lines, and only the first {LOADED_LINES} load."]
    return []


def _entry_text(entries: list[Link], name: str, title: str, summary: str) -> str:
    """Write an entry in the form of the index's first one."""
    label = re.sub(r"([\[\]\\`<])", r"\\\1", shorten(title, _LONGEST_LABEL))
    dash = " — "
    if entries:
        model = entries[0]
        dash = model.dash or dash
        if model.label == model.target:
            label = name
    target = re.sub(r"[\s()<>#%]", lambda unsafe: quote(unsafe[0]), name)
    return f"[{label}]({target}){dash}{shorten(summary, _LONGEST_SUMMARY)}"


def _project_section(index: Document, room: int) -> Section | None:
    """Find the heading that the index keeps for project files, in the part that loads."""
    for section in index.sections:
        if not section.heading or section.closed or spans.holds(index.conflicts, section.start):
            continue
        is_title = section.level == 1 and section.heading is index.titles[0]
        if is_title or section.heading.end > room:
            continue
        if _PROJECT_HEADING.fullmatch(sections.name_key(section.name)):
            return section
    return None


def _likely_neighbours(entries: list[Link]) -> list[Link]:
    """Choose the entries that a project's file can stand beside, in an index with no heading for such files."""
    fitting = [link for link in entries if _may_list_projects(link.item.section)]
    of_projects = [link for link in fitting if link.target.startswith("project_")]
    return of_projects or fitting


def _loads_to_its_end(section: Section, room: int) -> bool:
    return not section.blocks or section.blocks[-1].end <= room


def _may_list_projects(section: Section) -> bool:
    if section.closed or section.role not in ("", "status"):
        return False
    return section.level <= 1 or not _OTHER_HEADING.search(section.name.lower())


def _below(index: Document, neighbour: Item, text: str) -> Patch:
    line = neighbour.line
    block = next(block for block in neighbour.section.blocks if line in block.lines)
    marker = list_style.advanced(line.marker, 1)
    above = patch.gap_if(list_style.is_loose(index, block))
    ends_the_list = line.stop == block.end
    below = patch.gap_if(ends_the_list and not patch.stands_alone(index, line.stop))
    return Patch(line.stop, line.stop, [*above, marker + text, *below])


def _at_top(index: Document, text: str, room: int) -> Patch:
    """Put an entry first in the file, below its title if it starts with one."""
    at = index.body
    if index.titles and not index.sections[0].blocks:
        title = index.titles[0]
        if title.level == 1 and title.end <= room:
            at = title.end
    at = spans.before([*index.generated, *index.conflicts], at)
    # A plain list at the very top takes the line in, where a second list would make it a loose one.
    if index.items:
        first = index.items[0].line
        is_at_top = first.start == index.next_text(at) and first.start < room
        if is_at_top and first.marker.strip() in list_style.BULLETS:
            return Patch(first.start, first.start, [first.marker + text])
    marker = list_style.fresh_marker(index, at)
    return patch.insert(index, at, [marker + text], gap=True)
