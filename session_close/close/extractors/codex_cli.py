"""The `codex` extractor: `codex exec` on the user's own login, with no tools, hooks, skills or saved session.

Codex has no one switch for that. Its tools come from its features, from the user's MCP servers and from the model's
entry in its catalog, so each of the three is emptied for the call. The user's provider and login stay as they are.
"""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.close.extractors import calls, programs
from session_close.close.extractors.calls import Model, Reply, field
from session_close.close.extractors.programs import Output, Program

_HEADLESS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only")
_SETTINGS = {
    "approval_policy": "never",
    "notify": [],
    "web_search": "disabled",
    "agents.enabled": False,
    "tools.update_plan.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "skills.include_instructions": False,
    "developer_instructions": "",
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
}
# Every other feature is switched off, so that one which a later release adds brings no tool either.
# These decide only how Codex finds its login and reaches its provider.
_KEPT_FEATURES = r"auth|identity|proxy|compression|model_discovery"
_NO_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
# "$name" makes Codex send that skill's file. This invisible character after the sign prevents it.
_WORD_JOINER = "\u2060"
_SKILL_SIGN = r"\$(?=[\w:-])"
_WORD_JOINER_IN_JSON = rf"{_WORD_JOINER}|(?<=\$)\\u2060"
_CHECK_VERSION = "The codex extractor is known to work with Codex 0.177: check `codex --version` and `codex doctor`."


def model(config: Config) -> Model:
    return Model(f"codex {config.model}", partial(_ask, Program("codex exec", "Codex"), config.model))


def _ask(codex: Program, name: str, system: str, prompt: str) -> Reply:
    message = re.sub(_SKILL_SIGN, f"${_WORD_JOINER}", f"{system}\n\n{prompt}")
    with programs.empty_folder() as folder:
        schema = _written(folder / "schema.json", json.dumps(calls.strict_schema()))
        arguments = [*_HEADLESS, *_sealing_arguments(codex, folder), "--output-schema", schema]
        if name:
            arguments += ["--model", name]
        output = codex.run([*arguments, "-"], folder, message)
    return _reply(codex, output)


def _sealing_arguments(codex: Program, folder: Path) -> list[str]:
    """Ask Codex what it has, and return the arguments that switch it off."""
    arguments = _features_off(codex, folder)
    servers = _listed(codex, ["mcp", "list", "--json", *arguments], folder)
    models = _listed(codex, ["debug", "models"], folder, "models")
    catalog = {"models": [entry | _NO_TOOLS for entry in models]}
    settings = _SETTINGS | {
        "model_catalog_json": _written(folder / "models.json", json.dumps(catalog)),
        "model_instructions_file": _written(folder / "role.md", programs.ROLE),
    }
    for key, value in settings.items():
        arguments += ["-c", f"{key}={_toml(value)}"]
    # As one table, because a dotted key would split a server's name at its dots.
    disabled = [f"{_toml(server.get('name'))}={{enabled=false}}" for server in servers]
    return [*arguments, "-c", f"mcp_servers={{{','.join(disabled)}}}"]


def _features_off(codex: Program, folder: Path) -> list[str]:
    output = codex.run(["features", "list"], folder)
    if output.status:
        raise codex.failure(output.complaint, _CHECK_VERSION)
    arguments = ["--disable", "hooks"]
    for line in output.stdout.splitlines():
        columns = line.split()  # the name, its stage, and whether it is on
        if columns[-1:] != ["true"] or "removed" in columns or columns[0] in arguments:
            continue
        if not re.search(_KEPT_FEATURES, columns[0]):
            arguments += ["--disable", columns[0]]
    return arguments


def _listed(codex: Program, arguments: list[str], folder: Path, *path: str) -> list[dict[str, Any]]:
    """Run a command that prints a JSON list. Without that list Codex cannot be sealed, so nothing is sent."""
    output = codex.run(arguments, folder)
    entries = field(programs.json_or_none(output.stdout), *path)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        # Its stdout is not shown: a server's settings can hold a key.
        cause = output.stderr.strip() or f"`codex {arguments[0]} {arguments[1]}` printed no list"
        raise codex.failure(cause, _CHECK_VERSION)
    return entries


def _written(path: Path, text: str) -> str:
    path.write_text(text, "utf-8")
    return str(path)


def _toml(value: object) -> str:
    """For texts, numbers, booleans and lists, JSON is also TOML."""
    return json.dumps(value, ensure_ascii=False)


def _reply(codex: Program, output: Output) -> Reply:
    text = ""
    ending = None
    for line in output.stdout.split("\n"):
        event = programs.json_or_none(line)
        if field(event, "item", "type") == "agent_message":
            text = field(event, "item", "text") or ""
        elif field(event, "type") in ("turn.completed", "turn.failed"):
            ending = event
    if output.status or field(ending, "type") != "turn.completed":
        raise _failure(codex, output, ending)
    return Reply(
        text=re.sub(_WORD_JOINER_IN_JSON, "", text),
        input_tokens=calls.token_count(ending, "usage", "input_tokens"),
        output_tokens=calls.token_count(ending, "usage", "output_tokens"),
    )


def _failure(codex: Program, output: Output, ending: Any) -> SessionCloseError:
    said = field(ending, "error", "message")
    if not said:
        return codex.failure(output.complaint, _CHECK_VERSION)
    hint = "Run `codex login`." if "401" in str(said) else ""
    return codex.failure(programs.provider_message(str(said)), hint)
