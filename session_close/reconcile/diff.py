"""A file's edit as text that is safe to print. A secret that the user keeps in the file is not shown."""

import difflib
from collections.abc import Sequence

from session_close import fs
from session_close.model.proposal import FileEdit
from session_close.redact import redact
from session_close.text import one_line, printable


def text_lines(edit: FileEdit) -> tuple[list[str], list[str]]:
    """An edit's lines before and after."""
    return _lines(edit.before), _lines(edit.after)


def unified(edits: Sequence[FileEdit], context: int = 2) -> str:
    lines: list[str] = []
    for edit in edits:
        old_name = "/dev/null" if edit.before is None else one_line(edit.path)
        new_name = "/dev/null" if edit.after is None else one_line(edit.path)
        before, after = text_lines(edit)
        lines += difflib.unified_diff(before, after, old_name, new_name, n=context, lineterm="")
    return "".join(line + "\n" for line in lines)


def _lines(data: bytes | None) -> list[str]:
    data = data or b""
    mark, encoding = fs.sniff(data)
    text = data[len(mark) :].decode(encoding, "replace")
    if not text:
        return []
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return printable(redact(text)).removesuffix("\n").split("\n")
