"""A line on a failure comes with the failure, and not before."""

import pytest

from tests.kit import Chat, commit, hook, memory_file, run


def told(shop, command, **result):
    event = "PostToolUseFailure" if "error" in result else "PostToolUse"
    call = {"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": command}}
    return hook("tool", shop, **call, **result).get("additionalContext", "")


@pytest.mark.parametrize(
    ("line", "after_success"),
    [("`make types` fails on a stale cache; clear it", False), ("`make types` rewrites the lock file", True)],
)
def test_how_a_command_fails_is_not_told_once_it_has_passed(shop, line, after_success):
    memory_file(shop, f"## Gotchas\n- {line}\n")
    assert (line in told(shop, "make types", tool_response={"stdout": "ok"})) == after_success
    assert line in told(shop, "make types", error="Exit code 2")


def test_a_line_that_opens_with_an_error_is_not_about_the_names_in_it(shop):
    line = "`Cannot load tax_table` means that the build is old"
    commit(shop, "Add tax", {"tax.py": "def tax_table():\n    return 1\n"})
    memory_file(shop, f"## Gotchas\n- {line}\n")
    assert told(shop, "cat tax.py", tool_response={"stdout": "def tax_table():"}) == ""
    assert line in told(shop, "make", error="Cannot load tax_table")


def test_a_name_in_quotation_marks_is_no_error(shop):
    memory_file(shop, "## Gotchas\n- `runner.toml` is ignored in CI; the 'plugin runtime' tests are slow there\n")
    assert told(shop, "make", error="FAIL plugin runtime") == ""


@pytest.mark.parametrize("has_failed", [True, False])
def test_an_error_that_most_sessions_see_in_a_passing_run_is_no_cue(shop, has_failed):
    line = "`Item 3 failed` comes from the mock"
    memory_file(shop, f"## Gotchas\n- {line}\n")
    for _ in range(5):
        chat = Chat(shop, "Test it")
        chat.failure("Item 3 failed", "make test") if has_failed else chat.tool(
            "Bash", "Item 3 failed", command="make test"
        )
    run("import")
    assert (line in told(shop, "make test", tool_response={"stdout": "Item 3 failed"})) == has_failed
