"""The `openai` extractor: chat completions with a JSON schema, from any OpenAI-compatible server."""

import json
import os
import re
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from session_close.agents.fields import first, table
from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.close.extractors import calls, chunks
from session_close.close.extractors.calls import Model, Reply, failure, field

if TYPE_CHECKING:
    import openai

_KEY = "OPENAI_API_KEY"
_TIMEOUT = 1800  # A model on a laptop's CPU is slow.
_CONNECT_TIMEOUT = 10
# Without a limit, a small model that repeats itself runs until the timeout. This one also has to hold its thinking.
_OUTPUT_TOKENS = 16_000
_OUTPUT_TOKENS_OF_SMALL_MODELS = 4_000
_ABOUT_THE_LIMIT = r"max_tokens|max_completion_tokens|in the completion"
_CHECK_ADDRESS = "Check that the server runs, and openai_base_url in config.toml, which usually ends in /v1."
_CHECK_CONTEXT = (
    "Give the model a larger context (in Ollama, with OLLAMA_CONTEXT_LENGTH), "
    "and set openai_context_tokens in config.toml to no more than it has."
)
_STOPS = {"length": "was cut off", "content_filter": "was stopped by a content filter"}
# Some servers leave a reasoning model's thoughts in the answer.
_THOUGHTS = r"(?s)\A\s*<think>.*?</think>"


def model(config: Config) -> Model:
    if find_spec("openai") is None:
        hint = "In a clone of session-close, run: pipx install --force '.[openai]'"
        raise SessionCloseError("The openai extractor needs the `openai` extra.", hint)
    # There is no default address: someone who forgot to name their local server must not reach a provider instead.
    base_url = config.openai_base_url or os.environ.get("OPENAI_BASE_URL", "")
    if not base_url or not config.model:
        raise SessionCloseError(
            "The openai extractor needs a server and a model.",
            'Set both in config.toml, such as openai_base_url = "http://localhost:11434/v1" and model = "qwen3".',
        )
    ask = partial(_ask, base_url, calls.read_key(_KEY), config)
    return Model(f"openai {config.model}", ask, config.openai_context_tokens, retries_malformed=True)


def _ask(base_url: str, key: str, config: Config, system: str, prompt: str) -> Reply:
    import openai

    timeout = openai.Timeout(_TIMEOUT, connect=_CONNECT_TIMEOUT)
    # The SDK insists on a key, which a local server ignores.
    connect = partial(openai.OpenAI, api_key=key or "none", timeout=timeout)
    send = partial(_completion, config, system, prompt)
    completion = calls.post(openai, connect, base_url, send, refused=_refused, address_hint=_CHECK_ADDRESS)
    sent = calls.token_count(completion, "usage", "prompt_tokens")
    cached = calls.token_count(completion, "usage", "prompt_tokens_details", "cached_tokens")
    cached = cached or calls.token_count(completion, "timings", "cache_n")  # llama.cpp's
    calls.check_whole(system + prompt, sent, cached, _CHECK_CONTEXT)
    return Reply(
        text=_text(completion),
        input_tokens=sent,
        output_tokens=calls.token_count(completion, "usage", "completion_tokens"),
    )


def _completion(config: Config, system: str, prompt: str, client: "openai.OpenAI") -> Any:
    import openai

    create = partial(
        client.chat.completions.with_raw_response.create,
        model=config.model,
        messages=[{"role": "system", "content": system}, {"role": "user", "content": prompt}],
        response_format={
            "type": "json_schema",
            "json_schema": {"name": "events", "strict": True, "schema": calls.strict_schema()},
        },
    )
    limit = _OUTPUT_TOKENS
    if config.openai_context_tokens:
        limit = min(limit, chunks.room_for_answer(system + prompt, config.openai_context_tokens))
    # Ollama knows only the first name, and OpenAI's reasoning models take only the second.
    for name in ("max_tokens", "max_completion_tokens"):
        try:
            return json.loads(create(extra_body={name: limit}).text)
        except openai.BadRequestError as error:
            if not re.search(_ABOUT_THE_LIMIT, error.message):
                raise
    return json.loads(create(max_tokens=min(limit, _OUTPUT_TOKENS_OF_SMALL_MODELS)).text)


def _text(completion: Any) -> str:
    """The answer, if the model finished it."""
    choices = field(completion, "choices")
    if not isinstance(choices, list) or not choices:
        said = field(completion, "error", "message")
        if said:
            raise failure(f"The model call failed: {said}")
        raise failure("The server's answer is not a chat completion", _CHECK_ADDRESS)
    refusal = field(choices[0], "message", "refusal")
    if refusal:
        raise failure(f"The model's reply was a refusal: {refusal}")
    stop = field(choices[0], "finish_reason") or "stop"
    if stop != "stop":
        hint = _CHECK_CONTEXT if stop == "length" else ""
        raise failure(f"The model's reply {_STOPS.get(str(stop), 'ended early')} ({stop})", hint)
    message = table(field(choices[0], "message"))
    reasoning = first(message, "reasoning_content", "reasoning")
    return calls.answer(re.sub(_THOUGHTS, "", first(message, "content")), reasoning)


def _refused(error: "openai.APIStatusError") -> SessionCloseError:
    said = str(field(error.body, "message") or error.body or error.message)
    hints = {401: f"Check {_KEY}.", 404: "Check model and openai_base_url in config.toml."}
    hint = _CHECK_CONTEXT if "context" in said.lower() else hints.get(error.status_code, "")
    return failure(f"The model call failed with status {error.status_code}: {said}", hint)
