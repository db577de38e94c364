"""Shared and private lines in the review, and the key that switches one."""

import pytest

from session_close.review import proposals
from session_close.review.approval import Review
from tests import kit
from tests.kit import event
from tests.tui.driver import LARGE, reviewing, synchronous


def opened(teammate, *events):
    review = Review(kit.context(teammate.root))
    return review.proposal(teammate.propose(*events)["id"]), review


@synchronous
async def test_one_key_makes_a_line_private(ben):
    with ben.at_home():
        async with reviewing(*opened(ben, event("Orders are immutable")), LARGE) as user:
            assert "project-memory.md (shared)" in user.screen
            await user.press("end")
            assert "make private" in user.screen
            await user.press("s")
            assert "project_shop_private.md (private)" in user.screen
            assert "immutable" in user.cursor
            await user.press("w")
            await user.rest()
            await user.press("enter")
    assert "- Orders are immutable" in ben.never_shared.read_text()
    assert "project_shop_private.md" in ben.private.with_name("MEMORY.md").read_text()
    assert ben.git("status", "--porcelain") == ""


@synchronous
async def test_status_cannot_be_shared(ben):
    with ben.at_home():
        async with reviewing(*opened(ben, event("Version 2 is out", type="STATUS_CHANGE")), LARGE) as user:
            await user.press("end", "s")
            assert "Status is never shared" in user.screen


@synchronous
async def test_a_revised_private_line_can_be_shared(ben):
    ben.close(event("Tests need Docker 24", scope="private"))
    revision = event("Tests need Docker 26", op="revise", target="Tests need Docker 24")
    with ben.at_home():
        proposal, review = opened(ben, revision)
        assert proposals.switch(proposals.switch(proposal, 1), 1).changes[0].to_file == ""
        async with reviewing(proposal, review, LARGE) as user:
            await user.press("s")
            assert "→ shared" in user.cursor
            await user.press("w")
            await user.rest()
            await user.press("enter")
    assert "Docker" not in ben.never_shared.read_text()
    assert "- Tests need Docker 26" in ben.shared.read_text()


def test_a_shared_line_that_is_moved_to_status_becomes_private(ben):
    with ben.at_home():
        proposal, review = opened(ben, event("Orders are immutable"))
        moved = proposals.move(proposal, 1, "Status", "REPLACE")
        assert str(ben.shared) not in [edit.path for edit in review.preview(moved).edits]


@synchronous
async def test_the_set_up_and_the_moves_are_reviewed_together(ana):
    with ana.at_home():
        review = Review(kit.context(ana.root))
        async with reviewing(review.proposal(ana.run("share", "--json").json["id"]), review, LARGE) as user:
            assert "[ ]" in user.row("Read `docs/project-memory.md`")
            assert "[x]" in user.row("6 lines to project-memory.md")
            await user.press("w")
            await user.rest()
            await user.press("enter")
    assert "in cents" in ana.shared.read_text()


@pytest.mark.parametrize("heading", ["Status", "Radar"])
def test_a_revision_that_is_moved_to_status_cannot_be_shared(ben, heading):
    ben.close(event("Tests need Docker 24", scope="private"))
    with ben.at_home():
        proposal, _ = opened(ben, event("Tests need Docker 26", op="revise", target="Tests need Docker 24"))
    moved = proposals.move(proposal, 1, heading, "REPLACE")
    assert proposals.why_it_cannot_switch(moved, moved.changes[0]) == "Status is never shared."
