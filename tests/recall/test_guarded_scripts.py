import pytest

from session_close.recall import commands, cues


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
