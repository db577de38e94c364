import pytest

from tests.tui.driver import LARGE, MEMORY, SMALL, reviewing, reviewing_sample, synchronous

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "140x40"])


@both_sizes
@synchronous
async def test_moving_and_ticking(backend, size):
    async with reviewing_sample(backend, size) as user:
        await user.press("j", "down")
        assert user.cursor.startswith("> [x] + Rotate signing keys")
        await user.press("k", "space")
        assert user.cursor.startswith("> [ ] ✓ Add OAuth support")
        assert "2 of 4 selected" in user.lines[0]
        assert "w write 2" in user.lines[-1]
        await user.press("a")
        assert user.ticked == [1, 2, 3]
        await user.press("a")
        assert user.ticked == [1]
        await user.rest()
        assert "17 → 17 lines" in user.row("project_shop.md")
        await user.press("up")
        assert "Deployed: production" in user.cursor
    assert backend.text == MEMORY


@both_sizes
@synchronous
async def test_a_rejected_change_stays_out_of_its_group_until_restored(backend, size):
    async with reviewing_sample(backend, size) as user:
        await user.press("j", "x", "a", "a")
        assert user.ticked == [1, 3]
        assert user.cursor.startswith("> [-] ✓ Add OAuth support")
        assert "Rejected: it will not be offered again" in user.screen
        await user.press("x")
        assert user.cursor.startswith("> [ ] ✓ Add OAuth support")
        await user.press("x", "q")
    assert [change.n for change in backend.saved[0].changes if change.rejected] == [2]


@both_sizes
@synchronous
async def test_edited_and_moved_wording_is_what_gets_written(backend, size):
    async with reviewing_sample(backend, size) as user:
        await user.burst("j", "j", "e", *["backspace"] * 9, *"weekly [q]")
        assert user.row("keys weekly [q]").count("│") >= 2
        await user.press("enter")
        assert "Before your edit: Rotate signing keys quarterly" in user.screen
        await user.press("m")
        assert any(text.startswith("> Backlog") for text in user.styled("reverse"))
        await user.press("k", "j", "j", "enter")
        assert "Rotate signing keys" in user.below("Decisions")
        assert "Rotate signing keys weekly" in user.cursor
        await user.press("w", "enter")
    assert backend.text.endswith("- Prices are stored in cents\n- Rotate signing keys weekly [q]\n")


@synchronous
async def test_empty_wording_is_refused_and_escape_changes_nothing(backend):
    proposal = backend.sample()
    async with reviewing(proposal, backend) as user:
        await user.press("e", "ctrl+u", "enter")
        assert "The wording cannot be empty." in user.screen
        await user.press("escape", "m", "j", "escape", "q")
    assert backend.saved == [proposal]


@synchronous
async def test_a_key_that_does_not_apply_says_why(backend):
    async with reviewing_sample(backend) as user:
        for keys, why in [
            (["j", "e"], "Only a new or revised line"),
            (["m"], "Only a new or revised line"),
            (["v"], "no conversation to show"),
            (["end", "x"], "Move to a change first."),
            (["space", "j", "e"], "Rescue it first."),
            (["j", "space"], "nothing to rescue: already known"),
        ]:
            await user.burst(*keys)
            assert why in user.lines[-2]
        await user.press("k")
        assert "nothing to rescue" not in user.screen
        assert user.ticked == [1, 2, 3]


@both_sizes
@synchronous
async def test_rescuing_what_was_not_saved(backend, size):
    async with reviewing_sample(backend, size) as user:
        assert "flaky" not in user.screen
        await user.press("end", "space", "j")
        assert user.cursor.rstrip() == "> • The cart test is flaky · not durable"
        assert "durable ✗" in user.screen
        assert "specific" not in user.screen
        await user.press("space")
        assert user.cursor.startswith("> [x] + The cart test is flaky")
        assert "! rescued: not durable" in user.screen
        await user.press("w", "enter")
    assert backend.text.endswith("## Gotchas\n- The cart test is flaky\n")


@both_sizes
@synchronous
async def test_reading_the_turns_the_whole_file_and_the_help(backend, size):
    async with reviewing_sample(backend, size) as user:
        main_screen = user.screen
        await user.press("v")
        assert "The release job has finished." in user.screen
        assert "▌ Good, v2.3 is live in prod now." in user.screen
        assert user.styled("underline") == ["v2.3 is live in prod"]
        await user.press("escape", "d")
        assert "   # shop" in user.screen
        assert " + - Deployed: production (v2.3)" in user.screen
        await user.press("end")
        assert "Prices are stored in cents" in user.screen
        await user.press("q", "question_mark")
        assert "reject for good" in user.screen
        assert "more" not in user.lines[-1]
        await user.press("question_mark")
        assert user.screen == main_screen
    assert not backend.saved


@synchronous
async def test_the_file_diff_of_an_unticked_change_shows_what_it_would_do(backend):
    async with reviewing(backend.proposal(backend.sample().changes[3]), backend) as user:
        await user.press("d")
        assert "if this were ticked" in user.lines[0]
        assert "+ - Postgres 16 on Neon" in user.screen
        assert user.ticked == []


@synchronous
async def test_the_diff_of_a_long_file_opens_at_its_first_change(backend):
    backend.edit_by_hand("## Status", "- A library\n" * 60 + "## Status")
    async with reviewing_sample(backend) as user:
        await user.press("d")
        await user.rest()
        assert "+ - Deployed: production (v2.3)" in user.screen
        await user.press("home")
        assert "# shop" in user.screen


@synchronous
async def test_a_folded_file_is_toggled_as_one(backend):
    async with reviewing_sample(backend) as user:
        await user.press("left", "a")
        assert "0 of 3 changes" in user.cursor
        await user.press("a")
        assert user.cursor.startswith("▸ project_shop.md")
        assert "3 of 3 changes" in user.cursor
        assert "OAuth" not in user.screen
        await user.press("right")
        assert "Deployed: production" in user.cursor


@both_sizes
@synchronous
async def test_the_mouse_selects_ticks_folds_and_moves(backend, size):
    async with reviewing_sample(backend, size) as user:
        await user.click("Postgres 16")
        assert "Postgres 16" in user.cursor
        assert "PostgreSQL 16.2" in user.screen
        assert user.ticked == [1, 2, 3]
        await user.click("[x] ✓")
        assert user.ticked == [1, 3]
        await user.press("end")
        await user.click("Not saved")
        await user.rest()
        assert "The cart test is flaky" in user.screen
        await user.click("Rotate")
        await user.press("m")
        await user.click("Decisions")
        assert user.app.state.proposal.changes[2].section == "Decisions"
