"""Styled lines. Everything on screen is a Rich `Text`, which is never parsed as markup."""

import time
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from session_close.text import iso_date, long_date, one_line, printable

# The terminal's own palette, so that light and dark both read. Colour never carries meaning by itself,
# and yellow, which is faint on white, is only for a sign.
ADDED = "green"
REMOVED = "red"
CAUTION = "yellow"
ACCENT = "cyan"
QUIET = "dim"


class Line(NamedTuple):
    """A paragraph that wraps beside its margin. Only `hanging` is repeated on the following rows."""

    body: Text
    margin: Text = Text()
    hanging: str = ""


BLANK = Line(Text())


def label(text: str, style: str = "") -> Text:
    """Put any text on one line."""
    return Text.assemble((one_line(text), style))


def prose(text: str, style: str = "", indent: int = 0) -> list[Line]:
    """Show any text with its line breaks."""
    parts = printable(text).expandtabs(4).split("\n")
    return [Line(Text(part, style), Text(" " * indent)) for part in parts]


def caution(text: str, style: str = CAUTION) -> Line:
    """Show a warning, with an exclamation mark in the margin."""
    return Line(label(text), Text("! ", f"bold {style}"))


def wrap(lines: Iterable[Line], width: int, console: Console) -> list[Text]:
    """Break lines into the rows of a screen."""
    rows = []
    for body, margin, hanging in lines:
        room = max(width - margin.cell_len, 2)
        if body.cell_len <= room:
            rows.append(Text.assemble(margin, body))
            continue
        first, *rest = body.wrap(console, room, overflow="fold")
        rows.append(Text.assemble(margin, first))
        following_margin = Text(hanging.ljust(margin.cell_len), margin.style)
        for part in rest:
            rows.append(Text.assemble(following_margin, part))
    return rows


def left_and_right(left: Text, right: Text, width: int) -> Text:
    """Put a text at each end of one row. The left one is cut if both do not fit."""
    row = Text.assemble(left)
    gap = "  " if right else ""
    room = max(width - right.cell_len - len(gap), 1)
    row.truncate(room, overflow="ellipsis", pad=True)
    return Text.assemble(row, gap, right)


def hints(keys: Iterable[tuple[str, str]]) -> Text:
    """Show keys, each with what it does."""
    parts = [Text.assemble((key, "bold"), (f" {does}", QUIET)) for key, does in keys]
    return Text("  ").join(parts)


def day_and_time(at: float) -> str:
    """Write a time as `today 14:02` or `Apr 13, 2026 14:02`."""
    clock = time.strftime("%H:%M", time.localtime(at))
    if iso_date(at) == iso_date(time.time()):
        return f"today {clock}"
    return f"{long_date(at)} {clock}"


def short_path(path: str) -> str:
    """Write the home folder in a path as `~`."""
    home = Path.home()
    if not PurePath(path).is_relative_to(home):
        return path
    return str("~" / PurePath(path).relative_to(home))
