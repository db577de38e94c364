"""The start holds what no action would bring up, and nothing comes twice."""

import time

import pytest

from tests import kit

RULE = "Keep `ledger.py` free of floats"
CUED = "`ledger.py` keeps amounts in whole cents"
FIX = '"port is already allocated" means an old container runs'
MEMORY = f"## Rules\n- {RULE}\n\n## Decisions\n- {CUED}\n- Carts last a week\n\n## Gotchas\n- {FIX}\n"


def told(hook, shop, agent="claude-code", **payload):
    return kit.hook(hook, shop, agent, session_id="s", **payload).get("additionalContext", "")


def reading(shop, agent="claude-code"):
    return told("tool", shop, agent, hook_event_name="PostToolUse", tool_input={"file_path": "ledger.py"})


def test_a_line_with_a_cue_is_counted_and_comes_with_it_and_a_rule_does_not_come_again(shop):
    kit.memory_file(shop, MEMORY)
    start = told("start", shop)
    assert [text in start for text in (RULE, "Carts last", "2 more lines will come", CUED)] == [True, True, True, False]
    at_the_file = reading(shop)
    assert (CUED in at_the_file, RULE in at_the_file) == (True, False)
    assert CUED in kit.run("resume", cwd=shop).out
    assert {"text": CUED, "times": 1} in kit.run("status", "--json", cwd=shop).json["told"]


@pytest.mark.parametrize(("of_eight", "is_at_start"), [(4, False), (5, True)])
def test_a_line_whose_cue_most_sessions_meet_is_at_the_start_instead(shop, of_eight, is_at_start):
    kit.commit(shop, "Add", {"ledger.py": "def round_total(): ...\n"})
    lines = [CUED, "`round_total` is exact", "`pnpm --filter` wants a full name", "`db.shop.dev` is a replica"]
    rare = "`pnpm publish` needs a token"
    kit.memory_file(shop, "## Decisions\n" + "".join(f"- {line}\n" for line in (*lines, rare)))
    for number in range(8):
        chat = kit.Chat(shop, f"Do step {number}")
        chat.tool("Bash", command="pnpm install")
        if number < of_eight:
            chat.tool("Read", file_path=str(shop / "ledger.py"))
            chat.tool("Bash", command=f"pnpm --filter app{number} test && curl https://db.shop.dev/ping")
        kit.spawn("hook", "end", stdin=chat.hook_input())
    start = told("start", shop)
    assert [line in start for line in lines] == [is_at_start] * len(lines)
    assert rare not in start
    assert bool(reading(shop)) != is_at_start


LEDGER = "".join(f"def entry_{n}(amount):\n    return amount + {n}\n\n\n" for n in range(600))
ROUNDING = "def round_total(total):\n    cents = total * 100\n    return round(cents)\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("given", "output", "is_told"),
    [
        ({"file_path": "books.py"}, "", False),
        ({"file_path": "books.py", "offset": 5, "limit": 40}, "", False),
        ({"file_path": "books.py", "offset": 2402, "limit": 2}, "", True),
        ({"file_path": "books.py", "old_string": "amount - 7", "new_string": "amount + 7\n"}, "", False),
        ({"file_path": "books.py", "old_string": "int(cents)", "new_string": "100\n    return round(cents)"}, "", True),
        ({"command": "cat books.py"}, LEDGER + ROUNDING, False),
        ({"command": "tail -3 books.py"}, ROUNDING, True),
    ],
    ids=range(7),
)
def test_in_a_long_file_a_name_is_met_only_where_it_is_defined(shop, given, output, is_told, newline):
    (shop / "books.py").write_text(LEDGER + ROUNDING, newline=newline)
    kit.memory_file(shop, "## Decisions\n- `round_total` rounds halves to even\n")
    call = {"hook_event_name": "PostToolUse", "tool_input": given, "tool_response": {"stdout": output}}
    assert ("halves" in told("tool", shop, **call)) == is_told
    assert "halves" in kit.run("recall", "--file", "books.py", cwd=shop).out


def test_what_a_file_does_is_at_the_start_and_not_told_to_its_reader(shop):
    kit.memory_file(shop, "## What It Does\n- `ledger.py` exports each month\n")
    assert "exports each month" in told("start", shop)
    assert not kit.run("recall", "--file", "ledger.py", "--json", cwd=shop).json["lines"]


def test_without_recall_hooks_the_start_has_everything(shop):
    kit.memory_file(shop, MEMORY)
    kit.run("install", "--agent", "claude-code", "--no-recall", "--yes")
    assert CUED in told("start", shop)


def test_the_fix_for_a_recurring_error_is_at_the_start_and_comes_again_with_it(shop):
    kit.memory_file(shop, MEMORY)
    error = "Error: Bind failed: port is already allocated"
    for task in ("Add coupons", "Add search"):
        kit.spawn("hook", "end", stdin=kit.Chat(shop, task).failure(error, "docker compose up").hook_input())
    assert FIX in told("start", shop)
    assert FIX in told("tool", shop, tool_input={"command": "docker compose up"}, error=error)


def test_the_rules_come_again_after_a_compaction_that_starts_nothing(shop):
    kit.memory_file(shop, MEMORY)
    told("start", shop, "copilot-cli")
    told("compact", shop, "copilot-cli")
    assert RULE in told("prompt", shop, "copilot-cli", prompt="Go on")
    assert not told("prompt", shop, "copilot-cli", prompt="Go on")


@pytest.mark.parametrize(
    ("files", "agent", "is_told"),
    [
        ({}, "claude-code", False),
        ({}, "codex", False),
        ({}, "gemini-cli", True),
        ({"CLAUDE.md": "Hello"}, "claude-code", True),
        ({"CLAUDE.md": "See @AGENTS.md"}, "claude-code", False),
    ],
)
def test_a_file_that_the_host_loads_is_not_told_but_still_guards(shop, files, agent, is_told):
    kit.commit(shop, "Add notes", {"AGENTS.md": MEMORY + "\n## Rules\n- Never run `make wipe`\n", **files})
    kit.configure('memory_files = { shop = "AGENTS.md" }')
    assert ("Carts last" in told("start", shop, agent)) == is_told
    assert (CUED in reading(shop, agent)) == is_told
    assert kit.is_guarded("make wipe", shop)


def test_a_worktree_gets_its_own_handoff_first_and_no_superseded_next_action(shop, home):
    kit.git(shop, "worktree", "add", "-q", home / "export", "-b", "export")
    sessions = [("export", "Add the header row"), *(("main", f"Do step {word}") for word in ("one", "two", "three"))]
    for age, (branch, step) in enumerate(sessions):
        fact = f"Table{age} uses key{age}"
        chat = kit.Chat(shop, fact, branch=branch, at=time.time() - 9000 + age * 1000)
        kit.close(chat, kit.event(fact), handoff={"last_task": f"Task {age}", "next_action": step})
    steps = [line.strip() for line in told("start", home / "export").splitlines() if "Next:" in line]
    assert steps == ["Next: Add the header row", "Next: Do step three"]


def test_a_reviewed_handoff_without_a_next_action_ends_the_one_before(shop):
    for age, step in enumerate(["Add the header row", ""]):
        fact = f"Table{age} uses key{age}"
        chat = kit.Chat(shop, fact, at=time.time() - 9000 + age * 1000)
        kit.close(chat, kit.event(fact), handoff={"last_task": f"Task {age}", "next_action": step})
        assert ("Next:" in told("start", shop)) == bool(step)


def test_a_large_memory_starts_within_6000_characters_and_says_what_each_topic_holds(shop):
    lines = "".join(f"- Remark number {number} goes on and on about nothing much at all\n" for number in range(400))
    file = kit.memory_file(shop, f"## Decisions\n{lines}")
    file.with_name("project_shop_deploy.md").write_text("- `fly.toml` pins the region\n- `release.sh` tags first\n")
    start = kit.hook("start", shop, environment={"CLAUDE_CODE_SESSION_ATTENDED": "1"})["additionalContext"]
    assert len(start) <= 6000
    assert "project_shop_deploy.md, 2 lines: fly.toml, release.sh" in start
