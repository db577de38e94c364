"""Ana moves a shared line to a topic, while Ben edits or retires it where it stood."""

import pytest

from tests import kit

MERGE = ("pull", "--no-rebase", "--no-edit")
REBASE = ("pull", "--rebase")
PRICES = "- Prices are stored in cents\n"
CARTS = "- Carts expire after 30 days\n  - Guests' carts too\n"


def move(teammate, line):
    event = {"op": "move", "target": line.splitlines()[0].removeprefix("- "), "topic": "money"}
    with teammate.at_home():
        kit.close(kit.Chat(teammate.root, "Tidy up"), event)
    assert line in topic(teammate).read_text()


def topic(teammate):
    return teammate.root / "docs/project-memory/money.md"


def diverge(ana, ben, old, new, puller="ben"):
    """Return the one who has yet to pull the other's commit."""
    move(ana, old)
    ben.edit(old, new)
    first, second = (ana, ben) if puller == "ben" else (ben, ana)
    first.publish()
    second.commit()
    return second


def is_reported(teammate):
    return "moved this line here" in teammate.run("doctor").out


@pytest.mark.parametrize("puller", ["ana", "ben"])
@pytest.mark.parametrize("pull", [MERGE, REBASE])
def test_a_retired_line_is_found_after_a_clean_merge(ana, ben, pull, puller):
    one = diverge(ana, ben, PRICES, "", puller)
    assert one.tries(*pull)
    assert is_reported(one)
    assert one.run("resolve").code == 1
    result = one.run("resolve", "--yes")
    assert (result.code, "git add docs/project-memory/money.md" in result.out) == (0, True)
    assert "cents" not in one.run("show").out
    assert not is_reported(one)


@pytest.mark.parametrize(
    ("pull", "puller", "has_driver"),
    [(MERGE, "ben", False), (MERGE, "ana", True), (REBASE, "ben", True), (REBASE, "ana", True)],
)
@pytest.mark.parametrize(
    ("old", "new"), [(PRICES, PRICES.replace("in", "in whole")), (CARTS, CARTS.replace("too", "after a week"))]
)
def test_an_edit_follows_the_line_to_its_topic(ana, ben, pull, puller, has_driver, old, new):
    if has_driver:
        ben.run("share", "--yes")
    one = diverge(ana, ben, old, new, puller)
    assert not one.tries(*pull)
    assert one.run("resolve", "--yes").code == 0
    assert topic(one).read_text().endswith(f"## Decisions\n\n{new}")
    assert one.shared.read_text() == one.git("show", "origin/main~:docs/project-memory.md").replace(old, "") + "\n"


@pytest.mark.parametrize("command", [("cherry-pick",), ("merge", "--squash")])
def test_an_edit_follows_the_line_in_a_cherry_pick_or_a_squash(ana, ben, command):
    diverge(ana, ben, PRICES, PRICES.replace("in", "in whole"))
    ben.git("fetch")
    assert not ben.tries(*command, "origin/main")
    assert ben.run("resolve", "--yes").code == 0
    assert topic(ben).read_text().endswith("\n\n- Prices are stored in whole cents\n")


def test_an_edit_that_was_kept_by_hand_takes_the_place_of_the_moved_line(ana, ben):
    diverge(ana, ben, PRICES, PRICES.replace("in", "in whole"))
    assert not ben.tries(*MERGE)
    ben.git("checkout", "--ours", str(ben.shared))
    ben.commit()
    assert ben.run("resolve", "--yes").code == 0
    assert [line for line in ben.run("show").out.splitlines() if "cents" in line] == [
        "- Prices are stored in whole cents"
    ]


def test_an_edit_that_was_turned_down_by_hand_stays_out(ana, ben):
    diverge(ana, ben, PRICES, PRICES.replace("in", "in whole"))
    assert not ben.tries(*MERGE)
    ben.git("checkout", "--theirs", str(ben.shared))
    ben.commit()
    assert ben.run("resolve", "--yes").out.startswith("No memory file")


def test_a_move_within_the_file_meets_an_edit_although_the_file_was_edited_by_hand(ana, ben):
    ana.edit(PRICES, "")
    ana.edit("timeout\n", "timeout\n" + PRICES)
    ana.publish()
    ben.edit("in cents", "in whole cents")
    ben.commit()
    assert not ben.tries(*MERGE)
    ben.edit("OAuth", "OAuth 2")
    assert ben.run("resolve", "--yes").code == 0
    assert [line for line in ben.shared.read_text().splitlines() if "cents" in line or "OAuth" in line] == [
        "- [x] Add OAuth 2",
        "- Prices are stored in whole cents",
    ]


def test_a_teammate_finds_it_too_until_the_line_is_written_again(ana, ben):
    diverge(ana, ben, PRICES, "")
    assert ben.tries(*MERGE)
    ben.git("push")
    ana.git("pull")
    assert is_reported(ana)
    ana.run("resolve", "--yes")
    ana.commit()
    ana.git("revert", "--no-edit", "HEAD")
    assert PRICES in topic(ana).read_text()
    assert not is_reported(ana)


def test_check_reports_a_retired_line_and_the_next_close_removes_it(ana, ben):
    diverge(ana, ben, PRICES, "")
    assert ben.tries(*MERGE)
    checked = ben.run("check")
    assert (checked.code, "money.md" in checked.out) == (1, True)
    ben.decide("Orders are immutable")
    assert "cents" not in ben.run("show").out
    assert ben.run("check").code == 0


def test_a_moved_line_that_the_other_side_left_alone_stays(ana, ben):
    move(ana, PRICES)
    ana.publish()
    ben.edit("twice", "three times")
    ben.commit()
    assert ben.tries(*MERGE)
    assert ben.run("resolve", "--yes").out.startswith("No memory file")


@pytest.mark.parametrize("new", ["", PRICES.replace("in", "in whole")])
def test_a_line_that_moved_with_its_label_meets_the_other_sides_change(ana, ben, new):
    ana.edit(CARTS + PRICES, f"**Rejected:**\n{CARTS}{PRICES}")
    ana.publish()
    ben.git("pull")
    with ana.at_home():
        kit.close(kit.Chat(ana.root, "Tidy up"), {"op": "move", "target": PRICES[2:-1], "topic": "money"})
    ana.publish()
    ben.edit(PRICES, new)
    ben.commit()
    ben.tries(*MERGE)
    assert ben.run("resolve", "--yes").code == 0
    lines = [line for line in ben.run("show").out.splitlines() if "cents" in line]
    assert lines == ["- **Rejected:** Prices are stored in whole cents"] * bool(new)


@pytest.mark.parametrize("new", ["", "Region: Frankfurt West\n"])
def test_one_field_of_a_paragraph_is_followed(ana, ben, new):
    ana.edit("## Gotchas\n", "## Setup\n\nOwner: Ops\nRegion: Frankfurt\nQueue: Rabbit\n\n## Gotchas\n")
    ana.publish()
    ben.git("pull")
    diverge(ana, ben, "Region: Frankfurt\n", new).tries(*MERGE)
    assert ben.run("resolve", "--yes").code == 0
    assert [line for line in ben.run("show").out.splitlines() if "Region" in line] == new.splitlines()


def test_a_moved_line_stays_if_its_whole_rewrite_was_turned_down(ana, ben):
    assert not diverge(ana, ben, PRICES, "- Money is a Decimal\n").tries(*MERGE)
    ben.git("checkout", "--theirs", str(ben.shared))
    ben.commit()
    assert not is_reported(ben)


def test_undo_deletes_a_topic_that_only_another_branch_made_too(ben):
    writes = []
    for branch, claim in (("one", "Orders live in Postgres"), ("two", "Refunds take a week")):
        ben.git("checkout", "-b", branch, "main")
        with ben.at_home():
            writes.append(kit.close(kit.Chat(ben.root, claim, branch=branch), kit.event(claim, topic="money"))["id"])
        ben.commit()
    ben.git("checkout", "one")
    assert (ben.run("undo", writes[0]).code, topic(ben).exists()) == (0, False)
