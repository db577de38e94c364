import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_close import Workspace
from session_close.search.terms import snippet
from tests import kit
from tests.search.stock import SMALL_TALK, configure, keep, texts


def moment(*day):
    return datetime(*day, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ('a-b "c', 'The flag is a-b "c" now'),
        ("auth/jwt.py", "See src/auth/jwt.py:12"),
        ("refresh_token", "It calls refreshToken twice"),
        ("getusername", "Call getUserName() first"),
        ("HTTPServer", "The http server listens"),
        ("数据", "我们决定把数据库换成新的"),
        ("postgres", "我们改用Postgres了"),
        ("キャッシュ", "明日はキャッシュを消します"),
        ("서버", "서버를 다시 시작했다"),
        ("हिन्दी", "यह हिन्दी में है"),
        ("cafe", "Meet at the café"),
        ("deploying", "We deployed it"),
        ("Mia's kiln", "A kiln for Mia"),
        ("to be or not", "To be, or not"),
        ("NEAR(lamp AND *) text:x ^", "A lamp"),
        ("lamp\0post \udcff", "A lamp"),
        ("--force", "Never push with --force"),
        (" ".join(f"w{n}" for n in range(2000)) + " lamp", "A lamp"),
    ],
    ids=lambda value: ascii(value[:16]),
)
def test_any_query_is_plain_text(query, said):
    keep(said)
    keep(*SMALL_TALK)
    assert texts(query) == [said]


@pytest.mark.parametrize("query", ["", "  ", '"', "*?!()", "\0"])
def test_a_query_without_words_finds_nothing(query):
    keep("Some words (really)!")
    assert kit.run("search", "--json", "--", query).json == {"entries": [], "count": 0}


@given(st.text())
def test_any_text_can_be_searched_for_and_shown(query):
    keep("The lamp is lit", session="one")
    assert texts(f"lamp {query}") == ["The lamp is lit"]
    assert ("lamp", True) in snippet("The lamp is lit", f"lamp {query}")


def test_a_path_ranks_above_its_scattered_words():
    keep("py jwt auth")
    keep("The check is in auth/jwt.py")
    assert texts("auth/jwt.py")[0] == "The check is in auth/jwt.py"


def test_turns_get_a_half_and_a_quarter_of_their_neighbours():
    keep("zero", "one", "two", "Which glaze?", "Celadon", "five", "six")
    keep(*SMALL_TALK)
    hits = Workspace().search("glaze")
    shares = {hit.text: round(hit.score / hits[0].score, 3) for hit in hits}
    assert shares == {"Which glaze?": 1, "two": 0.5, "Celadon": 0.5, "one": 0.25, "five": 0.25}


def test_neighbours_end_with_their_conversation():
    for said in ("before", "glaze", "after"):
        keep(said)
    assert texts("glaze") == ["glaze"]


@pytest.mark.parametrize("when", ["in May", "on 8 may", "in 2023", "2023-05-08", "May 8th"])
def test_the_date_of_a_turn_is_searched(when):
    keep("We fired the old kiln", at=moment(2023, 5, 8))
    keep("We fired the kiln", at=moment(2024, 6, 9))
    assert texts(f"kiln fired {when}")[0] == "We fired the old kiln"


def test_may_as_a_verb_is_no_date():
    keep("Unrelated", at=moment(2023, 5, 8))
    assert texts("why may it fail") == []


def test_age_decides_between_like_matches_but_buries_no_good_one():
    keep("Ledger rounding", at=time.time() - 3000 * kit.DAY)
    keep("Ledger export")
    keep("The ledger rounding")
    keep(*SMALL_TALK)
    assert texts("ledger rounding") == ["The ledger rounding", "Ledger rounding", "Ledger export"]
    configure("decay_factor = 1.0")
    assert texts("ledger rounding")[0] == "Ledger rounding"


def test_records_do_not_crowd_out_the_turns_that_they_repeat(shop):
    for n in range(12):
        keep(said := f"Mia: my pottery class number {n} went well", f"Bo: how is pottery treating you on day {n}?")
        kit.run("handoff", shop, "--task", said)
    keep(*SMALL_TALK)
    kinds = [hit.metadata["kind"] for hit in Workspace().search("How was Mia's pottery class?")]
    assert kinds.count("conversation") >= 9


def test_a_fact_comes_before_any_amount_of_talk(shop):
    kit.memory_file(shop, "## Decisions\n- Dropped atomic push, since two of the three hosts refuse it under load\n")
    for _ in range(20):
        keep(*["Drop atomic push? Drop atomic push."] * 5)
    hits = Workspace(cwd=shop).search("why did we drop atomic push?")
    assert [hit.metadata["kind"] for hit in hits] == ["fact"] + ["conversation"] * 9
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_with_too_many_matches_to_score_the_fullest_are_still_found():
    keep("red green blue", project="paint")
    for colour in ("red", "green", "blue"):
        keep(*(f"{colour} {n}" for n in range(3400)))
    assert texts("red green blue")[0] == "red green blue"
    assert texts("red", project="paint") == ["red green blue"]


def test_a_common_word_counts_in_full_in_a_large_store():
    keep("kiln glaze glaze", at=time.time() - 60)
    keep("kiln glaze shelf")
    keep(*(f"glaze {n}" for n in range(10_000)))
    assert texts("kiln glaze")[:2] == ["kiln glaze glaze", "kiln glaze shelf"]


def test_filters_narrow_by_project_agent_and_day():
    keep("kiln one", project="shop", agent="codex", at=moment(2024, 1, 1))
    keep("kiln two", project="blog", agent="cursor", at=moment(2024, 2, 1))
    assert texts("kiln", project="blog") == texts("kiln", agent="Cursor") == ["kiln two"]
    assert texts("kiln", since="2024-02-01") == ["kiln two"]
    assert texts("kiln", until="2024-01-01") == ["kiln one"]
    assert texts("kiln", type="record") == []


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--type", "rumour"], "superseded"),
        (["--since", "last week"], "YYYY-MM-DD"),
        (["--since", "2024-02-01", "--until", "2024-01-01"], "Swap"),
        (["--project", "nowhere"], "no project"),
        (["--semantic"], "semantic_model"),
    ],
)
def test_a_bad_option_names_the_way_out(options, named):
    result = kit.run("search", "kiln", *options)
    assert (result.code, named in result.err) == (1, True)


def test_a_snippet_shows_the_matches_of_a_long_turn():
    pieces = snippet("padding " * 100 + "We deployed getUser to 数据库 " + "padding " * 100, "deploying user 数据")
    assert [text for text, matches in pieces if matches] == ["deployed", "getUser", "数", "据"]
    assert (pieces[0][0], pieces[-1][0][-1]) == ("…", "…")


def test_piped_output_is_plain_and_json_has_the_whole_turn():
    keep(said := "The kiln\x1b[31m is hot\n\n" + "and so on " * 100, session="s1", at=moment(2024, 1, 2))
    shown = kit.run("search", "kiln").out
    assert shown.startswith("The kiln is hot and so on")
    assert shown.endswith("…\n  conversation · user · shop · 2024-01-02 · codex · session s1\n")
    assert kit.run("search", "kiln", "--json").json["entries"][0]["text"] == said
