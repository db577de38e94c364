import json
import time

import pytest

from session_close.agents import claude_paths
from session_close.base import config
from tests.kit import DAY, Chat, close, event, memory_file, propose, run, snapshot

MEMORY = """\
# shop

## Status (Jan 5, 2020)
- Beta is out

## Backlog
- [x] Move images to a CDN
- [ ] Export orders

## Decisions
- The pool has 100 connections
- The pool has 500 connections
- Prices are stored as integer cents
- Prices are always stored as integer cents
- Logs go to stdout
"""


def litter(shop, chat):
    folder, host = memory_file(shop, MEMORY).parent, claude_paths.config_dir()
    files = {
        folder / "session_dump.md": "- Logs go to stdout\n",
        folder / "session_notes.md": "- The CDN bill is due\n",
        folder
        / "MEMORY.md": "- [shop](project_shop.md) — all\n- [Gone](gone.md) — old\n- [Dump](session_dump.md) — x\n",
        host / "plans" / "done.md": f"# Plan\nIn {shop}/src:\n- [x] Step\n",
        host / "plans" / "open.md": f"# Plan\nIn {shop}:\n- [x] Step\n- [ ] Step\n",
        host / "plans" / "other.md": f"# Plan\nIn {shop}-two:\n- [x] Step\n",
        host / "tasks" / chat.id / "1.json": json.dumps({"status": "completed"}),
        host / "tasks" / "another-session" / "1.json": json.dumps({"status": "completed"}),
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return host


def test_tidy_offers_each_kind_unticked_and_undo_restores_all_of_it(shop):
    chat = Chat(shop, "Hello")
    host = litter(shop, chat)
    before = snapshot(host)
    proposal = run("tidy", "shop", "--json").json
    assert not any(change["selected"] for change in proposal["changes"])
    assert {change["before"]: change["warnings"][0].split(":")[0].split(",")[0] for change in proposal["changes"]} == {
        "Beta is out": "stale Status",
        "The pool has 100 connections": "may contradict",
        "Prices are stored as integer cents": "near-duplicate of",
        "Move images to a CDN": "finished",
        "[Gone](gone.md) — old": "dead link",
        "session_dump.md": "a session dump whose content is in project_shop.md",
        "plan done.md": "a finished plan",
        f"1 task of session {chat.id[:8]}": "every task is completed",
    }
    assert run("apply", proposal["id"], "--all").code == 0
    assert memory_file(shop).with_name("MEMORY.md").read_text() == "- [shop](project_shop.md) — all\n"
    assert not (host / "tasks" / chat.id).exists()
    assert run("undo", cwd=shop).code == 0
    assert snapshot(host) == before


def test_cleanup_rides_along_with_a_close_and_is_not_offered_twice(shop):
    chat = Chat(shop, "Paging uses cursors")
    litter(shop, chat)
    assert propose(chat)["id"] is None
    proposal = close(chat, event("Paging uses cursors"))
    assert [change["selected"] for change in proposal["changes"]] == [True, False, False, False]
    assert any("Status of shop is stale" in warning for warning in proposal["warnings"])
    assert len(propose(chat.user("Errors are typed"), event("Errors are typed"))["changes"]) == 1


def test_age_alone_never_retires_a_decision_and_the_limits_are_configurable(shop):
    memory_file(shop, "## Backlog\n- [ ] Export orders\n")
    chat = Chat(shop, "Paging uses cursors", "Export works", at=time.time() - 400 * DAY)
    close(chat, event("Paging uses cursors"), event("Export works", op="complete", target="Export orders"))
    assert [change["before"] for change in run("tidy", "shop", "--json").json["changes"]] == ["Export orders"]
    (config.default_home() / "config.toml").write_text("prune_done_days = 500\n")
    assert run("tidy", "shop", "--json").json["id"] is None


def test_a_file_over_budget_is_offered_moves_with_finished_work_first_and_no_removal(shop):
    memory_file(shop, "## Backlog\n- [ ] Export orders\n- [ ] Import stock\n\n## Decisions\n- Logs go to stdout\n")
    for days, fact in ((5, "Stripe retries webhooks"), (9, "The CDN caches errors")):
        close(Chat(shop, fact, at=time.time() - days * DAY), event(fact, type="DISCOVERY"))
    close(Chat(shop, "Export works"), event("Export works", op="complete", target="Export orders"))
    lines = len(memory_file(shop).read_text().splitlines())

    def offered(budget):
        (config.default_home() / "config.toml").write_text(f"memory_lines = {budget}\n")
        proposal = run("tidy", "shop", "--json").json
        assert not any(change["selected"] for change in proposal["changes"])
        assert any("over the budget" in warning for warning in proposal["warnings"]) == (budget < lines)
        return [(change["op"], change["before"]) for change in proposal["changes"]]

    assert offered(lines) == []
    assert offered(lines - 1)[0] == ("move", "Export orders")
    movable = ("Export orders", "Logs go to stdout", "The CDN caches errors", "Stripe retries webhooks")
    assert sorted(offered(1)) == sorted(("move", text) for text in movable)


def test_applying_with_nothing_ticked_does_not_use_the_proposal_up(shop):
    memory_file(shop, "## Backlog\n- [x] Move images to a CDN\n")
    proposal = run("tidy", "shop", "--json").json
    assert run("apply", proposal["id"], "--json").json["files"] == []
    assert run("apply", proposal["id"], "--only", "1").code == 0
    assert "CDN" not in memory_file(shop).read_text()
    assert "already applied" in run("apply", proposal["id"]).err


def test_with_no_conversations_kept_a_close_leaves_only_its_quotes(shop):
    config.default_home().mkdir(parents=True)
    (config.default_home() / "config.toml").write_text("keep_conversations_days = 0\n")
    close(Chat(shop, "My cat is ill", "Paging uses cursors"), event("Paging uses cursors"))
    assert not any(b"cat is ill" in data for data in snapshot(config.default_home()).values())


@pytest.mark.parametrize(
    ("command", "is_offered"),
    [
        ("git add -A && git commit -m 'Add the basket'", True),
        ("git merge origin/main", False),
        ("git tag v1.2", False),
        ('grep -rn "git commit" docs', False),
    ],
)
def test_only_a_commit_finishes_the_plan_that_a_session_wrote(shop, command, is_offered):
    chat = Chat(shop, "Prices are stored as integer cents")
    chat.write(claude_paths.config_dir() / "plans" / "basket.md", "# Plan\nBuild the basket.\n")
    chat.tool("Bash", command=command)
    changes = propose(chat, event("Prices are stored as integer cents"))["changes"]
    assert any("basket.md" in (change["before"] or "") for change in changes) == is_offered
