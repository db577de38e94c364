"""Adding lines to a file that is not memory, such as .gitattributes, and taking them out again. Other bytes stay."""

from session_close import fs
from session_close.errors import ConflictError
from session_close.model.proposal import FileEdit


def holds(data: bytes | None, path: str, text: str) -> bool:
    """Whether a file has every line of a text."""
    lines = {line.strip() for line in fs.decode(data or b"", path).splitlines()}
    return all(line.strip() in lines for line in text.split("\n"))


def with_lines(data: bytes | None, path: str, text: str, *, at_top: bool = False) -> bytes:
    """Add a text at the end or the top of a file, in its encoding and with its line ends."""
    data = data or b""
    if holds(data, path, text):
        return data
    old = fs.decode(data, path)
    line_end = "\r\n" if "\r\n" in old else "\n"
    added = text.replace("\n", line_end) + line_end
    if at_top:
        return _encoded_like(data, added + old)
    if old and not old.endswith("\n"):
        added = line_end + added
    # Without a blank line, markdown would make it part of the last paragraph or list item.
    if old and path.endswith(".md") and not old.endswith(line_end * 2):
        added = line_end + added
    return _encoded_like(data, old + added)


def revert(edit: FileEdit, current: bytes | None) -> bytes | None:
    """Take out of `current` the lines that `with_lines` added in an edit. Later edits by others stay."""
    if current in (edit.after, edit.before):
        return edit.before
    if current is None:
        return None
    before = fs.decode(edit.before or b"", edit.path)
    after = fs.decode(edit.after or b"", edit.path)
    now = fs.decode(current, edit.path)
    if now.startswith(after):
        later = now.removeprefix(after)
        if before and later and not before.endswith("\n"):
            before += "\n"
        return _encoded_like(current, before + later)

    was_added_at_end = after.startswith(before)
    added = after.removeprefix(before) if was_added_at_end else after.removesuffix(before)
    added = added.lstrip("\r\n")
    if added not in now:
        raise ConflictError(
            f"Nothing was undone: since that write, its lines in {edit.path} were changed.", "Edit the files by hand."
        )
    return _encoded_like(current, now.replace(added, "", 1))


def _encoded_like(data: bytes, text: str) -> bytes:
    mark, encoding = fs.sniff(data)
    return mark + text.encode(encoding)
