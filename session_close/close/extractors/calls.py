"""What every model extractor shares: the shape of a call, its schema, asking through an SDK, and how it fails."""

import ipaddress
import json
import os
import re
import socket
import time
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

from session_close.base.errors import SessionCloseError
from session_close.base.text import shorten
from session_close.model import event
from session_close.redact import redact

STILL_OPEN = "The session stays open: try again, or use --extractor rules to work offline."
_LONGEST_CAUSE = 300

_BUSY = (429, 500, 502, 503, 529)
_PAUSES = (1, 4)  # seconds before each further try, if the server names none
_LAST_TRY_WITHIN = 60  # seconds from the first

# What even the best tokeniser needs. A long word may be a whole phrase, in a script without spaces.
_LEAST_TOKENS_A_WORD = 0.9
_LEAST_TOKENS_A_CJK_CHARACTER = 0.45
_MOST_BYTES_A_TOKEN = 14
_CJK_CHARACTER = r"[\u3040-\u9fff\uac00-\ud7af]"
_USUAL_BYTES_A_TOKEN = 4
_RUBRIC_TOKENS = 2000
_CONTEXT_STEPS = (4000, 4096)
_SMALL_CONTEXTS = (256, 512, 1024, 2048)

T = TypeVar("T")


class Reply(Struct, frozen=True):
    text: str  # the events as JSON, not yet checked
    input_tokens: int = 0
    output_tokens: int = 0


class Model(Struct, frozen=True):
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


def http_options(base_url: str) -> dict[str, Any]:
    """Options for an SDK's HTTP client. What is meant for this machine must not go out through a proxy."""
    import ssl
    from urllib.request import getproxies

    if getproxies() and _is_this_machine(urlsplit(base_url).hostname or ""):
        # Python's own context still reads SSL_CERT_FILE, which the client no longer would.
        return {"trust_env": False, "verify": ssl.create_default_context()}
    return {}


def _is_this_machine(host: str) -> bool:
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        return True
    try:
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, ValueError):
        return False  # the proxy may know the name
    unmapped = [getattr(address, "ipv4_mapped", None) or address for address in addresses]
    return all(address.is_loopback or address.is_unspecified for address in unmapped)


def retried(call: Callable[[], T]) -> T:
    """Call again if the server soon says that it is busy. The SDKs' own retries would also repeat a timeout."""
    deadline = time.monotonic() + _LAST_TRY_WITHIN
    for usual_pause in _PAUSES:
        try:
            return call()
        except Exception as error:
            response = getattr(error, "response", None)  # the SDKs share no error type
            if response is None or response.status_code not in _BUSY:
                raise
            asked = response.headers.get("retry-after", "")
            pause = int(asked) if asked.isdecimal() else usual_pause
            if time.monotonic() + pause > deadline:
                raise
            time.sleep(pause)
    return call()


def check_whole(sent: str, counted: int, cached: int, hint: str) -> None:
    """Fail if a server dropped what did not fit its context, which it shows only in its count of tokens.

    Servers differ on whether `counted` includes the `cached` tokens.
    """
    is_at_limit = _is_context_size(counted) and counted * _USUAL_BYTES_A_TOKEN < len(sent.encode("utf-8", "replace"))
    # No server has so small a context of an odd size. It leaves out what it had cached, or does not count.
    is_too_few = counted >= _RUBRIC_TOKENS and counted + cached < _least_tokens(sent)
    if is_at_limit or is_too_few:
        cause = f"The server counted only {counted:,} tokens for {len(sent):,} characters: it cut the prompt to fit"
        raise failure(f"{cause} its context", hint)


def _is_context_size(tokens: int) -> bool:
    """Whether a count is what a full context gives. Ollama may keep one token fewer, or half of them and two."""
    sizes = range(max(tokens - 2, 1), tokens + 2)
    return any(size in _SMALL_CONTEXTS or any(size % step == 0 for step in _CONTEXT_STEPS) for size in sizes)


def _least_tokens(text: str) -> float:
    without_runs = re.sub(r"(.)\1{3,}", r"\1", text)  # a line of dashes can be one token
    rest, cjk_characters = re.subn(_CJK_CHARACTER, "", without_runs)
    words = rest.encode("utf-8", "replace").split()
    for_words = sum(max(_LEAST_TOKENS_A_WORD, len(word) / _MOST_BYTES_A_TOKEN) for word in words)
    return for_words + cjk_characters * _LEAST_TOKENS_A_CJK_CHARACTER


def answer(text: str, reasoning: str) -> str:
    """The model's answer. A server that holds a thinking model to a schema may file all of it under reasoning."""
    if text.strip() or not reasoning.strip():
        return text
    try:
        event.load(reasoning, "The reasoning")
    except SessionCloseError:
        hint = "Switch the model's thinking off in the server, or use another model."
        raise failure("The model gave its reasoning and no answer", hint) from None
    return reasoning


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
    return _all_required(event.schema())


def _all_required(schema: dict[str, Any]) -> dict[str, Any]:
    if "items" in schema:
        return schema | {"items": _all_required(schema["items"])}
    if "properties" in schema:
        properties = {name: _all_required(inner) for name, inner in schema["properties"].items()}
        return schema | {"properties": properties, "required": list(properties)}
    return schema


def post(
    sdk: ModuleType,
    connect: Callable[..., Any],
    base_url: str,
    request: Callable[[Any], Any],
    *,
    refused: Callable[[Any], SessionCloseError],
    address_hint: str,
) -> Any:
    """Run `request` on the client that `connect` makes. Returns the server's JSON, or None if it sent none."""
    try:
        http = sdk.DefaultHttpxClient(**http_options(base_url))
        client = connect(base_url=base_url or None, max_retries=0, http_client=http)
    except Exception as error:  # An SDK lets its HTTP library's own errors through.
        raise failure(f"The model's address or proxy cannot be used: {error}", address_hint) from None
    with client:
        try:
            return retried(partial(request, client))
        except sdk.APIStatusError as error:
            raise refused(error) from None
        except sdk.APIConnectionError as error:
            raise failure(f"No answer from {client.base_url}: {root_cause(error)}", address_hint) from None
        except json.JSONDecodeError:
            return None
        except Exception as error:  # It does so too when a stream breaks.
            raise failure(f"The model call failed: {root_cause(error)}") from None
