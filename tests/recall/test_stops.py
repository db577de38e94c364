"""The three forms of guard, over commands, edited paths and written text."""

import pytest

from tests import kit

RULES = """\
## Rules
- Never run `git push --force`; use `git revert`
- Never edit `db/migrations/`, `*.lock` or `schema.gen.ts`; add a new migration
- Never write `print(` in `src/**/*.py`; use the logger
- Never write `any`
- Ask before `terraform apply`
- Before `gh pr create`, add a changeset if package source changed
- Before editing `app/[id]/page.tsx`, read its snapshot test
- Before a release, run `make check`
- Never edit files outside `src/`
- Never run tests in parallel; use `make test`
"""


@pytest.fixture
def call(shop):
    kit.memory_file(shop, RULES)

    def before(agent="claude-code", event="PreToolUse", **given):
        return kit.hook("tool", shop, agent, session_id="s", hook_event_name=event, tool_input=given)

    return before


def decisions(call, *inputs, **options):
    return [call(**options, **given).get("permissionDecision") for given in inputs]


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


def test_never_goes_to_the_agent_first_and_then_to_the_person(call, shop):
    push = {"command": "git push -f", "description": "Push"}
    first = call(**push)
    assert "use `git revert`" in first["permissionDecisionReason"]
    assert "another way" in first["permissionDecisionReason"]
    others = [{"command": "git push --force origin"}, push | {"description": "Push again"}]
    assert [first["permissionDecision"], *decisions(call, *others)] == ["deny", "deny", "ask"]
    call(event="PostToolUse", **push)
    assert kit.run("status", "--json", cwd=shop).json["stopped"] == [
        {"text": "Never run `git push --force`; use `git revert`", "times": 3, "went_ahead": 1}
    ]


def test_where_nobody_can_be_asked_never_holds_and_ask_waits_for_the_user_to_speak(call, shop):
    push, apply = {"command": "git push -f"}, {"command": "terraform apply"}
    assert decisions(call, push, push, apply, apply, agent="codex") == ["deny"] * 4
    kit.hook("prompt", shop, "codex", session_id="s", prompt="yes")
    assert decisions(call, push, apply, apply, agent="codex") == ["deny", None, "deny"]
    assert decisions(call, apply, apply) == ["ask", "ask"]


def test_before_refuses_a_command_once_and_each_of_parallel_edits(call):
    commands = [{"command": f"gh pr create --title {title}"} for title in "abc"]
    assert decisions(call, *commands) == ["deny", None, None]
    one, other, later = ({"file_path": "app/[id]/page.tsx", "old_string": "a", "new_string": new} for new in "bcd")
    assert decisions(call, one, other, one, later) == ["deny", "deny", None, None]


@pytest.mark.parametrize(
    "given",
    [
        {"file_path": "db/migrations/0001.sql", "old_string": "a", "new_string": "b"},
        {"file_path": "packages/api/db/migrations/old/0001.sql", "content": ""},
        {"path": "web/schema.gen.ts", "file_text": "x"},
        {"notebook_path": "db/migrations/a.ipynb", "new_source": "x"},
        {"file_path": "src/a.py", "edits": [{"old_string": "log(x)", "new_string": "print(x)"}]},
        {"file_path": "a.ts", "content": "let x: any"},
        patch("*** Update File: README.md", "+Hi", "*** Delete File: uv.lock"),
        patch("*** Add File: src/deep/b.py", "+print(1)"),
        {"command": "cat > src/c.py <<'E'\nprint(1)\nE"},
        {"command": "cd db && sed -i s/a/b/ migrations/0001.sql"},
        {"command": "echo x | sudo tee -a yarn.lock"},
    ],
)
def test_an_edit_is_refused_whatever_makes_it(call, given):
    assert decisions(call, given) == ["deny"]


@pytest.mark.parametrize(
    "given",
    [
        {"file_path": "db/migrations/0001.sql"},
        {"file_path": "db/migrations.md", "content": "x"},
        {"file_path": "src/a.py", "old_string": "print(x)", "new_string": "print(y)"},
        {"file_path": "src/a.py", "content": "sprint(company)"},
        {"file_path": "scripts/a.py", "content": "print(1)"},
        {"file_path": "../elsewhere/uv.lock", "content": "x"},
        {"file_path": "app/i/page.tsx", "content": "x"},
        patch("*** Update File: src/a.py", " print(0)", "-print(1)", "+log(1)"),
        {"command": "git commit -F - <<'E'\nDrop any print( call\nE"},
        {"command": "cat db/migrations/0001.sql > /dev/null; sed -n 1p uv.lock 2>&1"},
        {"command": "make check && make test"},
    ],
)
def test_reading_and_other_edits_go_through(call, given):
    assert decisions(call, given) == [None]


def test_writing_a_file_again_with_what_it_had_adds_nothing(call, shop):
    (shop / "a.ts").write_text("let x: any\n")
    assert decisions(call, {"file_path": "a.ts", "content": "let x: any\nlet y = 1\n"}) == [None]


def test_if_a_stop_cannot_be_noted_before_only_tells_and_never_asks(call):
    (kit.store() / "cache").mkdir(parents=True)
    (kit.store() / "cache" / "told").touch()
    assert decisions(call, {"command": "git push -f"}) == ["ask"]
    answer = call(command="gh pr create")
    assert ("permissionDecision" in answer, "add a changeset" in answer["additionalContext"]) == (False, True)


def test_the_hosts_own_files_hold_no_guard(shop):
    feedback = kit.memory_file(shop, "").with_name("feedback_push.md")
    feedback.write_text("---\ntype: feedback\n---\nNever run `git push`\n")
    assert not kit.is_guarded("git push", shop)
