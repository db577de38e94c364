"""INDEX: MEMORY.md, the one file that the host loads at start-up, and only its first part."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from session_close.memory import patch
from session_close.memory.document import Document, Item
from session_close.memory.lists import is_loose
from session_close.text import count, shorten

INDEX = "MEMORY.md"
LOADED_LINES, LOADED_CHARACTERS, WARN_LINES = 200, 25_000, 180
_LINK = re.compile(r"\[(?P<label>[^\[\]]*)\]\(<?(?P<target>[^()<>#]+\.md)>?(?:#[^()]*)?\)(?P<dash>\**\s*[—–:-]+ )?")


class Link(NamedTuple):
    item: Item
    label: str
    target: str
    dash: str


def links(index: Document) -> list[Link]:
    """The items that point at a local markdown file."""
    found = ((item, match) for item in index.items for match in _LINK.finditer(item.text))
    return [
        Link(item, match["label"], unquote(match["target"]).removeprefix("./"), (match["dash"] or "").lstrip("*"))
        for item, match in found
        if "://" not in match["target"]
    ]


def loaded(index: Document, spare: int = 0) -> int:
    """How many lines the host loads, if `spare` characters are kept free."""
    size = spare
    for number, line in enumerate(index.lines[:LOADED_LINES]):
        size += len(line.encode("utf-16-le")) // 2
        if size > LOADED_CHARACTERS:
            return number
    return min(len(index.lines), LOADED_LINES)


def lists(index: Document, name: str) -> bool:
    """Whether the part that loads points at the file, in any form: a link, a table cell, a wiki link."""
    text = unquote("".join(index.lines[: loaded(index)]))
    stem = re.escape(name.removesuffix(".md"))
    return bool(re.search(rf"(?<![\w./-])(?:\./)?{re.escape(name)}(?!\.?\w)|\[\[{stem}[\]|]", text))


def with_entry(index: Document, name: str, title: str, hook: str) -> bytes:
    """The index with a line for the file `name`, beside similar lines and inside the part that loads."""
    room = min(loaded(index, spare=600), LOADED_LINES - 3)
    entries = [link for link in links(index) if link.item.line.marker and link.item.line.depth == 0]
    model = entries[0] if entries else None
    label = name if model and model.label == model.target else re.sub(r"([\[\]\\`<])", r"\\\1", shorten(title, 60))
    target = re.sub(r"[\s()<>#%]", lambda unsafe: quote(unsafe[0]), name)
    text = f"[{label}]({target}){model.dash if model and model.dash else ' — '}{shorten(hook, 100)}"

    fitting = [link for link in entries if link.item.line.stop <= room]
    alike = [link for link in fitting if link.target.startswith("project_")]
    # In an index that is nearly full, the last lines are the next to be cut off.
    choices = (alike or fitting)[:1] if len(index.lines) > room else alike or fitting
    if choices:
        item = choices[-1].item
        line = item.line
        block = next(block for block in item.section.blocks if block.start <= line.start < block.end)
        marker = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), line.marker)
        above = patch.gap_if(is_loose(index, block))
        below = patch.gap_if(line.stop == block.end and not patch.stands_alone(index, line.stop))
        return patch.apply(index, [patch.Patch(line.stop, line.stop, [*above, marker + text, *below])])
    first = next((section.heading for section in index.sections if section.heading), None)
    at = first.end if first and first.level == 1 and not index.sections[0].blocks and first.end <= room else index.body
    # A plain list at the very top takes the line in, where a second list would make it a loose one.
    top = next((number for number in range(at, room) if not patch.blank(index, number)), None)
    if index.items and (line := index.items[0].line).start == top and line.marker.strip() in ("-", "*", "+"):
        return patch.apply(index, [patch.Patch(line.start, line.start, [line.marker + text])])
    return patch.apply(index, [patch.insert(index, at, [patch.fresh_marker(index, at) + text], gap=True)])


def warnings(index: Document) -> list[str]:
    cut = loaded(index)
    lost = [line.strip() for line in index.lines[cut:] if line.strip()]
    if lost:
        named = "; ".join(shorten(line, 60) for line in lost[:3]) + ("; …" if len(lost) > 3 else "")
        return [
            f"{INDEX} loads only its first {LOADED_LINES} lines or {LOADED_CHARACTERS:,} characters, "
            f"so {count(len(lost), 'line')} from line {cut + 1} will not load: {named}"
        ]
    if len(index.lines) >= WARN_LINES:
        return [f"{INDEX} has {len(index.lines)} lines, and only the first {LOADED_LINES} load."]
    return []
