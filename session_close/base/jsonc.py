"""Splicing JSON that may hold comments. Removing what was added gives back every byte.

Positions are found in `bare`, a copy of the text with spaces in place of its comments, and hold for the text too.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

Pointer = Sequence[str | int]  # the keys and indexes that lead to a value
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_STRING_OR_COMMENT = rf"(?s){_STRING}|//[^\r\n]*|/\*.*?\*/"
_STRING_OR_TRAILING_COMMA = rf"({_STRING})|,(?=\s*+[]}}])"
_INDENTED_KEY = r'\n([ \t]+)"'
_DECODER = json.JSONDecoder()


class _Member(Struct, frozen=True):
    """A key with its value, or an item of a list, by its positions in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def load(text: str, *, trailing_commas: bool = False) -> Any:
    return json.loads(_as_json(text) if trailing_commas else _without_comments(text))


def source(text: str, pointer: Pointer) -> str:
    """A value as it is written."""
    start, end = _span(text, pointer)
    return text[start:end]


def replace(text: str, pointer: Pointer, new_source: str) -> str:
    start, end = _span(text, pointer)
    return text[:start] + new_source + text[end:]


def append(text: str, pointer: Pointer, key: str | None, value: object) -> str:
    """Add a last member to an object, or with no key to a list, laid out like the rest of the file."""
    start, end = _span(text, pointer)
    bare = _without_comments(text)
    members = _members(_as_json(text), start)
    closing = end - 1
    content_end = len(text[:closing].rstrip())  # after the last member, and any comment on it
    label = "" if key is None else f"{json.dumps(key)}: "

    is_one_line = bool(load(text, trailing_commas=True)) and "\n" not in text.strip()
    if is_one_line:
        space = " " if members else ""
        entry = space + label + json.dumps(value)
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        step = _indent_step(bare)
        outer_indent = _indent_at(text, start)
        indent = outer_indent + step
        if members and "\n" in text[start : members[0].start]:
            indent = _indent_at(text, members[0].start)
        lines = "\n" + label + json.dumps(value, indent=step)
        entry = lines.replace("\n", newline + indent)
        if content_end == start + 1:
            # The container was empty, so its closing bracket needs a line too.
            return text[:content_end] + entry + newline + outer_indent + text[closing:]

    if members and _has_comma(bare, members[-1]):
        return text[:content_end] + entry + "," + text[content_end:]
    text = text[:content_end] + entry + text[content_end:]
    if members:
        comma = members[-1].end
        text = text[:comma] + "," + text[comma:]
    return text


def remove(text: str, pointer: Pointer) -> str:
    """Remove a member, with its comma and the space before it."""
    start, end = _span(text, pointer[:-1])
    bare = _without_comments(text)
    members = _members(_as_json(text), start)
    member = _find(members, pointer[-1])

    cut_from = len(text[: member.start].rstrip())
    follows_comment = bare[cut_from - 1] != text[cut_from - 1]
    ends_its_line = text[member.end :].lstrip(" \t,")[:1] in "\r\n"
    if follows_comment and not ends_its_line:
        cut_from = member.start  # the line end before it closes the comment, so it must stay

    if _has_comma(bare, member):
        comma = bare.index(",", member.end)
        return text[:cut_from] + text[member.end : comma] + text[comma + 1 :]
    if len(members) > 1:
        comma = bare.index(",", members[-2].end)
        return text[:comma] + text[comma + 1 : cut_from] + text[member.end :]

    closing = end - 1
    comments = text[start + 1 : cut_from] + text[member.end : closing]
    if not comments.strip():
        comments = ""
    return text[: start + 1] + comments + text[closing:]


def _span(text: str, pointer: Pointer) -> tuple[int, int]:
    """Where a value starts and ends."""
    bare = _as_json(text)
    start = _skip_space(bare, 0)
    end = len(bare.rstrip())
    for key in pointer:
        member = _find(_members(bare, start), key)
        start = member.value_start
        end = member.end
    return start, end


def _find(members: list[_Member], key: str | int) -> _Member:
    """The member with this key. Of two, the later counts, as it does for the agents."""
    matches = [member for member in members if member.key == key]
    return matches[-1]


def _without_comments(text: str) -> str:
    """`text` with its comments turned to spaces, so that positions and line numbers hold."""

    def blank_if_comment(found: re.Match[str]) -> str:
        if found[0].startswith('"'):
            return found[0]
        return re.sub(".", " ", found[0])

    return re.sub(_STRING_OR_COMMENT, blank_if_comment, text)


def _as_json(text: str) -> str:
    """The same, with spaces for its trailing commas too."""
    return re.sub(_STRING_OR_TRAILING_COMMA, lambda found: found[1] or " ", _without_comments(text))


def _has_comma(bare: str, member: _Member) -> bool:
    return bare[_skip_space(bare, member.end)] == ","


def _members(bare: str, start: int) -> list[_Member]:
    """The members of the object or list that opens at `start`."""
    members: list[_Member] = []
    position = _skip_space(bare, start + 1)
    while bare[position] not in "]}":
        if bare[start] == "{":
            key, key_end = _DECODER.raw_decode(bare, position)
            colon = _skip_space(bare, key_end)
            value_start = _skip_space(bare, colon + 1)
        else:
            key = len(members)
            value_start = position
        _, end = _DECODER.raw_decode(bare, value_start)
        members.append(_Member(key, position, value_start, end))

        position = _skip_space(bare, end)
        if bare[position] == ",":
            position = _skip_space(bare, position + 1)
    return members


def _skip_space(bare: str, position: int) -> int:
    while position < len(bare) and bare[position] in " \t\r\n":
        position += 1
    return position


def _indent_step(bare: str) -> str:
    """One level of the file's indentation."""
    found = re.search(_INDENTED_KEY, bare)
    return found[1] if found else "  "


def _indent_at(text: str, position: int) -> str:
    """The indentation of the line that holds `position`."""
    line_start = text.rfind("\n", 0, position) + 1
    line = text[line_start:position]
    return line.removesuffix(line.lstrip())
