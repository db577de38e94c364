"""The skill's session and events file, in an agent that names no session and keeps to its workspace."""

import json
import time
from pathlib import Path

import pytest

from session_close import config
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


def test_the_events_pass_through_the_workspace_and_leave_nothing(shop):
    kit.Chat(shop, "We decided to keep the cart in Redis.", at=time.time() + 60).write(shop / "README.md")
    status = kit.git(shop, "status", "--porcelain")
    path = events_file(shop)
    assert path == shop / ".session-close-inbox/g1234567.json"

    path.write_text(json.dumps({"events": [kit.event("Orders are stored in Postgres", SAID)]}), "utf-8")
    assert kit.git(shop, "status", "--porcelain") == status
    assert "1. [x] + Orders are stored in Postgres" in kit.run("propose", "--events", path, cwd=shop).out
    assert not path.parent.exists()


def test_a_linked_inbox_is_neither_used_nor_emptied(home, shop):
    (home / "mine").mkdir()
    (home / "mine/events.json").write_text('{"events": []}', "utf-8")
    (shop / ".session-close-inbox").symlink_to(home / "mine")
    assert events_file(shop).parent == config.inbox()
    kit.run("propose", "--events", shop / ".session-close-inbox/events.json", cwd=shop)
    assert [path.name for path in (home / "mine").iterdir()] == ["events.json"]
