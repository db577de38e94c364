"""The repository as a Claude Code plugin."""

import os
import shutil
import subprocess
from pathlib import Path

from tests import kit
from tests.e2e.clients import replies
from tests.model_server import Call

REPOSITORY = Path(__file__).parents[2]


def copy_plugin(home):
    clone = home / "clone"
    for folder in (".claude-plugin", "hooks"):
        shutil.copytree(REPOSITORY / folder, clone / folder)
    shutil.copy(REPOSITORY / "SKILL.md", clone)
    return clone


def test_the_plugin_validates_and_installs_and_doctor_sees_it(clients, home, shop):
    clients.need("claude")
    clone = copy_plugin(home)
    for arguments in (
        ["validate", "--strict", clone],
        ["marketplace", "add", clone],
        ["install", "session-close@session-close"],
    ):
        subprocess.run([clients.programs / "claude", "plugin", *arguments], input=b"", check=True, timeout=120)
    assert "plugin on" in kit.run("doctor", cwd=shop).out


def ship(clients, home):
    script = replies(Call("Bash", {"command": "touch built"}), Call("Bash", {"command": "touch deployed"}))
    return clients.claude("Ship it", script, "--plugin-dir", copy_plugin(home), "--allowedTools", "Bash")


def test_the_plugins_guard_holds_a_command_back(clients, home, shop):
    kit.memory_file(shop, "## Rules\n- Ask before running `touch deployed`\n")
    (denial,) = ship(clients, home)["permission_denials"]
    assert denial["tool_input"]["command"] == "touch deployed"
    assert (shop / "built").exists()


def test_a_command_that_is_too_old_for_the_hooks_blocks_nothing(clients, home, shop, monkeypatch):
    old = home / "bin/session-close"
    old.parent.mkdir()
    old.write_text('#!/bin/sh\necho "$2" >> ~/calls\necho "Usage: session-close hook" >&2\nexit 2\n', "utf-8")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(old.parent), prepend=os.pathsep)
    assert ship(clients, home)["permission_denials"] == []
    assert (shop / "deployed").exists()
    assert {"prompt", "tool"} <= set((home / "calls").read_text("utf-8").split())
    assert "Usage: session-close" not in clients.sent
