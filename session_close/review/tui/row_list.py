"""The list of rows: how each reads, and moving among them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rich.console import Console
from rich.text import Text
from textual import events
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from session_close.base.text import count, shorten
from session_close.model.proposal import Change
from session_close.review.tui.state import Row
from session_close.review.tui.widgets import (
    ACCENT,
    ADDED,
    CAUTION,
    QUIET,
    REMOVED,
    Line,
    ScrollingWidget,
    caution,
    label,
    left_and_right,
    to_strip,
)

BOX = range(2, 5)  # the columns of a row's tick box
_GAP = 2  # columns between a row and its note
_DROPPED_PADDING = 8  # columns that the reason for a dropped claim leaves free
_SUBJECT = re.compile(r"^(?:the|this) (?:quote|session|instruction|line) (?:is |was )?")
_CLAUSE_END = re.compile(r"[:;,] | \(")
# Each tick box and each sign is a text with its style.
_TICKED = ("[x]", "")
_PARTLY_TICKED = ("[/]", "")
_UNTICKED = ("[ ]", QUIET)
_REJECTED = ("[-]", QUIET)
_SIGNS = {
    "add": ("+", ADDED),
    "revise": ("~", ACCENT),
    "complete": ("✓", ADDED),
    "retire": ("-", REMOVED),
    "delete": ("-", REMOVED),
    "move": ("→", ACCENT),
    "merge": ("&", ACCENT),
}


Key = tuple[str, object]
_MOST_LINES = 4
_LINES_ABOVE_CURSOR = 3
_CURSOR_COLUMNS = 2


def render(row: Row, width: int, most_lines: int, console: Console) -> list[Text]:
    """Draw a row in at most `most_lines` lines, with its note at the right of the first."""
    line, note = _line_and_note(row, width)
    indent = line.margin.cell_len
    note_width = note.cell_len + _GAP if note else 0
    room = max(width - indent - note_width, 2)
    parts = [line.body]
    if most_lines > 1 and line.body.cell_len > room:
        parts = list(line.body.wrap(console, room, overflow="fold"))
    if len(parts) > most_lines:
        # The last line gets all that is left, and ends in an ellipsis.
        last = most_lines - 1
        overflow = Text(" ").join(parts[last:])
        parts = [*parts[:last], overflow]
    for part in parts:
        part.rstrip()
        part.truncate(room, overflow="ellipsis")

    first, *rest = parts
    lines = [left_and_right(Text.assemble(line.margin, first), note, width)]
    for part in rest:
        indented = Text.assemble(" " * indent, part)
        lines.append(left_and_right(indented, Text(), width))
    return lines


def _line_and_note(row: Row, width: int) -> tuple[Line, Text]:
    if row.change:
        line = _change_line(row.title, row.change)
        return line, _change_note(row, row.change, line, width)
    if row.kind == "moves":
        return _moves_line(row), _moves_note(row)
    if row.kind == "line":
        return _memory_line(row), label(row.note, QUIET)
    if row.kind == "warnings":
        return caution(row.title), label(row.note, QUIET)
    if row.kind == "dropped":
        claim = label(row.title)
        room = max(width // 3, width - claim.cell_len - _DROPPED_PADDING)
        return Line(claim, Text("  ")), _first_clause(row.note, room, QUIET)
    if row.kind in ("section", "destination"):
        note = f" · {row.note}" if row.note else ""
        heading = Text.assemble(label(row.title, ACCENT), (note, QUIET))
        return Line(heading), Text()
    if row.kind == "project":
        return Line(label(row.title, "bold underline")), Text()
    style = "bold" if row.changes or row.kind == "document" else ""
    return Line(label(row.title, style)), label(_fold_note(row), QUIET)


def _memory_line(row: Row) -> Line:
    """Draw a line of the browser, with the sign of its edit if it has one."""
    if not row.changes:
        return Line(label(row.title), Text("  "))
    op = row.changes[0].op
    style = f"{QUIET} strike" if op == "retire" else ""
    return Line(label(row.title, style), Text.assemble(_SIGNS[op], " "))


def _fold_note(row: Row) -> str:
    """Add to a file's note how many of the changes that it hides are ticked."""
    if not row.folded or not row.changes:
        return row.note
    ticked = sum(change.selected for change in row.changes)
    tally = f"{ticked} of {count(len(row.changes), 'change')}"
    return f"{tally} · {row.note}" if row.note else tally


def _moves_line(row: Row) -> Line:
    ticked = [change.selected for change in row.changes]
    if all(ticked):
        box = _TICKED
    elif any(ticked):
        box = _PARTLY_TICKED
    else:
        box = _UNTICKED
    return Line(label(row.title), Text.assemble(box, " ", _SIGNS["move"], " "))


def _moves_note(row: Row) -> Text:
    """Say what the folded lines would otherwise hide: a conflict, a warning, or that only some are ticked."""
    ticked = sum(change.selected for change in row.changes)
    if row.conflict:
        return label("! conflict", f"bold {REMOVED}")
    if 0 < ticked < len(row.changes):
        return label(f"{ticked} ticked", QUIET)
    if any(change.warnings for change in row.changes):
        return label("! see details", QUIET)
    return Text()


def _change_line(claim: str, change: Change) -> Line:
    if change.selected:
        box = _TICKED
    elif change.rejected:
        box = _REJECTED
    else:
        box = _UNTICKED
    style = f"{QUIET} strike" if change.rejected else ""
    # A move stands under the row of its destination.
    gap = "   " if change.op == "move" else " "
    margin = Text.assemble(box, gap, _SIGNS[change.op], " ")
    if change.done and change.op != "complete":
        margin.append("✓ ", ADDED)
    return Line(label(claim, style), margin)


def _kind_of(change: Change) -> str:
    """Name a change by its event's type, or by what made it. An event without a type, such as a move, has its op."""
    if change.type:
        return change.type
    if change.origin == "event":
        return change.op
    return change.origin.replace("-", " ")


def _change_note(row: Row, change: Change, line: Line, width: int) -> Text:
    # Among many sessions' changes, the session's day takes the place of the type.
    kind = label(row.note or _kind_of(change), QUIET)
    if change.rejected:
        flag = label("rejected", QUIET)
    elif row.conflict:
        flag = label("! conflict", f"bold {REMOVED}")
    elif change.warnings:
        warning = _first_clause(change.warnings[0], width // 3, "")
        flag = Text.assemble(("! ", f"bold {CAUTION}"), warning)
    else:
        return kind
    # The claim matters most, then its warning.
    both = Text("  ").join([flag, kind])
    room = width - line.margin.cell_len - line.body.cell_len - _GAP
    return both if both.cell_len <= room else flag


def _first_clause(reason: str, width: int, style: str) -> Text:
    """Cut a reason to its first clause, without a subject that the row makes plain."""
    width = max(width, 2)
    without_subject = _SUBJECT.sub("", reason)
    clause = _CLAUSE_END.split(without_subject)[0]
    text = label(shorten(clause, width), style)
    text.truncate(width, overflow="ellipsis")
    return text


class RowList(ScrollingWidget):
    """Rows that may wrap over several lines, of which one is under the cursor."""

    @dataclass
    class Clicked(Message):
        row: Row
        on_box: bool

    def __init__(self) -> None:
        super().__init__()
        self._rows: Sequence[Row] = ()
        self._cursor_rows: list[int] = []  # the rows that the cursor can rest on
        self._cursor = 0
        self._lines_per_row = 1
        self._tops = [0]  # the first line of each row, then the end

    @property
    def current(self) -> Row | None:
        return self._rows[self._cursor] if self._rows else None

    def show(self, rows: Sequence[Row], go_to: Key | None = None) -> None:
        """Replace the rows. The cursor stays with its row, or else near where that was."""
        wanted = go_to
        if wanted is None and self.current:
            wanted = self.current.key
        near = self._cursor if self._rows else _first_change(rows)
        self._rows = rows
        self._cursor_rows = [index for index, row in enumerate(rows) if row.takes_cursor] or [0]
        cursor = self._find(wanted, near)
        self._lay_out()
        if cursor != self._cursor or go_to:
            self._set_cursor(cursor)
            # The list may be about to change its height.
            self.call_after_refresh(self._scroll_to_cursor)

    def _find(self, wanted: Key | None, near: int) -> int:
        """Find the wanted row, else the first one from `near` on that takes the cursor, else the last."""
        for index, row in enumerate(self._rows):
            if row.takes_cursor and row.key == wanted:
                return index
        for index in self._cursor_rows:
            if index >= near:
                return index
        return self._cursor_rows[-1]

    def move(self, stops: int) -> None:
        if not self._rows:
            return
        position = self._cursor_rows.index(self._cursor) + stops
        position = clamp(position, 0, len(self._cursor_rows) - 1)
        self._set_cursor(self._cursor_rows[position])

    def turn_page(self, pages: int) -> None:
        goal = self._cursor + pages * max(self.size.height - 1, 1)
        nearest = min(self._cursor_rows, key=lambda index: abs(index - goal))
        self._set_cursor(nearest)

    def _set_cursor(self, cursor: int) -> None:
        for index in (self._cursor, cursor):
            if index < len(self._rows):
                top = self._tops[index]
                self.refresh_lines(top, self._tops[index + 1] - top)
        self._cursor = cursor
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        """Scroll to the cursor, with the headings just above it and a glimpse of what follows."""
        if self.size.height:
            top = self._tops[self._cursor]
            above = min(_LINES_ABOVE_CURSOR, self.size.height // 3, top)
            region = Region(x=0, y=top - above, width=1, height=above + 2)
            self.scroll_to_region(region, animate=False, immediate=True, x_axis=False)

    def _lay_out(self) -> None:
        """Let long claims wrap as far as the whole list still fits without scrolling."""
        room = self._greatest_height()
        self._lines_per_row = 1
        heights = [1] * len(self._rows)
        if len(self._rows) < room and self.size.width:
            needed = [len(self._text(row, _MOST_LINES)) for row in self._rows]
            for most in range(1, _MOST_LINES + 1):
                capped = [min(most, need) for need in needed]
                if sum(capped) <= room:
                    self._lines_per_row = most
                    heights = capped
        self._tops = [0, *accumulate(heights)]
        self.virtual_size = Size(1, self._tops[-1])
        self.refresh()

    def _greatest_height(self) -> float:
        limit = self.styles.max_height
        if limit and isinstance(self.parent, Widget):
            return float(limit.resolve(self.parent.size, self.app.size))
        return 0

    def _text(self, row: Row, most: int) -> list[Text]:
        width = self.scrollable_content_region.width - _CURSOR_COLUMNS
        return render(row, width, most, self.app.console)

    def _locate(self, y: int) -> tuple[int, int]:
        """Find the row at a height in the widget, and which of its lines that is."""
        line = y + self.scroll_offset.y
        index = bisect_right(self._tops, line) - 1
        return index, line - self._tops[index]

    def on_resize(self) -> None:
        self._lay_out()
        self._scroll_to_cursor()

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is None:
            return
        index, part = self._locate(at.y)
        if index >= len(self._rows):
            return
        row = self._rows[index]
        if row.takes_cursor:
            # No scrolling here: the row must stay under the pointer for a second click.
            self._cursor = index
            self.refresh()
        on_box = part == 0 and at.x in BOX
        self.post_message(self.Clicked(row, on_box))

    def render_line(self, y: int) -> Strip:
        index, part = self._locate(y)
        # After a resize, a row may be drawn once before it is laid out again.
        lines = self._text(self._rows[index], self._lines_per_row) if index < len(self._rows) else []
        if part >= len(lines):
            return to_strip(self, Text(), self.size.width)
        under_cursor = index == self._cursor
        mark = _mark(self._rows[index], under_cursor) if part == 0 else " "
        text = Text.assemble((f"{mark} ", QUIET), lines[part])
        if under_cursor:
            text = Text(text.plain, "reverse")
        return to_strip(self, text, self.size.width)


def _first_change(rows: Sequence[Row]) -> int:
    for index, row in enumerate(rows):
        if row.has_box:
            return index
    return 0


def _mark(row: Row, under_cursor: bool) -> str:
    if row.is_fold:
        return "▸" if row.folded else "▾"
    return ">" if under_cursor else " "
