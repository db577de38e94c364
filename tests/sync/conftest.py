import pytest

from tests import kit
from tests.sync.machines import Machine

MEMORY = """\
# shop

## Backlog
- [ ] Add refunds

## Decisions
- Prices are stored in cents
- The cache lives for 5 minutes
- Deploys go through the staging cluster
"""


@pytest.fixture
def remote(home):
    kit.git(home, "init", "-q", "--bare", "memory.git")
    return home / "memory.git"


@pytest.fixture
def laptop(home, shop, remote):
    return Machine(home / "laptop", remote).clone(shop, "code/shop")


@pytest.fixture
def desktop(home, shop, remote):
    return Machine(home / "desktop", remote).clone(shop, "work/2026/shop")


@pytest.fixture
def synced(laptop, desktop):
    """Both machines have MEMORY."""
    laptop.write(MEMORY)
    laptop.sync()
    desktop.sync()
    assert desktop.text == MEMORY
