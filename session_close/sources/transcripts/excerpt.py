"""Shortening long tool text so that no cut leaves half of a secret behind."""

from session_close.redact import redact

GAP = "[…]"
_PEM_BEGIN = "-----BEGIN "
_PEM_END = "-----END "
# A first line is redacted whole before it is cut, unless it is longer than both of these.
_LONGEST_LINE = 2000
_LONGEST_LINE_IN_LIMITS = 10


def excerpt(text: str, limit: int) -> str:
    """The redacted start and end of `text`, about `limit` characters in all, cut between lines where it can be."""
    if len(text) <= limit:
        return redact(text)
    if limit <= 0:
        return ""
    head = _head(text, _line_break_before(text, limit // 2 + 1))
    room_for_tail = limit - len(head)
    tail = _tail(text, _line_end(text, len(text) - room_for_tail - 1) + 1)

    first_line_end = _line_end(text, 0)
    longest_line = max(limit * _LONGEST_LINE_IN_LIMITS, _LONGEST_LINE)
    if not head and 0 < first_line_end <= longest_line:
        room_for_head = max(limit - len(tail), limit // 2)
        first_line = redact(_head(text, first_line_end))
        return _around_gap(first_line[:room_for_head], redact(tail))
    return redact(_around_gap(head, tail))


def abridge(text: str, limit: int) -> str:
    """The start and end of text that is already redacted."""
    if len(text) <= limit:
        return text
    return text[: limit * 3 // 4] + GAP + text[-limit // 4 :]


def _around_gap(head: str, tail: str) -> str:
    return f"{head}\n{GAP}\n{tail}".strip("\n")


def _head(text: str, cut: int) -> str:
    """The text before `cut`, without a PEM block that the cut would split."""
    block_start = _open_block(text, cut)
    if block_start is not None:
        cut = _line_break_before(text, block_start)
    return text[:cut]


def _tail(text: str, cut: int) -> str:
    """The text after `cut`, without a PEM block that the cut would split."""
    while cut < len(text) and _open_block(text, cut) is not None:
        block_end = text.find(_PEM_END, cut)
        if block_end < 0:
            return ""
        cut = _line_end(text, block_end) + 1
    return text[cut:]


def _open_block(text: str, position: int) -> int | None:
    """Where the PEM block that `position` falls in starts."""
    start = text.rfind(_PEM_BEGIN, 0, position)
    if start >= 0 and text.find(_PEM_END, start, position) < 0:
        return start
    return None


def _line_break_before(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), 0)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
