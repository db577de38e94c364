"""Runs of lines that are not ours to edit: unresolved merge conflicts, and blocks that another tool generates."""

import re
from collections.abc import Container, Iterable, Sequence

_MARKER = r"(?:<{7,}|\|{7,}|>{7,})(?:\s|$)|={7,}\s*$"
_MIDDLE_MARKERS = ("|", "=")
_HEADING = r"#{1,6} +\S"
_MASK = "<!---->"

_COMMENT = r"\s*<!--\s*(?P<text>.*?)\s*(?:-->\s*)?$"
_OPENING_WORDS = {"begin", "start"}
_CLOSING_WORDS = {"end", "stop"}
_FILLER_WORDS = {"of", "the", "here"}
# Pairs of comments with these words enclose the owner's own text.
_OWNERS_WORDS = {"manual", "custom", "user", "prettier", "markdownlint", "dprint"}
_REST_IS_GENERATED = (
    r"(?i)\b(?:do not|don't) (?:edit|modify|change) (?:\w+ )?below\b|\bbelow (?:this line )?is (?:auto-?)?generated"
)


def holds(spans: Iterable[range], number: int) -> bool:
    """Whether a line is in any of the spans."""
    return any(number in span for span in spans)


def before(spans: Iterable[range], at: int) -> int:
    """Move a place for new lines to the start of a span that it would split."""
    for span in sorted(spans, key=lambda span: -span.start):
        if span.start < at < span.stop:
            at = span.start
    return at


def marker(line: str) -> str:
    """Return the character of the conflict marker that a line is; empty if it is none."""
    return line[0] if re.match(_MARKER, line) else ""


def conflicts(lines: Sequence[str], fenced: Container[int]) -> tuple[range, ...]:
    """Find git's conflict markers with what they enclose. Those left over from a half-resolved conflict count too."""
    found = []
    start = None
    last_marker = 0
    for number, line in enumerate(lines):
        if start is None and number in fenced:
            continue
        sign = marker(line)
        if sign == "<":
            if start is None:
                start = number
            last_marker = number
        elif sign in _MIDDLE_MARKERS:
            last_marker = number
        elif sign == ">":
            found.append(range(number if start is None else start, number + 1))
            start = None
    if start is not None:
        found.append(range(start, last_marker + 1))
    return tuple(found)


def masked(source: list[str], found: Sequence[range]) -> list[str]:
    """Hide conflicts from the parser, each line as a comment.

    The headings of one side stay, because the lines after the conflict belong to the last of them.
    """
    lines = list(source)
    for span in found:
        has_heading = False
        shows_headings = True
        for number in span:
            if has_heading and marker(source[number]) in _MIDDLE_MARKERS:
                shows_headings = False
            if shows_headings and re.match(_HEADING, source[number]):
                has_heading = True
            else:
                lines[number] = _MASK
    return lines


def generated(source: list[str], html_lines: list[int]) -> tuple[range, ...]:
    """Find the blocks between two comments such as `BEGIN X` and `END X`, `x:start` and `x:end`, or `x` and `/x`.

    After a comment such as "do not edit below this line" that no block's end follows, the rest of the file is one.
    """
    found = []
    rest_start = None
    starts: dict[str, int] = {}  # of the blocks that say that they begin, by name
    comments: dict[str, int] = {}  # any other comment, by name
    for number in html_lines:
        comment = re.match(_COMMENT, source[number])
        if not comment:
            continue
        if rest_start is None and re.search(_REST_IS_GENERATED, comment["text"]):
            rest_start = number
        words = re.findall(r"[^\W_]+", comment["text"].lower())
        names = [word for word in words if word not in _OPENING_WORDS | _CLOSING_WORDS | _FILLER_WORDS]
        name = names[0] if names else ""
        if name in _OWNERS_WORDS:
            continue

        start = None
        if comment["text"].startswith("/"):
            start = starts.pop(name, comments.pop(name, None))
        elif _OPENING_WORDS.intersection(words):
            starts.setdefault(name, number)
        elif _CLOSING_WORDS.intersection(words):
            start = _take_start(name, starts, comments)
        else:
            comments[name] = number
        if start is not None:
            found.append(range(start, number + 1))
            rest_start = None
    if rest_start is not None:
        # It takes in the place after the last line, since a line added there would be overwritten too.
        found.append(range(rest_start, len(source) + 1))
    return tuple(found)


def _take_start(name: str, starts: dict[str, int], comments: dict[str, int]) -> int | None:
    """Find the line that a closing comment answers. A bare `END` answers the latest that says that it begins."""
    if name in starts:
        return starts.pop(name)
    if starts and not name:
        return starts.popitem()[1]
    return comments.pop(name, None) if name else None
