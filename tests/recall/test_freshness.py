"""The hooks have a snapshot, and then something changes that decides which memory a folder has."""

import shutil

import pytest

from session_close import Workspace
from session_close.deliver import snapshots
from tests import kit

RULE = "## Rules\n\n- Never run `make deploy`\n"
TOPIC = f"---\ntype: project\n---\n\n{RULE}"
SHARING = {".session-close.toml": 'shared_file = "docs/memory.md"\n', "docs/memory.md": "## Rules\n\n- Be brief\n"}


def is_guarded(folder):
    return kit.is_guarded("make deploy", folder)


def start_text(folder, **payload):
    return kit.hook("start", folder, **payload).get("additionalContext", "")


def remember_rule(root):
    assert kit.run("remember", "--yes", "Never run `make deploy`", cwd=root).code == 0


def test_an_empty_folder_becomes_a_clone(shop, home):
    remember_rule(shop)
    second = home / "second"
    second.mkdir()
    assert not is_guarded(second)
    kit.git(second, "clone", str(shop), ".")
    assert is_guarded(second)


def test_a_repository_gets_the_remote_of_a_known_project(shop, home):
    origin = ("remote", "add", "origin", "https://example.com/shop")
    kit.git(shop, *origin)
    remember_rule(shop)
    second = kit.repository(home / "second")
    assert not is_guarded(second)
    kit.git(second, *origin)
    assert is_guarded(second)


def test_a_worktree_takes_the_path_of_another_projects(shop, home):
    remember_rule(shop)
    blog = kit.repository(home / "blog")
    kit.git(shop, "worktree", "add", str(home / "review"))
    assert is_guarded(home / "review")
    kit.git(shop, "worktree", "remove", str(home / "review"))
    kit.git(blog, "worktree", "add", str(home / "review"))
    assert not is_guarded(home / "review")


def test_memory_follows_a_repository_that_has_moved(shop, home):
    kit.run("remember", "--yes", "Be brief", cwd=shop)
    moved = shutil.move(shop, home / "work" / "shop")
    assert not is_guarded(moved)
    kit.memory_file(moved, RULE)
    assert is_guarded(moved)


def test_a_named_file_comes_back(shop):
    (shop / "NOTES.md").write_text(RULE)
    kit.close(kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"), options=("--memory-file", "NOTES.md"))
    kit.git(shop, "stash", "--include-untracked")
    assert not is_guarded(shop)
    kit.git(shop, "stash", "pop")
    assert is_guarded(shop)


@pytest.mark.parametrize("before", [RULE.encode(), TOPIC.encode() + b"- caf\xe9\n"], ids=["no-topic", "latin-1"])
def test_a_file_beside_the_shared_one_is_made_a_topic(shop, before):
    kit.commit(shop, "Share", SHARING | {"docs/memory/deploy.md": ""})
    topic = shop / "docs/memory/deploy.md"
    topic.write_bytes(before)
    assert not is_guarded(shop)
    assert ("deploy.md" in kit.run("doctor", cwd=shop).out) == before.startswith(b"---")
    topic.write_text(TOPIC)
    assert is_guarded(shop)


@pytest.mark.parametrize("default", ["main", "dev"])
def test_the_default_branch_gains_a_shared_file_after_it_was_left(shop, home, default):
    kit.git(shop, "branch", "-m", default)
    clone = home / "clone"
    kit.git(home, "clone", str(shop), str(clone))
    assert not is_guarded(clone)
    kit.git(clone, "switch", "-c", "feature")
    assert not is_guarded(clone)
    kit.git(clone, "worktree", "add", str(home / "trunk"), default)
    kit.commit(home / "trunk", "Share", SHARING | {"docs/memory.md": RULE})
    assert is_guarded(clone)


def test_git_takes_up_the_file_that_switches_a_project_off(shop):
    kit.memory_file(shop, RULE)
    (shop / ".session-close.toml").write_text("enabled = false\n")
    assert not is_guarded(shop)
    kit.git(shop, "add", ".session-close.toml")
    assert is_guarded(shop)


def test_a_workspace_follows_a_change_of_settings(shop):
    remember_rule(shop)
    workspace = Workspace(cwd=shop)
    kit.configure('disabled_projects = ["shop"]')
    assert workspace.recall(command="make deploy") == []
    assert not is_guarded(shop)


def test_a_command_that_began_before_a_change_of_settings_leaves_nothing_stale(shop):
    kit.memory_file(shop, RULE.replace("Rules", "Hausordnung"))
    context = kit.context(shop)
    kit.configure('[headings]\nrules = ["Hausordnung"]')
    snapshots.current(context, context.project())
    assert is_guarded(shop)


def test_a_line_that_a_loaded_file_gains_after_the_start_is_told(shop):
    known = "## Gotchas\n\n- `db.py` must stay synchronous\n"
    kit.commit(shop, "Share", SHARING | {"docs/memory.md": known, "CLAUDE.md": "@docs/memory.md\n"})
    start_text(shop, session_id="s1")
    (shop / "docs/memory.md").write_text(f"{known}- `tax.py` rounds half up\n")
    told = kit.hook("prompt", shop, session_id="s1", prompt="Compare db.py with tax.py")["additionalContext"]
    assert ("rounds half up" in told, "synchronous" in told) == (True, False)


def test_a_record_is_edited_in_place(shop):
    kit.run("handoff", "--task", "Tax rates", "--next", "Drop the table", cwd=shop)
    assert "Drop the table" in start_text(shop)
    [record] = (kit.store() / "sessions").glob("*.md")
    record.write_text(record.read_text().replace("Drop the table", "Back the table up"))
    assert "Back the table up" in start_text(shop)


def test_a_write_without_a_working_folder_leaves_the_usual_start_text(shop, monkeypatch):
    kit.memory_file(shop, "## Backlog\n\n" + "".join(f"- [ ] Rework part {n} of the checkout\n" for n in range(300)))
    remember_rule(shop)
    shutil.rmtree(kit.store() / "cache" / "snapshots")
    usual = start_text(shop)

    monkeypatch.chdir(shop)
    context = kit.context()
    context.store.changed.add(context.project().key)
    context.cwd = None
    snapshots.refresh(context)
    assert start_text(shop) == usual


def test_a_slow_hook_does_not_save_what_it_found_before_a_write(shop):
    (shop / "NOTES.md").write_text(RULE)
    slow = kit.context(shop)
    project = slow.project()
    kit.close(kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"), options=("--memory-file", shop / "NOTES.md"))
    snapshots.current(slow, project)
    assert is_guarded(shop)


def test_guards_hold_while_a_stale_snapshot_cannot_be_compiled(shop):
    remember_rule(shop)
    kit.git(shop, "switch", "-c", "feature")
    kit.sql("INSERT INTO migrations VALUES ('later')")
    assert is_guarded(shop)
    assert "newer session-close" in (kit.store() / "hook.log").read_text()
