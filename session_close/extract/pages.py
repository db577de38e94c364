"""A long text in pages. A host shows its model only a preview of a command's output once that is too long."""

from session_close.errors import SessionCloseError

PAGE_CHARACTERS = 25_000
_FOOTER_ROOM = 200


def page(text: str, number: int, command: str, *, end_of_first: str = "") -> str:
    """Cut out one page, which says whether another follows. `command` is what is said before `--page N`."""
    pages = _split(text, PAGE_CHARACTERS - _FOOTER_ROOM - len(command) - len(end_of_first))
    if number > len(pages):
        raise SessionCloseError(f"There is no page {number}.", f"The last is page {len(pages)}.")
    if number < len(pages):
        footer = f"Page {number} of {len(pages)}. Another follows: {command} --page {number + 1}"
    else:
        footer = f"Page {number} of {len(pages)}. This is the last page."
    ending = f"{end_of_first}\n" if number == 1 and end_of_first else ""
    return f"{pages[number - 1].rstrip()}\n\n{footer}\n{ending}"


def _split(text: str, size: int) -> list[str]:
    """Split at line ends or, in a line too long for that, between words."""
    pages = []
    start = 0
    while len(text) - start > size:
        end = start + size
        cut = text.rfind("\n", start + size // 2, end) + 1 or text.rfind(" ", start + size // 2, end) + 1 or end
        pages.append(text[start:cut])
        start = cut
    return [*pages, text[start:]]
