import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import to_builtins
from msgspec.structs import replace

from session_close.agents import discovery, stream
from session_close.base.errors import SessionCloseError
from session_close.model.session import OUTCOME_LIMIT, OUTCOMES_ONLY
from tests.transcripts.builders import START, claude, read, reply, result, samples, save, use, user, words

SPELLINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n" * 9 + text.replace("\n", "\r\n\n")).encode(),
    "one line": lambda text: text.replace("\n", "").encode(),
}
JUNK = (None, True, -1, 1e308, 10**30, "", "\ud83d", "\0", [], [None, {}], {}, {"type": []})


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("agent", samples())
def test_a_file_reads_the_same_however_it_was_saved(agent, spelling):
    path = save("a.jsonl", samples()[agent])
    clean = discovery.read(path)
    path.write_bytes(
        SPELLINGS[spelling]("".join(json.dumps(one, ensure_ascii=False) + "\n" for one in samples()[agent]))
    )
    assert discovery.read(path) == clean


def test_broken_lines_are_named_and_the_rest_is_read(home):
    lines = [json.dumps(one, ensure_ascii=False).encode() for one in claude(user("One"), reply("Two"), user("Thré"))]
    (home / "a").write_bytes(b"\n".join([lines[0], b"{oops", lines[1], lines[2].partition(b"\xa9")[0]]))
    session = discovery.read(home / "a")
    assert words(session) == ["One", "Two"]
    assert session.warnings == tuple(f"line {n} is not valid JSON and was skipped" for n in (2, 4))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b"# Notes\n", "not valid JSON"),
        (b'{"name": "shop"}', "known format"),
        ('{"role": "user", "text": "café"}'.encode("latin-1"), "not valid UTF-8 at line 1"),
        (b'{"a":' * 100_000, "nested"),
        (b'{"role": "user", "text": "' + b"x" * 600_000 + b'"}', "Line 1 .* over the limit"),
        (b"\n" * 2_000_000, "over the limit"),
    ],
    ids=range(7),
)
def test_an_unusable_file_is_refused_with_its_cause(home, monkeypatch, content, cause):
    monkeypatch.setattr(stream, "MAX_RECORD", 550_000)
    monkeypatch.setattr(stream, "MAX_FILE", 1_000_000)
    (home / "a").write_bytes(content)
    with pytest.raises(SessionCloseError, match=cause):
        discovery.read(home / "a")


@pytest.mark.parametrize("name", ["missing.jsonl", ".", "a\0b", ".gitconfig#ses_1", "x" * 300 + "#1"])
def test_a_path_that_is_no_transcript_is_refused(home, name):
    with pytest.raises(SessionCloseError):
        discovery.read(home / name)


@pytest.mark.parametrize(
    "written",
    [
        START,
        START * 1000,
        START * 10**9,
        str(START),
        "2026-04-13t10:00:00z",
        "2026-04-13 12:00:00 +0200",
        "2026/04/13 10:00",
        "20260413T100000Z",
        "2026-04-13 10:00:00 UTC",
        "Mon, 13 Apr 2026 10:00:00 GMT",
        "Apr 13, 2026 10:00 AM",
    ],
)
def test_any_spelling_of_a_time(written):
    assert read([{"role": "user", "text": "Hi", "timestamp": written}]).turns[0].at == START


@pytest.mark.parametrize("written", ["9999-01-01T00:00:00Z", "9999/01/01 00:00 -0100", "1901-01-01", "soon"])
def test_an_impossible_time_counts_as_unknown(written):
    assert read([{"role": "user", "text": "Hi", "timestamp": written}]).turns[0].at == 0


def test_half_an_emoji_is_replaced():
    assert words(read(claude(user("Cut \ud83d, whole 😀")))) == ["Cut \ufffd, whole 😀"]


def test_a_document_with_a_blank_line_after_its_brace_is_read(tmp_path):
    message = {"type": "user", "content": "Ship it"}
    path = tmp_path / "saved.json"
    path.write_text(json.dumps({"sessionId": "g", "messages": [message]}, indent=2).replace("\n", "\n  \n", 1))
    assert words(discovery.read(path)) == ["Ship it"]


def test_odd_lines_leave_the_others_whole():
    records = claude(user("Hi \ud83d"), use("Bash", command="ls"), result("a"), user(7), {"type": "user", "message": 1})
    assert [(turn.text, turn.output) for turn in read(records).turns] == [("Hi \ufffd", ""), ("ls", "a")]


@given(limit=st.integers(0, 1500), before=st.integers(0, 30), after=st.integers(0, 30), gap=st.sampled_from("\n "))
def test_no_cut_leaves_part_of_a_secret(limit, before, after, gap):
    token, body = "ghp_" + "Zq7Kw2" * 6, ["Zq7Kw2Xv" * 8] * 12
    key = "\n".join([f"-----BEGIN {'PRIVATE'} KEY-----", *body, f"-----END {'PRIVATE'} KEY-----"])
    text = gap.join([*["log line"] * before, token, key, token, *["log line"] * after])
    records = claude(
        user(text), use("Bash", command="x " * 1480 + text), use("Grep", pattern="x " * 140 + text), result(text)
    )
    session = read(records, output_limit=limit)
    assert "Zq7Kw2" not in repr(session)
    assert all(len(turn.output) <= limit * 1.5 + 100 for turn in session.turns)


def test_long_output_keeps_whole_lines_from_both_ends():
    output = "\n".join(f"line {n}" for n in range(10, 99))
    (turn,) = read(claude(use("Bash", command="make"), result(output)), output_limit=32).turns
    assert turn.output == "line 10\nline 11\n[…]\nline 97\nline 98"


def mutations(value):
    """Every copy of `value` in which one part is junk."""
    yield from JUNK
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for junk in mutations(value[key]):
            changed = copy.copy(value)
            changed[key] = junk
            yield changed


@pytest.mark.parametrize("agent", samples())
def test_a_wrong_type_in_any_field_gives_a_sound_session_or_a_refusal(agent):
    for records in list(mutations(samples()[agent]))[len(JUNK) :]:
        try:
            session = read(records)
        except SessionCloseError:
            continue
        assert json.dumps(to_builtins(session), ensure_ascii=False, allow_nan=False).encode()
        assert all(turn.text and isinstance(turn.output, str) for turn in session.turns)


@pytest.mark.parametrize(
    ("command", "failed", "kept"),
    [("make", False, False), ("make", True, True), ("git add . && git commit -m x", False, True)],
)
def test_reading_for_outcomes_keeps_the_output_of_failed_and_publishing_commands_only(command, failed, kept):
    records = claude(use("Bash", command=command), result("password=Zq7Kw2xx\n" + "line\n" * 200, failed=failed))
    (short,) = read(records, output_limit=OUTCOME_LIMIT).turns
    assert short.output.startswith("password=[REDACTED]\nline")
    assert read(records, output_limit=OUTCOMES_ONLY).turns == (short if kept else replace(short, output=""),)
