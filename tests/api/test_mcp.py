import asyncio
import json
import os
import subprocess

from mcp import Client

from session_close.api.mcp import create_server
from tests import kit

JWT = kit.event("Auth uses JWT, not cookies", "use JWT instead of cookies")
READING = {"cross_session_search", "cross_session_context", "cross_session_stats", "why", "recall"}
WRITING = {"propose", *(f"cross_session_{step}" for step in ("start", "message", "tool_use", "stop", "end"))}


def ask(server, tool, **arguments):
    """The tool's result, or the text of its error."""

    async def call():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(call())
    return result.content[0].text if result.is_error else result.structured_content


def test_a_whole_session_over_real_stdio_with_only_the_protocol_on_stdout(shop):
    kit.memory_file(shop, "## Decisions\n- Prices are stored in cents → 分\n")
    environment = os.environ | {"CLAUDE_PROJECT_DIR": str(shop), "PYTHONIOENCODING": "cp1252"}
    pipe = subprocess.PIPE
    with subprocess.Popen([*kit.COMMAND, "mcp"], stdin=pipe, stdout=pipe, env=environment, encoding="utf-8") as server:

        def send(method, **message):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=server.stdin, flush=True)

        def request(method, **params):
            send(method, id=1, params=params)
            return json.loads(server.stdout.readline())["result"]

        def tool(step, **arguments):
            return request("tools/call", name=f"cross_session_{step}", arguments=arguments)["structuredContent"]

        request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"})
        send("notifications/initialized")
        hints = {one["name"]: one["annotations"]["readOnlyHint"] for one in request("tools/list")["tools"]}
        assert hints == dict.fromkeys(READING, True) | dict.fromkeys(WRITING, False)
        started = tool("start", tenant_id="default", content_session_id="c", user_prompt="Add coupons")
        assert "cents → 分" in started["context"]
        own = {"memory_session_id": started["memory_session_id"]}
        assert tool("message", content="Lemurs get a discount", role="assistant", **own) == {"event_id": 2}
        assert tool("tool_use", tool_name="Write", tool_input={"file_path": "a.py"}, tool_output="ok", **own)
        assert tool("stop", **own)["summary_generated"]
        assert tool("end", **own)["status"] == "completed"
        assert tool("search", query="lemur", top_k=1)["entries"][0]["text"] == "Lemurs get a discount"
        assert tool("stats") == {"sessions": 1, "events": 3, "observations": 1, "summaries": 1}
        assert "Add coupons" in tool("context")["context"]
        assert "in cents" in request("prompts/get", name="resume")["messages"][0]["content"]["text"]
        server.stdin.close()
        assert server.stdout.read() == ""
    assert server.returncode == 0


def test_propose_writes_nothing_and_apply_exists_only_if_allowed(shop):
    kit.Chat(shop, "Let's use JWT instead of cookies.")
    server = create_server(shop)
    proposal = ask(server, "propose", events=[JWT])
    assert f"+- {JWT['claim']}" in proposal["diff"]
    assert "Unknown tool" in ask(server, "apply", proposal_id=proposal["id"])
    assert not kit.memory_file(shop).exists()
    assert ask(create_server(shop, allow_apply=True), "apply", proposal_id=proposal["id"])["changes"] == 1
    step = ask(server, "why", text="JWT")["facts"][0]["history"][0]
    assert (step["quote"], step["speaker"]) == (JWT["quote"], "user")


def test_propose_finds_a_tenants_session_by_its_id(shop):
    server = create_server(shop)
    session = ask(server, "cross_session_start", tenant_id="t", user_prompt=JWT["quote"])["memory_session_id"]
    ask(server, "cross_session_stop", memory_session_id=session)
    (project,) = ask(server, "propose", session=session, events=[JWT])["projects"]
    assert (project["name"], project["root"]) == ("shop", "")
    assert ask(server, "cross_session_search", query="JWT")["count"] == 0


def test_a_project_is_never_a_path(shop, home):
    other = kit.repository(home / "other")
    kit.memory_file(other, "## Decisions\n- Pelican\n")
    assert ask(create_server(shop), "cross_session_context", project=str(other))["context"] == ""
    assert "Pelican" in ask(create_server(other), "cross_session_context", project="Other")["context"]


def test_errors_reach_the_caller_with_their_cause(shop):
    server = create_server(shop)
    assert "no live session" in ask(server, "cross_session_stop", memory_session_id="nope")
    assert "allowed: DECISION" in ask(server, "propose", events=[JWT | {"type": "GOSSIP"}])
    assert "top_k" in ask(server, "cross_session_search", query="x", top_k=0)
