"""Merging two teammates' closes: with the driver, and afterwards with `resolve`."""

import pytest

from tests.kit import event

PULLS = [("pull", "--no-rebase", "--no-edit"), ("pull", "--rebase")]


def both_add(ana, ben):
    # On one subject, both land on one spot.
    ana.decide("Orders are immutable, with their prices")
    ana.publish()
    ben.decide("Invoices go out by email, with their prices")
    ben.commit()


def both_add_and_edit_one_line(ana, ben):
    ana.edit("in cents", "in whole cents")
    ben.edit("in cents", "as decimals")
    both_add(ana, ben)


def has_both_additions(teammate):
    text = teammate.shared.read_text()
    return text.count("Orders are immutable") == text.count("Invoices go out by email") == 1


def has_markers(teammate):
    return "<<<<<<<" in teammate.shared.read_text()


@pytest.mark.parametrize("pull", PULLS)
def test_with_the_driver_two_closes_merge_cleanly(ana, ben, pull):
    ben.run("share", "--yes")
    both_add(ana, ben)
    assert ben.tries(*pull)
    assert has_both_additions(ben)
    assert not has_markers(ben)


@pytest.mark.parametrize("has_driver", [True, False])
def test_two_teammates_start_the_same_topic(ana, ben, has_driver):
    if has_driver:
        ben.run("share", "--yes")
    ana.close(event("Releases are signed", topic="deploy"))
    ana.publish()
    ben.close(event("Deploys need the VPN", topic="deploy"))
    ben.commit()
    assert ben.tries(*PULLS[0]) == has_driver
    assert ben.run("resolve", "--yes").code == 0
    text = (ben.root / "docs/project-memory/deploy.md").read_text()
    assert text.endswith("# deploy\n\n## Decisions\n\n- Deploys need the VPN\n- Releases are signed\n")


@pytest.mark.parametrize("pull", PULLS)
def test_resolve_merges_from_the_index_and_can_be_undone(ana, ben, pull):
    both_add(ana, ben)
    assert not ben.tries(*pull)
    conflicted = ben.shared.read_bytes()
    assert ben.run("resolve").code == 1
    assert ben.shared.read_bytes() == conflicted

    result = ben.run("resolve", "--yes")
    assert result.code == 0
    assert "git add docs/project-memory.md" in result.out
    assert has_both_additions(ben)
    assert not has_markers(ben)
    assert ben.run("undo").code == 0
    assert ben.shared.read_bytes() == conflicted


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("pull", PULLS)
def test_two_edits_of_one_line_go_to_the_review(ana, ben, pull, style, committed):
    both_add_and_edit_one_line(ana, ben)
    assert not ben.tries("-c", f"merge.conflictStyle={style}", *pull)
    if committed:
        ben.commit()
    assert ben.run("resolve", "--yes").code == 1
    assert has_both_additions(ben)

    [proposal] = ben.run("review", "--json").json["proposals"]
    numbers = {change["after"]: change["n"] for change in proposal["changes"] if not change["selected"]}
    assert numbers.keys() == {"Prices are stored in whole cents", "Prices are stored as decimals"}
    assert ben.run("apply", proposal["id"], "--only", numbers["Prices are stored as decimals"]).code == 0
    assert not has_markers(ben)
    assert "cents" not in ben.shared.read_text()
    assert ben.run("resolve", "--yes").out.startswith("No memory file")


def test_an_edit_made_by_hand_during_the_conflict_stays(ana, ben):
    both_add(ana, ben)
    assert not ben.tries(*PULLS[0])
    ben.edit("- [ ] Rotate the signing keys\n", "")
    assert ben.run("resolve", "--yes").code == 0
    assert has_both_additions(ben)
    assert "Rotate" not in ben.shared.read_text()


RULE = "- Never run `make reset` on a shared database\n"
GOTCHA = "- `payments.py` retries twice on a timeout\n"
BY_HAND = {
    "a removed line typed back": ("- [x] Add OAuth\n", "- [x] Add OAuth\n- [ ] Rotate the signing keys\n"),
    "a line repeated": (GOTCHA, GOTCHA + RULE),
    "a blank line": ("\n## Gotchas", "\n\n## Gotchas"),
    "two lines swapped": ("## Gotchas\n\n" + GOTCHA, GOTCHA + "\n## Gotchas\n"),
}


@pytest.mark.parametrize("by_hand", BY_HAND)
@pytest.mark.parametrize("pull", PULLS)
def test_only_the_markers_go_from_a_file_that_was_edited_by_hand(ana, ben, pull, by_hand):
    ana.edit("- [ ] Rotate the signing keys\n", "")
    both_add(ana, ben)
    assert not ben.tries(*pull)
    ben.edit(*BY_HAND[by_hand])
    lines = ben.shared.read_text().splitlines()
    assert ben.run("resolve", "--yes").code == 0
    assert ben.shared.read_text().splitlines() == [line for line in lines if not line.startswith(("<", "=", ">"))]


def test_a_line_typed_back_inside_the_markers_stays(ana, ben):
    ana.edit("- [ ] Rotate the signing keys\n", "")
    ana.edit("- [x] Add OAuth\n", "- [ ] Add passkeys\n- [x] Add OAuth\n")
    ana.publish()
    ben.edit("- [x] Add OAuth\n", "- [ ] Add SSO\n- [x] Add OAuth\n")
    ben.commit()
    assert not ben.tries(*PULLS[0])
    ben.edit("- [ ] Add SSO\n", "- [ ] Add SSO\n- [ ] Rotate the signing keys\n")
    ben.run("resolve", "--yes")
    assert ben.shared.read_text().count("Rotate the signing keys") == 1


def test_windows_line_ends_stay(ana, ben):
    both_add(ana, ben)
    ben.git("config", "core.autocrlf", "true")
    assert not ben.tries(*PULLS[0])
    assert ben.run("resolve", "--yes").code == 0
    data = ben.shared.read_bytes()
    assert data.count(b"\n") == data.count(b"\r\n")


@pytest.mark.parametrize("theirs", ["- Invoices go out by email\n", "- Orders are mutable\n", ""])
def test_with_no_ancestor_the_sides_are_left_to_the_review(ben, theirs):
    ben.edit("cents\n", f"cents\n<<<<<<< a\n- Orders are immutable\n=======\n{theirs}>>>>>>> b\n")
    before = ben.shared.read_bytes()
    assert (ben.run("resolve", "--yes").code, ben.shared.read_bytes()) == (1, before)
    [proposal] = ben.run("review", "--json").json["proposals"]
    assert ben.run("apply", proposal["id"], "--all").code == 0
    assert f"cents\n- Orders are immutable\n{theirs}\n" in ben.shared.read_text()


def commit_the_markers_of_a_squash(ben):
    ben.git("fetch")
    ben.git("branch", "theirs", "@{upstream}")
    assert not ben.tries("merge", "--squash", "theirs")
    ben.commit()


@pytest.mark.parametrize("since", [("branch",), ("branch", "-D", "theirs"), ("branch", "-f", "theirs", "HEAD^")])
def test_two_rewordings_with_no_word_in_common_stay_a_conflict_after_a_squash(ana, ben, since):
    ana.edit("Prices are stored in cents", "Money is an integer")
    ana.publish()
    ben.edit("Prices are stored in cents", "Amounts use `Decimal`")
    ben.commit()
    commit_the_markers_of_a_squash(ben)
    ben.git(*since)
    before = ben.shared.read_bytes()
    assert (ben.run("resolve", "--yes").code, ben.shared.read_bytes()) == (1, before)


def test_two_additions_are_combined_after_a_squash_whose_branch_is_still_there(ana, ben):
    both_add(ana, ben)
    commit_the_markers_of_a_squash(ben)
    assert ben.run("resolve", "--yes").code == 0
    assert has_both_additions(ben)


def test_half_resolved_markers_are_left_alone(ben):
    ben.edit("cents\n", "cents\n<<<<<<< a\n- Orders are immutable\n")
    before = ben.shared.read_bytes()
    result = ben.run("resolve", "--yes")
    assert (result.code, ben.shared.read_bytes()) == (1, before)
    assert "by hand" in result.err
