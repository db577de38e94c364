import pytest
from fastapi.testclient import TestClient

from session_close.server import create_app
from tests.api.servers import AUTHORISED, TOKEN

START = {"content_session_id": "c1", "project": "shop"}
SLIPS = [{"tenant_id": ""}] + [
    {name: "acme"} for name in ("tenantId", "tenant", "Tenant-ID", "tenent_id", "tennant_id", "tenant_id ")
]


@pytest.fixture
def client():
    return TestClient(create_app(token=TOKEN), base_url="http://127.0.0.1/cross", headers=AUTHORISED)


@pytest.mark.parametrize("slip", SLIPS, ids=str)
def test_a_slip_in_the_tenant_never_reaches_the_owners_store(client, slip):
    answers = [
        client.post("/sessions/start", json=START | slip),
        client.post("/search", json={"query": "ibis"} | slip),
        client.post("/search", json={"query": "ibis"}, params=slip),
        client.get("/stats", params=slip),
    ]
    for answer in answers:
        assert answer.status_code == 422
        assert "tenant_id" in answer.json()["detail"]
    assert client.get("/stats").json()["sessions"] == 0


def test_a_tenant_in_the_query_of_a_post_is_refused(client):
    assert client.post("/search", json={"query": "ibis"}, params={"tenant_id": "acme"}).status_code == 422


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"tenant_id": None},
        {"tenant_id": "default"},
        {"tenant_id": "acme", "tenant_name": "Acme"},
        {"agent_id": "a", "client_id": "b", "event_id": 1, "content_id": "c", "trace_id": "d", "team_id": "e"},
    ],
    ids=str,
)
def test_other_fields_are_still_accepted(client, fields):
    assert client.post("/sessions/start", json=START | fields).status_code == 200
