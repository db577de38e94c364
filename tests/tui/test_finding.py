"""Finding one's way in a review: what needs a decision comes first, and the filter."""

from msgspec.structs import replace

from tests.tui.driver import LARGE, reviewing, synchronous


def claims(user):
    return [line.partition("] ")[2][2:] for line in user.lines if line[3:4] == "["]


@synchronous
async def test_unticked_warned_and_conflicting_changes_come_first_and_stay_there(backend):
    proposal = backend.proposal(
        backend.change("add", "Decisions", None, "Plain"),
        backend.change("add", "Decisions", None, "Rejected", selected=False, rejected=True),
        backend.change("add", "Decisions", None, "Unticked", selected=False),
        backend.change("add", "Decisions", None, "Warned", warnings=("it may contradict a line",)),
        backend.change("revise", "Status", "Deployed: staging", "Conflicting"),
    )
    backend.edit_by_hand("staging", "canary")
    order = ["Unticked", "Warned", "Conflicting", "Plain", "Rejected · rejected"]
    async with reviewing(proposal, backend, LARGE) as user:
        assert claims(user) == order
        assert "Needs a decision (3)" in user.screen
        await user.press("home", "space", "j", "j", "j", "space")
        assert claims(user) == order
        await user.press("q")
    assert [(change.n, change.after) for change in backend.saved[0].selected] == [(3, "Unticked"), (4, "Warned")]


@synchronous
async def test_ticking_a_section_leaves_out_what_needs_a_decision(backend):
    plain = backend.change("add", "Decisions", None, "Plain")
    async with reviewing(backend.proposal(plain, replace(plain, after="Doubted", selected=False)), backend) as user:
        await user.press("j", "a", "a")
        assert user.ticked == [1]


@synchronous
async def test_hidden_changes_keep_their_ticks_and_the_final_diff_says_that_they_are_written(backend):
    async with reviewing(backend.sample(), backend) as user:
        await user.burst("slash", *"backlog KEYS", "enter", "a")
        assert claims(user) == ["Rotate signing keys quarterly"]
        assert user.lines[0].endswith("/backlog KEYS 1 shown · 2 of 4 selected")
        assert user.ticked == [1, 2]
        await user.press("w")
        assert "This includes 2 ticked changes that the filter hides." in user.screen
        await user.press("escape", "escape")
        assert "Rotate signing keys" in user.cursor
        assert "OAuth" in user.screen
        await user.burst("slash", *"zz", "enter", "a", " ", "pagedown")
        assert "No change matches." in user.screen
        await user.press("w", "enter")
    assert "- [x] Add OAuth support" in backend.text
    assert "Rotate" not in backend.text


@synchronous
async def test_the_filter_finds_what_was_not_saved(backend):
    async with reviewing(backend.sample(), backend) as user:
        await user.burst("slash", *"cents", "enter", " ", "j")
        assert "Not saved (1)" in user.screen
        assert "Prices use cents" in user.cursor


@synchronous
async def test_a_conflict_that_the_filter_would_hide_is_shown(backend):
    async with reviewing(backend.sample(), backend) as user:
        await user.burst("slash", *"oauth", "enter")
        backend.edit_by_hand("staging", "canary")
        await user.press("w")
        assert "! conflict" in user.below("> [ ] ~ Deployed")
