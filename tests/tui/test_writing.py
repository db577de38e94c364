import pytest

from session_close.base.errors import ConflictError, SessionCloseError
from session_close.model.event import Handoff
from tests.tui.driver import LARGE, MEMORY, SMALL, reviewing, reviewing_sample, synchronous


def failing(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize("size", [SMALL, LARGE])
@synchronous
async def test_w_shows_the_final_diff_and_enter_writes_it(backend, size):
    async with reviewing_sample(backend, size) as user:
        await user.press("enter", "w", "escape", "w")
        assert user.lines[0] == " Write 3 changes to 2 files?"
        assert "+ ## Status (Apr 13, 2026)" in user.screen
        await user.press("pagedown")
        assert "MEMORY.md  new" in user.screen
        assert backend.text == MEMORY
        await user.press("enter")
    assert user.app.return_value.changes == 3
    assert backend.text == (
        MEMORY.replace("Mar 2", "Apr 13")
        .replace("staging", "production (v2.3)")
        .replace("[ ] Add", "[x] Add")
        .replace("categories\n", "categories\n- [ ] Rotate signing keys quarterly\n")
    )


@pytest.mark.parametrize("keys", [["q"], ["ctrl+c"], ["w", "q"], ["e", "ctrl+c"], ["d", "ctrl+q"]], ids=" ".join)
@synchronous
async def test_leaving_keeps_the_choices_and_writes_nothing(backend, keys):
    async with reviewing_sample(backend) as user:
        await user.press("space", *keys)
    assert [change.n for change in backend.saved[0].selected] == [2, 3]
    assert (user.app.return_value, backend.written, backend.text) == (None, [], MEMORY)


@synchronous
async def test_keys_that_arrive_at_once_act_in_order_and_write_once(backend):
    async with reviewing_sample(backend) as user:
        await user.burst("e", *" EX", "backspace", "U", "enter", *"j jmj", "enter", "w", "enter", "w", "enter", "q")
    assert "- Deployed: production (v2.3) EU\n" in backend.text
    assert "- [ ] Add OAuth support" in backend.text
    assert backend.text.endswith("cents\n- Rotate signing keys quarterly\n")
    assert (len(backend.written), backend.saved) == (1, [])


@synchronous
async def test_writing_nothing_declines_the_changes(backend):
    async with reviewing(backend.proposal(backend.sample().changes[3]), backend) as user:
        await user.press("w")
        assert user.lines[0] == " No file will change"
        await user.press("enter")
    assert (user.app.return_value.files, len(backend.written), backend.text) == ((), 1, MEMORY)


@pytest.mark.parametrize("before_the_edit", [[], ["w"]], ids=["in the review", "in the final diff"])
@synchronous
async def test_a_hand_edit_marks_only_the_conflicting_row(backend, before_the_edit):
    async with reviewing_sample(backend) as user:
        await user.press("j", *before_the_edit)
        backend.edit_by_hand("staging", "canary")
        await user.burst(*([] if before_the_edit else ["w"]), "enter")
        assert not backend.written
        assert user.ticked == [2, 3]
        assert [line for line in user.lines if "! conflict" in line] == [user.below("[ ] ~ Deployed: production")]
        assert "conflict: the line was changed or removed" in user.screen
        await user.press("w")
        assert "Left out because of a conflict: 1 change." in user.screen
        await user.press("enter")
    assert "- Deployed: canary\n" in backend.text
    assert "- [x] Add OAuth support\n" in backend.text


@synchronous
async def test_a_conflict_is_marked_on_opening_and_can_be_retried(backend):
    proposal = backend.sample()
    backend.edit_by_hand("staging", "canary")
    async with reviewing(proposal, backend) as user:
        assert "! conflict" in user.below("> [ ] ~ Deployed")
        assert "Unticked 1 conflicting change." in user.screen
        await user.press("space")
        await user.rest()
        assert user.ticked == [2, 3]
        backend.edit_by_hand("canary", "staging")
        await user.press("space")
        await user.rest()
        assert user.ticked == [1, 2, 3]
        assert "conflict" not in user.screen


@synchronous
async def test_a_harmless_hand_edit_needs_a_fresh_enter_on_the_new_diff(backend):
    async with reviewing_sample(backend) as user:
        await user.press("w")
        backend.edit_by_hand("behind a flag", "open to all")
        await user.burst("enter", "enter")
        assert not backend.written
        assert "This is the new diff." in user.screen
        assert "Checkout is open to all" in user.screen
        await user.press("enter")
    assert "- Deployed: production (v2.3)\n- Checkout is open to all\n" in backend.text


@pytest.mark.parametrize("method", ["preview", "write"])
@pytest.mark.parametrize("kind", [SessionCloseError, ConflictError])
@synchronous
async def test_a_failure_is_shown_as_text_and_the_review_goes_on(backend, monkeypatch, method, kind):
    async with reviewing_sample(backend) as user:
        with monkeypatch.context() as patch:
            patch.setattr(backend, method, failing(kind("Cannot use [/red]a.md.", "Free some disk space.")))
            await user.press("w", *(["enter"] if method == "write" else []))
        assert user.lines[-2] == " ! Cannot use [/red]a.md. Free some disk space."
        await user.press("w", "enter")
    assert len(backend.written) == 1


@synchronous
async def test_choices_that_cannot_be_saved_do_not_trap_the_user(backend):
    backend.save = failing(SessionCloseError("The disk is full."))
    async with reviewing_sample(backend) as user:
        await user.press("w", "q")
        assert "The disk is full. Press q again" in user.screen
        assert user.app.return_code is None
        await user.press("q")
        assert user.app.return_code == 0


@synchronous
async def test_the_final_diff_ends_with_the_notes_for_the_session_record(backend):
    async with reviewing(
        backend.sample(handoff=Handoff("Released v2.3", open_threads=("Key rotation",))), backend
    ) as user:
        await user.burst("w")
        await user.press("end")
        assert [line.strip(" ▐") for line in user.lines[-4:-2]] == ["Last task: Released v2.3", "Open: Key rotation"]
