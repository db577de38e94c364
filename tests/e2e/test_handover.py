"""After `install`, what one agent did reaches the next one with no close and no model call of ours."""

from session_close.base import config
from tests import kit
from tests.e2e.clients import in_codex, replies
from tests.model_server import Call, Say

TASK = "Add a retry limit to the payment webhook"


def _assert_handed_over(clients, shop, agent):
    assert (shop / "webhook.py").exists()
    assert TASK in clients.sent
    (record,) = kit.run("sessions", "--json", cwd=shop).json["records"]
    assert record["agent"] == agent
    assert not (config.default_home() / "hook.log").exists()
    assert not kit.memory_file(shop).exists()


def _assert_recorded_by_the_end_hook():
    # Any later command would take in a session that the hook had missed.
    assert any(TASK in path.read_text("utf-8") for path in config.default_home().rglob("*.md"))


def test_from_claude_code_to_codex(clients, shop):
    clients.install()
    write = Call("Write", {"file_path": str(shop / "webhook.py"), "content": "RETRIES = 5\n"})
    clients.claude(TASK, replies(write, Say("The webhook now gives up after 5 tries.")), "--allowedTools", "Write")
    _assert_recorded_by_the_end_hook()
    clients.codex("Hello", replies(Say("Hello.")))
    _assert_handed_over(clients, shop, "claude-code")


def test_from_codex_to_claude_code(clients, shop):
    clients.install()
    patch = in_codex("apply_patch", "*** Begin Patch\n*** Add File: webhook.py\n+RETRIES = 5\n*** End Patch")
    clients.codex(TASK, replies(patch, Say("The webhook now gives up after 5 tries.")))
    _assert_recorded_by_the_end_hook()
    clients.claude("Hello", replies(Say("Hello.")))
    _assert_handed_over(clients, shop, "codex")
