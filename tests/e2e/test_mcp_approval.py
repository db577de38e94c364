"""The real clients put `propose`'s question to the person, and with nobody there nothing is written."""

import json
import subprocess
import time

import pytest

from tests import kit
from tests.e2e.clients import in_codex
from tests.model_server import Call, Say

INVOICES = (
    "Invoices are numbered without gaps, because the tax office asks for it, "
    "and the counter lives in the orders database in a table of its own"
)
PRICES = "Prices are stored in cents"
EVENTS = {"events": [kit.event(PRICES), kit.event(INVOICES, "Invoices are numbered without gaps")]}
PROMPT = f"{PRICES}. {INVOICES}."


@pytest.fixture(autouse=True)
def installed(clients):
    pytest.importorskip("mcp")
    clients.install("--mcp", "--no-hooks")


def assert_nothing_written(shop):
    assert not kit.memory_file(shop).exists()
    (proposal,) = kit.run("review", "--json").json["proposals"]
    assert [change["speaker"] for change in proposal["changes"]] == ["user", "user"]


def test_headless_claude_code_cancels(clients, shop):
    def script():
        result = (yield Call("mcp__session-close__propose", EVENTS)).result
        assert json.loads(result)["approval"] == "cancelled"

    clients.claude(PROMPT, script(), "--allowedTools", "mcp__session-close")
    assert_nothing_written(shop)


@pytest.mark.parametrize("sandbox", ["workspace-write", "danger-full-access"])
def test_headless_codex_writes_nothing(clients, shop, sandbox):
    def script():
        result = (yield in_codex("mcp__session_close__propose", EVENTS)).result
        assert "Nothing was written" in result

    clients.need("codex")
    clients.model.follow(script())
    required = "mcp_servers.session-close.required=true"
    command = [clients.programs / "codex", "exec", "-s", sandbox, "-c", required, PROMPT]
    subprocess.run(command, cwd=shop, input=b"", capture_output=True, timeout=120, check=True)
    assert not clients.model.failures
    assert_nothing_written(shop)


def test_a_person_reads_every_word_in_claude_code_and_accepts_one_change(clients, shop, open_terminal):
    clients.need("claude")
    clients.onboard_claude()

    def script():
        result = (yield Call("mcp__session-close__propose", EVENTS)).result
        yield Say(f"Approval was {json.loads(result)['approval']}")

    clients.model.follow(script())
    terminal = open_terminal(shop)
    terminal.run("claude", PROMPT, "--permission-mode", "manual", "--allowedTools", "mcp__session-close")
    dialog = terminal.wait_for("Accept").partition("requests your input")[2]
    assert INVOICES in " ".join(dialog.replace("·*:", "").split())
    for key, shown in [("Space", "No"), ("Up", "❯ Decline"), ("Up", "❯ Accept"), ("Enter", "Approval was accepted")]:
        time.sleep(0.5)  # the dialog drops keys that come too soon
        terminal.press(key)
        terminal.wait_for(shown)
    memory = kit.memory_file(shop).read_text("utf-8")
    assert INVOICES in memory
    assert PRICES not in memory
