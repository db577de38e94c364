"""Fitting the parts of a resume into its budget, and saying what was left out."""

import math
import os
import re
from collections.abc import Sequence

from msgspec import Struct

from session_close.base.text import count, shorten
from session_close.hook.told import TAG

OPENING = f"<{TAG}>"
CLOSING = f"</{TAG}>"
# Any closing tag, and the opening ones that a host or a model takes for another speaker.
_SPEAKERS = "session-close|system|user|human|assistant|developer|hook|command-|task-|tool_|function_"
_TAG = rf"(?i)<(?=\s*/\s*[a-z]|\||\s*(?:{_SPEAKERS}))"
MOST_CHARACTERS = 9000  # hosts cut or set aside anything longer
_ASCII_CHARACTERS_IN_A_TOKEN = 4
LONGEST_LINE = 700
_MOST_TRIED_IN_A_PART = 200
_MOST_FILES_NAMED = 6
_NOTICE_SHARE = 4  # the notice may take a quarter of the budget, and gets shorter if it would take more


class Bullet(Struct, frozen=True):
    text: str  # further lines are indented below the first
    file: str = ""  # where the reader finds it, if it is left out
    urgency: int = 0  # within its part, a higher one goes in first; one below 0 waits for all parts' others


class Part(Struct, frozen=True):
    title: str
    entries: Sequence[Bullet]
    share: int  # how many of its entries go in before any later part gets one
    newest_last: bool = False


def inert(text: str, longest: int) -> str:
    """Put stored text on one line, in which no tag works."""
    return re.sub(_TAG, "&lt;", shorten(text, longest))


def tokens(text: str) -> int:
    """Estimate a text's size: four ASCII characters, or one other, to a token."""
    plain = len(text.encode("ascii", "ignore"))
    other = len(text) - plain
    return math.ceil(plain / _ASCII_CHARACTERS_IN_A_TOKEN) + other


def fit(heading: str, parts: Sequence[Part], budget: int, *, with_paths: bool) -> tuple[str, bool]:
    """Write the resume. Also returns whether it has every entry."""
    head = f"{OPENING}\n{heading}\n"
    chosen = _choose(parts, head + CLOSING, budget)
    is_complete = not _left_out(parts, chosen)
    notice = ""
    if not is_complete:
        # Room for the notice leaves more out, so room is kept for the longest that it could become.
        every_entry = _left_out(parts, {})
        longest = _notice(every_entry, budget, with_paths, longest_files_first=True)
        chosen = _choose(parts, head + longest + CLOSING, budget)
        left_out = _left_out(parts, chosen)
        notice = _notice(left_out, budget, with_paths)
        if len(notice) > len(longest):
            notice = _shortest_notice(left_out)

    text = head + _body(parts, chosen) + notice + CLOSING
    if tokens(text + "\n") > budget:
        text = ""
    return text, is_complete


def has_entry(resume: str, text: str) -> bool:
    return "\n" + _line(Bullet(text)) in resume


def _choose(parts: Sequence[Part], frame: str, budget: int) -> dict[int, list[int]]:
    """Choose the positions of each part's entries, as far as they fit."""
    tokens_left = budget - tokens(frame + "\n")
    characters_left = MOST_CHARACTERS - len(frame + "\n")
    chosen: dict[int, list[int]] = {}
    for number, position in _order_of_trying(parts):
        part = parts[number]
        added = _line(part.entries[position])
        if number not in chosen:
            added = _title(part) + added
        if tokens(added) <= tokens_left and len(added) <= characters_left:
            chosen.setdefault(number, []).append(position)
            tokens_left -= tokens(added)
            characters_left -= len(added)
    return chosen


def _order_of_trying(parts: Sequence[Part]) -> list[tuple[int, int]]:
    """List entries by part and position: every part's share, then the rest, and last those that can wait."""
    shares = []
    rest = []
    can_wait = []
    for number, part in enumerate(parts):
        positions = _most_needed_first(part)[:_MOST_TRIED_IN_A_PART]
        for rank, position in enumerate(positions):
            if part.entries[position].urgency < 0:
                can_wait.append((number, position))
            elif rank < part.share:
                shares.append((number, position))
            else:
                rest.append((number, position))
    return shares + rest + can_wait


def _most_needed_first(part: Part) -> list[int]:
    positions = list(range(len(part.entries)))
    if part.newest_last:
        positions.reverse()
    return sorted(positions, key=lambda position: -part.entries[position].urgency)


def _left_out(parts: Sequence[Part], chosen: dict[int, list[int]]) -> list[Bullet]:
    entries = []
    for number, part in enumerate(parts):
        taken = set(chosen.get(number, ()))
        for position, entry in enumerate(part.entries):
            if position not in taken:
                entries.append(entry)
    return entries


def _notice(left_out: list[Bullet], budget: int, with_paths: bool, *, longest_files_first: bool = False) -> str:
    """Say how many lines are missing and where they are, as fully as the budget allows."""
    lines = count(len(left_out), "line")
    most_needed_first = sorted(left_out, key=lambda entry: -entry.urgency)
    with_repeats = [entry.file for entry in most_needed_first if entry.file]
    files = list(dict.fromkeys(with_repeats))
    if longest_files_first:
        files.sort(key=len, reverse=True)
    for with_folder in (with_paths, False):
        where = f", of {_file_list(files, with_folder)}" if files else ""
        notice = f"\n({lines} left out{where}. `session-close search WORDS` finds them.)\n"
        if tokens(notice) * _NOTICE_SHARE <= budget:
            return notice
    return _shortest_notice(left_out)


def _shortest_notice(left_out: list[Bullet]) -> str:
    lines = count(len(left_out), "line")
    return f"\n({lines} left out: `session-close search`)\n"


def _file_list(files: list[str], with_folder: bool) -> str:
    """Name files, giving a folder once for all that are in it."""
    names_by_folder: dict[str, list[str]] = {}
    for file in files[:_MOST_FILES_NAMED]:
        folder, name = os.path.split(file)
        if not with_folder:
            folder = ""
        names_by_folder.setdefault(folder, []).append(name)

    groups = []
    for folder, names in names_by_folder.items():
        groups.append(os.path.join(folder, ", ".join(names)))
    unnamed = len(files) - _MOST_FILES_NAMED
    if unnamed > 0:
        groups.append(count(unnamed, "more file"))
    return inert("; ".join(groups), LONGEST_LINE)


def _body(parts: Sequence[Part], chosen: dict[int, list[int]]) -> str:
    pieces = []
    for number in sorted(chosen):
        part = parts[number]
        pieces.append(_title(part))
        for position in sorted(chosen[number]):
            pieces.append(_line(part.entries[position]))
    return "".join(pieces)


def _title(part: Part) -> str:
    return f"\n## {inert(part.title, LONGEST_LINE)}\n"


def _line(entry: Bullet) -> str:
    lines = [inert(line, LONGEST_LINE) for line in entry.text.split("\n")]
    return "- " + "\n  ".join(lines) + "\n"
