"""Word-level diffs. A sign marks each line and underlining each changed word, so they read without colour."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import PurePath

from rich.text import Text

from session_close.model.proposal import FileEdit
from session_close.reconcile.diff import text_lines
from session_close.text import count
from session_close.tui.lines import ADDED, BLANK, QUIET, REMOVED, Line, label, prose, short_path

# Chinese and Japanese have no spaces, so each of their characters counts as a word. So does "v2.3".
_WORD = re.compile(r"(?:[^\W\u3040-\u9fff]|(?<=\d)\.(?=\d))+|\S")
_CHANGED = "bold underline"
_ALIKE = 0.35
# Matching is quadratic. Beyond these sizes whole lines are marked instead.
_MOST_WORDS, _LOOK_AHEAD = 1000, 6


def replaced(old: Sequence[str], new: Sequence[str]) -> list[Line]:
    """Lines that go and lines that come, with the words marked where one is a rewording of another."""
    gone = [Text(line.expandtabs(4), REMOVED) for line in old]
    come = [Text(line.expandtabs(4), ADDED) for line in new]
    start = 0
    for before in gone:
        for index, after in enumerate(come[start : start + _LOOK_AHEAD], start):
            if _mark_words(before, after):
                start = index + 1
                break
    return [Line(text, Text(sign, text.style)) for sign, texts in (("- ", gone), ("+ ", come)) for text in texts]


def _mark_words(before: Text, after: Text) -> bool:
    old, new = (list(_WORD.finditer(text.plain)) for text in (before, after))
    if not old or not new or max(len(old), len(new)) > _MOST_WORDS:
        return False
    matcher = SequenceMatcher(None, [word[0] for word in old], [word[0] for word in new], autojunk=False)
    if matcher.ratio() < _ALIKE:
        return False
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for text, words in ((before, old[old_start:old_end]), (after, new[new_start:new_end])):
            if tag != "equal" and words:
                text.stylize(_CHANGED, words[0].start(), words[-1].end())
    return True


def size(edit: FileEdit) -> str:
    before, after = map(len, text_lines(edit))
    if edit.before is None:
        return f"new, {count(after, 'line')}"
    return f"deleted, {count(before, 'line')}" if edit.after is None else f"{before} → {count(after, 'line')}"


def of_files(edits: Sequence[FileEdit], *, whole: bool = False) -> list[Line]:
    lines: list[Line] = []
    folder = None
    for edit in edits:
        path = PurePath(edit.path)
        lines.append(Line(Text.assemble(label(path.name, "bold"), (f"  {size(edit)}", QUIET))))
        if path.parent != folder:
            folder = path.parent
            lines += prose(short_path(str(folder)), QUIET)
        lines += [*_hunks(*text_lines(edit), whole), BLANK]
    return lines[:-1]


def _hunks(old: list[str], new: list[str], whole: bool) -> list[Line]:
    lines: list[Line] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(len(old) if whole else 2):
        if lines:
            lines += prose("⋮", QUIET, 2)
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                lines += prose("\n".join(old[old_start:old_end]), QUIET, 2)
            else:
                lines += replaced(old[old_start:old_end], new[new_start:new_end])
    return lines
