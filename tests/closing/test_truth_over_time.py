import time

import pytest

from session_close import Workspace
from session_close.base.text import long_date
from session_close.review import proposals
from session_close.review.approval import Review
from tests import kit
from tests.kit import DAY, Chat, close, commit, event, git, memory_file, propose, run, stated

REDIS, POSTGRES = "The job queue uses Redis", "The job queue uses Postgres"


def status(claim, **fields):
    return event(claim, type="STATUS_CHANGE", **fields)


def days_ago(days):
    return time.time() - days * DAY


def test_a_revision_replaces_a_decision_and_why_shows_the_history(shop):
    first = Chat(shop, "Use Redis for the job queue", at=days_ago(2))
    close(first, event(REDIS, "Use Redis for the job queue"))
    second = Chat(shop, "Switch the job queue to Postgres")
    close(second, event(POSTGRES, "Switch the job queue to Postgres", op="revise", target=REDIS))
    assert POSTGRES in memory_file(shop).read_text()
    assert "Redis" not in memory_file(shop).read_text()
    assert "Redis" not in run("resume", "shop").out
    first.path.unlink()
    second.path.unlink()
    [fact] = run("why", "Postgres", "--json", cwd=shop).json["facts"]
    assert [(step["session"], step["speaker"], step["replaced"]) for step in fact["history"]] == [
        (second.id, "user", REDIS),
        (first.id, "user", None),
    ]
    assert "superseded" in run("why", "Redis", cwd=shop).out


@pytest.mark.parametrize("how", [{}, {"op": "revise", "target": POSTGRES}])
def test_an_older_session_closed_late_never_overrides_a_newer_fact(shop, how):
    close(Chat(shop, "Switch the job queue to Postgres"), event(POSTGRES, "Switch the job queue to Postgres"))
    older = Chat(shop, "Use Redis for the job queue", at=days_ago(2))
    late = close(older, event(REDIS, "Use Redis for the job queue", **how), choice=["--skip", "1"])
    assert [change["selected"] for change in late["changes"]] == [False]
    assert "Redis" not in memory_file(shop).read_text()
    if how:
        assert f"offered and left out: {REDIS}" in run("why", "Postgres", cwd=shop).out


def test_a_late_close_leaves_a_newer_status_and_its_date(shop):
    memory_file(shop, f"## Status ({long_date(time.time())})\n- Deployed: production\n")
    proposal = close(Chat(shop, "Deployed: staging", at=days_ago(3)), status("Deployed: staging"), choice=["--all"])
    assert [(change["op"], change["selected"]) for change in proposal["changes"]] == [("add", False)]
    assert memory_file(shop).read_text().startswith(f"## Status ({long_date(time.time())})\n- Deployed: production\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The API listens on port 8080", "The API listens on port 8081"),
        ("Use Alembic for migrations", "Do not use Alembic for migrations"),
    ],
)
def test_lines_that_differ_in_a_figure_or_a_negation_are_never_merged(shop, old, new):
    memory_file(shop, f"## Decisions\n- {old}\n")
    proposal = close(Chat(shop, new), event(new))
    assert {(c["op"], c["selected"]) for c in proposal["changes"]} == {("add", True), ("retire", False)}
    assert stated(proposal)[0]["warnings"] == [f"may conflict with: {old}"]
    assert memory_file(shop).read_text() == f"## Decisions\n- {old}\n- {new}\n"


def test_only_normalised_equality_deduplicates_also_against_topic_files(shop):
    memory_file(shop, "## Decisions\n- **Auth** uses `JWT`. — the app has no cookies\n")
    memory_file(shop).with_name("feedback_tests.md").write_text("---\ntype: feedback\n---\nTests use real databases.\n")
    chat = Chat(shop, "auth uses JWT", "tests use real databases")
    proposal = propose(chat, event("auth uses JWT"), event("Tests use real databases"))
    assert (proposal["id"], len(proposal["dropped"])) == (None, 2)


def test_a_second_decision_in_a_session_does_not_drop_the_first(shop):
    first, second = "Use pytest for tests", "Use Hypothesis for tests"
    chat = Chat(shop, first, "Actually, use Hypothesis for tests of the parser")
    assert [change["after"] for change in propose(chat, event(first), event(second))["changes"]] == [first, second]


def test_every_old_status_line_gets_a_verdict_and_none_is_lost_unasked(shop):
    memory_file(
        shop,
        "## Status (Jan 5, 2020)\n- Deployed: staging\n- Copy is with legal\n- Beta has 40 users\n- Demo is on Friday\n"
        "\n### Notes\n- Child\n",
    )
    chat = Chat(shop, "Deployed: production").write(shop / "draft.py")
    verdicts = [{"op": "keep", "target": "Copy is with legal"}, {"op": "retire", "target": "Demo is on Friday"}]
    proposal = close(chat, status("Deployed: production", op="revise", target="Deployed: staging"), *verdicts)
    assert [(c["before"], c["origin"]) for c in proposal["changes"] if not c["selected"]] == [
        ("Beta has 40 users", "passed-over")
    ]
    assert memory_file(shop).read_text() == (
        f"## Status ({long_date(chat.at)})\n- Deployed: production\n- Copy is with legal\n- Beta has 40 users\n"
        "- Uncommitted work: draft.py\n\n### Notes\n- Child\n"
    )
    commit(shop, "Finish the draft")
    close(Chat(shop, "Search is in beta", at=time.time()), status("Search is in beta"))
    assert "Uncommitted" not in memory_file(shop).read_text()


def test_passed_over_and_git_lines_never_make_a_proposal_alone(shop):
    memory_file(shop, "## Status\n- Current branch: old\n- Beta has 40 users\n- Copy is with legal\n")
    assert propose(Chat(shop, "Hello"), {"op": "keep", "target": "Copy is with legal"})["id"] is None


def test_one_branchs_close_does_not_erase_another_open_branchs_status(home, shop):
    for name in ("a", "b"):
        git(shop, "worktree", "add", "-b", f"feat/{name}", home / name)
        commit(home / name, f"Work on {name}")
    close(Chat(home / "a", "In progress: OAuth", branch="feat/a", at=days_ago(1)), status("In progress: OAuth"))
    close(Chat(home / "b", "In progress: search", branch="feat/b"), status("In progress: search"), choice=["--all"])
    assert {"- In progress: OAuth", "- In progress: search"} <= set(memory_file(shop).read_text().splitlines())
    erasing = propose(
        Chat(home / "b", "Hi", branch="feat/b", at=time.time()), {"op": "retire", "target": "In progress: OAuth"}
    )
    assert stated(erasing)[0]["warnings"] == ["this line is about feat/a, which is still open"]


@pytest.mark.parametrize("subject", ["Merge pull request #54 from dev/fix/retry", "Retry uploads (#54)"])
def test_a_merged_pull_request_is_offered_as_done(shop, subject):
    memory_file(
        shop, "## Backlog\n- [ ] Merge #54\n- [ ] Merge #5\n\n## Features\n- Uploads retry (PR #54, unmerged)\n"
    )
    commit(shop, subject, at=days_ago(1))
    chat = Chat(shop, "Paging uses cursors")
    assert "git shows #54 merged" in run("brief", "shop").out
    assert propose(chat)["id"] is None
    close(chat, event("Paging uses cursors"))
    assert (
        memory_file(shop)
        .read_text()
        .startswith("## Backlog\n- [x] Merge #54\n- [ ] Merge #5\n\n## Features\n- Uploads retry (PR #54, merged)\n")
    )


def test_a_branch_counts_as_merged_only_if_it_had_commits(shop):
    memory_file(shop, "## Backlog\n- [ ] Land fix/retry\n- [ ] Land fix/new\n")
    git(shop, "checkout", "-b", "fix/retry")
    commit(shop, "Retry")
    git(shop, "checkout", "main")
    git(shop, "merge", "fix/retry")
    git(shop, "branch", "fix/new")
    assert [change["before"] for change in run("tidy", "shop", "--json").json["changes"]] == ["Land fix/retry"]


def test_a_second_close_proposes_nothing_even_reworded(shop):
    memory_file(shop, "## Stack\n- Postgres 15\n")
    chat = Chat(shop, "Paging uses cursors", "We are on Postgres 16 now")
    [target] = [item["id"] for item in run("brief", "shop", "--json").json["projects"][0]["items"]]
    events = [event("Paging uses cursors"), event("Postgres 16", op="revise", target=target)]
    assert all(change["selected"] for change in close(chat, *events)["changes"])
    assert propose(chat, *events, event("List endpoints page by cursor", "Paging uses cursors"))["id"] is None


@pytest.mark.parametrize("go_on", [lambda chat: chat, Chat.fork])
def test_a_resumed_or_forked_session_offers_only_what_is_new(shop, go_on):
    chat = Chat(shop, "We decided to use Postgres because it has JSONB")
    run("apply", run("shop", "--json").json["id"], "--all")
    chat = go_on(chat).user("We decided to use cursor paging because offsets drift")
    assert [turn["text"] for turn in run("brief", "shop", "--json").json["turns"]] == [
        "We decided to use cursor paging because offsets drift"
    ]
    [change] = run("shop", "--json").json["changes"]
    assert "cursor paging" in change["after"]


def test_what_was_left_out_is_not_offered_again_without_new_evidence(shop):
    claims = ["Paging uses cursors", "Errors follow problem details", "Logs go to stdout"]
    chat = Chat(shop, *claims)
    close(chat, *map(event, claims), choice=["--skip", "2"])
    assert propose(chat, *map(event, claims))["id"] is None
    chat.user("I mean it: errors follow problem details")
    assert [change["after"] for change in propose(chat, *map(event, claims))["changes"]] == [claims[1]]


def test_a_rejection_for_good_counts_without_a_write_and_can_be_rescued(shop):
    workspace = Workspace()
    first = propose(Chat(shop, "Logs go to stdout"), event("Logs go to stdout"))
    Review(kit.context()).save(proposals.reject(workspace.proposal(first["id"]), 1))
    second = propose(
        Chat(shop, "Logs go to stdout", "Paging uses cursors"), event("Logs go to stdout"), event("Paging uses cursors")
    )
    assert second["dropped"] == [{"claim": "Logs go to stdout", "reason": "you rejected this for good"}]
    Review(kit.context()).save(proposals.rescue(workspace.proposal(second["id"]), 0))
    run("apply", second["id"])
    assert "Logs go to stdout" in memory_file(shop).read_text()


def test_undo_reopens_the_session(shop):
    chat = Chat(shop, "Paging uses cursors")
    written = close(chat, event("Paging uses cursors"))
    assert run("sessions", "shop", "--json").json["open"] == []
    assert run("undo", "--json", cwd=shop).json["id"] == written["id"]
    assert [write["undone"] for write in run("log", "--json").json["writes"]] == [True]
    assert len(run("sessions", "shop", "--json").json["open"]) == 1
    assert propose(chat, event("Paging uses cursors"))["id"]


@pytest.mark.parametrize("kind", ["project", "feedback", "user", "reference"])
def test_a_stale_fact_is_corrected_where_it_stands(shop, kind):
    topic = memory_file(shop, "# shop\n").with_name("database.md")
    head = f"---\nname: database\ndescription: Which database # and why\nmetadata:\n  type: {kind}\n---\n\n"
    topic.write_text(head + "**Engine:** Postgres 15\n**Why:** JSONB\n")
    proposal = propose(
        Chat(shop, "We run Postgres 16"), event("Postgres 16", op="revise", target="**Engine:** Postgres 15")
    )
    run("apply", proposal["id"])
    assert topic.read_text() == head + "**Engine:** Postgres 16\n**Why:** JSONB\n"
    assert topic.with_name("MEMORY.md").exists()


def test_the_brief_gives_each_items_age_and_why_knows_a_hand_written_line(shop):
    memory_file(shop, "## Backlog\n- [ ] Export orders\n")
    close(Chat(shop, "Rotate keys", at=days_ago(12.5)), status("Rotate keys", section="backlog"))
    Chat(shop, "Hello")
    items = run("brief", "shop", "--json").json["projects"][0]["items"]
    assert [(item["text"], item["age_days"]) for item in items] == [("Export orders", None), ("Rotate keys", 12)]
    assert "written by hand" in run("why", "export", "orders", cwd=shop).out


def test_a_change_that_was_skipped_for_a_conflict_can_be_offered_again(shop):
    memory_file(shop, "## Stack\n- Postgres 15\n")
    chat = Chat(shop, "We run Postgres 16")
    first = propose(chat, event("We run Postgres 16", op="revise", target="Postgres 15"))
    memory_file(shop, "## Stack\n- Postgres 15 on Neon\n")
    assert "--skip 1" in run("apply", first["id"]).err
    run("apply", first["id"], "--skip", "1")
    assert propose(chat, event("We run Postgres 16", op="revise", target="Postgres 15 on Neon"))["id"]


def test_a_change_can_move_to_any_section_but_the_title(shop):
    memory_file(shop, "# shop\n\n## TODO\n\n## Safety\n")
    workspace = Workspace()
    proposal = workspace.proposal(propose(Chat(shop, "Paging uses cursors"), event("Paging uses cursors"))["id"])
    names = [name for name, _ in Review(kit.context()).sections(proposal, 1)]
    assert names == ["Rules", "What It Does", "Stack", "Status", "TODO", "Decisions", "Gotchas", "Safety"]
