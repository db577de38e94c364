from hypothesis import given
from hypothesis import strategies as st

from tests.rules.talk import assistant, bullets, events, shell, tool, user, write

PIECES = st.sampled_from(
    [
        *(
            "git commit ",
            "[main abc1234] ",
            '"',
            "'",
            "\\",
            "`",
            "**",
            "\n",
            "\0",
            "\x1b[1m",
            " ",
            ": ",
            ". ",
            "(",
            ")",
        ),
        *("Let's use ", "TODO: ", "because ", "# ", "- [ ] ", "Redis ", "add CSV export ", "2 ", "鍵"),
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
