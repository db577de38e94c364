"""What a line says once it is finished, and that it can be due again."""

import pytest

from tests.kit import Chat, close, event, memory_file, propose, run, stated

GUESS = "Mails arrive twice; suspected: two workers"
CAUSE = "Mails arrived twice because the webhook was retried"


@pytest.mark.parametrize(
    ("to_do", "kind", "claim", "finished"),
    [
        (GUESS, "TROUBLESHOOTING", CAUSE, CAUSE),
        ("Add a PDF export", "IMPLEMENTATION", "The PDF export works", "Add a PDF export"),
        ("Add a PDF export", "IMPLEMENTATION", "Done with WeasyPrint", "Add a PDF export — Done with WeasyPrint"),
        ("PDF export", "IMPLEMENTATION", "PDF export stops at 50 pages", "PDF export stops at 50 pages"),
    ],
)
def test_a_completion_keeps_a_claim_that_says_more(shop, to_do, kind, claim, finished):
    before = f"## Backlog\n- [ ] {to_do}\n  - Asked for by support\n- [ ] Later\n"
    file = memory_file(shop, before)
    proposal = close(Chat(shop, claim), event(claim, type=kind, op="complete", target=to_do))
    assert [(change["op"], change["after"]) for change in proposal["changes"]] == [("complete", finished)]
    assert file.read_text() == before.replace(f"[ ] {to_do}", f"[x] {finished}")
    run("undo", cwd=shop)
    assert file.read_text() == before


def test_the_review_shows_both_texts_of_a_completion(shop):
    memory_file(shop, f"## Backlog\n- [ ] {GUESS}\n")
    proposal = propose(Chat(shop, CAUSE), event(CAUSE, type="TROUBLESHOOTING", op="complete", target=GUESS))
    assert f"- {GUESS}\n          ✓ {CAUSE}" in run("review", proposal["id"], cwd=shop).out


@pytest.mark.parametrize(
    ("section", "finished"),
    [
        ("Backlog", "- [x] {}"),
        ("Backlog", "- ✅ {}"),
        ("Backlog", "- [x] Spring release\n  - {}"),
        ("Rules", "- ~~{}~~"),
        ("Stack", "- ~~{}~~"),
    ],
)
@pytest.mark.parametrize("topic", ["", "_done"])
def test_a_finished_line_comes_back_once(shop, section, finished, topic):
    line = "Renew the TLS certificate"
    old = finished.format(line)
    file = memory_file(shop, "# shop\n").with_name(f"project_shop{topic}.md")
    file.write_text(f"## {section}\n{old}\n", "utf-8")
    close(Chat(shop, line), event(line, section=section))
    assert old in file.read_text("utf-8")
    assert memory_file(shop).read_text("utf-8").endswith((f"- {line}\n", f"- [ ] {line}\n"))
    assert "already in memory" in run("remember", line, "--section", section, "--yes", cwd=shop).out


def test_a_struck_rule_can_be_remembered_again_or_revised_back(shop):
    file = memory_file(shop, "## Rules\n- ~~Squash commits~~\n- ~~Sign tags~~\n")
    run("remember", "Squash commits", "--yes", cwd=shop)
    close(Chat(shop, "Sign tags"), event("Sign tags", op="revise", target="Sign tags"))
    assert file.read_text().endswith("- ~~Sign tags~~\n- Squash commits\n- Sign tags\n")


@pytest.mark.parametrize("section", ["Rules", "Features"])
def test_a_check_mark_that_approves_a_line_does_not_let_it_in_twice(shop, section):
    memory_file(shop, f"## {section}\n- ✅ Signed tags\n")
    assert propose(Chat(shop, "Signed tags"), event("Signed tags", section=section))["changes"] == []


def test_a_to_do_that_came_back_is_completed_by_its_text(shop):
    file = memory_file(shop, "## Backlog\n- [x] Renew the domain\n- [ ] Renew the domain\n")
    close(Chat(shop, "Renewed the domain"), event("Renewed the domain", op="complete", target="Renew the domain"))
    assert "[ ]" not in file.read_text()


@pytest.mark.parametrize(
    ("step", "outer"), [(1, {"op": "retire"}), (-1, {"op": "retire"}), (1, {"op": "revise", "section": "decisions"})]
)
def test_changes_to_a_line_and_to_one_below_it_do_not_block_the_write(shop, step, outer):
    memory_file(shop, "## Backlog\n\n- [ ] Ship refunds\n  - [ ] Write the refund mail\n")
    events = [
        event("Refunds are left to Stripe", target="Ship refunds", **outer),
        event("Write the refund mail", op="complete", target="Write the refund mail"),
    ][::step]
    proposal = close(Chat(shop, *(one["quote"] for one in events)), *events)
    assert [change["selected"] for change in stated(proposal)] == [True, False]


def test_an_equal_line_below_another_item_is_no_clash(shop):
    file = memory_file(shop, "## Backlog\n\n- [ ] Coupons\n  - [ ] Write tests\n- [ ] Refunds\n  - [ ] Write tests\n")
    retirement = event("Refunds are left to Stripe", op="retire", target="Refunds")
    completion = event("Write tests", op="complete", target="Write tests")
    close(Chat(shop, "Refunds are left to Stripe", "Write tests"), retirement, completion)
    assert file.read_text() == "## Backlog\n\n- [ ] Coupons\n  - [x] Write tests\n"
