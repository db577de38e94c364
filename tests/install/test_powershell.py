import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from session_close.agents import command
from session_close.install.plan import plan_install, plan_uninstall
from session_close.install.steps import carry_out
from tests import kit

PLUGIN_HOOKS = Path(__file__).parents[2] / "hooks/hooks.json"
SPACED = "C:\\Users\\Ann O'Neil\\bin\\session-close.exe"
PLAIN = "C:\\tools\\session-close.exe"
FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini-cli": ".gemini/settings.json"}
needs_powershell = pytest.mark.skipif(not shutil.which("pwsh") or sys.platform == "win32", reason="uses pwsh and sh")


def install_on_windows(monkeypatch, agent, program):
    with monkeypatch.context() as patch:
        patch.setattr(command, "program", lambda: [program])
        patch.setattr(shutil, "which", lambda name: name)
        patch.setattr(sys, "platform", "win32")
        plan = plan_install([agent], None)
        carry_out(plan.steps, plan.ledger)


def uninstall_on_windows(monkeypatch, agent):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        plan = plan_uninstall([agent], None)
        carry_out(plan.steps, plan.ledger)


def end_hooks(home, agent):
    groups = json.loads((home / FILES[agent]).read_text())["hooks"]["SessionEnd"]
    return [hook for group in groups for hook in group["hooks"]]


def echoing_program(folder):
    folder.mkdir()
    script = folder / "session-close"
    script.write_text('#!/bin/sh\necho "$@"\n/bin/cat\n')
    script.chmod(0o755)
    return script


def in_powershell(line, folder):
    path = os.pathsep.join([str(folder), os.path.dirname(shutil.which("pwsh")), os.defpath])
    words = [shutil.which("pwsh"), "-NoProfile", "-NonInteractive", "-Command", line]
    environment = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "PATH": path}
    return subprocess.run(words, env=environment, input="{}", capture_output=True, text=True)


@pytest.mark.parametrize("agent", ["codex", "gemini-cli"])
def test_a_quoted_program_is_called(home, monkeypatch, agent):
    install_on_windows(monkeypatch, agent, SPACED)
    [hook] = end_hooks(home, agent)
    assert hook["command"] == f"& 'C:/Users/Ann O''Neil/bin/session-close.exe' hook end --agent {agent}"
    assert command.hook_program(hook) == "C:/Users/Ann O'Neil/bin/session-close.exe"


def test_claude_code_needs_no_shell_for_a_path_that_needs_quotes(home, monkeypatch):
    install_on_windows(monkeypatch, "claude-code", SPACED)
    [hook] = end_hooks(home, "claude-code")
    assert (hook["command"], hook["args"]) == (SPACED, ["hook", "end", "--agent", "claude-code"])
    install_on_windows(monkeypatch, "claude-code", PLAIN)
    [hook] = end_hooks(home, "claude-code")
    assert hook["command"] == "C:/tools/session-close.exe hook end --agent claude-code"
    assert "args" not in hook


@pytest.mark.parametrize("agent", FILES)
def test_a_hook_in_double_quotes_is_still_ours_and_is_replaced(home, monkeypatch, agent):
    def group(name):
        line = f'"C:/Program Files/session-close.exe" hook {name} --agent {agent}'
        return [{"hooks": [{"type": "command", "command": line, "timeout": 7}]}]

    path = home / FILES[agent]
    path.parent.mkdir()
    path.write_text(json.dumps({"model": "x", "hooks": {"SessionStart": group("start"), "SessionEnd": group("end")}}))
    assert next(host for host in kit.run("doctor", "--json").json["agents"] if host["agent"] == agent)["hooks"]
    install_on_windows(monkeypatch, agent, SPACED)
    [hook] = end_hooks(home, agent)
    assert "Neil" in command.hook_program(hook)
    assert hook["timeout"] == 7
    uninstall_on_windows(monkeypatch, agent)
    assert path.read_text() == '{"model": "x"}'


@needs_powershell
def test_powershell_runs_a_program_in_an_awkward_folder(home):
    script = echoing_program(home / "it's Ann’s $(a) `b")
    line = command.hook_command([str(script), "hook", "end"]).powershell
    assert in_powershell(line, home).stdout.split() == ["hook", "end", "{}"]
    assert command.hook_program({"command": line}) == str(script)


@needs_powershell
def test_the_plugins_hooks_run_in_sh_and_in_powershell(home):
    folder = str(echoing_program(home / "bin").parent)
    line = json.loads(PLUGIN_HOOKS.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    in_sh = subprocess.run(line, shell=True, env={"PATH": folder}, input="{}", capture_output=True, text=True)
    for done in (in_sh, in_powershell(line, folder)):
        assert (done.returncode, done.stdout.split()) == (0, ["hook", "start", "--agent", "claude-code", "{}"])
    missing = in_powershell(line, home)
    assert (missing.returncode, missing.stdout) == (0, "")
