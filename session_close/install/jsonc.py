"""Splicing JSON that may hold comments. Removing what was added gives back every byte."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Pointer = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def load(text: str) -> Any:
    return json.loads(_without_comments(text))


def span(text: str, pointer: Pointer) -> tuple[int, int]:
    bare = _without_comments(text)
    start, end = _skip(bare, 0), len(bare.rstrip())
    for key in pointer:
        # Of two equal keys the later counts, as it does for the hosts.
        _, _, start, end = [member for member in _members(bare, start) if member.key == key][-1]
    return start, end


def replace(text: str, pointer: Pointer, source: str) -> str:
    start, end = span(text, pointer)
    return text[:start] + source + text[end:]


def append(text: str, pointer: Pointer, key: str | None, value: object) -> str:
    """Add a last member to an object, or with no key to an array, laid out like the rest of the file."""
    start, end = span(text, pointer)
    bare = _without_comments(text)
    members = _members(bare, start)
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    label = "" if key is None else json.dumps(key) + ": "
    at = len(text[: end - 1].rstrip())
    if load(text) and "\n" not in text.strip():
        entry = (" " if members else "") + label + json.dumps(value)
    else:
        outer = _indent(text, start)
        own_line = members and "\n" in text[start : members[0].start]
        lead = newline + (_indent(text, members[0].start) if own_line else outer + unit)
        entry = lead + label + json.dumps(value, indent=unit).replace("\n", lead)
        if at == start + 1:
            return text[:at] + entry + newline + outer + text[end - 1 :]
    last = members[-1].end if members else at
    return text[:last] + ("," if members else "") + text[last:at] + entry + text[at:]


def remove(text: str, pointer: Pointer) -> str:
    start, end = span(text, pointer[:-1])
    bare = _without_comments(text)
    members = _members(bare, start)
    index = max(at for at, member in enumerate(members) if member.key == pointer[-1])
    left, right = len(text[: members[index].start].rstrip()), members[index].end
    if bare[left - 1] != text[left - 1] and text[right:].lstrip(" \t,")[:1] not in "\r\n":
        left = members[index].start  # The line end before it closes a comment.
    if index + 1 < len(members):
        comma = bare.index(",", right)
        return text[:left] + text[right:comma] + text[comma + 1 :]
    if index:
        comma = bare.index(",", members[index - 1].end)
        return text[:comma] + text[comma + 1 : left] + text[right:]
    inside = text[start + 1 : left] + text[right : end - 1]
    return text[: start + 1] + (inside if inside.strip() else "") + text[end - 1 :]


def _without_comments(text: str) -> str:
    """Comments turned to spaces, so that offsets and line numbers hold."""
    return _STRING_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]), text)


def _members(bare: str, start: int) -> list[_Member]:
    members: list[_Member] = []
    at = _skip(bare, start + 1)
    while bare[at] not in "]}":
        key, value = len(members), at
        if bare[start] == "{":
            key, colon = _DECODER.raw_decode(bare, at)
            value = _skip(bare, _skip(bare, colon) + 1)
        end = _DECODER.raw_decode(bare, value)[1]
        members.append(_Member(key, at, value, end))
        at = _skip(bare, end)
        at = _skip(bare, at + 1) if bare[at] == "," else at
    return members


def _skip(bare: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(bare, at)) else at


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]
