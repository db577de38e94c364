"""markdown-it's token stream, reduced to headings and top-level blocks with their line numbers."""

import re
from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from session_close.base.errors import SessionCloseError
from session_close.base.text import printable, single_spaced
from session_close.markdown import bullet, spans
from session_close.redact import redact

LABEL_LEVEL = 7
DEEPEST = 50  # lists or quotes inside one another
_TOKENS_PER_LEVEL = 2  # a list and its item
_LONGEST_TITLE = 300
_NARROWEST_WRAP = 50  # a shorter line was ended on purpose
_MARKER = re.compile(r"(?P<marker>[ \t]*(?:[-+*]|\d{1,9}[.)])[ \t]+)(?P<box>\[[ xX]\][ \t]+)?")
_INTERRUPTS_PARAGRAPH = r"(?:[-+*]|1[.)]|#{1,6}) +\S|<!--|```|~~~"
_PASTED_MARKER = r"^ *(?:[-+*]|\d{1,9}[.)]|#{1,6})[ \xa0](?:\[[ \xa0xX]\][ \xa0])?"
_LABEL_LINE = r" {0,3}(\*\*|__)(?P<title>[^*_]{1,80}?):?\1:?\s*$"
_VERBATIM = ("fence", "code_block", "table_open", "html_block")
_PARSER = MarkdownIt("commonmark", {"maxNesting": _TOKENS_PER_LEVEL * (DEEPEST + 1)})
_PARSER.enable("table").disable(["inline", "text_join"])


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
    holds_verbatim: bool = False  # code, a table, HTML or a further paragraph is nested in it

    @property
    def done(self) -> bool:
        return self.box.lower().startswith("[x") or bullet.shows_done(self.text)

    @property
    def is_numbered(self) -> bool:
        return self.marker.lstrip()[:1].isdigit()


class Block(Struct, frozen=True):
    kind: Literal["list", "prose", "label", "rule", "verbatim", "quote"]
    start: int
    end: int
    lines: tuple[Line, ...] = ()

    @property
    def top_lines(self) -> list[Line]:
        """The statements that are not nested in another."""
        return [line for line in self.lines if line.depth == 0]


class Outline(Struct, frozen=True):
    parts: tuple[Heading | Block, ...]
    end: int  # the last place where text can be added: an unclosed fence or comment swallows what follows
    conflicts: tuple[range, ...] = ()  # the lines of each unresolved merge conflict, markers included
    generated: tuple[range, ...] = ()  # the lines of each block that another tool writes, comments included


def is_blank(line: str) -> bool:
    """Whether markdown takes a line for blank. One that holds a no-break space is not."""
    return not line.strip(" \t\r\n")


@lru_cache(maxsize=8)  # a review previews the same files again at every key
def scan(lines: tuple[str, ...], body: int, name: str) -> Outline:
    """Find the headings and blocks from line `body` on. `name` is the file's, for errors."""
    if not lines:
        return Outline((), 0)
    source = [""] * body
    for line in lines[body:]:
        source.append(_with_plain_spaces(line.rstrip("\r\n")))
    conflicts = _conflicts(lines, source, name)
    source[body:] = spans.masked(source, conflicts)[body:]
    labels = _labels_below_items(source)
    tokens = _parse(source, labels, name)

    starts = [index for index, token in enumerate(tokens) if token.level == 0 and token.map]
    parts: list[Heading | Block] = []
    for index, following in pairwise(starts):
        parts += _parts(tokens[index:following], source, labels)

    end = len(lines)
    probe = tokens[starts[-1]]
    if probe.type != "heading_open":
        end, _ = _span(probe, source)
    generated = spans.generated(source, _lines_in("html_block", tokens, source))
    return Outline(tuple(parts), end, conflicts, generated)


def _conflicts(lines: tuple[str, ...], source: list[str], name: str) -> tuple[range, ...]:
    """Find the merge conflicts. Markers in a code fence are an example of one."""
    if not spans.conflicts(lines, set()):
        return ()
    fenced = _lines_in("fence", _parse(source, {}, name), source)
    return spans.conflicts(lines, set(fenced))


def _lines_in(kind: str, tokens: list[Token], source: list[str]) -> list[int]:
    """List the numbers of the lines in blocks of one kind."""
    numbers: list[int] = []
    for token in tokens:
        if token.type == kind:
            numbers += range(*_span(token, source))
    return numbers


def _parse(source: list[str], labels: dict[int, str], name: str) -> list[Token]:
    """Parse the source with a probe after it, which comes out as a heading unless the last block never closes."""
    lines = [*source, "", "# probe"]
    for number in labels:
        lines[number] = "#"
    tokens = _PARSER.parse("\n".join(lines))
    # Beyond its own limit markdown-it silently skips the rest of the file.
    for token in tokens:
        if token.level > _TOKENS_PER_LEVEL * DEEPEST and token.nesting > 0 and token.map:
            raise SessionCloseError(
                f"{name} is nested over the limit of {DEEPEST} levels at line {token.map[0] + 1}.",
                "Flatten that part.",
            )
    return tokens


def _parts(tokens: list[Token], source: list[str], labels: dict[int, str]) -> list[Heading | Block]:
    """Reduce the tokens of one top-level block."""
    opening = tokens[0]
    start, end = _span(opening, source)
    if start in labels:
        return [Heading(_joined([labels[start]]), LABEL_LEVEL, start, end)]
    if opening.type == "heading_open":
        title = _joined([tokens[1].content])
        level = int(opening.tag.removeprefix("h"))
        return [Heading(title[:_LONGEST_TITLE], level, start, end)]
    if opening.type == "paragraph_open":
        return _prose(source, start, end)
    if opening.type.endswith("list_open"):
        return [Block("list", start, end, _list_items(tokens, source))]
    if opening.type == "hr":
        return [Block("rule", start, end)]
    if opening.type in _VERBATIM:
        return [Block("verbatim", start, end)]
    return [Block("quote", start, end)]


def _with_plain_spaces(line: str) -> str:
    """Replace the no-break spaces after a pasted marker. Read strictly, such an item is part of the one above."""
    return re.sub(_PASTED_MARKER, lambda marker: marker[0].replace("\xa0", " "), line)


def _labels_below_items(source: list[str]) -> dict[int, str]:
    """Find the bold lines right below a list item. Markdown takes one for more of the item, but it is a heading."""
    labels = {}
    for number, (above, line) in enumerate(pairwise(source), 1):
        if not line.startswith(("**", "__")) or not _MARKER.match(above):
            continue
        label = re.match(_LABEL_LINE, line)
        if label and not _item_goes_on(source, number + 1):
            labels[number] = label["title"].strip()
    return labels


def _item_goes_on(source: list[str], start: int) -> bool:
    """Whether the first text from line `start` on still belongs to the list item above it."""
    for number in range(start, len(source)):
        line = source[number]
        if is_blank(line):
            continue
        if number == start:
            return not re.match(_INTERRUPTS_PARAGRAPH, line)
        return line.startswith((" ", "\t"))
    return False


def _span(token: Token, source: list[str]) -> tuple[int, int]:
    """Return a token's lines, without the blank ones that markdown-it counts into the last item of a list."""
    start, end = token.map or (0, 0)
    end = min(end, len(source))
    while end > start + 1 and is_blank(source[end - 1]):
        end -= 1
    return start, end


def _joined(lines: list[str]) -> str:
    """Make one redacted line, because an item's text is shown, stored and sent. Edits work on the lines themselves."""
    return printable(redact(single_spaced(" ".join(map(str.strip, lines)))))


def _prose(source: list[str], start: int, end: int) -> list[Heading | Block]:
    """Split a paragraph where a line starts with a bold label or a field's name: people write one fact a line so."""
    parts: list[Heading | Block] = []
    label = re.match(_LABEL_LINE, source[start])
    if label:
        parts.append(Heading(_joined([label["title"]]), LABEL_LEVEL, start, start + 1))
        start += 1

    starts: list[int] = []
    for number in range(start, end):
        if not starts or _starts_statement(source, number, starts[-1], end):
            starts.append(number)
    for first, stop in pairwise([*starts, end]):
        text = _joined(source[first:stop])
        lines = (Line(text, first, stop, stop),) if text else ()
        parts.append(Block("prose", first, stop, lines))
    return parts


def _starts_statement(source: list[str], number: int, opening: int, end: int) -> bool:
    """Tell a field from wrapped prose that has a colon. The statement above starts at line `opening`."""
    if bullet.LEADING_LABEL.match(source[number]):
        return True
    field = bullet.FIELD.match(source[number])
    if not field:
        return False
    other = bullet.FIELD.match(source[opening])
    if not other and number + 1 < end:
        other = bullet.FIELD.match(source[number + 1])
    is_cased_as_name = not field["name"][0].islower() or (other is not None and other["name"][0].islower())
    above = source[number - 1]
    follows_break = len(above) < _NARROWEST_WRAP or above.endswith((":", "  "))
    # Prose can show any one of these signs by chance.
    return sum([other is not None, is_cased_as_name, follows_break]) > 1


def _list_items(tokens: list[Token], source: list[str]) -> tuple[Line, ...]:
    verbatim_starts = [
        _span(token, source)[0]
        for above, token in pairwise(tokens)
        if token.type in _VERBATIM or (token.type == "paragraph_open" and above.type != "list_item_open")
    ]
    items = []
    for item, paragraph in pairwise(tokens):
        if item.type != "list_item_open" or paragraph.type != "paragraph_open":
            continue
        start, stop = _span(item, source)
        text_start, end = _span(paragraph, source)
        head = _MARKER.match(source[start])
        # "- - a" and "> - a" share their line with a container, so they cannot be edited on their own.
        if not head or text_start != start or _MARKER.match(source[start], head.end("marker")):
            continue
        first_line = source[start][head.end() :]
        line = Line(
            text=_joined([first_line, *source[start + 1 : end]]),
            start=start,
            end=end,
            stop=stop,
            marker=head["marker"],
            box=head["box"] or "",
            depth=item.level // _TOKENS_PER_LEVEL,
            holds_verbatim=bisect_left(verbatim_starts, start) < bisect_left(verbatim_starts, stop),
        )
        items.append(line)
    return tuple(items)
