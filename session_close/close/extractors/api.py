"""The `api` extractor: the anthropic SDK with structured output."""

import json
import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.close.extractors import calls
from session_close.close.extractors.calls import Model, Reply, failure, field

if TYPE_CHECKING:
    import anthropic

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
DEFAULT_MODEL = "claude-sonnet-5-6"
# The limit also has to hold the model's thinking. Only what is used is paid for.
_OUTPUT_TOKENS = 64_000
_OUTPUT_TOKENS_OF_SMALL_MODELS = 16_000
_CHECK_ADDRESS = "Check base_url in config.toml, or ANTHROPIC_BASE_URL."
_CHECK_CONTEXT = (
    "Give the model a larger context (in Ollama, with OLLAMA_CONTEXT_LENGTH), "
    "or use the openai extractor, which fits its prompts to openai_context_tokens."
)
_CACHE_COUNTS = ("cache_creation_input_tokens", "cache_read_input_tokens")
# What Claude Code takes in ANTHROPIC_MODEL beside a model's name. No server knows these.
_ALIASES = ("default", "best", "sonnet", "opus", "opusplan", "haiku", "fable")
_STOPS = {
    "max_tokens": "was cut off at the output limit",
    "refusal": "was a refusal",
    "model_context_window_exceeded": "was cut off because the model's context window is full",
    "schema_enforcement_failed": "did not follow the event schema",
}


def model(config: Config) -> Model:
    gateway = config.base_url or os.environ.get("ANTHROPIC_BASE_URL", "")
    name = config.model or (gateway and _model_of_gateway()) or DEFAULT_MODEL
    return Model(f"api {name}", partial(ask, gateway, name))


def _model_of_gateway() -> str:
    """The model that Claude Code is told to use, since a gateway has its own names. Empty if there is none."""

    def named_by(variable: str) -> str:
        return os.environ.get(variable, "").strip().removesuffix("[1m]")

    name = named_by("ANTHROPIC_MODEL")
    if name in _ALIASES:
        name = named_by(f"ANTHROPIC_DEFAULT_{name.upper()}_MODEL")
    return name or named_by("ANTHROPIC_DEFAULT_SONNET_MODEL")


def ask(gateway: str, name: str, system: str, prompt: str) -> Reply:
    key_variable = _key_variable()
    import anthropic

    request = {
        "model": name,
        "system": system,
        "messages": [{"role": "user", "content": prompt}],
        "output_config": {"format": {"type": "json_schema", "schema": calls.strict_schema()}},
    }
    send = partial(_message, request)
    refused = partial(_refused, key_variable)
    message = calls.post(anthropic, anthropic.Anthropic, gateway, send, refused=refused, address_hint=_CHECK_ADDRESS)
    if gateway:
        counted = calls.token_count(message, "usage", "input_tokens")
        cached = sum(calls.token_count(message, "usage", count) for count in _CACHE_COUNTS)
        calls.check_whole(system + prompt, counted, cached, _CHECK_CONTEXT)
    return _reply(message)


def _key_variable() -> str:
    for variable in KEYS:
        if calls.read_key(variable):
            return variable
    raise SessionCloseError("The api extractor needs a key.", "Set ANTHROPIC_API_KEY, or use --extractor rules.")


def _message(request: dict[str, Any], client: "anthropic.Anthropic") -> Any:
    import anthropic

    try:
        return _streamed(client, request, _OUTPUT_TOKENS)
    except anthropic.BadRequestError as error:
        if "max_tokens" not in error.message:
            raise
    return _streamed(client, request, _OUTPUT_TOKENS_OF_SMALL_MODELS)


def _streamed(client: "anthropic.Anthropic", request: dict[str, Any], max_tokens: int) -> Any:
    """Stream the answer, because a connection that is silent while the model thinks gets dropped."""
    # Not the SDK's `stream` or `parse`, which raise on a reply that is cut off or lacks its usage.
    with client.messages.create(**request, max_tokens=max_tokens, stream=True) as stream:
        if "event-stream" not in stream.response.headers.get("content-type", ""):
            return json.loads(stream.response.read())  # Some gateways answer in one piece.
        return _joined(event.to_dict(warnings=False) for event in stream)


def _joined(events: Iterable[Any]) -> dict[str, Any]:
    """Put a stream's events together as the message that they stand for."""
    pieces = []
    usage: dict[str, Any] = {}
    stop = None
    for event in events:
        pieces.append(field(event, "content_block") or field(event, "delta"))
        stop = field(event, "delta", "stop_reason") or stop
        counts = field(event, "message", "usage") or field(event, "usage") or {}
        usage |= {name: count for name, count in counts.items() if count}
    return {"content": pieces, "stop_reason": stop or "the stream broke off", "usage": usage}


def _reply(message: Any) -> Reply:
    stop = field(message, "stop_reason")
    if stop is None:
        raise failure("The server's answer is not a Messages API reply", _CHECK_ADDRESS)
    if stop != "end_turn":
        raise failure(f"The model's reply {_STOPS.get(str(stop), 'ended early')} ({stop})")
    blocks = field(message, "content") or []
    text = "".join(field(block, "text") or "" for block in blocks)
    thinking = "".join(field(block, "thinking") or "" for block in blocks)
    return Reply(
        text=calls.answer(text, thinking),
        input_tokens=calls.token_count(message, "usage", "input_tokens"),
        output_tokens=calls.token_count(message, "usage", "output_tokens"),
    )


def _refused(key_variable: str, error: "anthropic.APIStatusError") -> SessionCloseError:
    said = field(error.body, "error", "message") or error.message
    if error.response.is_success:
        return failure(f"The model call failed partway: {said}")
    hints = {401: f"Check {key_variable}.", 404: "Check model and base_url in config.toml."}
    return failure(f"The model call failed with status {error.status_code}: {said}", hints.get(error.status_code, ""))
