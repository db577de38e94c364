import pytest

from tests.tui.stage import FileDesk


@pytest.fixture
def desk(home):
    return FileDesk(home)
