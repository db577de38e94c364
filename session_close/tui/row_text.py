"""How a row looks, from its third column on; the first two are the cursor's."""

import re

from rich.console import Console
from rich.text import Text

from session_close.model.proposal import Change
from session_close.text import count, shorten
from session_close.tui.lines import ACCENT, ADDED, CAUTION, QUIET, REMOVED, Line, caution, label, spread
from session_close.tui.rows import Row

BOX = range(2, 5)  # the columns of a row's tick box
_SUBJECT = re.compile(r"^(?:the|this) (?:quote|session|instruction|line) (?:is |was )?")
_CLAUSE_END = re.compile(r"[:;,] | \(")
_SIGNS = {
    "add": ("+", ADDED),
    "revise": ("~", ACCENT),
    "complete": ("✓", ADDED),
    "retire": ("-", REMOVED),
    "delete": ("-", REMOVED),
}


def render(row: Row, width: int, most: int, console: Console) -> list[Text]:
    """The row in at most `most` lines, with its note at the right of the first."""
    (body, margin, _), note = _parts(row, width)
    room = max(width - margin.cell_len - (note.cell_len + 2 if note else 0), 2)
    parts = list(body.wrap(console, room, overflow="fold")) if most > 1 and body.cell_len > room else [body]
    if len(parts) > most:
        # The last line gets all that is left, and ends in an ellipsis.
        parts[most - 1 :] = [Text(" ").join(parts[most - 1 :])]
    lines = []
    for index, part in enumerate(parts):
        part.rstrip()
        part.truncate(room, overflow="ellipsis")
        left = Text.assemble(" " * margin.cell_len if index else margin, part)
        lines.append(spread(left, Text() if index else note, width))
    return lines


def _parts(row: Row, width: int) -> tuple[Line, Text]:
    if row.change:
        return _change(row, row.change, width)
    if row.kind == "warnings":
        return caution(row.title), label(row.note, QUIET)
    if row.kind == "dropped":
        claim = label(row.title)
        return Line(claim, Text("  ")), _gist(row.note, max(width // 3, width - claim.cell_len - 8), QUIET)
    if row.kind in ("section", "destination"):
        return Line(Text.assemble(label(row.title, ACCENT), (f" · {row.note}", QUIET))), Text()
    if row.kind == "project":
        return Line(label(row.title, "bold underline")), Text()
    note = row.note
    if row.folded and row.changes:
        ticked = sum(change.selected for change in row.changes)
        note = " · ".join(filter(None, [f"{ticked} of {count(len(row.changes), 'change')}", note]))
    return Line(label(row.title, "bold" if row.changes else "")), label(note, QUIET)


def _change(row: Row, change: Change, width: int) -> tuple[Line, Text]:
    box = ("[x]", "") if change.selected else ("[-]" if change.rejected else "[ ]", QUIET)
    claim = label(row.title, f"{QUIET} strike" if change.rejected else "")
    line = Line(claim, Text.assemble(box, " ", _SIGNS[change.op], " "))
    kind = label(change.type or change.origin.replace("-", " "), QUIET)
    if change.rejected:
        flag = label("rejected", QUIET)
    elif row.conflict:
        flag = label("! conflict", f"bold {REMOVED}")
    elif change.warnings:
        flag = Text.assemble(("! ", f"bold {CAUTION}"), _gist(change.warnings[0], width // 3, ""))
    else:
        return line, kind
    # The claim matters most, then its warning.
    both = Text("  ").join([flag, kind])
    return line, both if line.margin.cell_len + claim.cell_len + 2 + both.cell_len <= width else flag


def _gist(reason: str, width: int, style: str) -> Text:
    """The first clause of a reason, without a subject that the row makes plain."""
    width = max(width, 2)
    text = label(shorten(_CLAUSE_END.split(_SUBJECT.sub("", reason))[0], width), style)
    text.truncate(width, overflow="ellipsis")
    return text
