"""The skill's session and events file, in an agent that names no session and keeps to its workspace."""

import json
import os
import time
from pathlib import Path

import pytest

from session_close.base import config
from tests import kit

SAID = "We'll use Postgres for orders."


@pytest.fixture(autouse=True)
def in_gemini(home, shop, monkeypatch):
    project = home / ".gemini/tmp/shop"
    (project / "chats").mkdir(parents=True)
    (project / ".project_root").write_text(str(shop), "utf-8")
    records = [{"sessionId": "g1234567", "projectHash": "x"}, {"id": "1", "type": "user", "content": [{"text": SAID}]}]
    transcript = project / "chats/session-2026-01-01T10-00-g1234567.jsonl"
    transcript.write_text("\n".join(map(json.dumps, records)), "utf-8")
    monkeypatch.setenv("GEMINI_CLI", "1")


def events_file(shop):
    return Path(kit.run("brief", "--json", cwd=shop).json["events_file"])


def end(session_id, transcript, shop):
    given = {"session_id": session_id, "transcript_path": str(transcript), "cwd": str(shop)}
    assert kit.spawn("hook", "end", stdin=json.dumps(given)).code == 0


def test_the_events_pass_through_the_workspace_twice_and_leave_nothing(home, shop):
    other = kit.Chat(shop, "We decided to keep the cart in Redis.", at=time.time() + 60).write(shop / "README.md")
    status = kit.git(shop, "status", "--porcelain")
    path = events_file(shop)
    assert path == shop / ".session-close-inbox/g1234567.json"

    for _ in range(2):
        path.write_text(json.dumps({"events": [kit.event("Orders are stored in Postgres", SAID)]}), "utf-8")
        assert kit.git(shop, "status", "--porcelain") == status
        assert "1. [x] + Orders are stored in Postgres" in kit.run("propose", "--events", path, cwd=shop).out
        assert not path.exists()
        end(other.id, other.user("And now the tests").path, shop)

    path.write_text("never proposed", "utf-8")
    end("g1234567", next(home.glob(".gemini/tmp/shop/chats/*")), shop)
    assert not path.parent.exists()


def test_what_a_crashed_session_left_goes_at_a_later_session_s_end(shop):
    path = events_file(shop)
    path.write_text("never proposed", "utf-8")
    for left in path.parent.iterdir():
        os.utime(left, (0, 0))
    later = kit.Chat(shop, "Add coupons")
    end(later.id, later.path, shop)
    assert not path.parent.exists()


def test_the_inbox_in_the_home_folder_can_be_written_again(shop, monkeypatch):
    monkeypatch.delenv("GEMINI_CLI")
    path = events_file(shop)
    path.write_text("malformed", "utf-8")
    assert kit.run("propose", "--events", path, cwd=shop).code == 1
    assert list(path.parent.iterdir()) == []


def test_a_linked_inbox_is_neither_used_nor_emptied(home, shop):
    (home / "mine").mkdir()
    (home / "mine/events.json").write_text('{"events": []}', "utf-8")
    (shop / ".session-close-inbox").symlink_to(home / "mine")
    assert events_file(shop).parent == config.inbox()
    kit.run("propose", "--events", shop / ".session-close-inbox/events.json", cwd=shop)
    assert [path.name for path in (home / "mine").iterdir()] == ["events.json"]
