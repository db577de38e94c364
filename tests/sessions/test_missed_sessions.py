"""The start hook with more waiting than it has time for, and intake beside many stored sessions."""

import json

from session_close.store.sessions import Ticket
from tests import kit

# The start hook, in which reading a transcript that says "Endless" takes for ever.


def ended(shop, task, at=None):
    """A session whose end hook was cut off after it had left its ticket."""
    chat = kit.Chat(shop, task, at=at).write(shop / "auth.py")
    kit.context().store.sessions.leave_ticket(Ticket("claude-code", chat.id, str(chat.path), str(shop)))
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
    assert not kit.rows("ticket")


def test_a_conversation_expires_once_another_is_taken_in(shop):
    kit.run("import", kit.Chat(shop, "Switch auth from cookies to JWT").path)
    kit.sql("UPDATE rows SET at = at - ? WHERE kind = 'conversation'", 91 * kit.DAY)
    kit.run("import", kit.Chat(shop, "Add refresh tokens").path)
    [kept] = kit.rows("conversation").values()
    assert b"refresh tokens" in kept
