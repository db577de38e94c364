from session_close.model.proposal import FIRES_TOO_OFTEN, GuardTrial
from tests.tui.driver import LARGE, reviewing, synchronous


@synchronous
async def test_the_trial_is_shown_until_the_line_is_reworded(backend):
    trial = GuardTrial(12, 4, 6, ("git commit -m '[bold]wip'",))
    change = backend.change("add", "Rules", after="Never run `git commit`", guard=trial, warnings=(FIRES_TOO_OFTEN,))
    async with reviewing(backend.proposal(change), backend, LARGE) as user:
        await user.press("e", "enter")
        assert "would have stopped 12 calls in 4 of 6 sessions" in user.screen
        assert "git commit -m '[bold]wip'" in user.screen
        await user.press("e", "end", "left", "space", "-", "n", "enter")
        assert "Never run `git commit -n`" in user.screen
        assert "would have" not in user.screen
