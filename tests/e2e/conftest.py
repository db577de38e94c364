import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.e2e.clients import Clients
from tests.e2e.hosts import HOSTS
from tests.e2e.terminal import Terminal
from tests.model_server import ModelServer


@pytest.fixture(autouse=True)
def on_path(home, tmp_path, monkeypatch):
    """The installed command, and a temporary folder that goes with the test."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


@pytest.fixture
def open_terminal(home, monkeypatch):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    monkeypatch.setenv("SHELL", "/bin/sh")
    opened = []
    # Not under tmp_path, which can be longer than a socket's path may be.
    with tempfile.TemporaryDirectory() as sockets:

        def open_one(folder=home):
            opened.append(Terminal(Path(sockets, str(len(opened))), folder))
            return opened[-1]

        yield open_one
        for terminal in opened:
            terminal.tmux("kill-server")


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def clients(home, shop, model, monkeypatch):
    if not os.environ.get("SESSION_CLOSE_CLIENTS"):
        pytest.skip("SESSION_CLOSE_CLIENTS does not name a folder of client programs")
    return Clients(Path(os.environ["SESSION_CLOSE_CLIENTS"]), home, shop, model, monkeypatch)


@pytest.fixture(params=HOSTS)
def host(request, clients):
    """Each client in turn, after `install`. To choose, parametrize "host" with names and `indirect=True`."""
    clients.need(request.param)
    chosen = HOSTS[request.param](clients)
    clients.install("--agent", chosen.agent)
    return chosen
