import pytest

from tests.tui.driver import FileBackend


@pytest.fixture
def backend(home):
    return FileBackend(home)
