import json
import time

import pytest

from tests.kit import Chat, event, run, stated

CENTS, UTC, WAL = "Prices are stored as integer cents", "Timestamps are kept in UTC", "SQLite runs in WAL mode"


def propose(shop, *quotes, options=()):
    payload = json.dumps({"events": [event(quote, quote) for quote in quotes]})
    return run("propose", "--events", "-", "--json", *options, stdin=payload, cwd=shop).json


def chat(shop, minutes_ago, *said):
    return Chat(shop, *said, at=time.time() - minutes_ago * 60)


@pytest.mark.parametrize("named", ["the older", "the newer", "an unknown one", "none"])
def test_the_session_that_holds_the_quotes_is_closed(shop, monkeypatch, named):
    older, right, newer = chat(shop, 30, "Read the logs"), chat(shop, 20, CENTS), chat(shop, 10, "Fix a typo")
    ids = {"the older": older.id, "the newer": newer.id, "an unknown one": "gone-gone", "none": ""}
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", ids[named])
    proposal = propose(shop, CENTS)
    assert len(stated(proposal)) == 1
    assert right.id in json.dumps(proposal)
    assert any("in place of" in warning for warning in proposal["warnings"]) == (named != "none")


def test_a_stale_session_that_holds_most_quotes_loses_to_a_newer_one_with_all(shop, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", chat(shop, 30, CENTS, UTC).id)
    chat(shop, 10, CENTS, UTC, WAL)
    assert len(stated(propose(shop, CENTS, UTC, WAL))) == 3


def test_the_calling_session_wins_a_tie(shop, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", chat(shop, 30, CENTS).id)
    other = chat(shop, 10, CENTS)
    assert other.id not in json.dumps(propose(shop, CENTS, "Nobody said anything like this"))


def test_a_session_that_was_named_or_forgotten_is_not_swapped(shop):
    named, holder = chat(shop, 30, "Read the logs"), chat(shop, 10, CENTS)
    assert not stated(propose(shop, CENTS, options=("--session", named.id)))
    run("import")
    assert run("forget", "--session", holder.id).code == 0
    assert holder.id not in json.dumps(propose(shop, CENTS))
