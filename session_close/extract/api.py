"""The `api` extractor: the anthropic SDK with structured output."""

import os

from session_close.config import Config
from session_close.errors import SessionCloseError
from session_close.extract import payload
from session_close.extract.chunks import STILL_OPEN, Reply
from session_close.redact import redact
from session_close.text import shorten

DEFAULT_MODEL = "claude-sonnet-5-6"
_MAX_TOKENS = 16_000
_STOPS = {
    "max_tokens": "was cut off at the output limit",
    "refusal": "was a refusal",
    "model_context_window_exceeded": "was cut off because the model's context window is full",
    "schema_enforcement_failed": "did not follow the event schema",
}


def available() -> bool:
    return bool(os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN"))


def ask(config: Config, system: str, prompt: str) -> Reply:
    if not available():
        raise SessionCloseError("The api extractor needs a key.", "Set ANTHROPIC_API_KEY, or use --extractor rules.")
    import anthropic

    try:
        with anthropic.Anthropic(base_url=config.base_url or None) as client:
            # Not `parse`, which raises on a cut-off reply before its stop reason can be read.
            message = client.messages.create(
                model=config.model or DEFAULT_MODEL,
                max_tokens=_MAX_TOKENS,
                system=system,
                messages=[{"role": "user", "content": prompt}],
                output_config={"format": {"type": "json_schema", "schema": payload.schema()}},
            )
    except (anthropic.AnthropicError, ValueError) as error:
        hint = "Check ANTHROPIC_API_KEY. " if isinstance(error, anthropic.AuthenticationError) else ""
        raise SessionCloseError(
            f"The model call failed: {shorten(redact(str(error)), 300)}", hint + STILL_OPEN
        ) from None
    if not isinstance(message, anthropic.types.Message) or not message.content or not message.usage:
        stop = getattr(message, "stop_reason", None)
        raise _stopped(stop) if stop in _STOPS else SessionCloseError("The server sent no usable reply.", STILL_OPEN)
    if message.stop_reason != "end_turn":
        raise _stopped(message.stop_reason)
    text = "".join(block.text for block in message.content if block.type == "text")
    try:
        content = payload.load(text, "The model's reply")
    except SessionCloseError as error:
        raise SessionCloseError(error.message, STILL_OPEN) from None
    return Reply(content, message.usage.input_tokens, message.usage.output_tokens)


def _stopped(reason: str | None) -> SessionCloseError:
    return SessionCloseError(f"The model's reply {_STOPS.get(reason or '', 'ended early')} ({reason}).", STILL_OPEN)
