"""markdown-it's token stream, reduced to headings and top-level blocks with their line numbers."""

import re
from bisect import bisect_left
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from session_close.errors import SessionCloseError
from session_close.memory import bullet
from session_close.redact import redact
from session_close.text import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LABEL_LEVEL = 7
DEEPEST = 50  # lists or quotes inside one another
_MARKER = re.compile(r"([ \t]*(?:[-+*]|\d{1,9}[.)])[ \t]+)(\[[ xX]\][ \t]+)?")
_OWN_BLOCK = re.compile(r"(?:[-+*]|1[.)]|#{1,6}) +\S|<!--|```|~~~")
_PASTED_MARKER = re.compile(r" *(?:[-+*]|\d{1,9}[.)]|#{1,6})[ \xa0](?:\[[ \xa0xX]\][ \xa0])?")
_UNINDENTED = re.compile(r"[^ \t]")
_LABEL_LINE = re.compile(r" {0,3}(\*\*|__)([^*_]{1,80}?):?\1:?\s*$")
_VERBATIM = ("fence", "code_block", "table_open", "html_block")


class Heading(Struct, frozen=True):
    title: str
    level: int  # LABEL_LEVEL for a bold line that stands in for a heading
    start: int
    end: int

    @property
    def is_label(self) -> bool:
        return self.level == LABEL_LEVEL


class Line(Struct, frozen=True):
    """One statement: a list item's first paragraph, or a paragraph of prose."""

    text: str
    start: int
    end: int  # of the text
    stop: int  # of everything nested in it
    marker: str = ""  # with its indent; empty for prose
    box: str = ""
    depth: int = 0
    holds_verbatim: bool = False  # code, a table or HTML is nested in it

    @property
    def done(self) -> bool:
        return self.box.lower().startswith("[x") or bullet.shows_done(self.text)


class Block(Struct, frozen=True):
    kind: Literal["list", "prose", "label", "rule", "verbatim", "quote"]
    start: int
    end: int
    lines: tuple[Line, ...] = ()


class Outline(NamedTuple):
    parts: tuple[Heading | Block, ...]
    end: int  # the last place where text can be added: an unclosed fence or comment swallows what follows


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 2 * DEEPEST + 2}).enable("table").disable(["inline", "text_join"])


def is_blank(line: str) -> bool:
    """As markdown sees it: a line that holds a no-break space is not blank."""
    return not line.strip(" \t\r\n")


@lru_cache(maxsize=8)  # a review previews the same files again at every key
def scan(lines: tuple[str, ...], body: int, name: str) -> Outline:
    if not lines:
        return Outline((), 0)
    source = [""] * body + [_spaced(line.rstrip("\r\n")) for line in lines[body:]]
    labels = _packed_labels(source)
    # The probe is parsed as a heading unless the last block never closes.
    tokens = _parser().parse(
        "\n".join([*("#" if n in labels else line for n, line in enumerate(source)), "", "# probe"])
    )
    # Beyond its own limit markdown-it silently skips the rest of the file.
    if deep := next((token.map for token in tokens if token.level > 2 * DEEPEST and token.nesting > 0), None):
        raise SessionCloseError(
            f"{name} is nested over the limit of {DEEPEST} levels at line {deep[0] + 1}.", "Flatten that part."
        )
    tops = [index for index, token in enumerate(tokens) if token.level == 0 and token.map]
    last = tokens[tops[-1]]
    end = len(lines) if last.type == "heading_open" else _span(last, source)[0]
    parts: list[Heading | Block] = []
    for index, following in pairwise(tops):
        token = tokens[index]
        start, stop = _span(token, source)
        if start in labels:
            parts.append(Heading(_joined([labels[start]]), LABEL_LEVEL, start, stop))
        elif token.type == "heading_open":
            parts.append(Heading(_joined([tokens[index + 1].content])[:300], int(token.tag[1]), start, stop))
        elif token.type == "paragraph_open":
            parts += _prose(source, start, stop)
        elif token.type.endswith("list_open"):
            parts.append(Block("list", start, stop, _list_items(tokens[index:following], source)))
        elif token.type == "hr":
            parts.append(Block("rule", start, stop))
        else:
            parts.append(Block("verbatim" if token.type in _VERBATIM else "quote", start, stop))
    return Outline(tuple(parts), end)


def _spaced(line: str) -> str:
    """Pasted text has no-break spaces after its markers. Read strictly, such an item is part of the one above."""
    found = _PASTED_MARKER.match(line) if "\xa0" in line else None
    return found[0].replace("\xa0", " ") + line[found.end() :] if found else line


def _packed_labels(source: list[str]) -> dict[int, str]:
    """Markdown takes a bold line right below a list item for more of that item. Its writer meant a heading."""
    labels = {}
    for number, (above, line) in enumerate(pairwise(source), 1):
        if line.startswith(("**", "__")) and _MARKER.match(above) and (label := _LABEL_LINE.match(line)):
            after = next((n for n in range(number + 1, len(source)) if not is_blank(source[n])), None)
            # Unless the item goes on below it.
            if after is None or (_OWN_BLOCK if after == number + 1 else _UNINDENTED).match(source[after]):
                labels[number] = label[2].strip()
    return labels


def _span(token: "Token", source: list[str]) -> tuple[int, int]:
    """A token's lines, without the blank ones that markdown-it counts into the last item of a list."""
    start, end = token.map or (0, 0)
    end = min(end, len(source))
    while end > start + 1 and is_blank(source[end - 1]):
        end -= 1
    return start, end


def _joined(lines: list[str]) -> str:
    """Redacted, because an item's text is shown, stored and sent. Edits work on the lines themselves."""
    return printable(redact(" ".join(" ".join(lines).split())))


def _prose(source: list[str], start: int, end: int) -> list[Heading | Block]:
    """A paragraph, split where a line starts with a bold label: people write one fact to a line that way."""
    parts: list[Heading | Block] = []
    if label := _LABEL_LINE.match(source[start]):
        parts.append(Heading(_joined([label[2]]), LABEL_LEVEL, start, start + 1))
        start += 1
    starts = [number for number in range(start, end) if number == start or bullet.LEADING_LABEL.match(source[number])]
    for first, stop in zip(starts, [*starts[1:], end], strict=False):
        text = _joined(source[first:stop])
        parts.append(Block("prose", first, stop, (Line(text, first, stop, stop),) if text else ()))
    return parts


def _list_items(tokens: "list[Token]", source: list[str]) -> tuple[Line, ...]:
    verbatim = [_span(token, source)[0] for token in tokens if token.type in _VERBATIM]
    items = []
    for token, first in pairwise(tokens):
        if token.type != "list_item_open" or first.type != "paragraph_open":
            continue
        start, stop = _span(token, source)
        text_start, end = _span(first, source)
        marker = _MARKER.match(source[start])
        # "- - a" and "> - a" share their line with a container, so they cannot be edited on their own.
        if marker and text_start == start and not _MARKER.match(source[start], marker.end(1)):
            text = _joined([source[start][marker.end() :], *source[start + 1 : end]])
            holds = bisect_left(verbatim, start) < bisect_left(verbatim, stop)
            items.append(Line(text, start, end, stop, marker[1], marker[2] or "", token.level // 2, holds))
    return tuple(items)
