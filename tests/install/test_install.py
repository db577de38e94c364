import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_close.agents import command
from session_close.base import fs, jsonc
from session_close.base.errors import SessionCloseError
from session_close.install import commands
from tests import kit

REPOSITORY = Path(__file__).parents[2]
SETTINGS = ".claude/settings.json"
SKILL = ".claude/skills/session-close/SKILL.md"
THEIRS = {"matcher": "startup", "hooks": [{"type": "command", "command": "session-close hook start | tee log"}]}
BUSY = {"autoMemoryEnabled": True, "name": "café // x", "hooks": {"SessionStart": [THEIRS], "SessionEnd": []}}


def run(*arguments, **options):
    result = kit.run(*arguments, **options)
    assert result.code == 0, result.err
    return result


def refusal(*arguments):
    result = kit.run(*arguments)
    assert result.code != 0
    return result.err


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def snapshot(folder):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def hosts(root=None):
    return [SimpleNamespace(**host) for host in kit.run("doctor", "--json", cwd=root).json["agents"]]


def of(agent, root=None):
    return next(host for host in hosts(root) if host.agent == agent)


def state(host):
    return host.skill, host.hooks, host.mcp, host.problems


@pytest.mark.parametrize("enabled", [True, False])
def test_the_plugin_is_seen_and_hooks_beside_it_are_a_problem(home, enabled):
    put(home / SETTINGS, json.dumps({"enabledPlugins": {"session-close@session-close": enabled, "other@x": True}}))
    assert (of("claude-code").plugin, of("claude-code").problems) == (enabled, [])
    run("install", "--agent", "claude-code", "--yes")
    assert any("run twice" in problem for problem in of("claude-code").problems) == enabled


def test_installing_twice_and_uninstalling_leaves_an_empty_home_empty(home):
    before = snapshot(home)
    output = run("install", "--agent", "all", "--mcp", "--yes").out
    assert all(word in output for word in ("trust", "excludedCommands"))
    assert (home / SKILL).read_bytes() == (REPOSITORY / "SKILL.md").read_bytes()
    assert [state(host) for host in hosts()] == [("current", True, True, [])] * 6
    installed = snapshot(home)
    assert "Already set up" in run("install", "--agent", "all", "--mcp", "--yes").out
    assert snapshot(home) == installed
    run("uninstall", "--yes")
    assert snapshot(home) == before


@pytest.mark.parametrize(
    "data",
    [
        "", "\n", "{}", "{ }\n", '{"hooks": {\n}}', '{"hooks":{"SessionEnd":[ ]}}', json.dumps(BUSY),
        json.dumps(BUSY, indent="\t", ensure_ascii=False),
        "\ufeff" + json.dumps(BUSY, indent=4).replace("\n", "\r\n") + "\r\n",
        json.dumps(BUSY, indent=2).encode("utf-16"),
        '// mine\n{\n  "a": 1.50, /* } */\n  "b": 2 // last\n}\n', '{\n  "hooks": {\n    // none yet\n  }\n}',
    ],
)  # fmt: skip
def test_linked_settings_come_back_byte_for_byte(home, data):
    target = put(home / "dotfiles/settings.json", data)
    target.chmod(0o640)
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").symlink_to(target)
    before = snapshot(home)
    run("install", "--yes")
    run("install", "--yes", "--mcp")
    assert list(vars(of("gemini-cli")).values()) == ["gemini-cli", True, "current", True, True, [], False, True]
    run("uninstall", "--yes")
    assert snapshot(home) == before


@pytest.mark.parametrize("text", ["", 'model = "x"', '# mine\r\n[mcp_servers.other]\r\ncommand = "x"\r\n'])
def test_codex_config_comes_back_byte_for_byte(home, text):
    path = put(home / ".codex/config.toml", text)
    run("install", "--mcp", "--yes")
    assert tomllib.loads(path.read_text())["mcp_servers"]["session-close"]["args"][-1] == "mcp"
    run("uninstall", "--yes")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("model = ", "not valid TOML"),
        ("mcp_servers = 1", "mcp_servers should be"),
        ('mcp_servers = { other = { command = "x" } }', "codex mcp add"),
        ('[mcp_servers]\nsession-close = { command = "/old/session-close", args = ["mcp"] }', "codex mcp add"),
    ],
)
def test_a_codex_config_that_cannot_be_spliced_stops_everything(home, text, said):
    put(home / ".codex/config.toml", text)
    before = snapshot(home)
    assert said in refusal("install", "--mcp", "--yes")
    assert snapshot(home) == before


def test_the_users_own_codex_server_of_our_name_stays(home):
    text = '[mcp_servers.session-close]\ncommand = "my-wrapper"\n'
    path = put(home / ".codex/config.toml", text)
    for name in ("install", "uninstall"):
        run(name, "--mcp", "--yes")
        assert path.read_text() == text


@pytest.mark.parametrize("ledger_lost", [False, True])
def test_what_the_user_added_meanwhile_stays(home, ledger_lost):
    run("install", "--agent", "claude", "--agent", "codex", "--mcp", "--yes")
    settings = json.loads((home / SETTINGS).read_text())
    settings["hooks"]["SessionStart"][0]["hooks"].append({"command": "date"})
    put(home / SETTINGS, json.dumps(settings | {"model": "opus"}))
    config = home / ".codex/config.toml"
    put(config, config.read_text() + "required = true\n# trust\n[projects.x]\na = 1\n")
    if ledger_lost:
        put(kit.store() / "install.json", "{broken")
    run("uninstall", "--yes")
    kept = {"hooks": {"SessionStart": [{"hooks": [{"command": "date"}]}]}, "model": "opus"}
    assert json.loads((home / SETTINGS).read_text()) == kept
    assert config.read_text() == "# trust\n[projects.x]\na = 1\n"
    assert not (home / SKILL).parent.exists()
    assert not (home / ".codex/hooks.json").exists()


@pytest.mark.parametrize("data", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"SessionEnd": null}}', b"\xe9{}"])
def test_one_broken_file_stops_everything(home, data):
    put(home / ".gemini/settings.json", data)
    before = snapshot(home)
    assert "settings.json" in refusal("install", "--agent", "all", "--yes")
    assert snapshot(home) == before


def test_a_file_in_place_of_a_folder_stops_everything(home):
    put(home / ".copilot", "")
    before = snapshot(home)
    assert "not a folder" in refusal("install", "--agent", "all", "--yes")
    assert snapshot(home) == before


def test_a_failed_write_takes_back_the_earlier_ones(home, monkeypatch):
    put(home / SETTINGS, "{}")
    before, write = snapshot(home), fs.write

    def full_disk(path, data, **options):
        if path.name == "hooks.json":
            raise SessionCloseError("No space left.")
        write(path, data, **options)

    monkeypatch.setattr(fs, "write", full_disk)
    assert "No space left" in refusal("install", "--agent", "all", "--yes")
    assert snapshot(home) == before


def test_a_change_after_the_preview_is_not_overwritten(home, monkeypatch):
    monkeypatch.setattr(commands, "has_terminal", lambda: True)
    monkeypatch.setattr(click, "prompt", lambda *_, **__: put(home / SETTINGS, "{}") and "y")
    assert "changed after the preview" in refusal("install", "--agent", "claude-code")
    assert not (home / SKILL).exists()


def test_the_preview_changes_nothing_and_shows_no_key(home):
    key = "ghp_" + "a1B" * 12
    put(home / SETTINGS, json.dumps({"env": {"X": key}}))
    before = snapshot(home)
    result = run("install", stdin="y\n")
    assert f"{SETTINGS}: hooks for the resume, session records, notes, recall and guards\n" in result.out
    assert len(result.out.splitlines()) == 4
    assert "--yes" in result.err and "--dry-run" in result.err
    diff = run("install", "--dry-run").out
    assert "hook end --agent claude-code" in diff and key not in diff
    assert run("install", "--yes", "--dry-run", "--json").json["applied"] is False
    assert snapshot(home) == before


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_terminal_is_asked(home, monkeypatch, answer):
    monkeypatch.setattr(commands, "has_terminal", lambda: True)
    run("install", "--no-hooks", stdin=answer)
    assert (home / SKILL).exists() == (answer == "y")
    assert not (home / SETTINGS).exists()


@pytest.mark.parametrize("answer", ["y", ""])
def test_one_key_shows_the_diff_and_the_question_comes_again(home, monkeypatch, answer):
    monkeypatch.setattr(commands, "has_terminal", lambda: True)
    assert "hook stop --agent claude-code" in run("install", stdin=f"d\n{answer}\n").out
    assert (home / SETTINGS).exists() == (answer == "y")


def test_a_missing_install_is_a_problem_and_the_plugin_counts_as_one(home, shop):
    (problem,) = run("doctor", "--json", cwd=shop).json["problems"]
    assert "Run `session-close install`" in problem
    put(home / SETTINGS, json.dumps({"enabledPlugins": {"session-close@session-close": True}}))
    assert "No problems found" in run("doctor", cwd=shop).out


def test_doctor_points_to_status_when_a_note_or_a_session_waits(shop):
    assert "status" not in run("doctor", cwd=shop).out.partition("Waiting")[2]
    reply = 'Note to memory (rule): Amounts are whole cents — "amounts are whole cents, never floats"'
    chat = kit.Chat(shop, "From now on, amounts are whole cents, never floats").assistant(reply)
    kit.hook("stop", shop, session_id=chat.id, transcript_path=str(chat.path), last_assistant_message=reply)
    assert "1 note, 1 open session (see `session-close status shop`)" in run("doctor", cwd=shop).out


def test_doctor_counts_only_the_projects_own_proposals(shop):
    blog = kit.repository(shop.with_name("blog"))
    kit.run("remember", "Posts are written in Markdown", cwd=blog)
    assert [run("doctor", "--json", cwd=folder).json["waiting"] for folder in (blog, shop)] == [1, 0]


def test_doctor_does_not_list_an_absent_agent_for_a_skill_that_it_would_share(shop):
    run("install", "--yes", "--agent", "codex")
    assert re.search(r"codex +skill current.*cursor +not found", run("doctor", cwd=shop).out, re.DOTALL)


@pytest.mark.parametrize("neighbours", [[], [{"type": "command", "command": "my-check"}]])
def test_doctor_says_what_an_earlier_install_lacks_and_install_adds_it(home, neighbours):
    run("install", "--yes")
    hooks = json.loads((home / SETTINGS).read_text())["hooks"]
    del hooks["Stop"]
    (group,) = hooks["PreToolUse"]
    group.update(matcher="Bash|PowerShell|Monitor|Mine", hooks=neighbours + group["hooks"])
    put(home / SETTINGS, json.dumps({"hooks": hooks}))
    earlier = of("claude-code")
    assert (earlier.hooks, earlier.recall) == (True, True)
    assert earlier.problems == [
        "Running `session-close install` again adds the Stop hook, for notes; "
        "PreToolUse on Edit, MultiEdit, Write, NotebookEdit, for guards."
    ]

    run("install", "--yes")
    assert of("claude-code").problems == []
    *theirs, ours = json.loads((home / SETTINGS).read_text())["hooks"]["PreToolUse"]
    assert theirs == ([{"matcher": group["matcher"], "hooks": neighbours}] if neighbours else [])
    assert "|Edit|" in ours["matcher"]
    assert ("Mine" in ours["matcher"]) == (not neighbours)


def test_an_install_without_recall_lacks_nothing():
    run("install", "--agent", "all", "--no-recall", "--yes")
    assert [host.problems for host in hosts()] == [[]] * 6


def test_the_plugin_has_the_hooks_that_install_adds(home):
    def outline(path):
        found = json.loads(path.read_text())["hooks"].items()
        return {
            event: (group.get("matcher"), re.search(r"hook \w+ --", group["hooks"][0]["command"])[0])
            for event, (group,) in found
        }

    run("install", "--yes")
    assert outline(REPOSITORY / "hooks/hooks.json") == outline(home / SETTINGS)


def test_an_old_skill_is_updated_but_an_edited_one_is_kept(home, monkeypatch):
    run("install", "--yes")
    for user in ("plan", "doctor"):
        monkeypatch.setattr(f"session_close.install.{user}.skill_content", lambda: b"newer")
    assert of("claude-code").skill == "outdated"
    run("install", "--yes")
    assert (home / SKILL).read_text() == "newer"
    put(home / SKILL, "mine")
    for name in ("install", "uninstall"):
        assert "Kept" in run(name, "--yes").err
        assert (home / SKILL).read_text() == "mine"


def test_a_shared_skill_stays_until_its_last_agent_goes(home):
    run("install", "--agent", "codex", "--yes")
    run("install", "--agent", "cursor", "--yes")
    run("uninstall", "--agent", "codex", "--yes")
    assert (of("cursor").skill, of("codex").hooks) == ("current", False)
    run("uninstall", "--agent", "cursor", "--yes")
    assert not (home / ".agents").exists()


def test_a_project_gets_no_path_of_this_machine(home, monkeypatch):
    root = home / "shop"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(put(root / "src/a.py", "").parent)
    before = snapshot(home)
    run("install", "--project", "--agent", "all", "--mcp", "--yes")
    assert '"session-close hook end --agent claude-code"' in (root / SETTINGS).read_text()
    assert (of("codex", root).hooks, of("codex", home).hooks) == (True, False)
    run("uninstall", "--project", "--yes")
    assert snapshot(home) == before


@pytest.mark.skipif(sys.platform == "win32", reason="uses sh")
def test_a_program_in_an_awkward_folder_runs_and_is_followed_when_it_moves(home, monkeypatch):
    script = put(home / "it's $(a) b/session-close", '#!/bin/sh\necho "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(script)])
    run("install", "--agent", "codex", "--mcp", "--yes")
    hook = json.loads((home / ".codex/hooks.json").read_text())["hooks"]["SessionEnd"][0]["hooks"][0]
    assert subprocess.check_output(hook["command"], shell=True) == b"hook end --agent codex\n"
    script.unlink()
    assert len(of("codex").problems) == 2
    monkeypatch.setattr(command, "program", lambda: [sys.executable, "-m", "session_close"])
    run("install", "--agent", "codex", "--mcp", "--yes")
    assert state(of("codex")) == ("current", True, True, [])


def test_install_close_and_uninstall_leave_settings_and_repository_as_they_were(home):
    def call(*words):
        return subprocess.run(words, cwd=root, check=True, capture_output=True, encoding="utf-8").stdout

    root = put(home / "shop/README.md", "# shop\n").parent
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        call("git", *words)
    original = json.dumps(BUSY, indent=3)
    put(home / SETTINGS, original)
    claim = "Auth uses JWT because the mobile client cannot hold cookies"
    transcript = put(home / "talk.jsonl", json.dumps({"role": "user", "text": claim}) + "\n")
    events = put(home / "events.json", json.dumps({"events": [{"type": "DECISION", "claim": claim, "quote": claim}]}))
    program = [sys.executable, "-m", "session_close"]
    for _ in range(2):
        call(*program, "install", "--yes")
    installed = json.loads((home / SETTINGS).read_text())
    assert installed["autoMemoryEnabled"] and installed["hooks"]["SessionStart"][:-1] == [THEIRS]
    proposal = call(*program, "propose", root, "--transcript", transcript, "--events", events, "--json")
    call(*program, "apply", json.loads(proposal)["id"], "--all")
    call(*program, "uninstall", "--yes")
    assert (home / SETTINGS).read_text() == original
    assert call("git", "status", "--porcelain") == ""
    assert claim in next(home.glob(".claude/projects/*/memory/project_shop.md")).read_text(encoding="utf-8")


def test_an_unknown_agent_lists_the_known_ones():
    assert "gemini-cli" in refusal("install", "--agent", "emacs")


VALUES = st.recursive(
    st.text() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6
)


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.sampled_from([None, 0, 2, "\t"]), VALUES)
def test_removing_an_added_member_gives_back_the_text(table, indent, value):
    text = json.dumps(table, indent=indent, ensure_ascii=False)
    added = jsonc.append(text, (), "the new key", value)
    assert json.loads(added) == table | {"the new key": value}
    assert jsonc.remove(added, ["the new key"]) == text


def test_the_plugin_has_the_version_of_the_package():
    manifest = json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_text())
    assert manifest["version"] == tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]


@pytest.mark.skipif(not shutil.which("sh"), reason="uses sh")
def test_the_plugins_hooks_are_quiet_without_the_command(home):
    hooks = json.loads((REPOSITORY / "hooks/hooks.json").read_text())["hooks"]
    for event in ("SessionStart", "SessionEnd"):
        line = [shutil.which("sh"), "-c", hooks[event][0]["hooks"][0]["command"]]
        result = subprocess.run(line, env=os.environ | {"PATH": str(home)}, capture_output=True)
        assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_doctor_names_the_setting_that_turns_hooks_off(home):
    put(home / SETTINGS, '{"disableAllHooks": true}')
    run("install", "--agent", "claude-code", "--yes")
    assert "disableAllHooks" in kit.run("doctor").out


@pytest.mark.parametrize("text", ['{\n  "a": ",}", // why\n}\n', '{\n  "mcp": {\n    "b": {"c": [1,],},\n  },\n}\n'])
def test_a_jsonc_file_may_have_trailing_commas(home, text):
    file = put(home / ".config/opencode/opencode.jsonc", text)
    run("install", "--agent", "opencode", "--mcp", "--yes")
    assert "session-close" in jsonc.load(file.read_text(), trailing_commas=True)["mcp"]
    run("uninstall", "--yes")
    assert file.read_text() == text


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_skill_stays_for_an_agent_that_reads_it_through_a_link(home):
    (home / ".agents/skills").mkdir(parents=True)
    (home / ".claude").mkdir()
    (home / ".claude/skills").symlink_to(home / ".agents/skills")
    run("install", "--agent", "claude-code", "--agent", "codex", "--yes")
    run("uninstall", "--agent", "codex", "--yes")
    assert (home / SKILL).exists()
    run("uninstall", "--agent", "claude-code", "--yes")
    assert not (home / SKILL).exists()


def test_a_file_of_ours_that_became_a_link_still_leads_somewhere(home):
    run("install", "--yes", "--agent", "gemini-cli")
    link = home / ".gemini/settings.json"
    link.symlink_to(link.rename(home / "dotfile.json"))
    run("uninstall", "--yes")
    assert json.loads(link.read_text()) == {}


def test_the_diff_has_none_of_the_lines_around_a_change(home):
    put(home / ".gemini/settings.json", '{\n  "args": [\n    "--api-key", "hunter"\n  ]\n}\n')
    shown = kit.run("install", "--dry-run", "--agent", "gemini-cli").out
    assert "hook start" in shown
    assert "hunter" not in shown


@pytest.mark.parametrize("agents", [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_skill_with_two_paths_is_not_said_to_be_kept(home, agents):
    (home / ".claude/skills").mkdir(parents=True)
    (home / ".agents").mkdir()
    (home / ".agents/skills").symlink_to(home / ".claude/skills")
    for agent in agents:
        run("install", "--agent", agent, "--yes")
    assert "Kept" not in kit.run("uninstall", "--yes").err
    assert not (home / SKILL).exists()
