"""OpenCode's plugin file, and Cursor's hooks with the payloads of its documentation."""

import json
import subprocess
import sys

import pytest

from session_close.base import config
from session_close.base.text import digest
from tests import kit

LINE = "`ledger.py` keeps amounts in whole cents"
PATCH = "*** Begin Patch\n*** Update File: schema.sql\n@@\n-old\n+new\n*** End Patch"


def set_up(command, *options, cwd=None):
    result = kit.run(command, "--yes", *options, cwd=cwd)
    assert result.code == 0, result.err
    return result.out + result.err


def status(agent, cwd):
    hosts = kit.run("doctor", "--json", cwd=cwd).json["agents"]
    return next(host for host in hosts if host["agent"] == agent)


@pytest.fixture
def plugin(home):
    return home / ".config/opencode/plugins/session-close.js"


@pytest.mark.parametrize("agent", ["opencode", "cursor"])
@pytest.mark.parametrize("where", [(), ("--project",)])
def test_recall_can_be_left_out_and_uninstall_is_the_exact_reverse(home, shop, agent, where):
    before = sorted(home.rglob("*"))
    set_up("install", "--agent", agent, *where, cwd=shop)
    set_up("install", "--agent", agent, "--no-recall", *where, cwd=shop)
    set_up("uninstall", *where, cwd=shop)
    assert sorted(home.rglob("*")) == before

    for options, has_recall in ((["--no-recall"], False), ([], True)):
        set_up("install", "--agent", agent, *options, *where, cwd=shop)
        found = status(agent, shop)
        assert (found["hooks"], found["recall"]) == (True, has_recall)


def test_an_edited_plugin_is_neither_replaced_nor_removed(plugin):
    set_up("install", "--agent", "opencode")
    edited = plugin.read_bytes() + b"// mine\n"
    plugin.write_bytes(edited)
    assert "Kept your own" in set_up("install", "--agent", "opencode", "--no-recall")
    assert "you edited it" in set_up("uninstall")
    assert plugin.read_bytes() == edited


def test_the_plugin_is_known_as_ours_without_the_ledger(plugin):
    set_up("install", "--agent", "opencode")
    (config.default_home() / "install.json").unlink()
    set_up("uninstall")
    assert not plugin.exists()


def test_doctor_names_the_plugin_of_an_earlier_release_but_not_an_edited_one(plugin, shop):
    set_up("install", "--agent", "opencode")
    current = plugin.read_bytes()
    plugin.write_bytes(current + b"// other\n")
    assert status("opencode", shop)["problems"] == []
    ledger = config.default_home() / "install.json"
    ledger.write_text(ledger.read_text("utf-8").replace(digest(current), digest(plugin.read_bytes())), "utf-8")
    assert "adds this version's plugin" in status("opencode", shop)["problems"][0]
    set_up("install", "--agent", "opencode")
    assert plugin.read_bytes() == current


@pytest.mark.parametrize(
    ("agent", "payload"),
    [
        ("opencode", {"tool_input": {"patchText": PATCH}, "can_ask": False}),
        ("copilot-cli", {"toolName": "apply_patch", "toolArgs": PATCH}),
        ("copilot-cli", {"toolName": "apply_patch", "toolArgs": json.dumps({"input": PATCH})}),
    ],
)
def test_a_patch_meets_the_guards_in_each_hosts_shape(shop, agent, payload):
    kit.memory_file(shop, "## Rules\n- Never edit `schema.sql`\n")
    assert kit.hook("tool", shop, agent, **payload)["permissionDecision"] == "deny"


def test_the_days_line_is_kept_for_a_host_that_can_show_it(shop):
    kit.spawn("hook", "end", stdin=kit.Chat(shop, "Add coupons").write(shop / "coupons.py").hook_input())
    assert "systemMessage" not in kit.hook("start", shop, "cursor")
    assert "systemMessage" not in kit.hook("start", shop, "opencode", can_show=False)
    assert "1 session waits" in kit.hook("start", shop, "opencode", can_show=True)["systemMessage"]


def test_doctor_names_a_program_that_the_plugin_cannot_find(plugin, shop):
    plugin.parent.mkdir(parents=True)
    plugin.write_text('const SETUP = {"program": ["/gone/session-close"], "recall": true}\n', "utf-8")
    (problem,) = status("opencode", shop)["problems"]
    assert "/gone/session-close, which cannot be found" in problem


@pytest.fixture
def from_cursor(shop):
    kit.memory_file(shop, f"## Rules\n- Never run `rm -rf`\n\n## Gotchas\n- {LINE}\n")

    def call(hook, event, agent, **fields):
        payload = {"conversation_id": "c1", "hook_event_name": event, "cursor_version": "3.20.17"}
        payload |= {"workspace_roots": [str(shop)], "transcript_path": None, **fields}
        folders = {"CURSOR_PROJECT_DIR": str(shop), "CLAUDE_PROJECT_DIR": str(shop)}
        result = kit.spawn("hook", hook, "--agent", agent, stdin=json.dumps(payload), **folders)
        assert (result.code, result.err) == (0, "")
        return json.loads(result.out) if result.out else None

    return call


@pytest.mark.skipif(sys.platform == "win32", reason="uses sh")
def test_a_hook_that_could_block_succeeds_in_a_clone_without_the_program(shop):
    set_up("install", "--agent", "gemini-cli", "--project", cwd=shop)
    hooks = json.loads((shop / ".gemini/settings.json").read_text("utf-8"))["hooks"]
    for event in ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"):
        line = hooks[event][0]["hooks"][0]["command"]
        done = subprocess.run(line, shell=True, env={"PATH": str(shop)}, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")


def test_cursors_entries_are_flat(home):
    set_up("install", "--agent", "cursor")
    settings = json.loads((home / ".cursor/hooks.json").read_text("utf-8"))
    assert settings["version"] == 1
    assert list(settings["hooks"]) == [
        "sessionStart",
        "sessionEnd",
        "stop",
        "beforeSubmitPrompt",
        "postToolUse",
        "preCompact",
    ]
    (entry,) = settings["hooks"]["postToolUse"]
    assert list(entry) == ["command", "timeout"]
    assert entry["command"].endswith("hook tool --agent cursor; exit 0")


@pytest.mark.parametrize("agent", ["cursor", "claude-code"])
def test_cursor_gets_memory_and_a_record_from_its_own_hooks_or_else_from_claude_codes(from_cursor, home, shop, agent):
    set_up("install", "--agent", agent)
    start = from_cursor("start", "sessionStart", agent)["additional_context"]
    assert "1 more line will come when you touch what it names" in start
    reply = from_cursor("prompt", "beforeSubmitPrompt", agent, prompt="Look at ledger.py")
    assert reply["continue"] is True
    assert LINE in reply["additional_context"]
    read = {"tool_name": "Read", "tool_input": {"file_path": "ledger.py"}, "tool_output": "{}", "cwd": str(shop)}
    assert LINE in from_cursor("tool", "postToolUse", agent, conversation_id="c2", **read)["additional_context"]

    write = {"type": "tool_use", "name": "Write", "input": {"path": str(shop / "ledger.py"), "contents": "x"}}
    records = [
        {"role": "user", "message": {"content": "<user_query>Add the ledger module</user_query>"}},
        {"role": "assistant", "message": {"content": [write]}},
    ]
    transcript = home / ".cursor/projects/shop/agent-transcripts/c1/c1.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.write_text("\n".join(map(json.dumps, records)), "utf-8")
    from_cursor("end", "sessionEnd", agent, transcript_path=str(transcript), reason="user_close")
    (record,) = kit.run("sessions", "--json", cwd=shop).json["records"]
    assert record["agent"] == "cursor"


@pytest.mark.parametrize("where", [(), ("--project",)])
def test_claude_codes_hooks_give_way_to_cursors_own(from_cursor, shop, where):
    set_up("install", "--agent", "cursor", *where, cwd=shop)
    assert from_cursor("start", "sessionStart", "claude-code") == {}
    assert from_cursor("prompt", "beforeSubmitPrompt", "claude-code", prompt="Look at ledger.py") == {}
    assert LINE in from_cursor("prompt", "beforeSubmitPrompt", "cursor", prompt="ledger.py?")["additional_context"]


def test_claude_codes_hook_before_a_tool_gives_cursor_valid_json_and_no_verdict(from_cursor):
    assert from_cursor("tool", "preToolUse", "claude-code", tool_input={"command": "rm -rf build"}) == {}
