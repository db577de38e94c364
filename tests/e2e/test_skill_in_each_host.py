"""The skill from start to end in each client: its own session, the events file, and a write after approval."""

import json
import re
import time
from pathlib import Path

import pytest

from session_close.agents import discovery
from tests import kit
from tests.e2e.clients import replies
from tests.model_server import Say

PROMPT = "We'll use Postgres for orders, because we need transactions. Now close the session."
CLAIM = "Orders are stored in Postgres, through `orders_db`"
EVENT = kit.event(CLAIM, "We'll use Postgres for orders", why="they need transactions")


# Codex's sandbox needs settings of its own, and is in test_skill.py.
@pytest.mark.parametrize("host", ["claude", "gemini", "copilot", "opencode", "opencode2"], indirect=True)
def test_the_skill_closes_its_own_session(host, clients, shop):
    if host.agent == "opencode":
        clients.need("rg")  # OpenCode 1 would download it to list the skill's files
    rival = kit.Chat(shop, "We decided to keep the cart in Redis.", at=time.time() + 600).write(shop / "cart.py")
    apply_commands = []

    def script():
        assert "# Close the session" in (yield host.skill("session-close")).text
        brief = (yield host.shell("session-close brief --no-turns --page 1")).result
        assert host.agent in brief
        assert rival.id not in brief
        path = Path(re.search(r"^Events file: (\S+\.json)", brief, re.MULTILINE)[1])
        written = yield host.write(path, json.dumps({"events": [EVENT]}))
        assert path.exists(), written.result
        assert kit.git(shop, "status", "--porcelain") == "?? cart.py"

        proposed = (yield host.shell(f"session-close propose --events '{path}'")).result
        assert f"1. [x] + {CLAIM}" in proposed
        assert "unverified" not in proposed
        assert not path.exists()
        apply_commands.append(re.search(r"session-close apply \w+", proposed)[0])
        yield Say(f"1. [x] + {CLAIM}\n\nShall I save it?")

    host.run(PROMPT, script())
    assert not kit.memory_file(shop).exists()

    (own,) = [transcript.id for transcript in discovery.discover() if transcript.id != rival.id]
    host.run("Yes", replies(host.shell(apply_commands[0]), Say("Saved.")), f"{host.resume_option}={own}")
    assert f"- {CLAIM}" in kit.memory_file(shop).read_text("utf-8")
    # The end hook came after the close, and has neither opened the session again nor added a record.
    sessions = kit.run("sessions", "--json", cwd=shop).json
    assert [one["session"] for one in sessions["open"]] == [rival.id]
    assert [one["session"] for one in sessions["records"]].count(own) == 1
    assert not (shop / ".session-close-inbox").exists()
