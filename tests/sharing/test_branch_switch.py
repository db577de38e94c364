"""`apply` and `undo` when another branch is checked out than the one that the proposal or the write was made on."""

import pytest

from tests import kit
from tests.kit import Chat, commit, event, git, run

MEMORY = "## Decisions\n\n- Prices are stored in cents\n- Orders are immutable\n"
CLAIM = "Invoices go out by email"
RETIREMENT = event("Orders can be edited", op="retire", target="Orders are immutable")


@pytest.fixture(params=["shared", "named"])
def tracked(request, shop, monkeypatch):
    """A committed memory file, with `feature` checked out. The branch `old` is from before it."""
    monkeypatch.chdir(shop)
    git(shop, "branch", "old")
    if request.param == "shared":
        kit.memory_file(shop, MEMORY)
        run("share", "NOTES.md", "--yes")
    else:
        (shop / "NOTES.md").write_text(MEMORY)
        decision = event("Tests run in CI")
        kit.close(Chat(shop, decision["quote"]), decision, options=("--memory-file", "NOTES.md"))
    commit(shop, "Keep the memory here")
    git(shop, "switch", "-c", "feature")
    return shop / "NOTES.md"


def propose(shop, one=None):
    one = one or event(CLAIM)
    return kit.propose(Chat(shop, one["quote"], branch="feature"), one)["id"]


def commit_a_line(shop, tracked):
    commit(shop, "Note the clock", {tracked.name: tracked.read_text() + "\n## Gotchas\n\n- The CI clock runs ahead\n"})


@pytest.mark.parametrize("elsewhere", [("old",), ("main",), ("--detach", "main")])
def test_apply_waits_for_the_branch_that_has_its_own_copy(shop, tracked, elsewhere):
    commit_a_line(shop, tracked)
    proposal = propose(shop)
    git(shop, "switch", *elsewhere)
    refused = run("apply", proposal)
    assert (refused.code, "feature" in refused.err) == (1, True)
    assert git(shop, "status", "--porcelain") == ""
    git(shop, "switch", "feature")
    assert run("apply", proposal).code == 0
    assert CLAIM in tracked.read_text()


@pytest.mark.parametrize(
    "commands",
    [
        [("switch", "-c", "next")],
        [("branch", "-m", "renamed")],
        [("switch", "main"), ("merge", "feature")],
        [("switch", "main"), ("branch", "-D", "feature")],
    ],
)
def test_apply_goes_ahead_where_the_work_went(shop, tracked, commands):
    commit_a_line(shop, tracked)
    proposal = propose(shop)
    for command in commands:
        git(shop, *command)
    tracked.write_text(tracked.read_text().replace("cents", "whole cents"))
    if "merge" in commands[-1]:
        commit(shop, "Be exact")
    assert run("apply", proposal).code == 0
    assert CLAIM in tracked.read_text()


def test_apply_goes_ahead_once_uncommitted_lines_went_to_a_new_branch(shop, tracked):
    tracked.write_text(tracked.read_text().replace("cents", "whole cents"))
    proposal = propose(shop)
    git(shop, "switch", "-c", "next")
    commit(shop, "Be exact")
    assert run("apply", proposal).code == 0


def test_a_private_line_is_applied_on_any_branch(shop, tracked):
    proposal = propose(shop, event(CLAIM, scope="private"))
    git(shop, "switch", "old")
    assert run("apply", proposal).code == 0
    assert CLAIM in kit.memory_file(shop).with_name("project_shop_private.md").read_text()


@pytest.mark.parametrize("elsewhere", ["old", "main"])
@pytest.mark.parametrize("change", [event(CLAIM), RETIREMENT])
def test_undo_names_the_branch_that_has_the_write(shop, tracked, change, elsewhere):
    before = tracked.read_text()
    write = propose(shop, change)
    assert run("apply", write, "--only", 1).code == 0
    commit(shop, "Close")
    git(shop, "switch", elsewhere)
    refused = run("undo", write)
    assert (refused.code, "Check out feature" in refused.err) == (1, True)
    git(shop, "switch", "feature")
    assert run("undo", write).code == 0
    assert tracked.read_text() == before


@pytest.mark.parametrize("how", ["uncommitted", "merged", "squashed", "thrown away"])
@pytest.mark.parametrize("change", [event(CLAIM), RETIREMENT])
def test_undo_goes_ahead_where_the_write_went(shop, tracked, change, how):
    before = tracked.read_text()
    write = propose(shop, change)
    assert run("apply", write, "--only", 1).code == 0
    if how != "uncommitted":
        commit(shop, "Close")
    git(shop, "switch", "main")
    if how == "thrown away":
        git(shop, "branch", "-D", "feature")
    elif how != "uncommitted":
        git(shop, "merge", "--squash" if how == "squashed" else "--ff", "feature")
        commit(shop, "Take the feature")
    assert run("undo", write).code == 0
    assert tracked.read_text() == before
