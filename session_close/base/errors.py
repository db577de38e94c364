"""The one error type that users see."""

import contextlib
import errno
from collections.abc import Iterator


class SessionCloseError(Exception):
    """An expected failure: `message` names the cause and `hint` the way out."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint


class NotFoundError(SessionCloseError):
    """No such session, project, proposal or write."""


class ConflictError(SessionCloseError):
    """The request was sound, but the state has moved on since."""


class ReadOnlyError(SessionCloseError):
    """A file that may not be written."""


def explain(error: OSError, path: object = None) -> SessionCloseError:
    """Say what a failed file operation means for the user."""
    name = path or error.filename or "a file"
    cause = error.strerror or error
    message = f"Cannot use {name}: {cause}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return SessionCloseError(message, "Free some disk space and run the command again.")
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return ReadOnlyError(
            message,
            "Check the folder's permissions. An agent's sandbox makes it read-only: in Claude Code add "
            '"session-close *" to sandbox.excludedCommands, in Codex add the folder to '
            "sandbox_workspace_write.writable_roots, or run the command in your own terminal.",
        )
    return SessionCloseError(message, "Check the path and run the command again.")


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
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
