import pytest

from tests import kit
from tests.model_server import ModelServer


@pytest.fixture
def model(home, monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        yield server


@pytest.fixture
def chat(shop):
    """A session in which the offline rules would find a decision, so that a quiet switch to them would show."""
    return kit.Chat(shop, "We decided to use Postgres for orders, because we need transactions.").write(shop / "db.py")
