"""The hooks are installed, but our command is gone, or is too old to have them."""

import pytest

from session_close.agents import command
from tests import kit
from tests.e2e.clients import replies
from tests.e2e.hosts import HOSTS

TOO_OLD = 2
NOT_FOUND = 127


@pytest.mark.parametrize("status", [TOO_OLD, NOT_FOUND])
@pytest.mark.parametrize("program", HOSTS)
def test_nothing_is_blocked(clients, home, shop, monkeypatch, program, status):
    clients.need(program)
    host = HOSTS[program](clients)
    broken = home / "session-close"
    broken.write_text(f'#!/bin/sh\necho "$2" >> {home}/calls\necho "No such hook" >&2\nexit {status}\n', "utf-8")
    broken.chmod(0o755)
    monkeypatch.setattr(command, "program", lambda: [str(broken)])
    assert kit.run("install", "--yes", "--agent", host.agent).code == 0

    host.run("Ship it", replies(host.shell("touch built")))
    assert (shop / "built").exists()
    assert "tool" in (home / "calls").read_text("utf-8").split()
    assert "No such hook" not in clients.sent
