"""Taking an edit back out of a file that has been edited since, and adding lines to one that is not memory."""

from collections import Counter

from session_close.base import fs
from session_close.base.errors import ConflictError
from session_close.base.fs import encoded_like
from session_close.base.text import shorten
from session_close.markdown import threeway
from session_close.markdown.document import Document
from session_close.model.proposal import FileEdit
from session_close.redact import redact

_LONGEST_SHOWN = 80


def revert(edit: FileEdit, current: bytes | None) -> bytes | None:
    """Return `current` without `edit`. Later edits by others stay; one that touched our own lines is a conflict."""
    if current in (edit.after, edit.before):
        return edit.before
    if current is None:
        raise _refusal(edit.path, "was deleted")
    if edit.after is None:
        if threeway.statements(current):
            raise _refusal(edit.path, "was created again")
        return edit.before

    before, after, now = (Document(edit.path, data, {}) for data in (edit.before, edit.after, current))
    if edit.before is None and list(map(str.rstrip, now.lines)) == list(map(str.rstrip, after.lines)):
        return None
    # To a merge, a line that was removed or rewritten since is one that both sides agree to remove.
    standing = lines_of(now)
    for line in lines_of(after) - lines_of(before):
        if line not in standing:
            raise _line_was_changed(edit.path, line)
    old = head_of(after) if edit.before is None else edit.before
    # The merge puts an old line ahead of a later one that it meets, but text that was put on top must stay there.
    if edit.after and current.endswith(b"\n" + edit.after):
        return current.removesuffix(edit.after) + old
    merged = threeway.merge(edit.after, old, current)
    if merged.conflicts:
        raise _line_was_changed(edit.path, merged.conflicts[0].base or merged.conflicts[0].theirs)
    return merged.data()


def lines_of(document: Document) -> Counter[str]:
    """Count a file's lines of text, without its frontmatter and its headings, whose dates change."""
    headings = {number for heading in document.titles for number in range(heading.start, heading.end)}
    numbers = [number for number in range(document.body, len(document.lines)) if number not in headings]
    return Counter(document.text_at(number) for number in numbers if not document.is_blank(number))


def head_of(document: Document) -> bytes:
    """Return the frontmatter and title that a new file started with."""
    has_title = document.titles and document.titles[0].level == 1
    end = document.titles[0].end if has_title else document.body
    return document.encode("".join(document.lines[:end]))


def _line_was_changed(path: str, line: str) -> ConflictError:
    return _refusal(path, f"had this line changed: {shorten(redact(line.strip()), _LONGEST_SHOWN)!r}")


def _refusal(path: str, what: str) -> ConflictError:
    return ConflictError(
        f"Nothing was undone: since that write, {path} {what}.",
        "Undo the later write first (see `session-close log`), or edit the file by hand.",
    )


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
        return encoded_like(data, added + old)
    if old and not old.endswith("\n"):
        added = line_end + added
    # Without a blank line, markdown would make it part of the last paragraph or list item.
    if old and path.endswith(".md") and not old.endswith(line_end * 2):
        added = line_end + added
    return encoded_like(data, old + added)


def revert_plain_text(edit: FileEdit, current: bytes | None) -> bytes | None:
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
        return encoded_like(current, before + later)

    was_added_at_end = after.startswith(before)
    added = after.removeprefix(before) if was_added_at_end else after.removesuffix(before)
    added = added.lstrip("\r\n")
    if added not in now:
        raise ConflictError(
            f"Nothing was undone: since that write, its lines in {edit.path} were changed.", "Edit the files by hand."
        )
    return encoded_like(current, now.replace(added, "", 1))
