"""The remote's address, as the user gives it."""

import os
import re

from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.redact import redact

# A URL, or ssh's host:path. One letter before the colon is a Windows drive.
_NETWORK_ADDRESS = re.compile(r"[^/\\]{2,}?:")
_WITH_PASSWORD = re.compile(r"://[^/@]*:[^/@]*@")


def checked(context: Context, given: str) -> str:
    """Return an address that can be stored, and that means the same in every folder."""
    if given.startswith("-") or not given.isprintable():
        raise SessionCloseError(f"{given!r} is not the address of a git remote.", "Give a URL, host:path or a folder.")
    if not _NETWORK_ADDRESS.match(given):
        return os.path.abspath(context.path(given))
    if _WITH_PASSWORD.search(given) or redact(given) != given:
        raise SessionCloseError(
            "That address holds a password or a token, and sync would have to store it.",
            "Leave it out, and give it to git through ssh or a credential helper.",
        )
    return given
