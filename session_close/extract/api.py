"""The `api` extractor: the anthropic SDK with structured output."""

import json
import os
from typing import TYPE_CHECKING, Any

from session_close.config import Config
from session_close.errors import SessionCloseError
from session_close.extract import payload
from session_close.extract.chunks import STILL_OPEN, Reply
from session_close.redact import redact
from session_close.text import shorten

if TYPE_CHECKING:
    import anthropic

DEFAULT_MODEL = "claude-sonnet-5-6"
_MAX_TOKENS = 16_000
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_CHECK_ADDRESS = "Check base_url in config.toml, or ANTHROPIC_BASE_URL."
_STOPS = {
    "max_tokens": "was cut off at the output limit",
    "refusal": "was a refusal",
    "model_context_window_exceeded": "was cut off because the model's context window is full",
    "schema_enforcement_failed": "did not follow the event schema",
}


def available() -> bool:
    return bool(_key_variable())


def ask(config: Config, system: str, prompt: str) -> Reply:
    message = _call(config, system, prompt)
    # The SDK does not validate replies, and a gateway may leave out any field.
    if (stop := getattr(message, "stop_reason", None)) is None:
        raise _failure("The server's answer is not a Messages API reply", _CHECK_ADDRESS)
    if stop != "end_turn":
        raise _failure(f"The model's reply {_STOPS.get(str(stop), 'ended early')} ({stop})")
    text = "".join(getattr(block, "text", None) or "" for block in message.content or ())
    try:
        content = payload.load(text, "The model's reply")
    except SessionCloseError as error:
        raise _failure(error.message) from None
    return Reply(content, *(getattr(message.usage, name, 0) or 0 for name in ("input_tokens", "output_tokens")))


def _key_variable() -> str:
    return next((name for name in _KEY_VARIABLES if os.environ.get(name, "").strip()), "")


def _call(config: Config, system: str, prompt: str) -> Any:
    if not (variable := _key_variable()):
        raise SessionCloseError("The api extractor needs a key.", "Set ANTHROPIC_API_KEY, or use --extractor rules.")
    key = os.environ[variable].strip()
    if not (key.isascii() and key.isprintable()):
        raise _failure(f"{variable} holds a line break or a character that no key has", "Paste the key again.")
    import anthropic

    try:
        client = anthropic.Anthropic(base_url=config.base_url or None)
    except Exception as error:  # The SDK lets its HTTP library's own errors through.
        raise _failure(f"The model's address or proxy cannot be used: {error}", _CHECK_ADDRESS) from None
    with client:
        try:
            # Not `parse`, which raises on a cut-off reply before its stop reason can be read.
            return client.messages.create(
                model=config.model or DEFAULT_MODEL,
                max_tokens=_MAX_TOKENS,
                system=system,
                messages=[{"role": "user", "content": prompt}],
                output_config={"format": {"type": "json_schema", "schema": _all_required(payload.schema())}},
            )
        except anthropic.APIStatusError as error:
            raise _refused(error, variable) from None
        except anthropic.APIConnectionError as error:
            raise _failure(f"No answer from {client.base_url}: {_root_cause(error)}", _CHECK_ADDRESS) from None
        except json.JSONDecodeError:
            return None
        except (anthropic.AnthropicError, ValueError) as error:
            raise _failure(f"The model call failed: {error}") from None


def _all_required(schema: dict[str, Any]) -> dict[str, Any]:
    """The API holds a model to the schema's order, so one that began with "target" could never add a "claim"."""
    if "items" in schema:
        return schema | {"items": _all_required(schema["items"])}
    if "properties" in schema:
        properties = {name: _all_required(inner) for name, inner in schema["properties"].items()}
        return schema | {"properties": properties, "required": [*properties]}
    return schema


def _refused(error: "anthropic.APIStatusError", variable: str) -> SessionCloseError:
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    said = detail.get("message") if isinstance(detail, dict) else None
    hints = {401: f"Check {variable}.", 404: "Check model and base_url in config.toml."}
    cause = f"The model call failed with status {error.status_code}: {said or error.message}"
    return _failure(cause, hints.get(error.status_code, ""))


def _root_cause(error: BaseException) -> str:
    """The SDK says only "Connection error". Other causes than the system's may quote a header, and so the key."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    return str(cause or error)


def _failure(cause: str, hint: str = "") -> SessionCloseError:
    return SessionCloseError(f"{shorten(redact(cause), 300).rstrip('.')}.", f"{hint} {STILL_OPEN}".lstrip())
