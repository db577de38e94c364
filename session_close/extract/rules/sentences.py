"""Markdown prose as verbatim sentences. Code, tables and quoted text are nobody's own words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MARKER = re.compile(r"(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ xX]\]\s+)?")
_STOP = re.compile(r"[.!?][*)\"”]{0,3}\s+|[。！？]")
_ABBREVIATIONS = ("e.g.", "i.e.", " vs.", " etc.", " cf.", "..")
_LONGEST_BLOCK = 3000  # beyond this a paragraph is pasted data


class Sentence(NamedTuple):
    text: str
    heading: str  # the heading, or the line ending in a colon, that it stands under
    listed: bool
    first: bool  # opens its paragraph or list item


def sentences(text: str, *, wrapped: bool = False) -> Iterator[Sentence]:
    """`wrapped` is for text with hard line breaks, such as a commit message."""
    heading, titled = "", False
    for block in _blocks(text, wrapped):
        marker = _MARKER.match(block)
        if block.lstrip("#").startswith(" ") or (block[:2] == block[-2:] == "**" and len(block) < 60):
            heading, titled = block.strip("#*: "), True
            continue
        if not marker and not titled:
            heading = ""
        parts = _split(block[marker.end() :] if marker else block)
        for index, part in enumerate(parts):
            yield Sentence(part, heading, marker is not None, index == 0)
        if not marker and block.rstrip("*").endswith(":"):
            heading, titled = parts[-1].strip("*: "), False


def _blocks(text: str, wrapped: bool) -> Iterator[str]:
    fenced, held = False, ""
    for line in text.splitlines(keepends=True):
        bare = line.strip()
        fence = bare.startswith(("```", "~~~"))
        fenced ^= fence and bare.count("```") < 2
        prose = bool(bare) and not (fence or fenced or bare[0] in ">|<{}$")
        if prose and held and wrapped and len(held) < _LONGEST_BLOCK and not _MARKER.match(bare):
            held += line
            continue
        if 0 < len(held) < _LONGEST_BLOCK:
            yield held.strip()
        indented_code = line.startswith(("    ", "\t")) and not _MARKER.match(bare)
        held = line if prose and not indented_code else ""
    if 0 < len(held) < _LONGEST_BLOCK:
        yield held.strip()


def _split(block: str) -> list[str]:
    parts, start = [], 0
    for stop in _STOP.finditer(block):
        part = block[start : stop.end()].strip()
        if not (part.count("`") % 2 or part.count("(") > part.count(")") or part.endswith(_ABBREVIATIONS)):
            parts.append(part)
            start = stop.end()
    return [*parts, block[start:]] if start < len(block) else parts
