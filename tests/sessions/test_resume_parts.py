"""What the resume tells to whom, and what it says when it cannot tell everything."""

import json
import re

import pytest

from session_close.deliver.fitting import tokens
from tests import kit
from tests.kit import Chat, close, event, memory_file, run


def started(shop, agent):
    given = json.dumps({"session_id": "next", "cwd": str(shop)})
    reply = json.loads(kit.spawn("hook", "start", "--agent", agent, stdin=given).out)
    return reply["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("budget", [80, 250, 2000, 50_000])
def test_every_line_is_shown_or_counted(shop, budget):
    file = memory_file(shop, "## Decisions\n" + "".join(f"- Choice {n} stands for a good reason\n" for n in range(400)))
    file.with_name("project_shop_db.md").write_text("## Gotchas\n- Choice 400 is in a topic\n")
    text = run("resume", "--budget", budget, cwd=shop).out
    summary = 2 - ("A small web shop" in text) - ("Recent areas" in text)
    assert text.count("- Choice") + int(re.search(r"\((\d+) lines left out", text)[1]) - summary == 401
    assert "session-close search" in text
    assert tokens(text) <= budget
    assert str(file) in text or budget < 2000


def test_a_resume_that_fits_has_no_notice(shop):
    memory_file(shop, "## Decisions\n- JWT\n")
    assert "left out" not in run("resume", cwd=shop).out


def test_a_personal_rule_is_in_the_resume_of_a_project_with_no_history(shop, home):
    close(Chat(shop, "Never use emoji"), event("Never use emoji", scope="user"))
    assert "## Rules\n- Never use emoji\n" in run("resume", cwd=kit.repository(home / "blog")).out


def test_only_agents_that_do_not_load_claude_codes_files_are_told_what_they_hold(shop):
    folder = memory_file(shop, "## Status\n- Beta\n").parent
    (folder / "feedback_tests.md").write_text(
        "---\ntype: feedback\n---\n\nUse a real database.\n\n**Why:** mocks hid a bug\n"
    )
    (folder / "hosts.md").write_text("---\ndescription: Where staging runs\n---\n\n## Status\n- Migration half done\n")
    text = started(shop, "codex")
    assert "## Rules\n- Use a real database.\n" in text
    assert "- hosts.md: Where staging runs\n" in text
    assert "## hosts.md: Status\n- Migration half done\n" in text
    assert "staging" not in started(shop, "claude-code")


def test_lines_about_what_is_at_hand_go_in_first(shop):
    at_hand = "- `cart.py` is generated\n- The mobile folder has its own lock file\n- fix/retry waits for QA\n"
    memory_file(shop, "## Gotchas\n" + at_hand + "".join(f"- Fact number {n}\n" for n in range(99)))
    assert "generated" not in run("resume", "--budget", 200, cwd=shop).out
    kit.git(shop, "checkout", "-b", "fix/retry")
    (shop / "mobile").mkdir()
    (shop / "cart.py").write_text("")
    assert at_hand in run("resume", "--budget", 200, cwd=shop / "mobile").out


def test_what_is_fixed_or_only_planned_does_not_read_as_present(shop):
    memory_file(
        shop,
        "## Gotchas\n- [x] Uploads time out\n  - Only over 5 MB\n## Features\n- [ ] Gift cards\n"
        "### Only in the beta\n- Wish lists\n"
        "## Hopes\n- Drone delivery\n",
    )
    text = run("resume", cwd=shop).out
    assert "Uploads" not in text
    assert "5 MB" not in text
    assert "- [ ] Gift cards\n" in text
    assert "- Only in the beta › Wish lists\n" in text
    assert "## Hopes\n- Drone delivery\n" in text


def test_a_topics_gotchas_take_no_room_from_the_memory_files_decisions(shop):
    file = memory_file(shop, "## Decisions\n" + "".join(f"- Choice {n} stands\n" for n in range(20)))
    traps = "".join(f"- Trap {n} lies in the database\n" for n in range(190))
    file.with_name("project_shop_db.md").write_text(f"## Gotchas\n{traps}")
    text = run("resume", "--budget", 500, cwd=shop).out
    assert text.count("- Choice") == 20
    assert 0 < text.count("- Trap") < 190
