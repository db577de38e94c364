"""A long text in pages. A host shows its model only a preview of a command's output once that is too long."""

from session_close.errors import SessionCloseError

PAGE_CHARACTERS = 25_000
_FOOTER_ROOM = 200


def page(text: str, number: int, command: str, *, end_of_first: str = "") -> str:
    """Cut out one page, which says whether another follows. `command` is what is said before `--page N`."""
    room = PAGE_CHARACTERS - _FOOTER_ROOM - len(command) - len(end_of_first)
    pages = _split(text, room)
    total = len(pages)
    if number > total:
        raise SessionCloseError(f"There is no page {number}.", f"The last is page {total}.")

    if number < total:
        footer = f"Page {number} of {total}. Another follows: {command} --page {number + 1}\n"
    else:
        footer = f"Page {number} of {total}. This is the last page.\n"
    if number == 1 and end_of_first:
        footer += f"{end_of_first}\n"
    body = pages[number - 1].rstrip()
    return f"{body}\n\n{footer}"


def _split(text: str, size: int) -> list[str]:
    pages = []
    start = 0
    while len(text) - start > size:
        end = _page_end(text, start, size)
        pages.append(text[start:end])
        start = end
    pages.append(text[start:])
    return pages


def _page_end(text: str, start: int, size: int) -> int:
    """End a page in its second half, at a line's end or, in a line too long for that, between words."""
    middle = start + size // 2
    limit = start + size
    for separator in ("\n", " "):
        found = text.rfind(separator, middle, limit)
        if found != -1:
            return found + 1
    return limit
