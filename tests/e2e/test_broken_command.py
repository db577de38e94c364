"""The hooks are installed, but our command is gone, is too old to have them, or hangs."""

import sys

import pytest

from session_close.agents import command
from tests import kit
from tests.e2e.clients import replies
from tests.e2e.hosts import HOSTS
from tests.model_server import Say

HANG = "import time, session_close.hook.main as hook; hook._run = lambda *_: time.sleep(300); hook.main('tool', [])"
FAULTS = {
    "too-old": "exit 2",
    "not-found": "exit 127",
    # Once, before the call, and for longer than a client's run may take.
    "hanging": f'if [ "$2" = tool ] && mkdir ~/hung; then exec {sys.executable} -c "{HANG}"; fi',
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("program", HOSTS)
def test_nothing_is_blocked_and_no_turn_is_started(clients, model, home, shop, monkeypatch, program, fault):
    clients.need(program)
    host = HOSTS[program](clients)
    broken = home / "session-close"
    lines = ["#!/bin/sh", f'echo "$2" >> {home}/calls', 'echo "No such hook" >&2', FAULTS[fault]]
    broken.write_text("\n".join(lines), "utf-8")
    broken.chmod(0o755)
    monkeypatch.setattr(command, "program", lambda: [str(broken)])
    assert kit.run("install", "--yes", "--agent", host.agent).code == 0

    host.run("Ship it", replies(host.shell("touch built"), Say("It is built.")))
    assert (shop / "built").exists()
    assert "tool" in (home / "calls").read_text("utf-8").split()
    assert "No such hook" not in clients.sent
    assert "It is built." not in clients.sent
