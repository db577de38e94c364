"""Moves and merges in the review, on proposals that a real close made."""

import pytest

from session_close.review.approval import Review
from tests import kit
from tests.tui.driver import LARGE, reviewing, synchronous

MEMORY = """\
# shop

## Decisions

- Deploys need the VPN
- Carts live in Redis 7
- Sessions live in Redis 7

## Gotchas

- Deploys time out after ten minutes
"""
MOVES = [
    {"op": "move", "target": "Deploys need the VPN", "topic": "deploy"},
    {"op": "move", "target": "Deploys time out after ten minutes", "topic": "deploy"},
]
MERGE = {
    "op": "merge",
    "targets": ["Carts live in Redis 7", "Sessions live in Redis 7"],
    "claim": "Carts and sessions live in Redis 7",
}
GROUP = "→ 2 lines to project_shop_deploy.md"


@pytest.fixture
def file(shop):
    return kit.memory_file(shop, MEMORY)


def review(shop, *events):
    proposed = kit.propose(kit.Chat(shop, "Tidy up"), *events)
    backend = Review(kit.context(shop))
    return reviewing(backend.proposal(proposed["id"]), backend, LARGE)


@synchronous
async def test_the_moves_to_one_file_are_one_row_and_two_keys(shop, file):
    async with review(shop, *MOVES) as user:
        assert f"[x] {GROUP}" in user.cursor
        assert user.screen.count("[x]") == 1
        await user.press("space")
        assert user.ticked == []
        await user.press("space", "w")
        assert "project_shop_deploy.md  new" in user.screen
        await user.press("enter")
    assert "Deploys" not in file.read_text()
    assert file.with_name("project_shop_deploy.md").read_text().count("- Deploys") == 2


@synchronous
async def test_unfolded_moves_are_ticked_one_by_one(shop, file):
    async with review(shop, *MOVES) as user:
        await user.press("right", "j", "space", "left")
        assert f"[/] {GROUP}" in user.cursor
        assert user.ticked == [2]
        await user.click("[/]")
        assert user.ticked == [1, 2]


@synchronous
async def test_a_move_has_no_type_and_is_labelled_as_a_move(shop, file):
    async with review(shop, *MOVES) as user:
        await user.press("right", "j")
        assert "\n move · MERGE-LIST" in user.screen


@synchronous
async def test_the_file_diff_of_moves_covers_their_destination(shop, file):
    async with review(shop, *MOVES) as user:
        await user.press("d")
        assert "- - Deploys need the VPN" in user.screen
        assert "+ - Deploys need the VPN" in user.screen


@synchronous
async def test_a_conflict_shows_on_the_folded_row(shop, file):
    async with review(shop, *MOVES) as user:
        file.write_text(MEMORY.replace("need the VPN", "are open to all"))
        await user.press("w")
        assert "! conflict" in user.below(GROUP)


@synchronous
async def test_a_merge_is_one_row_with_every_old_line_in_its_details(shop, file):
    async with review(shop, MERGE) as user:
        assert "& Carts and sessions live in Redis 7" in user.cursor
        for line in "- Carts live in Redis 7", "- Sessions live in Redis 7", "+ Carts and sessions live in Redis 7":
            assert line in user.screen


@synchronous
async def test_the_file_diff_of_a_merge_covers_the_files_of_its_lines(shop, file):
    kit.close(kit.Chat(shop, "Move it"), {"op": "move", "target": "Sessions live in Redis 7", "topic": "cache"})
    async with review(shop, MERGE) as user:
        await user.press("d")
        assert "project_shop_cache.md" in user.screen
        assert "- - Sessions live in Redis 7" in user.screen


@synchronous
async def test_a_revision_that_moves_says_in_its_row_where_to(shop, file):
    revision = kit.event("Carts live in Redis 8", "Tidy up", op="revise", target="Carts live in Redis 7")
    async with review(shop, revision | {"section": "gotchas"}) as user:
        assert "→ Gotchas" in user.row("Carts live in Redis 8")
