import pytest

from session_close.recall.commands import runs


@pytest.mark.parametrize(
    ("command", "named", "expected"),
    [
        ("deploy --env prod", "deploy --env=prod", True),
        ("deploy --env=prod", "deploy --env prod", True),
        ("deploy --env=prod", "deploy --env", True),
        ("deploy --env=prod", "deploy --env=<name>", True),
        ("deploy --env=staging", "deploy --env prod", False),
        ("deploy --env staging", "deploy --env=prod", False),
    ],
)
def test_an_options_value_may_follow_a_space_or_an_equals_sign(command, named, expected):
    assert runs(command.split(), named.split()) is expected
