"""After `install --mcp`, the real clients reach the memory through the server."""

import json

import pytest

from tests import kit
from tests.e2e.clients import in_codex
from tests.model_server import Call

FACT = "Orders are stored in Postgres"


@pytest.fixture(autouse=True)
def remembered(clients, shop):
    pytest.importorskip("mcp")
    kit.close(kit.Chat(shop, FACT), kit.event(FACT))
    clients.install("--mcp", "--no-hooks")


def test_claude_code_searches_and_proposes_from_its_own_session(clients, shop):
    said = "Invoices are numbered without gaps"

    def script():
        assert FACT in (yield Call("mcp__session-close__cross_session_search", {"query": "orders"})).result
        proposed = yield Call("mcp__session-close__propose", {"events": [kit.event(said)]})
        (change,) = kit.stated(json.loads(proposed.result))
        assert (change["after"], change["speaker"], change["warnings"]) == (said, "user", [])

    clients.claude(said, script(), "--allowedTools", "mcp__session-close")
    assert said not in kit.memory_file(shop).read_text("utf-8")


def test_codex_searches_and_gets_the_context_without_an_approval(clients):
    def script():
        assert FACT in (yield in_codex("mcp__session_close__cross_session_search", {"query": "orders"})).result
        assert FACT in (yield in_codex("mcp__session_close__cross_session_context", {})).result

    # Otherwise Codex starts its first turn without a server that is still loading.
    clients.codex("Where are orders kept?", script(), "-c", "mcp_servers.session-close.required=true")
