"""The real clients, in a throwaway home, talking only to the scripted model."""

import json
import os
import subprocess

import pytest

from tests import kit
from tests.model_server import Call

_ON = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "DO_NOT_TRACK",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_SHARE",
)
_CODEX_SETTINGS = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_updates = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"name": "gemini-house-model"},
}


class Clients:
    def __init__(self, programs, home, project, model, monkeypatch):
        self.programs = programs
        self.home = home
        self.project = project
        self.model = model
        self.monkeypatch = monkeypatch
        settings = dict.fromkeys(_ON, "1") | {"AWS_EC2_METADATA_DISABLED": "true", "SHELL": "/bin/bash"}
        settings |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy-key"}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("CLAUDE_CODE_TMPDIR", os.environ["TMPDIR"])
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        (home / ".claude").mkdir(exist_ok=True)
        (home / ".codex").mkdir()
        (home / ".codex" / "config.toml").write_text(_CODEX_SETTINGS.format(url=model.url), "utf-8")

    def need(self, name):
        if not (self.programs / name).exists():
            pytest.skip(f"{name} is not in SESSION_CLOSE_CLIENTS")

    def set_up_gemini(self):
        self._set(GEMINI_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=self.model.url, METADATA_SERVER_DETECTION="none")
        _write_json(self.home / ".gemini/settings.json", GEMINI_SETTINGS)
        _write_json(self.home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def set_up_copilot(self):
        self._set(
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_PROVIDER_TYPE="anthropic",
            COPILOT_PROVIDER_BASE_URL=self.model.url,
            COPILOT_PROVIDER_API_KEY="dummy",
            COPILOT_MODEL="claude-sonnet-4-5",
        )

    def set_up_opencode(self):
        self._set(npm_config_offline="true", PWD=str(self.project))
        provider = {"options": {"baseURL": f"{self.model.url}/v1"}, "models": {"scripted": {}}}
        settings = {
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": ["anthropic"],
            "model": "anthropic/scripted",
            "small_model": "anthropic/scripted",
            "provider": {"anthropic": provider},
        }
        _write_json(self.home / ".config/opencode/opencode.json", settings)

    def onboard_claude(self):
        """Answer beforehand what Claude Code's screen asks on a first start."""
        path = self.home / ".claude.json"
        state = json.loads(path.read_text("utf-8")) if path.exists() else {}
        if not state.get("hasCompletedOnboarding"):
            state["hasCompletedOnboarding"] = True
            state["customApiKeyResponses"] = {"approved": [os.environ["ANTHROPIC_API_KEY"]], "rejected": []}
            state["projects"] = {str(self.project): {"hasTrustDialogAccepted": True}}
            _write_json(path, state)

    def trust_in_codex(self):
        path = self.home / ".codex/config.toml"
        settings = path.read_text("utf-8")
        if "trust_level" not in settings:
            path.write_text(f'{settings}\n[projects."{self.project}"]\ntrust_level = "trusted"\n', "utf-8")

    def trust_in_copilot(self):
        path = self.home / ".copilot/config.json"
        if not path.exists():
            _write_json(path, {"trustedFolders": [str(self.project)], "askedSetupTerminals": ["tmux"]})

    def _set(self, **variables):
        for name, value in variables.items():
            self.monkeypatch.setenv(name, value)

    def install(self, *options):
        result = kit.spawn("install", "--yes", *options)
        assert result.code == 0, result.err
        return result.out

    def claude(self, prompt, script, *options, cwd=None):
        """One turn in which nobody is there to grant a permission. Returns the client's report."""
        arguments = ["-p", prompt, "--permission-mode", "manual", "--output-format", "json", *options]
        return json.loads(self.run("claude", arguments, script, cwd))

    def codex(self, prompt, script, *options):
        # The flag stands in for the person who trusts the hooks once.
        arguments = ["exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", *options, prompt]
        return self.run("codex", arguments, script)

    def run(self, name, arguments, script, cwd=None):
        self.need(name)
        self.model.requests.clear()
        self.model.follow(script)
        command = [self.programs / name, *arguments]
        done = subprocess.run(command, cwd=cwd or self.project, input=b"", capture_output=True, timeout=60)
        if self.model.failures:
            raise self.model.failures.pop()
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        assert next(script, None) is None, "the client stopped before the script's end"
        return done.stdout.decode()

    @property
    def sent(self):
        """All that the latest client told the model."""
        return "\n".join(request.text for request in self.model.requests)


def _write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), "utf-8")


def replies(*steps):
    for step in steps:  # noqa: UP028, because a tuple cannot be sent a request
        yield step


def in_codex(tool, argument):
    """Codex's model calls its tools from JavaScript."""
    return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")
