import itertools
import json
import os
import shutil
import subprocess

import pytest

from session_close.base.errors import ConflictError
from session_close.sharing.sync.run import sync
from tests import kit
from tests.safety import crashes
from tests.sync.machines import BRANCH, everything_on, head_of, tampering

QUEUE = "Orders go through a Redis queue because the API times out"
SEARCH = "Search uses Postgres trigram indexes because Elastic costs too much"


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_an_unreachable_remote_changes_nothing_and_is_not_remembered(home, laptop, remote, synced):
    laptop.decide(QUEUE)
    failed = laptop.run("sync", home / "typo.git", "--yes")
    assert failed.code == 1
    assert "Cannot reach" in failed.err
    assert laptop.run("sync", "--yes").code == 0
    assert QUEUE in everything_on(remote)


def test_a_refused_push_keeps_what_came_in_and_sends_later(laptop, desktop, remote, synced):
    desktop.decide(SEARCH)
    desktop.sync()
    laptop.decide(QUEUE)
    hook = script(remote / "hooks" / "pre-receive", "echo over quota >&2; exit 1")

    failed = laptop.run("sync", "--yes")

    assert failed.code == 1
    assert "over quota" in failed.err
    assert SEARCH in laptop.text
    hook.unlink()
    laptop.sync()
    desktop.sync()
    assert desktop.text == laptop.text
    assert QUEUE in desktop.text


def test_a_raced_push_is_merged_and_never_forced(laptop, desktop, remote, synced):
    kit.git(remote, "config", "receive.denyNonFastForwards", "true")
    laptop.decide(QUEUE)
    desktop.decide(SEARCH)

    def approve_after_the_other_machine(address, plan):
        desktop.sync()
        return True

    with laptop.in_use():
        result = sync(kit.context(laptop.shop), "", approve_after_the_other_machine)

    assert len(result.plans) == 2
    desktop.sync()
    assert desktop.text == laptop.text
    assert {QUEUE, SEARCH} < set(laptop.facts)


def test_a_file_that_changes_after_the_preview_is_not_overwritten(laptop, desktop, synced):
    desktop.decide(SEARCH)
    desktop.sync()

    def approve_after_an_edit(address, plan):
        laptop.edit("5 minutes", "10 minutes")
        return True

    with laptop.in_use(), pytest.raises(ConflictError, match="changed after the preview"):
        sync(kit.context(laptop.shop), "", approve_after_an_edit)
    laptop.sync()
    assert {SEARCH, "The cache lives for 10 minutes"} < set(laptop.facts)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_kill_at_any_step_loses_nothing(home, tmp_path, laptop, desktop, remote, is_first, monkeypatch):
    """It dies around each git command that writes, and before each file is replaced or row is stored."""
    desktop.write("# shop\n\n## Decisions\n- Prices are in cents\n- The cache lives for 5 minutes\n")
    desktop.sync()
    if not is_first:
        laptop.sync()
        laptop.edit("- Prices are in cents\n", "")
    desktop.decide(SEARCH)
    desktop.sync()
    laptop.decide(QUEUE)
    expected = [QUEUE, *(["Prices are in cents"] * is_first), SEARCH, "The cache lives for 10 minutes"]
    parts = [remote, laptop.store.home, laptop.file.parent, desktop.store.home, desktop.file.parent]
    for number, part in enumerate(parts):
        shutil.copytree(part, tmp_path / str(number))

    def run_with_steps(command, real=subprocess.run, **options):
        if "push" in command:
            os.getlogin()
        done = real(command, **options)
        if {"init", "fetch", "push"} & set(command):
            os.getlogin()
        return done

    # A call that sync never makes stands for those moments.
    monkeypatch.setattr(os, "getlogin", lambda: "")
    monkeypatch.setattr(subprocess, "run", run_with_steps)
    for step in itertools.count():
        was_killed = crashes.killed(laptop.sync, step, ("replace", "commit", "getlogin"))
        if not is_first:
            desktop.edit("5 minutes", "10 minutes")
            desktop.sync()
        assert laptop.sync()["conflicts"] == 0
        if is_first:
            laptop.edit("5 minutes", "10 minutes")
            laptop.sync()
        desktop.sync()

        assert laptop.facts == desktop.facts == expected, step
        assert len(laptop.store.records.paths()) == len(desktop.store.records.paths()) == 2
        assert not list(laptop.home.rglob("*.draft*"))
        if not was_killed:
            break
        for number, part in enumerate(parts):
            shutil.rmtree(part)
            shutil.copytree(tmp_path / str(number), part)
    assert step > 10


def test_the_locks_of_a_killed_git_stop_nothing(laptop, desktop, synced):
    desktop.decide(SEARCH)
    desktop.sync()
    clone = laptop.store.home / "sync" / "clone.git"
    for name in ("packed-refs.lock", "refs/fetched/session-close-sync.lock"):
        (clone / name).parent.mkdir(exist_ok=True)
        (clone / name).touch()
    laptop.sync()
    assert SEARCH in laptop.text


@pytest.mark.parametrize("name", ["session-close.json", "journal/0123abcd.json"])
def test_a_remote_from_a_newer_release_is_refused_untouched(laptop, desktop, remote, synced, name):
    desktop.decide(SEARCH)
    desktop.sync()
    with tampering(remote) as folder:
        (folder / name).write_text('{"format": 99}')
    laptop.decide(QUEUE)
    before = laptop.text, head_of(remote)

    failed = laptop.run("sync", "--yes")

    assert failed.code == 1
    assert "newer session-close" in failed.err
    assert (laptop.text, head_of(remote)) == before


def test_a_remote_that_was_emptied_deletes_nothing(laptop, desktop, remote, synced):
    laptop.decide(QUEUE)
    laptop.sync()
    kit.git(remote, "branch", "-D", "session-close-sync")
    desktop.sync()
    assert "joined" in laptop.sync()["warnings"][0]
    desktop.sync()
    assert laptop.facts == desktop.facts
    assert len(laptop.facts) == 5


def test_what_a_remote_holds_is_only_data(home, laptop, desktop, remote, synced):
    outside = home / "outside.md"
    outside.write_text("- Not memory\n")
    desktop.decide(SEARCH)
    desktop.sync()
    with tampering(remote) as folder:
        [memory] = folder.glob("projects/*/memory")
        (memory / "link.md").symlink_to(outside)
        (memory / "deeper").mkdir()
        for name in ("deeper/file.md", "..\\up.md", ".hidden.md", "run.sh", "../../../config.toml", "\x1b[2J.md"):
            (memory / name).write_text("- Planted\n")
        (memory / "binary.md").write_bytes(b"Planted\0\0\0")
        (folder / ".gitattributes").write_text("* filter=planted merge=planted\n")
        [entry] = folder.glob("journal/*.json")
        content = json.loads(entry.read_text())
        content["applied"][0]["file"] = "memory:../../../../outside.md"
        entry.write_text(json.dumps(content))
    marker = home / "ran"
    for name in ("pre-push", "reference-transaction", "post-checkout"):
        script(laptop.home / "hooks" / name, f'case "$PWD" in *clone*) touch {marker};; esac')
    settings = f"[core]\nhooksPath = {laptop.home}/hooks\n[filter.planted]\nsmudge = touch {marker}\n"
    with (laptop.home / ".gitconfig").open("a") as file:
        file.write(settings)
    laptop.decide(QUEUE)

    result = laptop.sync()

    assert "Ignored 9 files" in result["warnings"][-1]
    assert sorted(path.name for path in laptop.file.parent.iterdir()) == ["MEMORY.md", "project_shop.md"]
    assert not (laptop.store.home / "config.toml").exists()
    assert not marker.exists()
    assert outside.read_text() == "- Not memory\n"
    assert laptop.run("why", "trigram").code == 0


def test_a_file_over_the_size_limit_is_ignored(laptop, remote, synced):
    with tampering(remote) as folder:
        [memory] = folder.glob("projects/*/memory")
        (memory / "project_shop.md").write_text("- Planted\n" * 1_700_000)
    before = laptop.text
    assert "Ignored 1 file" in laptop.sync()["warnings"][0]
    assert laptop.text == before


def test_a_folder_named_dot_dot_on_the_remote_is_ignored(laptop, desktop, remote, synced):
    desktop.decide(SEARCH)
    desktop.sync()
    rows = (
        kit.git(remote, "ls-tree", BRANCH) + f"\n040000 tree {kit.git(remote, 'rev-parse', f'{BRANCH}:journal')}\t..\n"
    )
    tree = subprocess.check_output(["git", "mktree"], cwd=remote, input=rows, text=True).strip()
    kit.git(
        remote, "update-ref", f"refs/heads/{BRANCH}", kit.git(remote, "commit-tree", tree, "-p", BRANCH, "-m", "Odd")
    )
    laptop.decide(QUEUE)

    assert "Ignored 1 file" in laptop.sync()["warnings"][0]
    desktop.sync()
    assert {QUEUE, SEARCH} < set(desktop.facts)


def test_the_settings_of_another_repository_do_not_reach_the_clone(laptop, desktop, remote, synced, monkeypatch):
    laptop.decide(QUEUE)
    before = kit.snapshot(laptop.shop)
    with monkeypatch.context() as inside_a_hook:
        for name, part in {"GIT_DIR": "", "GIT_COMMON_DIR": "", "GIT_OBJECT_DIRECTORY": "objects"}.items():
            inside_a_hook.setenv(name, str(laptop.shop / ".git" / part))
        laptop.sync()
    desktop.sync()
    assert QUEUE in desktop.text
    assert kit.snapshot(laptop.shop) == before
    assert kit.git(remote, "fsck", "--strict") == ""


def test_a_machine_without_git_is_told_so_and_can_still_forget(home, laptop, synced):
    with laptop.in_use():
        failed = kit.spawn("sync", "--yes", PATH=str(home))
        forgotten = kit.spawn("forget", "--text", "staging cluster", "--yes", PATH=str(home))
    assert (failed.code, forgotten.code) == (1, 0)
    assert "git could not be started" in failed.err
    assert "may still hold it" in forgotten.out


def test_no_hook_loads_gitpython(laptop, synced):
    with laptop.in_use():
        payload = kit.Chat(laptop.shop, QUEUE).hook_input()
        for hook in ("start", "tool", "end"):
            log = kit.spawn("hook", hook, stdin=payload, cwd=laptop.shop, PYTHONPROFILEIMPORTTIME="1").err
            assert "session_close" in log
            assert "gitdb" not in log


def test_a_link_in_the_memory_folder_is_neither_read_nor_written(home, laptop, desktop, remote, synced):
    outside = home / "outside.md"
    outside.write_text("- Not memory\n")
    (laptop.file.parent / "note.md").symlink_to(outside)
    (desktop.file.parent / "note.md").write_text("- A note\n")
    desktop.sync()

    assert "symbolic link" in laptop.sync()["warnings"][0]
    assert outside.read_text() == "- Not memory\n"
    assert "Not memory" not in everything_on(remote)


@pytest.mark.parametrize("address", ["--upload-pack=touch ran", "ext::touch ran", "https://me:hunter2pw@127.0.0.1:1/m"])
def test_an_address_is_no_option_no_command_and_no_password(laptop, address):
    failed = laptop.run("sync", "--yes", "--", address)
    assert failed.code == 1
    assert "hunter2pw" not in failed.err
    assert not list(laptop.home.rglob("ran"))


def test_without_a_terminal_git_and_ssh_cannot_prompt(home, laptop, monkeypatch):
    seen = home / "seen"
    tells = f"env > {seen}; (: < /dev/tty) 2> /dev/null && echo HAS_TTY >> {seen}; exit 1"
    monkeypatch.setenv("GIT_SSH", str(script(home / "bin" / "ssh", tells)))
    monkeypatch.setenv("GIT_ASKPASS", "ask-in-a-window")

    assert "cannot ask for a password" in laptop.run("sync", "localhost:memory.git", "--yes").err

    lines = seen.read_text().splitlines()
    assert {"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never"} < set(lines)
    assert "HAS_TTY" not in lines


def test_what_came_in_before_a_refused_push_is_not_taken_for_our_own_beside_a_conflict(laptop, desktop, remote, synced):
    laptop.edit("5 minutes", "10 minutes")
    desktop.edit("5 minutes", "20 minutes")
    laptop.edit("- [ ] Add refunds\n", "- [ ] Drop the old tables\n")
    laptop.sync()
    desktop.edit("cluster\n", "cluster\n- Logs are kept for a month\n")
    hook = script(remote / "hooks" / "pre-receive", "exit 1")
    assert desktop.run("sync", "--yes").code == 1
    hook.unlink()

    laptop.edit("- [ ] Drop the old tables\n", "- [ ] Add refunds\n")
    laptop.sync()
    assert desktop.sync()["conflicts"] == 1
    laptop.sync()
    for machine in (laptop, desktop):
        assert "## Backlog\n- [ ] Add refunds\n\n" in machine.text
        assert "Logs are kept" in machine.text


def test_a_remote_that_was_not_approved_does_not_replace_the_last(home, laptop, remote, synced):
    kit.git(home, "init", "-q", "--bare", "wrong.git")
    laptop.decide(QUEUE)
    assert f"sync --yes {home / 'wrong.git'}" in laptop.run("sync", home / "wrong.git").out
    assert laptop.run("sync", "--yes").code == 0
    assert QUEUE in everything_on(remote)
    assert head_of(home / "wrong.git") == ""


def test_forget_and_sync_after_a_damaged_database(laptop, synced):
    session = laptop.decide(QUEUE)["changes"][0]["session"]
    laptop.sync()
    laptop.run("forget", "--session", session, "--yes")
    laptop.sync()
    laptop.store.database.path.write_bytes(b"Not a database\n" * 400)
    assert "still holds it" in laptop.run("forget", "--text", "Redis queue", "--json").json["remote"]
    assert not laptop.store.sync.clone.exists()
    assert "are joined" in " ".join(laptop.sync()["warnings"])
    assert laptop.store.records.paths() == []
