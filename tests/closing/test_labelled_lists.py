"""A label or a subheading can turn its lines round, so they are never parted from it."""

import time

import pytest

from session_close.review import proposals
from session_close.review.approval import Review
from tests import kit

RULES = "## Rules\n\n{0}Always{1}\n- Lint before a commit\n\n{0}Never{1}\n- Push to `main`\n"
FORMS = [("**", ":**"), ("**", "**"), ("", ":")]


def shared(shop):
    assert kit.run("share", "--yes", cwd=shop).code == 0
    return (shop / "docs" / "project-memory.md").read_text()


@pytest.mark.parametrize("form", [*FORMS, ("### ", "")])
def test_a_line_is_told_and_shared_with_its_label(shop, form):
    kit.memory_file(shop, RULES.format(*form))
    assert "- Never › Push to `main`\n" in kit.run("resume", cwd=shop).out
    assert shared(shop).endswith("Rules\n\n- **Always:** Lint before a commit\n- **Never:** Push to `main`\n")


@pytest.mark.parametrize("form", FORMS)
def test_a_new_line_starts_a_list_above_the_labelled_ones(shop, form):
    file = kit.memory_file(shop, RULES.format(*form))
    for rule in ("Use `pnpm`", "Write tests"):
        kit.run("remember", rule, "--yes", cwd=shop)
    assert file.read_text() == RULES.format(*form).replace("\n\n", "\n\n- Use `pnpm`\n- Write tests\n\n", 1)


def test_a_new_line_is_no_further_step(shop):
    old = "## Gotchas\n\n- Tests need Docker\n\nTo reset the database:\n\n1. Stop the server\n2. Drop it\n"
    file = kit.memory_file(shop, old)
    kit.run("remember", "Dumps need version 16", "--section", "gotchas", "--yes", cwd=shop)
    assert file.read_text() == old.replace("Docker\n", "Docker\n- Dumps need version 16\n")
    assert [word in shared(shop) for word in ("Docker", "reset", "Stop")] == [True, False, False]


def test_the_budget_moves_a_line_with_its_label(shop):
    rejected = "".join(f"- Keeping table t{n} in Redis\n" for n in range(90))
    file = kit.memory_file(shop, f"## Decisions\n\n**Rejected:**\n{rejected}")
    kit.close(kit.Chat(shop, "Prices exclude tax"), kit.event("Prices exclude tax"))
    moved = "".join(path.read_text() for path in file.parent.glob("project_shop_*.md"))
    assert moved.count("- **Rejected:** Keeping table") == moved.count("Keeping table") > 0


def test_share_leaves_what_is_under_status_or_called_private(shop):
    own = "## Status\n- Beta\n\n### Blockers\n- Staging is down\n\n## Personal notes\n- My review is on Friday\n"
    file = kit.memory_file(shop, f"{own}\n## Backlog\n- DONE: Add OAuth\n")
    file.with_name("me.md").write_text("---\ntype: user # about me\n---\nI am colour blind\n")
    assert shared(shop).split("## ")[1:] == ["Backlog\n\n- DONE: Add OAuth\n"]
    assert not (shop / "docs" / "project-memory").exists()


def test_an_item_with_a_second_paragraph_is_not_retired(shop):
    kit.memory_file(shop, "## Decisions\n\n- The queue is Redis\n\n  Refunds are never retried.\n")
    proposal = kit.propose(
        kit.Chat(shop, "We dropped Redis"), kit.event("We dropped Redis", op="retire", target="The queue is Redis")
    )
    assert "more paragraphs" in proposal["dropped"][0]["reason"]


def test_a_revision_can_correct_only_the_case_of_code(shop):
    old, new = "Old branches go with `git branch -d`", "Old branches go with `git branch -D`"
    file = kit.memory_file(shop, f"## Gotchas\n- {old}\n")
    kit.close(kit.Chat(shop, new), kit.event(new, op="revise", target=old))
    assert file.read_text() == f"## Gotchas\n- {new}\n"


@pytest.mark.parametrize("rule", ["**Never run `git push`** unasked", "**Pushing:** Never run `git push`"])
def test_a_guard_holds_after_it_is_shared_with_a_label(shop, rule):
    kit.memory_file(shop, f"## Rules\n### Git\n- {rule}\n")
    assert f"**Git:** {rule}" in shared(shop)
    assert kit.is_guarded("git push", shop)


def test_a_short_lead_in_can_be_a_guard(shop):
    kit.memory_file(shop, "## Rules\nBefore `git push`:\n- Run the tests\n")
    assert kit.is_guarded("git push", shop)


def test_a_subheading_and_a_label_both_stay_and_the_line_is_still_known_by_its_words(shop):
    line = "Orders are kept in Postgres"
    kit.memory_file(shop, f"## Gotchas\n### Staging\nStorage:\n- {line}\n")
    assert f"- Staging › Storage › {line}" in kit.run("resume", cwd=shop).out
    assert f"- **Staging › Storage:** {line}" in shared(shop)
    assert "- Storage:" not in kit.run("resume", cwd=shop).out
    assert "already in memory" in kit.propose(kit.Chat(shop, line), kit.event(line))["dropped"][0]["reason"]


def test_a_new_line_stays_above_a_label_that_a_sentence_parts_from_its_list(shop):
    old = "## Rules\n- Lint first\n\n**Never:**\n\nThese have cost us a day each.\n\n- Push to `main`\n"
    file = kit.memory_file(shop, old)
    kit.run("remember", "Write tests", "--yes", cwd=shop)
    assert file.read_text() == old.replace("first\n", "first\n- Write tests\n")


def test_a_label_that_heads_no_list_is_a_line(shop):
    kit.memory_file(shop, "## Rules\n\nNever:\n\nPush to main.\n")
    assert "- Never:\n- Push to main.\n" in kit.run("resume", cwd=shop).out
    assert "Never:" in shared(shop)


@pytest.mark.parametrize(
    "fields",
    [
        {"op": "move", "topic": "storage"},
        {"op": "move", "scope": "private"},
        {"op": "revise", "topic": "storage", "claim": "Keeping carts in Redis 7"},
        {"op": "revise", "scope": "private", "claim": "Keeping carts in Redis 7"},
    ],
)
def test_an_event_moves_a_line_with_its_label(shop, fields):
    file = kit.memory_file(shop, "## Decisions\n\n**Rejected:**\n- Keeping carts in Redis\n- Using Mongo\n")
    said = "Keeping carts in Redis 7"
    kit.close(kit.Chat(shop, said), {"type": "DECISION", "target": "Keeping carts in Redis", "quote": said} | fields)
    [moved] = file.parent.glob("project_shop_*.md")
    assert "\n- **Rejected:** Keeping carts in Redis" in moved.read_text()


def test_lines_under_different_labels_are_not_merged_unasked(shop):
    kit.memory_file(shop, "## Decisions\n\n**Chosen:**\n- Carts in Postgres\n\n**Rejected:**\n- Carts in Redis\n")
    merge = {"op": "merge", "targets": ["Carts in Postgres", "Carts in Redis"], "claim": "Carts in Postgres and Redis"}
    [change] = kit.stated(kit.propose(kit.Chat(shop, "Tidy up"), merge))
    assert (change["selected"], change["warnings"]) == (False, ["the lines stand under different labels"])


def test_a_shared_line_keeps_its_label_through_revisions(shop):
    old = "Keeping carts in Redis"
    kit.memory_file(shop, f"## Decisions\n\n**Rejected:**\n- {old}\n")
    shared(shop)
    for new in ("Keeping carts or sessions in Redis", "Keeping any state in Redis"):
        kit.close(kit.Chat(shop, new, at=time.time()), kit.event(new, op="revise", target=old))
        old = f"**Rejected:** {new}"
        assert f"- {old}\n" in shared(shop)


def test_the_brief_and_search_show_a_label(shop):
    kit.memory_file(shop, RULES.format("**", ":**"))
    assert 'Push to `main`  (listed under "Never")' in kit.run("brief", cwd=shop).out
    assert "Never › Push to `main`" in kit.run("search", "push", cwd=shop).out


def test_a_line_that_is_shared_with_its_label_stays_disputed(shop):
    kit.memory_file(shop, "## Decisions\n### Storage\n- Orders are kept in Postgres\n")
    kit.propose(
        kit.Chat(shop, "Look"), kit.event("Orders are in SQLite", op="revise", target="Orders are kept in Postgres")
    )
    shared(shop)
    assert "Postgres [disputed since" in kit.run("resume", cwd=shop).out


def test_a_line_that_both_files_have_is_told_once(shop):
    own = "## Rules\n\n**Git:**\n- Never push to main\n"
    file = kit.memory_file(shop, own)
    shared(shop)
    file.write_text(own)
    assert kit.run("resume", cwd=shop).out.count("Never push to main") == 1


def test_a_new_to_do_joins_no_labelled_list(shop):
    old = "## Backlog\n\n**Next:**\n- [ ] Add refunds\n\n**Won't do:**\n- [ ] Add fax\n"
    file = kit.memory_file(shop, old)
    kit.run("remember", "Add CSV export", "--section", "backlog", "--yes", cwd=shop)
    assert file.read_text() == old.replace("\n\n", "\n\n- [ ] Add CSV export\n\n", 1)


def test_share_leaves_what_a_label_calls_private(shop):
    kit.memory_file(shop, "## Decisions\n- Prices are in cents\n\n**Private:**\n- I am leaving in June\n")
    assert "June" not in shared(shop)


REJECTED = "## Decisions\n\n**Rejected:**\n- Keeping carts in Redis\n- Using Mongo\n"
REVISION = kit.event("Keeping carts in Redis 7", op="revise", target="Keeping carts in Redis")


def test_a_revised_line_that_the_budget_moves_keeps_its_label(shop):
    file = kit.memory_file(shop, REJECTED)
    kit.configure("memory_lines = 2")
    kit.close(kit.Chat(shop, REVISION["quote"]), REVISION)
    assert "- **Rejected:** Keeping carts in Redis 7\n" in file.with_name("project_shop_decisions.md").read_text()


def test_a_reviewer_moves_a_line_with_its_label_and_back_without(shop):
    file = kit.memory_file(shop, REJECTED)
    review = Review(kit.context(shop))
    proposal = review.proposal(kit.propose(kit.Chat(shop, REVISION["quote"]), REVISION)["id"])
    moved = proposals.move(proposal, 1, "Gotchas", "MERGE-LIST")
    assert proposals.move(moved, 1, "Decisions", "MERGE-LIST") == proposal
    review.write(moved, review.preview(moved))
    assert file.read_text().endswith("- Using Mongo\n\n## Gotchas\n\n- **Rejected:** Keeping carts in Redis 7\n")


def test_a_reviewer_makes_a_line_private_with_its_label(shop):
    shared(shop)
    (shop / "docs" / "project-memory.md").write_text(REJECTED)
    review = Review(kit.context(shop))
    proposal = proposals.switch(review.proposal(kit.propose(kit.Chat(shop, REVISION["quote"]), REVISION)["id"]), 1)
    review.write(proposal, review.preview(proposal))
    private = kit.memory_file(shop).with_name("project_shop_private.md")
    assert "- **Rejected:** Keeping carts in Redis 7\n" in private.read_text()


def test_a_dispute_holds_under_whichever_key_a_release_stored_it(shop):
    kit.memory_file(shop, REJECTED)
    kit.propose(kit.Chat(shop, "Look"), REVISION)
    kit.sql("UPDATE rows SET key = 'another' WHERE kind = 'dispute'")
    assert "Redis [disputed since" in kit.run("resume", cwd=shop).out
    keep = {"op": "keep", "target": REVISION["target"], "quote": "Redis is still out"}
    kit.propose(kit.Chat(shop, keep["quote"], at=time.time()), keep)
    assert not kit.rows("dispute")


def test_a_dispute_leaves_alone_a_rule_that_differs_by_a_sign(shop):
    kit.memory_file(shop, "## Rules\n\n- Never run `git add .`\n- Never run `git add *`\n")
    kit.propose(kit.Chat(shop, "Look"), {"op": "retire", "target": "Never run `git add .`", "quote": "nobody said so"})
    marked = [line for line in kit.run("resume", cwd=shop).out.splitlines() if "disputed" in line]
    assert ["git add ." in line for line in marked] == [True]


@pytest.mark.parametrize("claim", ["Rotated the keys", "Rotate the keys with `rotate.sh`"])
def test_a_to_do_that_is_finished_in_private_is_ticked_off_without_its_label(shop, claim):
    file = kit.memory_file(shop, "## Backlog\n\n**Open:**\n- [ ] Rotate the keys\n")
    kit.close(kit.Chat(shop, claim), kit.event(claim, op="complete", target="Rotate the keys", scope="private"))
    assert "\n- [x] Rotate the keys" in file.with_name("project_shop_private.md").read_text()


def test_a_line_that_was_revised_and_moved_at_once_keeps_its_label_through_revisions(shop):
    file = kit.memory_file(shop, REJECTED)
    kit.close(kit.Chat(shop, REVISION["quote"]), REVISION | {"topic": "storage"})
    again = kit.event("Keeping any state in Redis", op="revise", target="**Rejected:** Keeping carts in Redis 7")
    kit.close(kit.Chat(shop, again["quote"], at=time.time()), again)
    assert "- **Rejected:** Keeping any state in Redis\n" in file.with_name("project_shop_storage.md").read_text()


def test_the_budget_chooses_a_topic_by_the_label(shop):
    file = kit.memory_file(shop, REJECTED)
    kit.close(kit.Chat(shop, "No to Oracle"), kit.event("No to Oracle", topic="rejected"))
    kit.configure("memory_lines = 4")
    kit.close(kit.Chat(shop, "Prices exclude tax"), kit.event("Prices exclude tax"))
    assert "Using Mongo" in file.with_name("project_shop_rejected.md").read_text()


def test_a_revision_that_was_rejected_with_its_label_stays_rejected(shop):
    kit.memory_file(shop, REJECTED)
    review = Review(kit.context(shop))
    moving = kit.propose(kit.Chat(shop, REVISION["quote"]), REVISION | {"topic": "storage"})
    review.save(proposals.reject(review.proposal(moving["id"]), 1))
    [dropped] = kit.propose(kit.Chat(shop, REVISION["quote"]), REVISION)["dropped"]
    assert dropped["reason"] == "you rejected this for good"


def test_a_dispute_holds_once_the_move_that_added_a_label_is_undone(shop):
    kit.memory_file(shop, REJECTED)
    kit.close(kit.Chat(shop, "Tidy up"), {"op": "move", "target": "Using Mongo", "topic": "storage"})
    kit.propose(kit.Chat(shop, "Look", at=time.time()), {"op": "retire", "target": "Using Mongo", "quote": "unsaid"})
    assert kit.run("undo", cwd=shop).code == 0
    assert "Mongo [disputed since" in kit.run("resume", cwd=shop).out
