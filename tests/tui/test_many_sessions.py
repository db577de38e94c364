"""The review of a catch-up says which session each change is from."""

from msgspec.structs import replace

from session_close.model.proposal import ClosedSession, Source
from tests.kit import DAY
from tests.tui.driver import AT, reviewing, synchronous


@synchronous
async def test_the_details_of_each_change_name_its_session(backend):
    sources = [Source(f"session{number}", "codex", AT + number * DAY) for number in range(2)]
    proposal = backend.proposal(
        backend.change("add", "Decisions", None, "Mail goes through Resend"),
        backend.change("add", "Backlog", None, "Rotate the keys", done=True),
    )
    changes = [replace(change, source=source) for change, source in zip(proposal.changes, sources, strict=True)]
    sessions = [ClosedSession(source=source) for source in sources]
    async with reviewing(replace(proposal, changes=tuple(changes), sessions=tuple(sessions)), backend) as user:
        assert "2 sessions, 2026-04-13 to 2026-04-14" in user.lines[0]
        assert "from codex session session0, 2026-04-13" in user.screen
        assert "+ ✓ Rotate the keys" in user.screen
        await user.press("j")
        assert "from codex session session1, 2026-04-14" in user.screen
        await user.press("w", "enter")
    assert "- [x] Rotate the keys" in backend.text
