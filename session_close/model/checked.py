"""Checks on the text that a program sends us. Errors name the field and never its value, which is not redacted yet."""

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import one_line
from session_close.redact import redact

LONGEST_NAME = 200
LONGEST_PATH = 4096
LONGEST_TEXT = 4 * fs.MB


def text(value: object, field: str, longest: int = LONGEST_TEXT) -> str:
    if not isinstance(value, str):
        raise SessionCloseError(f"{field} is not text.", "Give a string.")
    if len(value) > longest:
        raise SessionCloseError(f"{field} is over the limit of {longest:,} characters.", "Send less.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise SessionCloseError(f"{field} holds a lone surrogate.", "Send valid Unicode.") from None
    return value


def name(value: object, field: str) -> str:
    """Check a name, and return it redacted and on one line."""
    cleaned = redact(one_line(text(value, field, LONGEST_NAME)))
    if not cleaned:
        raise SessionCloseError(f"{field} is empty.", "Give a name.")
    return cleaned
