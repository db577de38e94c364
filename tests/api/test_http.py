import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from session_close import Workspace
from session_close.api.http import BODY_LIMIT
from session_close.base import config
from session_close.server import create_app, create_router
from tests import kit
from tests.api.servers import AUTHORISED, TOKEN, post, serving, start

KEY = "ghp_" + "aB3dE6gH9" * 4
SUBJECT = "Add percentage coupons to the checkout page"
COMMIT = {"tool_name": "Bash", "tool_input": f'git commit -m "{SUBJECT}"', "tool_output": f"[main 1a2b3c4] {SUBJECT}"}


def connect(app, prefix=""):
    return TestClient(app, base_url=f"http://127.0.0.1{prefix}/cross", headers=AUTHORISED)


@pytest.fixture
def client():
    return connect(create_app(token=TOKEN))


def committed(client, **fields):
    session = start(client, **fields)
    post(client, f"/sessions/{session}/message", content="We decided to offer percentage coupons")
    post(client, f"/sessions/{session}/tool-use", **COMMIT)
    post(client, f"/sessions/{session}/stop")
    return session


def test_the_eight_routes_answer_with_their_fields(client):
    started = post(client, "/sessions/start", tenant_id="t", content_session_id="c1", project="shop", user_prompt="Hi")
    session = started.pop("memory_session_id")
    own, route = {"memory_session_id": session}, f"/sessions/{session}"
    assert started == {"context": "", "context_tokens": 0}
    assert post(client, f"{route}/message", content="Quokkas smile", role="assistant", **own) == {"event_id": 2}
    assert post(client, f"{route}/tool-use", **COMMIT) == {"event_id": 3}
    assert post(client, f"{route}/tool-use", tool_name="Read", tool_input={"n": [1]}, tool_output=None)
    stopped = own | {"observations_count": 0, "summary_generated": True, "entries_stored": 2}
    assert client.post(f"{route}/stop").json() == stopped
    assert client.post(f"{route}/end").json() == own | {"status": "completed"}
    found = post(client, "/search", query="quokka", top_k=1, tenant_id="t")
    assert (found["count"], found["entries"][0]["text"]) == (1, "Quokkas smile")
    assert found["entries"][0]["metadata"]["content_session_id"] == "c1"
    counts = {"sessions": 1, "events": 4, "observations": 0, "summaries": 1}
    assert client.get("/stats", params={"tenant_id": "t"}).json() == counts
    assert client.get("/stats").json() == dict.fromkeys(counts, 0)
    assert set(client.get("/health").json()) == {"status", "service", "uptime_seconds"}
    assert client.post(f"{route}/message", json={"content": "Late"}).status_code == 409


def test_only_health_and_openapi_are_open_and_the_token_is_checked_first():
    client = TestClient(create_app(token=TOKEN, allow_apply=True))
    paths = client.get("/openapi.json").json()["paths"]
    assert len(paths) == 11
    assert client.get("/docs").status_code == client.get("/cross/health").status_code == 200
    for header in (b"", b"Bearer", b"Bearer wrong", b"Basic " + TOKEN.encode(), b"Bearer \xe9"):
        for path, methods in paths.items():
            response = client.request(*methods, path, content=b"{broken", headers={"Authorization": header})
            assert response.status_code == (200 if path == "/cross/health" else 401)


def test_a_proposal_can_be_read_but_not_applied_unless_that_is_allowed(client):
    session = committed(client, tenant_id="t")
    assert "percentage coupons" in client.get(f"/sessions/{session}/proposal").json()["changes"][0]["after"]
    assert client.post(f"/sessions/{session}/apply").status_code == 404
    assert not list(config.default_home().rglob("project_shop.md"))
    allowed = connect(create_app(token=TOKEN, allow_apply=True))
    assert allowed.post(f"/sessions/{session}/apply", json={"only": [9]}).status_code == 422
    assert post(allowed, f"/sessions/{session}/apply", only=[1])["changes"] == 1
    assert allowed.post(f"/sessions/{session}/apply").status_code == 409
    assert "percentage coupons" in next(config.default_home().rglob("project_shop.md")).read_text("utf-8")


def test_a_project_is_a_known_name_and_never_a_path(client, shop, home, monkeypatch):
    kit.memory_file(shop, "## Decisions\n" + "".join(f"- Pelican rule {n} {'word ' * 30}\n" for n in range(200)))
    monkeypatch.chdir(shop)
    config.default_home().mkdir(parents=True)
    # With tokens to spare, a brief that is cut short ends by naming its file.
    (config.default_home() / "config.toml").write_text("resume_tokens = 5000\n", "utf-8")

    def context(project):
        return post(client, "/sessions/start", content_session_id="c", project=project)["context"]

    assert [context(name) for name in (str(shop), ".", "../shop", "~/shop")] == [""] * 4
    assert post(client, "/search", query="pelican")["count"] == 0
    assert str(home) in Workspace(cwd=shop).start_session().context
    assert "Pelican" in context("SHOP")
    session = committed(client)
    answers = [context("shop"), post(client, "/search", query="pelican coupons", top_k=100)]
    assert answers[1]["count"] == 100
    proposal = client.get(f"/sessions/{session}/proposal").json()
    assert proposal["changes"][0]["file"] == "project_shop.md"
    assert str(home) not in json.dumps([*answers, proposal])


def test_two_known_projects_of_one_name_are_told_apart_by_key(client, home):
    for folder in ("a", "b"):
        Workspace(cwd=kit.repository(home / folder / "api")).start_session()
    response = client.post("/sessions/start", json={"content_session_id": "c", "project": "api"})
    assert response.status_code == 422
    assert start(client, project=response.json()["detail"].split()[-1].rstrip("."))


@pytest.mark.parametrize(
    ("route", "body", "status", "reason"),
    [
        ("/sessions/start", {"project": "shop", "user_prompt": KEY}, 422, "content_session_id"),
        ("/sessions/start", {"content_session_id": "c", "project": ""}, 422, "project"),
        ("/sessions/start", {"content_session_id": "c", "project": "p", "tenant_id": "t" * 300}, 422, "tenant"),
        ("/sessions/start", {"content_session_id": "c", "project": "p", "tenant_id": "\ud800"}, 400, "surrogate"),
        ("/sessions/{}/message", {"content": f"{KEY} \udc00"}, 400, "surrogate"),
        ("/sessions/{}/message", {"content": [KEY]}, 422, "content"),
        ("/sessions/{}/message", {"content": "x", "role": KEY}, 422, "role"),
        ("/sessions/{}/message", {"content": "x", "timestamp": KEY}, 422, "timestamp"),
        ("/sessions/{}/message", {"content": "x", "timestamp": 10**400}, 422, "timestamp"),
        ("/sessions/{}/message", {"content": "x", "memory_session_id": KEY}, 422, "differs"),
        ("/sessions/{}/stop", {"memory_session_id": "other"}, 422, "differs"),
        ("/sessions/{}/message", b"", 422, "body"),
        ("/sessions/{}/message", b"\xff\xfe", 400, "JSON"),
        ("/sessions/{}/message", f'{{"content": {KEY}}}'.encode(), 400, "JSON"),
        pytest.param("/sessions/{}/tool-use", b"[" * 100_000, 400, "nested", id="nested"),
        ("/sessions/{}/tool-use", {"tool_name": "x", "tool_input": float("nan"), "tool_output": ""}, 400, "JSON"),
        (f"/sessions/{KEY}/end", {}, 404, "no live session"),
        ("/sessions/a%00b-%00%00/end", {}, 404, "no live session"),
        ("/search", {"query": "x", "top_k": 101}, 422, "top_k"),
        ("/search", {"query": ""}, 422, "query"),
    ],
)
def test_bad_input_gets_a_reason_that_repeats_no_secret(client, route, body, status, reason):
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = client.post(route.format(start(client)), content=content)
    assert response.status_code == status
    assert reason in response.json()["detail"]
    assert KEY[4:] not in response.text


def test_a_damaged_store_is_not_the_callers_fault_and_shows_no_path(client, home, caplog):
    session = start(client)
    kit.overwrite_rows("live", b"{")
    response = client.post(f"/sessions/{session}/stop")
    assert response.status_code == 503
    assert str(home) not in response.text
    assert "is damaged" in caplog.text


def test_a_mounted_router_keeps_its_token_and_size_limit():
    app = FastAPI()
    app.include_router(create_router(token=TOKEN), prefix="/memory")
    client = connect(app, "/memory")
    route = f"/sessions/{start(client)}/message"
    assert client.post(route, json={"content": "x"}, headers={"Authorization": ""}).status_code == 401
    assert client.post(route, content=b'{"content": "x"}'.ljust(BODY_LIMIT)).status_code == 200
    assert client.post(route, content=b'{"content": "x"}'.ljust(BODY_LIMIT + 1)).status_code == 413


def test_sixteen_clients_of_a_real_server_lose_nothing_and_see_only_their_tenant():
    with serving() as (_, first):
        shared = start(first, tenant_id="shared")

        def work(n):
            with httpx.Client(base_url=first.base_url, headers=AUTHORISED, timeout=120, verify=False) as client:
                session, numbers = start(client, tenant_id=f"t{n % 4}"), []
                for turn in range(8):
                    post(client, f"/sessions/{session}/message", content=f"marmot t{n % 4} client {n} turn {turn}")
                    numbers.append(post(client, f"/sessions/{shared}/message", content="marmot")["event_id"])
                post(client, f"/sessions/{session}/tool-use", tool_name="Read", tool_input="a.py", tool_output="x")
                assert post(client, f"/sessions/{session}/stop")["entries_stored"] == 8
                post(client, f"/sessions/{session}/end")
                found = post(client, "/search", query="marmot", top_k=100, tenant_id=f"t{n % 4}")["entries"]
                assert sum(f"client {n} " in entry["text"] for entry in found) == 8
                return numbers

        with ThreadPoolExecutor(16) as pool:
            assert sorted(n for numbers in pool.map(work, range(16)) for n in numbers) == list(range(1, 129))
        for t in range(4):
            found = post(first, "/search", query="marmot", top_k=100, tenant_id=f"t{t}")["entries"]
            own = [f"marmot t{t} client {n} turn {turn}" for n in range(t, 16, 4) for turn in range(8)]
            assert sorted(entry["text"] for entry in found) == sorted(own)
            assert first.get("/stats", params={"tenant_id": f"t{t}"}).json()["events"] == 36
        assert post(first, "/search", query="marmot")["count"] == 0
        assert post(first, f"/sessions/{shared}/stop")["entries_stored"] == 128
        chunked = first.post("/search", content=(b" " * 65_536 for _ in range(BODY_LIMIT // 65_536 + 1)))
        assert (chunked.status_code, "content-length" in chunked.request.headers) == (413, False)


def test_an_acknowledged_event_survives_a_killed_server():
    with serving() as (process, client):
        session = start(client, tenant_id="acme")
        post(client, f"/sessions/{session}/message", content="The ibis was acknowledged")
        process.kill()
    restarted = connect(create_app(token=TOKEN))
    assert post(restarted, f"/sessions/{session}/message", content="And then") == {"event_id": 2}
    post(restarted, f"/sessions/{session}/end")
    assert post(restarted, "/search", query="ibis", tenant_id="acme")["entries"][0]["text"].endswith("acknowledged")


def test_serve_says_what_to_do_without_a_token_or_with_a_busy_port(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        refused = kit.run("serve", "--port", port)
        assert (refused.code, "SESSION_CLOSE_TOKEN" in refused.err) == (1, True)
        monkeypatch.setenv("SESSION_CLOSE_TOKEN", TOKEN)
        refused = kit.run("serve", "--port", port)
        assert (refused.code, f"Port {port} is in use" in refused.err, "--port" in refused.err) == (1, True, True)


@pytest.mark.parametrize(
    ("command", "module", "ours", "extra"),
    [("serve", "uvicorn", "http", "server"), ("mcp", "mcp.server", "mcp", "mcp")],
)
def test_a_missing_extra_is_named(monkeypatch, command, module, ours, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"session_close.api.{ours}", raising=False)
    monkeypatch.delattr(f"session_close.api.{ours}", raising=False)
    result = kit.run(command)
    assert (result.code, result.out) == (1, "")
    assert f".[{extra}]" in result.err


def test_recall_goes_by_a_files_path_and_never_reads_it(shop):
    kit.commit(shop, "Add", {"tax.py": "def round_total(): ...\n"})
    kit.memory_file(shop, "- `tax.py` is generated\n- round_total rounds half to even\n")
    kit.run("handoff", "--task", "Meet the project", cwd=shop)
    client = TestClient(create_app(token=TOKEN), headers={"Authorization": f"Bearer {TOKEN}"})
    answer = client.post("/cross/recall", json={"project": "shop", "file": "tax.py"}).json()
    assert answer == {"lines": [{"text": "`tax.py` is generated", "file": "project_shop.md", "cue": "tax.py"}]}
    assert client.post("/cross/recall", json={"project": "shop"}).status_code == 422
