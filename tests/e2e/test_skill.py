"""The real clients follow SKILL.md. The scripted model takes every path and id from what the commands print."""

import json
import re
import shutil
from pathlib import Path

import pytest

from session_close.base import config
from tests import kit
from tests.e2e.clients import in_codex, replies
from tests.model_server import Call, Say

SKILL = Path(__file__).parents[2] / "SKILL.md"
DECISION = "We'll use Postgres for orders, because we need transactions."
EVENT = kit.event("Orders are stored in Postgres", "We'll use Postgres for orders", why="they need transactions")


def bash(command):
    return Call("Bash", {"command": command})


def proposing(*found, project=""):
    """Steps 1 to 3. Returns what `propose` printed."""
    brief = yield bash(f"session-close brief {project}--no-turns")
    assert "# Close the session" in brief.text
    path = re.search(r"^Events file: (.+)\s*\Z", brief.result, re.MULTILINE)[1]
    yield Call("Write", {"file_path": path, "content": json.dumps({"events": found}, indent=1)})
    assert Path(path).exists()
    proposed = yield bash(f"session-close propose {project}--events '{path}'")
    assert list(config.inbox().iterdir()) == []
    return proposed.result


def closing(project=""):
    printed = yield from proposing(EVENT, project=project)
    assert "1. [x] + Orders are stored in Postgres" in printed
    assert "unverified" not in printed
    yield bash(re.search(r"session-close apply \w+", printed)[0])


@pytest.fixture
def copied(clients, home):
    (home / ".claude/skills/session-close").mkdir(parents=True)
    shutil.copy(SKILL, home / ".claude/skills/session-close")


def work(clients, cwd=None):
    """A session with a decision in it. Returns the options that continue it."""
    return "--resume", clients.claude(DECISION, replies(Say("Agreed.")), cwd=cwd)["session_id"]


def denied(report):
    return [denial["tool_input"].get("command", denial["tool_name"]) for denial in report["permission_denials"]]


ALLOW_APPLY = ("--allowedTools", "Bash(session-close apply *)")


@pytest.mark.parametrize("how", ["installed", "copied"])
def test_only_apply_needs_permission_and_the_next_session_gets_the_index_line(clients, request, shop, how):
    clients.install() if how == "installed" else request.getfixturevalue("copied")
    session = work(clients)
    (command,) = denied(clients.claude("/session-close", closing(), *session))
    assert command.startswith("session-close apply ")
    assert not kit.memory_file(shop).exists()

    assert denied(clients.claude("All of them", replies(bash(command)), *session, *ALLOW_APPLY)) == []
    assert "- Orders are stored in Postgres" in kit.memory_file(shop).read_text("utf-8")
    assert kit.git(shop, "status", "--porcelain") == ""

    (line,) = [x for x in kit.memory_file(shop).with_name("MEMORY.md").read_text("utf-8").splitlines() if "](" in x]
    clients.claude("Hello", replies(Say("Hello.")))
    assert line in clients.sent


def test_a_named_project_from_the_folder_above_and_then_a_second_close(clients, copied, shop, home):
    session = work(clients, cwd=home)
    assert denied(clients.claude("/session-close shop", closing("'shop' "), *session, *ALLOW_APPLY, cwd=home)) == []
    assert "ARGUMENTS: shop" in clients.sent
    written = kit.snapshot(kit.memory_file(shop).parent)
    assert b"- Orders are stored in Postgres" in written[kit.memory_file(shop)]

    def again():
        assert "No durable state changes detected" in (yield from proposing(EVENT, project="'shop' "))

    assert denied(clients.claude("/session-close shop", again(), *session, cwd=home)) == []
    assert kit.snapshot(kit.memory_file(shop).parent) == written


def test_a_full_brief_and_a_second_try_need_no_permission_either(clients, copied):
    def script():
        assert f"[user] {DECISION}" in (yield bash("session-close brief")).result
        assert "allowed: DECISION" in (yield from proposing(EVENT | {"type": "IDEA"}))
        assert "1. [x] + Orders are stored in Postgres" in (yield from proposing(EVENT))

    assert denied(clients.claude("/session-close", script(), *work(clients))) == []


def test_the_skill_does_not_approve_a_close_that_writes(clients, copied, shop):
    commands = ["session-close close --yes --extractor rules", "session-close --yes --extractor rules"]
    assert denied(clients.claude("/session-close", replies(*map(bash, commands)), *work(clients))) == commands
    assert not kit.memory_file(shop).exists()


def test_the_model_can_start_the_skill_when_asked_in_words(clients, copied):
    def script():
        yield Call("Skill", {"skill": "session-close"})
        assert "1. [x] + Orders are stored in Postgres" in (yield from proposing(EVENT))

    assert denied(clients.claude("Wrap up this session", script(), *work(clients), "--allowedTools", "Skill")) == []


def test_codex_closes_in_its_sandbox_with_the_roots_that_install_names(clients, shop, home):
    advice = clients.install("--agent", "codex")
    (home / re.search(r"create (.*) first", advice)[1]).mkdir(parents=True)
    roots = re.search(r"sandbox_workspace_write.writable_roots = \[.*?\]", advice)[0]

    def shell(command):
        return in_codex("exec_command", {"cmd": command, "login": False})

    def script():
        assert "# Close the session" in (yield shell("session-close brief --no-turns")).text
        proposed = yield shell(f"session-close propose --events - <<'END'\n{json.dumps({'events': [EVENT]})}\nEND")
        assert "unverified" not in proposed.result
        yield shell(re.search(r"session-close apply \w+", proposed.result)[0])

    # The throwaway home may lie in /tmp, which the sandbox would open.
    closed = "sandbox_workspace_write.exclude_slash_tmp = true"
    clients.codex(f"{DECISION} $session-close", script(), "-c", roots, "-c", closed)
    assert "- Orders are stored in Postgres" in kit.memory_file(shop).read_text("utf-8")
