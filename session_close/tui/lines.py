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
ADDED, REMOVED, CAUTION, ACCENT, QUIET = "green", "red", "yellow", "cyan", "dim"


class Line(NamedTuple):
    """A paragraph that wraps beside its margin. Only `hanging` is repeated on the following rows."""

    body: Text
    margin: Text = Text()
    hanging: str = ""


BLANK = Line(Text())


def label(text: str, style: str = "") -> Text:
    """Any text, on one line."""
    return Text.assemble((one_line(text), style))


def prose(text: str, style: str = "", indent: int = 0) -> list[Line]:
    """Any text, with its line breaks."""
    return [Line(Text(part, style), Text(" " * indent)) for part in printable(text).expandtabs(4).split("\n")]


def caution(text: str, style: str = CAUTION) -> Line:
    return Line(label(text), Text("! ", f"bold {style}"))


def wrap(lines: Iterable[Line], width: int, console: Console) -> list[Text]:
    rows = []
    for body, margin, hanging in lines:
        room = max(width - margin.cell_len, 2)
        parts = [body] if body.cell_len <= room else body.wrap(console, room, overflow="fold")
        following = Text(hanging.ljust(margin.cell_len), margin.style)
        rows += [Text.assemble(following if index else margin, part) for index, part in enumerate(parts)]
    return rows


def spread(left: Text, right: Text, width: int) -> Text:
    """Both ends of one row. The left one gives way."""
    row = Text.assemble(left)
    gap = "  " if right else ""
    row.truncate(max(width - right.cell_len - len(gap), 1), overflow="ellipsis", pad=True)
    return Text.assemble(row, gap, right)


def hints(keys: Iterable[tuple[str, str]]) -> Text:
    return Text("  ").join(Text.assemble((key, "bold"), (f" {does}", QUIET)) for key, does in keys)


def moment(at: float) -> str:
    day = "today" if iso_date(at) == iso_date(time.time()) else long_date(at)
    return f"{day} {time.strftime('%H:%M', time.localtime(at))}"


def short_path(path: str) -> str:
    home = Path.home()
    return str("~" / PurePath(path).relative_to(home)) if PurePath(path).is_relative_to(home) else path
