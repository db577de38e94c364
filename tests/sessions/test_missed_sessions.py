"""The start hook with more waiting than it has time for, and intake beside many stored sessions."""

import json
import os

from session_close.base import config
from session_close.store.sessions import Sessions
from tests import kit

# The start hook, in which reading a transcript that says "Endless" takes for ever.


def ended(shop, task, at=None):
    """A session whose end hook was cut off after it had left its ticket."""
    chat = kit.Chat(shop, task, at=at).write(shop / "auth.py")
    ticket = {"agent": "claude-code", "session": chat.id, "transcript": str(chat.path), "cwd": str(shop)}
    Sessions(config.default_home()).leave_ticket(ticket)
    return chat


def start_input(shop):
    return json.dumps({"session_id": "next", "cwd": str(shop)})


def recorded():
    return {record.session for record in kit.context().store.records.latest()}


def test_the_start_hook_leaves_a_large_session_to_the_next_command(shop):
    small = ended(shop, "Switch auth from cookies to JWT")
    large = ended(shop, "Add refresh tokens").tool("Bash", "a line of output\n" * 800_000, command="make")
    assert "JWT" in kit.spawn("hook", "start", stdin=start_input(shop)).out
    assert recorded() == {small.id}
    kit.run("log")
    assert recorded() == {small.id, large.id}
    assert not kit.context().store.sessions.has_tickets()


def test_many_conversations_are_checked_for_expiry_once_a_day(home):
    sessions = Sessions(home / "store")
    sessions.conversations.mkdir(parents=True)
    now = 1000 * kit.DAY
    for number in range(60):
        (sessions.conversations / f"{number}.json").touch()
    sessions.expire(90, now)

    old = sessions.conversations / "0.json"
    os.utime(old, (0, 0))
    sessions.expire(90, now + 60)
    assert old.exists()
    sessions.expire(90, now + kit.DAY)
    assert not old.exists()
    sessions.expire(0, now + kit.DAY)
    assert list(sessions.conversations.iterdir()) == []
