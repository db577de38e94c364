"""The `claude` extractor against the real client."""

import json

import pytest

from tests import kit
from tests.extractors.outcomes import POSTGRES, assert_failed, close
from tests.model_server import Call, Say, error

GOOD = Call("StructuredOutput", {"events": [POSTGRES]})


@pytest.fixture
def chat(clients, shop):
    clients.need("claude")
    return kit.Chat(shop, "We decided to use Postgres for orders, because we need transactions.").write(shop / "db.py")


def test_the_child_is_never_recorded_and_sends_no_file(clients, model, chat, home, shop):
    clients.install()
    (home / "diary.txt").write_text("PRIVATE diary", "utf-8")
    (home / ".claude/CLAUDE.md").write_text("PRIVATE instructions", "utf-8")
    chat.user(f"See @{home / 'diary.txt'} and @~/diary.txt")
    model.answer(GOOD, Say("Done."))
    assert close(chat, "--extractor", "claude").code == 0
    assert "- Orders are stored in Postgres" in kit.memory_file(shop).read_text("utf-8")
    assert "diary.txt" in clients.sent
    assert "PRIVATE" not in clients.sent
    assert [tool["name"] for tool in model.requests[0].body["tools"]] == ["StructuredOutput"]
    assert list((home / ".claude/projects").rglob("*.jsonl")) == [chat.path]
    assert not kit.rows("ticket")
    assert not (kit.store() / "hook.log").exists()
    listing = kit.run("sessions", "--all", "--json").json
    assert (listing["open"], {record["session"] for record in listing["records"]}) == ([], {chat.id})


def test_a_client_set_to_verbose(model, chat, home):
    for name in (".claude.json", ".claude/settings.json"):
        (home / name).write_text(json.dumps({"verbose": True}), "utf-8")
    model.answer(GOOD, Say("Done."))
    assert close(chat, "--extractor", "claude", "--json").json["written"]["changes"] >= 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Say("Here is a summary."), "prose"),
        (error(400, "invalid_request_error", "No such model"), "No such model"),
        (Call("StructuredOutput", {"events": "none"}), "structured output"),
    ],
)
def test_a_failure_leaves_the_session_open(model, chat, reply, cause):
    model.answer(reply)
    assert_failed(close(chat, "--extractor", "claude"), chat, cause)


def test_a_client_that_is_not_logged_in(chat, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert_failed(close(chat), chat, "Not logged in")
