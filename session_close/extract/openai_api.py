"""The `openai` extractor: chat completions with a JSON schema, from any OpenAI-compatible server."""

import json
import os
import re
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from session_close.config import Config
from session_close.errors import SessionCloseError
from session_close.extract import calls
from session_close.extract.calls import Model, Reply, failure, field

if TYPE_CHECKING:
    import openai

_KEY = "OPENAI_API_KEY"
_TIMEOUT = 1800  # A model on a laptop's CPU is slow.
_CONNECT_TIMEOUT = 10
_CHECK_ADDRESS = "Check that the server runs, and openai_base_url in config.toml, which usually ends in /v1."
_CHECK_CONTEXT = "Give the model a larger context, and set openai_context_tokens in config.toml to no more than it has."
_STOPS = {"length": "was cut off", "content_filter": "was stopped by a content filter"}
# Far more than any tokeniser gets into a token of prose or code.
_MOST_CHARACTERS_A_TOKEN = 8
# Some servers leave a reasoning model's thoughts in the answer.
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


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
    ask = partial(_ask, base_url, calls.read_key(_KEY), config.model)
    return Model(f"openai {config.model}", ask, config.openai_context_tokens, retries_malformed=True)


def _ask(base_url: str, key: str, name: str, system: str, prompt: str) -> Reply:
    import openai

    timeout = openai.Timeout(_TIMEOUT, connect=_CONNECT_TIMEOUT)
    try:
        # The SDK insists on a key, which a local server ignores.
        client = openai.OpenAI(base_url=base_url, api_key=key or "none", timeout=timeout)
    except Exception as error:  # The SDK lets its HTTP library's own errors through.
        raise failure(f"The model's address or proxy cannot be used: {error}", _CHECK_ADDRESS) from None
    with client:
        try:
            completion = _completion(client, name, system, prompt)
        except openai.APIStatusError as error:
            raise _refused(error) from None
        except openai.APIConnectionError as error:
            raise failure(f"No answer from {client.base_url}: {calls.root_cause(error)}", _CHECK_ADDRESS) from None
        except json.JSONDecodeError:
            completion = None
        except (openai.OpenAIError, ValueError) as error:
            raise failure(f"The model call failed: {error}") from None
    sent = calls.token_count(completion, "usage", "prompt_tokens")
    return Reply(
        text=_text(completion),
        input_tokens=sent,
        output_tokens=calls.token_count(completion, "usage", "completion_tokens"),
        warning=_truncation_warning(sent, len(system) + len(prompt)),
    )


def _completion(client: "openai.OpenAI", name: str, system: str, prompt: str) -> Any:
    # No output limit is given: servers disagree on its name, and a reasoning model needs all the room that is left.
    response = client.chat.completions.with_raw_response.create(
        model=name,
        messages=[{"role": "system", "content": system}, {"role": "user", "content": prompt}],
        response_format={
            "type": "json_schema",
            "json_schema": {"name": "events", "strict": True, "schema": calls.strict_schema()},
        },
    )
    return json.loads(response.text)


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
    content = field(choices[0], "message", "content")
    return _THOUGHTS.sub("", content) if isinstance(content, str) else ""


def _truncation_warning(tokens: int, characters: int) -> str:
    """Some servers drop what does not fit their context, and show it only in their count."""
    if not tokens or tokens * _MOST_CHARACTERS_A_TOKEN >= characters:
        return ""
    counted = f"The server counted only {tokens:,} tokens for {characters:,} characters, so it may have skipped some."
    return f"{counted} {_CHECK_CONTEXT}"


def _refused(error: "openai.APIStatusError") -> SessionCloseError:
    said = str(field(error.body, "message") or error.body or error.message)
    hints = {401: f"Check {_KEY}.", 404: "Check model and openai_base_url in config.toml."}
    hint = _CHECK_CONTEXT if "context" in said.lower() else hints.get(error.status_code, "")
    return failure(f"The model call failed with status {error.status_code}: {said}", hint)
