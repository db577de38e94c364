import json
import os
import subprocess
import time

import pytest

from session_close.base import config
from session_close.base.home import CHILD_MARKER
from session_close.cli.hooks import Application
from session_close.hook.hosts import Call
from tests.kit import COMMAND, Chat, close, commit, event, memory_file, rows, run, spawn
from tests.safety.crashes import killed

posix = pytest.mark.skipif(os.name != "posix", reason="uses process groups and shell scripts")


def records():
    return sorted((config.default_home() / "sessions").glob("*.md"))


def start(cwd, *options):
    return spawn("hook", "start", *options, stdin=json.dumps({"session_id": "next", "cwd": str(cwd)}))


@pytest.fixture
def chat(shop):
    return Chat(shop).user("Switch auth from cookies to JWT").write(shop / "auth.py").assistant("Auth now uses JWT.")


def test_a_session_ends_and_its_record_reaches_the_next_one(shop, chat):
    for _ in range(2):
        assert spawn("hook", "end", stdin=chat.hook_input()) == (0, "", "")
    [record] = records()
    assert f"-shop-claude-code-{chat.id}" in record.name
    context = start(shop, "--agent", "codex").json["hookSpecificOutput"]["additionalContext"]
    for expected in ("reference data", "## Previous session\n", "unreviewed", "JWT"):
        assert expected in context
    assert "1 session still open" in run("resume", "shop").out
    assert start(shop, "--agent", "copilot-cli").json == {"additionalContext": context}
    assert not memory_file(shop).parent.exists()


def test_a_session_that_did_nothing_leaves_no_record_and_no_resume(shop):
    spawn("hook", "end", stdin=Chat(shop).user("What time is it?").assistant("Noon.").hook_input())
    assert records() == []
    assert list(start(shop).json) == ["systemMessage"]


def test_a_session_that_crashed_without_the_hook_is_found_at_the_next_start(shop, chat):
    assert "JWT" in start(shop).out


def test_a_close_writes_a_better_record_as_a_new_file_and_the_hook_does_not_reopen_it(chat):
    spawn("hook", "end", stdin=chat.hook_input())
    [first] = records()
    text = first.read_text()
    close(
        chat, event("Auth uses JWT", "Switch auth"), handoff={"last_task": "Moved auth", "next_action": "Rotate keys"}
    )
    spawn("hook", "end", stdin=chat.hook_input())
    assert (len(records()), first.read_text()) == (2, text)
    resumed = run("resume", "shop").out
    assert "Next: Rotate keys" in resumed
    assert "unreviewed" not in resumed
    assert "still open" not in resumed


@pytest.mark.parametrize("hook", ["start", "end"])
@pytest.mark.parametrize(
    "given", ["", "{broken", "[1]", "{}", '{"cwd": 3, "transcript_path": "/no/such"}', "[" * 100_000], ids=range(6)
)
def test_bad_input_exits_0_prints_nothing_and_logs_the_cause(hook, given):
    assert spawn("hook", hook, stdin=given) == (0, "", "")
    assert f"hook {hook}:" in (config.default_home() / "hook.log").read_text()


def test_a_session_that_its_host_never_saved_is_no_problem(shop):
    assert spawn("hook", "end", stdin=Chat(shop).hook_input()) == (0, "", "")
    assert "logged" not in run("doctor", cwd=shop).out


@pytest.mark.parametrize("complete", [True, False])
def test_stdin_that_is_left_open_does_not_hold_the_hook(chat, complete):
    with subprocess.Popen([*COMMAND, "hook", "end"], stdin=subprocess.PIPE) as process:
        process.stdin.write(chat.hook_input().encode()[: None if complete else 20])
        process.stdin.flush()
        assert process.wait(30) == 0
    assert len(records()) == complete


@posix
def test_endless_input_does_not_hold_the_hook():
    with open("/dev/zero", "rb") as endless:
        assert subprocess.run([*COMMAND, "hook", "end"], stdin=endless, timeout=30).returncode == 0


def test_a_large_transcript_leaves_a_ticket_that_the_next_command_finishes(chat):
    chat.tool("Bash", "a line of output\n" * 600_000, command="make")
    spawn("hook", "end", stdin=chat.hook_input())
    assert records() == []
    run("log")
    assert len(records()) == 1
    assert not rows("ticket")


@posix
@pytest.mark.parametrize("survived", range(7))
def test_a_hook_killed_after_any_write_is_finished_by_the_next_command(chat, survived):
    def end():
        Application().end(Call("end", "", json.loads(chat.hook_input())))

    assert killed(end, survived, calls=["replace", "commit"])
    run("sessions", "shop")
    assert len(records()) == 1
    assert len(run("sessions", "shop", "--json").json["open"]) == 1


@posix
def test_hooks_call_no_model_and_leave_no_process(home, shop, chat):
    for number in range(500):
        chat.tool("Bash", "ok", command=f"echo {number}")
    counter = home / "bin" / "claude"
    counter.parent.mkdir()
    counter.write_text(f"#!/bin/sh\necho called >> {home / 'calls'}\n")
    counter.chmod(0o755)
    environment = os.environ | {"PATH": f"{counter.parent}{os.pathsep}{os.environ['PATH']}"}
    # One shell runs them all, so any descendant is in its process group or holds its pipe open.
    (home / "input").write_text(chat.hook_input())
    loop = 'for _ in $(seq 10); do "$@" hook end < input; "$@" hook start < input; done'
    with subprocess.Popen(
        ["sh", "-c", loop, "sh", *COMMAND], env=environment, stdout=subprocess.PIPE, start_new_session=True
    ) as shell:
        assert shell.communicate(timeout=600)[0].count(b"JWT") >= 10
    with pytest.raises(ProcessLookupError):
        os.killpg(shell.pid, 0)
    assert not (home / "calls").exists()


def test_a_model_process_that_we_started_is_never_recorded(chat):
    spawn("hook", "end", stdin=chat.hook_input(), **{CHILD_MARKER: "1"})
    assert not config.default_home().exists()


def imported(hook, given):
    done = spawn("hook", hook, stdin=given, PYTHONPROFILEIMPORTTIME="1")
    return {line.rpartition("|")[2].strip().split(".")[0] for line in done.err.splitlines()}, done.out


def test_the_end_hook_loads_no_client_and_no_parser(shop, chat):
    close(chat, event("Auth uses JWT", "Switch auth"))
    chat.user("Add refresh tokens").write(shop / "refresh.py")
    loaded, _ = imported("end", chat.hook_input())
    assert "session_close" in loaded
    assert loaded.isdisjoint({"anthropic", "textual", "git", "mcp", "fastapi", "markdown_it", "click"})


def test_after_a_write_or_an_intake_the_hooks_only_read(shop, chat):
    def told(hook, **payload):
        loaded, out = imported(hook, json.dumps({"session_id": "next", "cwd": str(shop), **payload}))
        assert loaded.isdisjoint({"msgspec", "sqlite3", "subprocess", "typing", "pathlib"})
        return out

    spawn("hook", "end", stdin=chat.hook_input())
    assert "JWT" in told("start")
    run("remember", "--yes", "Never run `make wipe` near `auth.py`", cwd=shop)
    assert "make wipe" in told("start")
    assert "make wipe" in told("subagent")
    commit(shop, "Add auth")
    assert "permissionDecision" in told("tool", tool_input={"command": "make wipe"})
    assert told("prompt", prompt="Tidy auth.py") == ""  # the start has told it


def test_a_start_sees_what_changed_since_the_last(shop, chat):
    start(shop)
    memory_file(shop, "## Decisions\n- Carts last a week\n")
    assert "Carts last a week" in start(shop).out
    Chat(shop).user("Paginate the orders page").write(shop / "orders.py")
    assert "Paginate" in start(shop).out
    close(chat, event("Auth uses JWT", "Switch auth"))
    start(shop)
    commit(shop, "Rename the login route")
    assert "1 commit since the last close" in start(shop).out


def test_a_damaged_part_is_skipped(shop, chat):
    spawn("hook", "end", stdin=chat.hook_input())
    memory_file(shop, "").write_bytes("## Status\n- caf\xe9\n".encode("latin-1"))
    (records()[0].parent / f"{time.strftime('%Y-%m-%d')}-shop-x-y-235959.md").write_bytes(b"\xff---")
    assert "JWT" in start(shop).out
    assert "not valid UTF-8" in (config.default_home() / "hook.log").read_text()


def test_the_end_hook_takes_a_transcript_in_again_only_when_it_has_changed(chat):
    given = chat.hook_input()
    spawn("hook", "end", stdin=given)
    [record] = records()
    record.unlink()
    assert spawn("hook", "end", stdin=given) == (0, "", "")
    assert records() == []
    spawn("hook", "end", stdin=chat.user("Rename the login route to /session").hook_input())
    assert len(records()) == 1


def test_a_forgotten_session_is_not_taken_in_again_when_it_ends(chat):
    run("import")
    assert run("forget", "--session", chat.id).code == 0
    spawn("hook", "end", stdin=chat.user("One more thing").hook_input())
    assert records() == []


def test_a_close_without_a_handoff_keeps_the_task_that_the_hook_recorded(chat):
    run("import")
    close(chat, event("Auth uses JWT", "Switch auth"))
    [record] = run("sessions", "shop", "--json").json["records"]
    assert (record["last_task"], record["decisions"]) == ("Switch auth from cookies to JWT", ["Auth uses JWT"])
