from hypothesis import given
from hypothesis import strategies as st

from session_close.agents.discovery import read
from session_close.sessions.rules import extract
from tests.rules.talk import assistant, bullets, events, shell, tool, user, write

PIECES = st.sampled_from(
    [
        *("git commit -m ", "--amend ", "git reset HEAD~", "git tag ", "gh pr create -t ", "gh pr merge ", "npm i "),
        *("<<EOF\n", "EOF\n", "$(cat ", '"', "'", "\\", "`", "**", "\n", "\0", "\x1b[1m", " ", ": ", ". ", "(", ")"),
        *("Let's use ", "TODO: ", "because ", "# ", "- [ ] ", "Redis ", "add CSV export ", "2 ", "鍵", "/pull/3"),
    ]
)
TEXT = st.lists(PIECES, max_size=14).map("".join)
TURN = st.one_of(
    st.builds(user, TEXT, st.sampled_from(["prose", "plan", "answer"])),
    st.builds(assistant, TEXT, st.sampled_from(["prose", "question", "recap"])),
    st.builds(shell, TEXT, TEXT),
    st.builds(tool, st.sampled_from(["tasks", "pr"]), TEXT),
)


@given(st.lists(TURN, max_size=12))
def test_any_text_gives_short_printable_lines_with_verbatim_quotes(turns):
    for event in events(write(), *turns):
        assert 0 < len(event.claim) <= 280 and event.claim.isprintable() and event.op == "add"


def test_at_most_ten_events_and_no_repeats():
    said = [user(f"TODO: migrate table{n} to shard{n}") for n in range(30)]
    assert len(bullets(*said)) == 10
    assert bullets(user("TODO: rotate keys"), user("We still need to rotate the keys")) == ["Rotate keys"]


def test_real_sessions_give_verbatim_quotes(corpus):
    sessions = [read(path) for path in (corpus / "transcripts").glob("*/*.json*")]
    found = [(session, event) for session in sessions for event in extract(session).events]
    assert found
    for session, event in found:
        assert any(event.quote in turn.text for turn in session.turns) and len(event.claim) <= 280
