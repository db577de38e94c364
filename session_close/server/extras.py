"""Saying which extra is missing."""

import contextlib
from collections.abc import Iterator

from session_close.errors import SessionCloseError


@contextlib.contextmanager
def needed(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice to install `extra`."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").startswith("session_close"):
            raise
        raise SessionCloseError(
            f"This needs the {extra!r} extra, and {error.name or 'a part of it'} is missing or too old.",
            f"In a clone of session-close, run: pipx install --force '.[{extra}]'",
        ) from None
