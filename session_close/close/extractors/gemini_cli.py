"""The `gemini` extractor: Gemini CLI on the user's own login, with no tools, hooks, memory or saved session.

Gemini CLI saves every session, and no flag stops it. So it runs in a throwaway home that has only the user's login,
and none of their hooks, extensions, MCP servers or GEMINI.md.
"""

import json
import os
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from session_close.base import fs, jsonc
from session_close.base.config import Config, agent_home
from session_close.close.extractors import calls, programs
from session_close.close.extractors.calls import Model, Reply, field
from session_close.close.extractors.programs import Output, Program

# Not Gemini's own default, "auto", which sends the conversation a second time in order to pick a model.
DEFAULT_MODEL = "flash"
_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
_SETTINGS = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    # A list of events can look like a loop to it.
    "model": {"disableLoopDetection": True},
}
_VARIABLES = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",  # a lapsed login is an error, and not a question that nobody sees
}
# An administrator's MCP servers apply in any home. An empty list of allowed ones would allow them all.
_SEALED = ("--allowed-mcp-server-names", "session-close-allows-none")
# "@path" makes Gemini CLI send that file, unless a backslash comes first.
_UNESCAPED_AT = r"(?<!\\)@"
_ESCAPED_AT = r"\\+@"


def model(config: Config) -> Model:
    gemini = Program("gemini", "Gemini CLI")
    settings = _user_settings()
    name = config.model or _users_model(settings)
    ask = partial(_ask, gemini, name, field(settings, "security", "auth") or {})
    return Model(f"gemini {name}", ask, retries_malformed=True)  # It takes no schema.


def _user_home() -> Path:
    return agent_home("GEMINI_CLI_HOME", "")


def _user_settings() -> Any:
    path = _user_home() / ".gemini" / "settings.json"
    text = fs.decode(fs.read_bytes(path, fs.MB) or b"{}", path)
    try:
        return jsonc.load(text)
    except ValueError as error:
        raise calls.failure(f"{path} is not valid JSON: {error}", "Correct it; it says how Gemini logs in.") from None


def _users_model(settings: Any) -> str:
    name = os.environ.get("GEMINI_MODEL") or field(settings, "model", "name")
    if not isinstance(name, str) or not name or name.startswith("auto"):
        return DEFAULT_MODEL
    return name


def _ask(gemini: Program, name: str, auth: Any, system: str, prompt: str) -> Reply:
    message = re.sub(_UNESCAPED_AT, r"\\@", f"{system}\n\n{prompt}")
    with programs.empty_folder() as home:
        variables = _furnish(home, auth)
        # The login lies outside the folder that Gemini works in, which is all that it may read.
        workspace = home / "empty"
        workspace.mkdir()
        output = gemini.run(["--output-format", "json", "--model", name, *_SEALED], workspace, message, variables)
    # Its advice on logging in names the settings file that it read.
    stderr = output.stderr.replace(str(home), str(_user_home()))
    return _reply(gemini, replace(output, stderr=stderr))


def _furnish(home: Path, auth: Any) -> dict[str, str]:
    """Fill the throwaway home, and return the variables that send Gemini CLI there."""
    ours = home / ".gemini"
    theirs = _user_home() / ".gemini"
    ours.mkdir()
    (ours / "settings.json").write_text(json.dumps(_SETTINGS | {"security": {"auth": auth}}), "utf-8")
    (ours / "system.md").write_text(programs.ROLE, "utf-8")
    for name in _LOGIN_FILES:
        _lend(theirs / name, ours / name)
    # There must be a .env here: Gemini CLI would otherwise look further up, in the temporary folder that all share.
    if not _lend(theirs / ".env", ours / ".env") and not _lend(_user_home() / ".env", ours / ".env"):
        (ours / ".env").touch()
    # After a failed call, it leaves the conversation in a report in the temporary folder.
    places = dict.fromkeys(("GEMINI_CLI_HOME", "TMPDIR", "TEMP", "TMP"), str(home))
    return _VARIABLES | places | {"GEMINI_SYSTEM_MD": str(ours / "system.md")}


def _lend(source: Path, target: Path) -> bool:
    """Make a file appear in the throwaway home, if it exists. A link leaves no copy of a login behind after a crash."""
    if not source.is_file():
        return False
    try:
        target.symlink_to(source)
    except OSError:  # Windows allows links only to some users.
        shutil.copyfile(source, target)
    return True


def _reply(gemini: Program, output: Output) -> Reply:
    report = _last_object(output.stdout) or _last_object(output.stderr)
    said = field(report, "error", "message")
    if said:
        raise gemini.failure(programs.provider_message(str(said)))
    text = field(report, "response")
    if output.status or not isinstance(text, str):
        raise gemini.failure(output.complaint, "The gemini extractor is known to work with Gemini CLI 0.72.")
    sent = 0
    received = 0
    for used in (field(report, "stats", "models") or {}).values():
        sent += calls.token_count(used, "tokens", "prompt")
        received += calls.token_count(used, "tokens", "candidates") + calls.token_count(used, "tokens", "thoughts")
    return Reply(re.sub(_ESCAPED_AT, "@", text), sent, received)


def _last_object(printed: str) -> Any:
    """The JSON report at the end of a stream, after any warnings and stack traces."""
    start = printed.rfind("\n{") + 1
    return programs.json_or_none(printed[start:])
