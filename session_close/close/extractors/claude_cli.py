"""The `claude` extractor: `claude -p` on the user's own login, with no tools, hooks, memory or attachments."""

import json
from functools import partial
from typing import Any

from session_close.base.config import Config
from session_close.close.extractors import calls, programs
from session_close.close.extractors.calls import Model, Reply
from session_close.close.extractors.programs import Output, Program
from session_close.model import event

DEFAULT_MODEL = "sonnet"
# Not --bare, which ignores a subscription login.
_SEALED = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence")
# Without this, an @path in the transcript makes the client read and send that file.
_VARIABLES = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
_TOO_OLD = "--safe-mode needs Claude Code 2.1.169 or later: run `claude update`."
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def model(config: Config) -> Model:
    name = config.model or DEFAULT_MODEL
    return Model(f"claude {name}", partial(_ask, Program("claude -p", "Claude Code"), name))


def _ask(claude: Program, name: str, system: str, prompt: str) -> Reply:
    arguments = ["-p", *_SEALED, "--system-prompt", programs.ROLE, "--model", name]
    arguments += ["--output-format", "json", "--json-schema", json.dumps(event.schema())]
    with programs.empty_folder() as folder:
        output = claude.run(arguments, folder, f"{system}\n\n{prompt}", _VARIABLES)
    result = _result(claude, output)
    if result.get("structured_output") is None:
        raise claude.failure("the model answered in prose, with no events")
    return Reply(
        text=json.dumps(result["structured_output"]),
        input_tokens=sum(calls.token_count(result, "usage", count) for count in _INPUT_COUNTS),
        output_tokens=calls.token_count(result, "usage", "output_tokens"),
    )


def _result(claude: Program, output: Output) -> dict[str, Any]:
    """The client's report of a call that went well."""
    result = programs.json_or_none(output.stdout)
    if isinstance(result, list) and result:  # With its `verbose` setting on, the client prints every message.
        result = result[-1]
    if not isinstance(result, dict):
        is_too_old = "unknown option" in output.complaint
        raise claude.failure(output.complaint, _TOO_OLD if is_too_old else "")
    if result.get("is_error") or output.status:
        errors = "; ".join(map(str, result.get("errors") or ()))
        cause = result.get("result") or errors or result.get("subtype") or f"exit status {output.status}"
        raise claude.failure(str(cause))
    return result
