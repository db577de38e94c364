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
_MOST_WORDS = 1000
_LOOK_AHEAD = 6
_CONTEXT_LINES = 2


def replaced(old: Sequence[str], new: Sequence[str]) -> list[Line]:
    """Show lines that go and lines that come, with the words marked where one is a rewording of another."""
    removed = [Text(line.expandtabs(4), REMOVED) for line in old]
    added = [Text(line.expandtabs(4), ADDED) for line in new]
    _mark_rewordings(removed, added)
    lines = [Line(text, Text("- ", REMOVED)) for text in removed]
    lines += [Line(text, Text("+ ", ADDED)) for text in added]
    return lines


def _mark_rewordings(removed: list[Text], added: list[Text]) -> None:
    """Pair each removed line with the next added line that rewords it, and underline what differs."""
    start = 0  # the first added line after the last pair
    for before in removed:
        stop = min(start + _LOOK_AHEAD, len(added))
        for index in range(start, stop):
            if _mark_words(before, added[index]):
                start = index + 1
                break


def _mark_words(before: Text, after: Text) -> bool:
    """Underline the words that differ, if one line is a rewording of the other. Return whether it is."""
    old = list(_WORD.finditer(before.plain))
    new = list(_WORD.finditer(after.plain))
    if not old or not new or max(len(old), len(new)) > _MOST_WORDS:
        return False
    old_words = [match[0] for match in old]
    new_words = [match[0] for match in new]
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    if matcher.ratio() < _ALIKE:
        return False
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            _underline(before, old[old_start:old_end])
            _underline(after, new[new_start:new_end])
    return True


def _underline(text: Text, words: Sequence[re.Match[str]]) -> None:
    if words:
        text.stylize(_CHANGED, words[0].start(), words[-1].end())


def size(edit: FileEdit) -> str:
    """Say how many lines a file has before and after an edit."""
    old, new = text_lines(edit)
    if edit.before is None:
        return f"new, {count(len(new), 'line')}"
    if edit.after is None:
        return f"deleted, {count(len(old), 'line')}"
    return f"{len(old)} → {count(len(new), 'line')}"


def of_files(edits: Sequence[FileEdit], *, whole: bool = False) -> list[Line]:
    """Show each file's diff under its name. With `whole`, every unchanged line is shown too."""
    lines: list[Line] = []
    folder = None
    for edit in edits:
        path = PurePath(edit.path)
        heading = Text.assemble(label(path.name, "bold"), (f"  {size(edit)}", QUIET))
        lines.append(Line(heading))
        if path.parent != folder:
            folder = path.parent
            lines += prose(short_path(str(folder)), QUIET)
        old, new = text_lines(edit)
        lines += _hunks(old, new, whole)
        lines.append(BLANK)
    return lines[:-1]


def _hunks(old: list[str], new: list[str], whole: bool) -> list[Line]:
    lines: list[Line] = []
    context = len(old) if whole else _CONTEXT_LINES
    matcher = SequenceMatcher(None, old, new)
    for group in matcher.get_grouped_opcodes(context):
        if lines:
            lines += prose("⋮", QUIET, 2)
        for tag, old_start, old_end, new_start, new_end in group:
            old_lines = old[old_start:old_end]
            if tag == "equal":
                lines += prose("\n".join(old_lines), QUIET, 2)
            else:
                lines += replaced(old_lines, new[new_start:new_end])
    return lines
