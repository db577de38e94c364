"""A long session goes to the model in parts."""

import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_close import Workspace
from session_close.base import config
from session_close.close.extractors import table
from session_close.close.extractors.chunks import PART_CHARACTERS, split
from tests import kit
from tests.extractors.outcomes import POSTGRES, assert_failed, close, configure, files_holding
from tests.model_server import error, events

REDIS = kit.event("Orders are stored in Redis", "keep orders in Redis")


@pytest.fixture
def long_chat(shop, monkeypatch):
    """Two parts: Redis is chosen in the first and Postgres in the second."""
    monkeypatch.setattr("session_close.close.extractors.chunks.PART_CHARACTERS", 1000)
    first = "Let's keep orders in Redis. Version 2 is live in production. " + "More on that. " * 50
    return kit.Chat(shop, first, "No, use Postgres for orders. " + "More on that. " * 50).write(shop / "db.py")


@pytest.mark.parametrize("turns", [40, 1])
def test_every_word_of_a_long_session_is_sent_once_and_in_order(model, shop, turns):
    words = [f"word{n}" for n in range(40_000)]
    each = len(words) // turns
    chat = kit.Chat(shop, *(" ".join(words[n : n + each]) for n in range(0, len(words), each))).write(shop / "db.py")
    model.answer(events())
    result = close(chat)
    parts = [request.prompt.partition("# Conversation")[2] for request in model.requests]
    assert re.findall(r"word\d+", " ".join(parts)) == words
    assert all("[user] word" in part and len(part) < PART_CHARACTERS + 100 for part in parts)
    assert "Reading part 3 of 3" in result.err
    assert "Used 3,600 input and 102 output tokens." in result.err


@given(st.lists(st.text("ab] \n日", max_size=150), max_size=6))
def test_splitting_loses_nothing_whatever_the_text(said):
    parts = list(split((f"\n[user] {text}\n" for text in said), 40))
    assert all(len(part) <= 41 for part in parts)
    assert "".join("".join(parts).replace("[user]", "").split()) == "".join("".join(said).split())


def test_a_later_part_withdraws_an_earlier_decision(model, long_chat):
    live = kit.event("Version 2 is in production", "Version 2 is live in production", "STATUS_CHANGE")
    model.answer(events(live, REDIS), events(live, POSTGRES, withdrawn=[2, 99]))
    close(long_chat)
    assert re.search(r"^2\. .*Orders are stored in Redis$", model.requests[1].prompt, re.MULTILINE)
    memory = kit.memory_file(long_chat.cwd).read_text("utf-8")
    assert (memory.count("- Version 2"), memory.count("- Orders are stored in Postgres")) == (1, 1)
    assert "Redis" not in memory


def _status_line(chat):
    kit.memory_file(chat.cwd, "# Shop\n\n## Status\n- Version 1 is in production\n")
    (item,) = kit.run("brief", "--json", cwd=chat.cwd).json["projects"][0]["items"]
    return {"type": "STATUS_CHANGE", "target": item["id"]}


@pytest.mark.parametrize("order", [1, -1])
def test_a_part_that_says_nothing_of_a_line_does_not_undo_its_revision(model, long_chat, order):
    line = _status_line(long_chat)
    revise = line | {"op": "revise", "claim": "Version 2 is in production", "quote": "Version 2 is live in production"}
    model.answer(*[events(revise), events(line | {"op": "keep"})][::order])
    assert close(long_chat, "--json").json["dropped"] == []
    memory = kit.memory_file(long_chat.cwd).read_text("utf-8")
    assert "- Version 2 is in production" in memory
    assert "Version 1" not in memory


def test_of_two_revisions_of_a_line_the_later_counts(model, long_chat):
    revise = _status_line(long_chat) | {"op": "revise"}
    model.answer(events(REDIS | revise), events(POSTGRES | revise))
    close(long_chat)
    memory = kit.memory_file(long_chat.cwd).read_text("utf-8")
    assert "- Orders are stored in Postgres" in memory
    assert "Redis" not in memory


def test_a_later_part_is_shown_the_handoff_that_it_replaces(model, long_chat):
    first, last = {"open_threads": ["Size the cache"]}, {"next_action": "Write the migration"}
    model.answer(events(handoff=first), events(POSTGRES, handoff=last))
    assert "Next: Write the migration" in close(long_chat).out
    assert "Size the cache" in model.requests[1].prompt


def test_a_failure_in_a_later_part_saves_nothing_of_the_first(model, long_chat):
    model.answer(events(REDIS), error(400, "invalid_request_error", "No credit"))
    assert_failed(close(long_chat), long_chat, "No credit")


NO_CREDIT = error(400, "invalid_request_error", "No credit")


def fail_in_the_second_part(model, chat, first=None):
    model.answer(first or events(REDIS), NO_CREDIT)
    assert close(chat).code == 1
    model.requests.clear()
    model.answer(events(POSTGRES))


def kept_files():
    return list(config.default_home().glob("cache/parts/*"))


def test_a_second_try_pays_only_for_what_is_left(model, long_chat):
    fail_in_the_second_part(model, long_chat, events(REDIS, handoff={"open_threads": ["Size the cache"]}))
    kit.commit(long_chat.cwd, "Git has moved on meanwhile")
    result = close(long_chat, "--json")
    (request,) = model.requests
    assert "part 2 of 2" in request.prompt
    assert "Orders are stored in Redis" in request.prompt
    assert "Size the cache" in request.prompt
    assert result.json["tokens"] == {"input": 1200, "output": 34}
    assert "Orders are stored in Postgres" in kit.memory_file(long_chat.cwd).read_text("utf-8")
    assert kept_files() == []


def test_a_session_that_went_on_after_the_failure_keeps_its_first_part(model, long_chat):
    fail_in_the_second_part(model, long_chat)
    long_chat.user("One more thing. " * 60)
    close(long_chat)
    assert [re.search(r"part \d of \d", request.prompt)[0] for request in model.requests] == [
        "part 2 of 3",
        "part 3 of 3",
    ]


@pytest.mark.parametrize("change", ["model", "memory", "damage", "age"])
def test_an_answer_that_no_longer_fits_is_asked_for_again(model, long_chat, change):
    fail_in_the_second_part(model, long_chat)
    (kept,) = kept_files()
    if change == "model":
        configure('model = "another"')
    elif change == "memory":
        kit.memory_file(long_chat.cwd, "# Shop\n\n## Status\n- Version 1 is in production\n")
    elif change == "damage":
        kept.write_bytes(b'{"events": [\xff')
    else:
        os.utime(kept, (0, 0))
    assert close(long_chat).code == 0
    assert len(model.requests) == 2


def test_a_malformed_answer_is_not_kept(model, long_chat):
    model.answer(events(REDIS | {"type": "IDEA"}))
    assert close(long_chat).code == 1
    assert kept_files() == []


def test_what_is_kept_is_redacted(model, long_chat):
    token = "ghp_" + "k3Jd9sLq0Zx7Vb2Nm5Rt8Wy1Uc4Ie6Oa0PfG"
    leaky = events(REDIS | {"why": f"see {token}"}, handoff={"next_action": f"Use {token}"}, stray=token)
    fail_in_the_second_part(model, long_chat, leaky)
    assert files_holding("Orders are stored in Redis", config.default_home()) == kept_files() != []
    assert files_holding(token, config.default_home()) == []


@pytest.mark.parametrize("what", ["session", "text"])
def test_forget_takes_what_was_kept(model, long_chat, what):
    fail_in_the_second_part(model, long_chat)
    target = {"session": long_chat.id, "text": "stored in Redis"}[what]
    assert kit.run("forget", f"--{what}", target, "--yes").code == 0
    assert kept_files() == []


def test_the_number_of_calls_is_known_beforehand(model, long_chat):
    def count(name):
        brief = Workspace(cwd=long_chat.cwd).brief(session=long_chat.id)
        return table.count_calls(table.choose(name), brief, config.default_home() / "cache")

    assert (count("api"), count("rules"), model.requests) == (2, 0, [])
    fail_in_the_second_part(model, long_chat)
    assert count("api") == 1
    close(long_chat)
    assert count("api") == 0
