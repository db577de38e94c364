import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from session_close.agents import claude_paths, discovery
from tests.transcripts.builders import SHOP, START, claude, codex, samples, save, user


def claude_session(session_id, cwd, modified):
    folder = claude_paths.config_dir() / "projects" / claude_paths.encode(cwd)
    path = save(folder / f"{session_id}.jsonl", claude(user("Hi"), session=session_id, cwd=cwd))
    os.utime(path, (modified, modified))
    return path


def opencode_database(path):
    (export,) = samples()["opencode"]
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE session (id, parent_id, directory, time_updated);
            CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data);"""
        )
        for row in (("ses_first", None), ("ses_child", "ses_first")):
            database.execute("INSERT INTO session VALUES (?, ?, ?, ?)", (*row, SHOP, START * 1000))
        for message in export["messages"]:
            info = message["info"]
            database.execute("INSERT INTO message VALUES (?, 'ses_first', 1, ?)", (info["id"], json.dumps(info)))
            for part in message["parts"]:
                database.execute("INSERT INTO part VALUES (?, ?, ?)", (part["id"], info["id"], json.dumps(part)))


def test_every_agents_sessions_are_found_and_readable_and_no_subagents(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "cx"))
    project = home / "my.shop"
    project.mkdir()
    made = samples()
    main = claude_session("s-1", SHOP, 5)
    save(main.with_suffix("") / "subagents/agent-1.jsonl", made["claude-code"])
    save(main.with_name("agent-2.jsonl"), made["claude-code"])
    save("cx/sessions/2026/04/13/rollout-2026-04-13T10-00-00-c-1.jsonl", made["codex"])
    save("cx/sessions/2026/04/13/rollout-2026-04-13T10-00-00-c-2.jsonl", codex(id="c-2", source={"subagent": 1}))
    save(".gemini/tmp/shop/chats/session-2026-04-13T10-00-g-1.jsonl", made["gemini-cli"])
    save(".gemini/projects.json", [{"projects": {SHOP: "shop"}}])
    save(".copilot/session-state/p-1/events.jsonl", made["copilot-cli"])
    save(f".cursor/projects/{claude_paths.encode(str(project))[1:]}/agent-transcripts/u-1/u-1.jsonl", made["cursor"])
    opencode_database(home / ".local/share/opencode/opencode.db")
    found = discovery.discover()
    expected = dict.fromkeys(["s-1", "c-1", "g-1", "p-1", "ses_first"], SHOP) | {"u-1": str(project)}
    assert {one.id: one.cwd for one in found} == expected
    for one in found:
        session = discovery.read(Path(one.path))
        assert (session.id, session.agent, session.cwd) == (one.id, one.agent, one.cwd)
        assert session.turns
        assert discovery.find(one.id) == one


def test_newest_first_since_a_time_and_near_a_folder():
    for modified, cwd in enumerate(["/srv", SHOP, f"{SHOP}/web", f"{SHOP}-old", "/opt"], 1):
        claude_session(f"s{modified}", cwd, modified)
    assert [one.id for one in discovery.discover(under=[SHOP])] == ["s3", "s2", "s1"]
    assert [one.id for one in discovery.discover(since=4)] == ["s5", "s4"]


def test_an_id_is_exact_or_a_long_unique_prefix_and_never_a_pattern():
    claude_session("abcdef-one", SHOP, 1)
    claude_session("abcdef-two", SHOP, 2)
    claude_session("zyxwvu", SHOP, 3)
    assert discovery.find("abcdef-o").id == "abcdef-one"
    assert not any(map(discovery.find, ["abcdef", "zyx", "", "*", "abcdef-o*", "../-srv-shop/zyxwvu"]))


def test_the_calling_session(monkeypatch):
    assert discovery.calling_session() == ""
    monkeypatch.setenv("CODEX_THREAD_ID", "c-1")
    assert discovery.calling_session() == "c-1"


@pytest.mark.parametrize(
    ("path", "name"),
    [("/a/B.c_d e", "-a-B-c-d-e"), ("/é😀", "----"), ("C:\\shop", "C--shop"), ("\0" * 200 + "$", "-" * 200 + "-10")],
    ids=range(4),
)
def test_claudes_folder_names(path, name):
    assert claude_paths.encode(path) == name


def test_the_memory_folder_follows_claudes_settings(home, monkeypatch):
    root = home / "shop"
    monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "fixed")
    assert claude_paths.memory_dir(root) == home / ".claude/projects" / claude_paths.encode(str(root)) / "memory"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "cc"))
    assert claude_paths.memory_dir(root) == home / "cc/projects/fixed/memory"
    save("cc/settings.json", [{"autoMemoryDirectory": "~/notes", "autoMemoryEnabled": False}])
    local = save(root / ".claude/settings.local.json", [{"autoMemoryDirectory": "relative"}])
    local.with_name("settings.json").write_text("{broken")
    assert (claude_paths.memory_dir(root), claude_paths.memory_enabled(root)) == (home / "notes", False)
    local.write_text('{"autoMemoryDirectory": "~/mine", "autoMemoryEnabled": true}', encoding="utf-8-sig")
    assert (claude_paths.memory_dir(root), claude_paths.memory_enabled(root)) == (home / "mine", True)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
    assert not claude_paths.memory_enabled(root)
