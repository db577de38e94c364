"""How a row looks, from its third column on; the first two are the cursor's."""

import re

from rich.console import Console
from rich.text import Text

from session_close.model.proposal import Change
from session_close.text import count, shorten
from session_close.tui.lines import ACCENT, ADDED, CAUTION, QUIET, REMOVED, Line, caution, label, left_and_right
from session_close.tui.rows import Row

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
