import time

import pytest

from tests import kit
from tests.sharing.team import MEMORY, Teammate


@pytest.fixture
def remote(home, shop):
    kit.git(home, "clone", "--bare", str(shop), str(home.parent / "shop.git"))
    return home.parent / "shop.git"


@pytest.fixture
def ana(remote):
    """She has a private memory, and has not shared it yet."""
    teammate = Teammate("Ana", remote)
    teammate.start_with(MEMORY)
    return teammate


@pytest.fixture
def ben(ana, remote):
    """He cloned after Ana shared her memory 40 days ago, and has set nothing up."""
    assert ana.run("share", "--yes").code == 0
    ana.publish(at=time.time() - 40 * kit.DAY - 60)
    return Teammate("Ben", remote)
