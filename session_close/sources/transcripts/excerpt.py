"""Shortening long tool text so that no cut leaves half of a secret behind."""

from session_close.redact import redact

GAP = "[…]"
_BEGIN, _END = "-----BEGIN ", "-----END "


def excerpt(text: str, limit: int) -> str:
    """The redacted start and end of `text`, about `limit` characters in all, cut between lines where it can be."""
    if len(text) <= limit:
        return redact(text)
    if limit <= 0:
        return ""
    head = _head(text, max(text.rfind("\n", 0, limit // 2 + 1), 0))
    tail = _tail(text, text.find("\n", len(text) - (limit - len(head)) - 1) + 1 or len(text))
    if not head and 0 < (end := _line_end(text, 0)) <= max(limit * 10, 2000):
        # A long first line must be redacted whole before it is cut, so one that is far too long is left out.
        head = redact(_head(text, end))[: max(limit - len(tail), limit // 2)]
        return f"{head}\n{GAP}\n{redact(tail)}".strip("\n")
    return redact(f"{head}\n{GAP}\n{tail}".strip("\n"))


def abridge(text: str, limit: int) -> str:
    """The start and end of text that is already redacted."""
    return text if len(text) <= limit else f"{text[: limit * 3 // 4]}{GAP}{text[-limit // 4 :]}"


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _open_block(text: str, cut: int) -> int:
    """Where the PEM block that `cut` falls in starts, or -1."""
    begin = text.rfind(_BEGIN, 0, cut)
    return begin if begin >= 0 and text.find(_END, begin, cut) < 0 else -1


def _head(text: str, cut: int) -> str:
    begin = _open_block(text, cut)
    return text[: cut if begin < 0 else max(text.rfind("\n", 0, begin), 0)]


def _tail(text: str, cut: int) -> str:
    while cut < len(text) and _open_block(text, cut) >= 0:
        end = text.find(_END, cut)
        cut = len(text) if end < 0 else _line_end(text, end) + 1
    return text[cut:]
