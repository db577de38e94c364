"""The help and the errors tell a user what to do next."""

import subprocess
import sys

import pytest

from session_close.cli.table import BY_TASK, COMMANDS
from tests import kit


def test_help_lists_each_command_once_under_its_task_and_imports_none():
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import session_close.__main__ as m; m.main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, encoding="utf-8", check=True)
    *lines, modules = done.stdout.splitlines()
    for task, commands in BY_TASK.items():
        start = lines.index(f"{task}:") + 1
        rows = lines[start : start + len(commands)]
        assert [row.split(maxsplit=1) for row in rows] == [[name, text] for name, (_, text) in commands.items()]
    assert sum(len(commands) for commands in BY_TASK.values()) == len(COMMANDS)
    loaded = {name for name in modules.split() if name.endswith(".commands")}
    assert not loaded


@pytest.mark.parametrize("command", COMMANDS)
def test_a_usage_error_points_to_the_commands_help(command):
    result = kit.run(command, "--no-such-option")
    assert result.code == 2
    assert f"Try 'session-close {command} -" in result.err


@pytest.mark.parametrize(
    ("typed", "code", "meant"),
    [
        ("reveiw", 1, "review"),
        ("serach coupons", 2, "search"),
        ("instal --agent codex", 2, "install"),
        ("--json log", 1, "log"),
        ("help", 1, "--help"),
    ],
)
def test_a_mistyped_command_suggests_the_command(shop, typed, code, meant):
    result = kit.run(*typed.split(), cwd=shop)
    assert result.code == code
    assert f"`session-close {meant}`?" in result.err


def test_a_project_whose_name_is_like_a_command_is_still_a_project(shop):
    assert "No session was found for shop" in kit.run("shop", cwd=shop).err
    assert "session-close show" not in kit.run("shop", cwd=shop).err
    assert "Did you mean the command" not in kit.run("close", "reveiw", cwd=shop).err
    assert "`session-close --help` lists the commands" in kit.run("zebra", cwd=shop).err


def test_apply_without_an_id_says_where_to_find_one():
    result = kit.run("apply")
    assert result.code == 2
    assert "`session-close review`" in result.err
