import json

import pytest

from session_close.recall import commands, cues
from tests import kit


@pytest.mark.parametrize(
    ("named", "script", "is_guarded"),
    [
        ("./scripts/deploy.sh", "bash scripts/deploy.sh prod", True),
        ("./scripts/deploy.sh", "sh -x ./scripts/deploy.sh", True),
        ("./scripts/deploy.sh", "source scripts/deploy.sh", True),
        ("./scripts/deploy.sh", "cat scripts/deploy.sh", False),
        ("npm publish", "npm publish>log 2>&1", True),
        ("npm publish", "npm view>publish", False),
        ("git push <remote>", "git push origin", True),
    ],
)
def test_a_guard_sees_past_a_shell_and_a_redirection(named, script, is_guarded):
    [guarded] = cues.guarded_commands(f"Never run `{named}`")
    assert any(commands.runs(command, guarded) for command in commands.simple_commands(script)) == is_guarded


LISTS = """\
## Rules

- Ask before running any of these:
  - `fly deploy`
- Never run migrations by hand
  - `make migrate` does it
"""


@pytest.mark.parametrize(("command", "is_guarded"), [("fly deploy", True), ("make migrate", False)])
def test_a_guard_can_list_its_commands_below_it(shop, command, is_guarded):
    kit.memory_file(shop, LISTS)
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    payload = json.dumps({"session_id": "one", "cwd": str(shop), **call})
    assert ('"ask"' in kit.spawn("hook", "tool", stdin=payload, cwd=shop).out) == is_guarded
