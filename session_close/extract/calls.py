"""What every model extractor shares: the shape of a call, its schema, and how it fails."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from session_close.errors import SessionCloseError
from session_close.extract import payload
from session_close.redact import redact
from session_close.text import shorten

STILL_OPEN = "The session stays open: try again, or use --extractor rules to work offline."
_LONGEST_CAUSE = 300


class Reply(NamedTuple):
    text: str  # the events as JSON, not yet checked
    input_tokens: int = 0
    output_tokens: int = 0
    warning: str = ""


class Model(NamedTuple):
    """A model that is ready to be asked."""

    name: str  # tells its kept answers from another model's
    ask: Callable[[str, str], Reply]  # takes the instructions and the prompt
    context_tokens: int = 0  # 0 if a part of the usual size always fits
    retries_malformed: bool = False  # for a model that nothing holds firmly to the schema


def failure(cause: str, hint: str = "") -> SessionCloseError:
    """The error for a call that gave no usable answer. The cause may quote a server, so it is redacted."""
    message = shorten(redact(cause), _LONGEST_CAUSE).rstrip(".")
    return SessionCloseError(f"{message}.", f"{hint} {STILL_OPEN}".lstrip())


def read_key(variable: str) -> str:
    """The API key in a variable, or nothing. One that cannot go in a header is refused without being shown."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise failure(f"{variable} holds a line break or a character that no key has", "Paste the key again.")
    return key


def root_cause(error: BaseException) -> str:
    """Why a connection failed. An SDK says only "Connection error", and causes above the system's may quote the key."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    return str(cause or error)


def field(value: Any, *path: str) -> Any:
    """Look into an answer's nested objects. A gateway or a new release may leave out any level, which gives None."""
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def token_count(value: Any, *path: str) -> int:
    count = field(value, *path)
    return count if isinstance(count, int) else 0


def strict_schema() -> dict[str, Any]:
    """The event schema with every field required.

    OpenAI demands that. Anthropic holds a model to the schema's order, so an event that began with "target" could
    otherwise never get a "claim".
    """
    return _all_required(payload.schema())


def _all_required(schema: dict[str, Any]) -> dict[str, Any]:
    if "items" in schema:
        return schema | {"items": _all_required(schema["items"])}
    if "properties" in schema:
        properties = {name: _all_required(inner) for name, inner in schema["properties"].items()}
        return schema | {"properties": properties, "required": list(properties)}
    return schema
