import pytest

from session_close.errors import ConflictError, SessionCloseError
from session_close.model.event import Handoff
from tests.tui.stage import LARGE, MEMORY, SMALL, reviewing, synchronous


def failing(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize("size", [SMALL, LARGE])
@synchronous
async def test_w_shows_the_final_diff_and_enter_writes_it(desk, size):
    async with reviewing(desk.sample(), desk, size) as user:
        await user.press("enter", "w", "escape", "w")
        assert user.lines[0] == " Write 3 changes to 2 files?"
        assert "+ ## Status (Apr 13, 2026)" in user.screen
        await user.press("pagedown")
        assert "MEMORY.md  new" in user.screen
        assert desk.text == MEMORY
        await user.press("enter")
    assert user.app.return_value.changes == 3
    assert desk.text == (
        MEMORY.replace("Mar 2", "Apr 13")
        .replace("staging", "production (v2.3)")
        .replace("[ ] Add", "[x] Add")
        .replace("categories\n", "categories\n- [ ] Rotate signing keys quarterly\n")
    )


@pytest.mark.parametrize("keys", [["q"], ["ctrl+c"], ["w", "q"], ["e", "ctrl+c"], ["d", "ctrl+q"]], ids=" ".join)
@synchronous
async def test_leaving_keeps_the_choices_and_writes_nothing(desk, keys):
    async with reviewing(desk.sample(), desk) as user:
        await user.press("space", *keys)
    assert [change.n for change in desk.saved[0].selected] == [2, 3]
    assert (user.app.return_value, desk.written, desk.text) == (None, [], MEMORY)


@synchronous
async def test_keys_that_arrive_at_once_act_in_order_and_write_once(desk):
    async with reviewing(desk.sample(), desk) as user:
        await user.burst("e", *" EX", "backspace", "U", "enter", *"j jmj", "enter", "w", "enter", "w", "enter", "q")
    assert "- Deployed: production (v2.3) EU\n" in desk.text
    assert "- [ ] Add OAuth support" in desk.text
    assert desk.text.endswith("cents\n- Rotate signing keys quarterly\n")
    assert (len(desk.written), desk.saved) == (1, [])


@synchronous
async def test_writing_nothing_declines_the_changes(desk):
    async with reviewing(desk.proposal(desk.sample().changes[3]), desk) as user:
        await user.press("w")
        assert user.lines[0] == " No file will change"
        await user.press("enter")
    assert (user.app.return_value.files, len(desk.written), desk.text) == ((), 1, MEMORY)


@pytest.mark.parametrize("before_the_edit", [[], ["w"]], ids=["in the review", "in the final diff"])
@synchronous
async def test_a_hand_edit_marks_only_the_conflicting_row(desk, before_the_edit):
    async with reviewing(desk.sample(), desk) as user:
        await user.press("j", *before_the_edit)
        desk.edit_by_hand("staging", "canary")
        await user.burst(*([] if before_the_edit else ["w"]), "enter")
        assert not desk.written
        assert user.ticked == [2, 3]
        assert [line for line in user.lines if "! conflict" in line] == [user.row("[ ] ~ Deployed: production")]
        assert "Conflict: the line was changed or removed" in user.screen
        await user.press("w")
        assert "Left out because of a conflict: 1 change." in user.screen
        await user.press("enter")
    assert "- Deployed: canary\n" in desk.text
    assert "- [x] Add OAuth support\n" in desk.text


@synchronous
async def test_a_conflict_is_marked_on_opening_and_can_be_retried(desk):
    proposal = desk.sample()
    desk.edit_by_hand("staging", "canary")
    async with reviewing(proposal, desk) as user:
        assert "! conflict" in user.cursor
        assert "Unticked 1 conflicting change." in user.screen
        await user.press("space")
        await user.rest()
        assert user.ticked == [2, 3]
        desk.edit_by_hand("canary", "staging")
        await user.press("space")
        await user.rest()
        assert user.ticked == [1, 2, 3]
        assert "conflict" not in user.screen


@synchronous
async def test_a_harmless_hand_edit_needs_a_fresh_enter_on_the_new_diff(desk):
    async with reviewing(desk.sample(), desk) as user:
        await user.press("w")
        desk.edit_by_hand("behind a flag", "open to all")
        await user.burst("enter", "enter")
        assert not desk.written
        assert "This is the new diff." in user.screen
        assert "Checkout is open to all" in user.screen
        await user.press("enter")
    assert "- Deployed: production (v2.3)\n- Checkout is open to all\n" in desk.text


@pytest.mark.parametrize("method", ["preview", "write"])
@pytest.mark.parametrize("kind", [SessionCloseError, ConflictError])
@synchronous
async def test_a_failure_is_shown_as_text_and_the_review_goes_on(desk, monkeypatch, method, kind):
    async with reviewing(desk.sample(), desk) as user:
        with monkeypatch.context() as patch:
            patch.setattr(desk, method, failing(kind("Cannot use [/red]a.md.", "Free some disk space.")))
            await user.press("w", *(["enter"] if method == "write" else []))
        assert user.lines[-2] == " ! Cannot use [/red]a.md. Free some disk space."
        await user.press("w", "enter")
    assert len(desk.written) == 1


@synchronous
async def test_choices_that_cannot_be_saved_do_not_trap_the_user(desk):
    desk.save = failing(SessionCloseError("The disk is full."))
    async with reviewing(desk.sample(), desk) as user:
        await user.press("w", "q")
        assert "The disk is full. Press q again" in user.screen
        assert user.app.return_code is None
        await user.press("q")
        assert user.app.return_code == 0


@synchronous
async def test_the_final_diff_ends_with_the_notes_for_the_session_record(desk):
    async with reviewing(desk.sample(handoff=Handoff("Released v2.3", open_threads=("Key rotation",))), desk) as user:
        await user.burst("w")
        await user.press("end")
        assert [line.strip(" ▐") for line in user.lines[-4:-2]] == ["Last task: Released v2.3", "Open: Key rotation"]
