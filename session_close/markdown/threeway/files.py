"""Merging three files: by section and item where they are markdown that we can read, and else by line."""

import re
from collections import Counter

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.markdown.threeway import units
from session_close.markdown.threeway.combine import Combination
from session_close.markdown.threeway.lines import Conflict, Form, Merged, changed, clash, either, merge_lines

_LINE_END = r"\r\n|\r|\n"
_GITS_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ANY_BYTES = "latin-1"  # one character for each byte


def merge(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """Merge the changes that lead from `base` to `ours` and to `theirs`. A file that does not exist is empty.

    It never fails on what the files hold. Binary files that both sides changed are one conflict.
    """
    if not clash(base, ours, theirs):
        text = changed(base, ours, theirs).decode(_ANY_BYTES)
        return Merged((text,), Form(b"", _ANY_BYTES, "\n", ends_in_line_end=True))
    versions = (base, ours, theirs)
    try:
        texts = [fs.decode(data, "the file") for data in versions]
        mark, encoding = either(*[fs.codec_of(data) for data in versions])
    except SessionCloseError:
        texts = [data.decode(_ANY_BYTES) for data in versions]
        mark = b""
        encoding = _ANY_BYTES

    line_end = either(*[_first_line_end(text) for text in texts])
    ends_in_line_end = either(*[not text or text.endswith(("\n", "\r")) for text in texts])
    form = Form(mark, encoding, line_end, ends_in_line_end)
    if any("\0" in text for text in texts):
        return Merged((Conflict(*texts),), replace(form, ends_in_line_end=True))

    texts = [_with_line_end(text, line_end) for text in texts]
    merged = None
    fits_size_limit = all(len(data) <= SIZE_LIMIT for data in versions)
    if encoding != _ANY_BYTES and fits_size_limit:
        merged = _by_item(texts, form)
    return merged or _by_line(texts, form)


def is_binary(data: bytes) -> bool:
    """Whether a file is no text, so that conflict markers would only damage it."""
    try:
        return "\0" in fs.decode(data, "the file")
    except SessionCloseError:
        return b"\0" in data


def _by_item(texts: list[str], form: Form) -> Merged | None:
    """Merge as markdown. None if a file cannot be read so, or the result does not read back as it should."""
    try:
        base, ours, theirs = (_tree_of(text) for text in texts)
        combination = Combination(base, ours, theirs, form.line_end)
        merged = Merged(tuple(combination.pieces), form)
        if not combination.is_whole or _doubles_a_line(texts, merged):
            return None
        if merged.conflicts:
            return merged
        result = _tree_of("".join(map(str, merged.pieces)))
    except SessionCloseError:
        return None
    items = Counter(node.key for node in result.below() if node.kind == "item")
    return merged if items == combination.items else None


def _doubles_a_line(texts: list[str], merged: Merged) -> bool:
    """Whether the settled text has a line more often than the two sides' changes account for."""
    base, ours, theirs = (Counter(text.splitlines()) for text in texts)
    # `|` keeps the highest count of each line.
    after_both_changes = ours + theirs - base
    allowed = ours | theirs | after_both_changes
    settled = "".join(piece for piece in merged.pieces if isinstance(piece, str))
    surplus = Counter(settled.splitlines()) - allowed
    return any(line.strip() and line in allowed for line in surplus)


def _by_line(texts: list[str], form: Form) -> Merged:
    base, ours, theirs = map(_GITS_LINE.findall, texts)
    return Merged(tuple(merge_lines(base, ours, theirs)), form)


def _tree_of(text: str) -> units.Node:
    return units.read_tree(Document("the file", text.encode(), {}))


def _first_line_end(text: str) -> str:
    found = re.search(_LINE_END, text)
    return found[0] if found else "\n"


def _with_line_end(text: str, line_end: str) -> str:
    """Give a text the merged line end, on its last line too. One with mixed line ends keeps them."""
    if len(set(re.findall(_LINE_END, text))) == 1:
        text = re.sub(_LINE_END, line_end, text)
    if text and not text.endswith(("\n", "\r")):
        text += line_end
    return text
