"""Links, modes, and a store that is damaged or too new."""

import errno
import itertools
import json
import os
import stat
import sys

import pytest

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.cli.hooks import Application
from session_close.context import open_store
from session_close.hook.hosts import Call
from tests import kit
from tests.safety.crashes import intercepted, killed

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix
@pytest.mark.parametrize("link", ["file", "folder", "hard"])
def test_links_survive_a_write_and_its_undo(scene, home, link):
    old, real = scene.file.read_bytes(), home / "real"
    if link == "hard":
        os.link(scene.file, real)
    else:
        getattr(scene, link).rename(real)
        getattr(scene, link).symlink_to(real)
    real = real / scene.file.name if link == "folder" else real
    assert scene.run("apply", scene.id).code == 0
    assert real.samefile(scene.file)
    assert b"JWT" in real.read_bytes()
    assert scene.run("undo").code == 0
    assert real.samefile(scene.file)
    assert real.read_bytes() == old


@posix
@pytest.mark.parametrize("make", [os.symlink, os.link])
def test_the_index_may_be_the_memory_file_itself(scene, make):
    make(scene.file, scene.index)
    old = scene.files()
    assert scene.run("apply", scene.id).code == 0
    text = scene.index.read_text("utf-8")
    assert scene.index.samefile(scene.file)
    assert ("JWT" in text, "(hosting.md)" in text, "project_shop" in text) == (True, True, False)
    assert scene.run("undo").code == 0
    assert scene.files() == old


@posix
def test_modes_stay_and_the_store_is_private(scene):
    scene.file.chmod(0o664)
    scene.topic.chmod(0o600)
    previous = os.umask(0)
    try:
        assert scene.run("apply", scene.id).code == 0
    finally:
        os.umask(previous)
    assert (mode(scene.file), mode(scene.topic)) == (0o664, 0o600)
    stored = [scene.store, *scene.store.rglob("*")]
    assert len(stored) > 10
    assert [path for path in stored if mode(path) != (0o700 if path.is_dir() else 0o600)] == []


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")
def test_root_leaves_a_file_with_its_owner(scene):
    os.chown(scene.file, 1234, 1234)
    assert scene.run("apply", scene.id).code == 0
    assert (scene.file.stat().st_uid, scene.file.stat().st_gid) == (1234, 1234)


def test_a_read_only_file_is_respected(scene):
    old = scene.files()
    scene.topic.chmod(0o444)
    assert "read-only" in scene.run("apply", scene.id).err
    assert scene.files() == old


@posix
def test_only_a_regular_file_is_replaced(home):
    os.mkfifo(home / "pipe")
    with pytest.raises(SessionCloseError, match="not a regular file"):
        fs.write(home / "pipe", b"x")
    assert (home / "pipe").is_fifo()


def test_a_write_survives_the_clean_up_after_another_crash(home, monkeypatch):
    def swept(*arguments):
        monkeypatch.setattr(os, "replace", real)
        fs.remove_drafts(home)
        real(*arguments)

    real = os.replace
    monkeypatch.setattr(os, "replace", swept)
    fs.write(home / "a", b"x")
    assert (home / "a").read_bytes() == b"x"


def test_windows_waits_for_a_file_that_is_briefly_open(home, monkeypatch):
    def busy(*_):
        monkeypatch.setattr(os, "replace", real)
        raise PermissionError

    real = os.replace
    monkeypatch.setattr(os, "replace", busy)
    monkeypatch.setattr(sys, "platform", "win32")
    fs.write(home / "a", b"x")
    assert (home / "a").read_bytes() == b"x"


@pytest.mark.parametrize("kind", ["proposal", "write", "images"])
def test_a_damaged_row_is_named_and_memory_is_left_alone(scene, kind):
    command = ["apply", scene.id] if kind == "proposal" else ["undo"]
    assert command != ["undo"] or scene.run("apply", scene.id).code == 0
    old = scene.files()
    sound = kit.rows(kind)[scene.id]
    for damage in (b"", sound[:200], b"\xff\0\1", b"[]", b"{}", b'{"projects": [3]}'):
        kit.overwrite_rows(kind, damage)
        result = scene.run(*command)
        assert (result.code, scene.files()) == (1, old)
        named = f"{scene.id} in {scene.store / 'store.db'} is damaged"
        assert named in result.err
        assert named in " ".join(scene.run("doctor", "--json").json["problems"])
        assert scene.run("log").code == scene.run("review").code == 0


def test_images_with_one_wrong_bit_are_never_restored(scene):
    scene.run("apply", scene.id)
    old = scene.files()
    data = bytearray(kit.rows("images")[scene.id])
    data[len(data) // 2] ^= 1
    kit.overwrite_rows("images", data)
    assert "is damaged" in scene.run("undo").err
    assert scene.files() == old


@pytest.mark.parametrize("damage", ["emptied", "cut", "overwritten", "middle", "schema", "migration"])
def test_a_damaged_database_is_named_and_set_aside_and_memory_still_resumes(scene, damage):
    scene.run("apply", scene.id)
    database = scene.store / "store.db"
    sound = database.read_bytes()
    middle = sound[:8192] + b"\x5a" * (len(sound) - 8192)
    damaged = {
        "emptied": b"",
        "cut": sound[:5000],
        "overwritten": b"Not a database\n" * 400,
        "middle": middle,
        "schema": sound.replace(b"TABLE rows", b"\xd4ABLE rows"),
        "migration": sound.replace(b"create-rows", b"breate-rows"),
    }[damage]
    database.write_bytes(damaged)

    resumed = scene.run("resume")
    [aside] = scene.store.glob("store.db.damaged*")
    assert (resumed.code, "Auth uses JWT" in resumed.out, str(aside) in resumed.err) == (0, True, True)
    assert aside.read_bytes() == damaged
    assert str(aside) in " ".join(scene.run("doctor", "--json").json["problems"])
    assert scene.run("apply", scene.propose(kit.event("Prices are in cents"))).code == 0
    assert scene.run("undo").code == 0
    assert str(aside) in scene.run("forget", "--text", "Auth uses JWT", "--json").json["remaining"]

    aside.unlink()
    moves = [change for change in scene.run("share", "--json").json["changes"] if change["op"] == "move"]
    assert moves
    assert not any(change["selected"] for change in moves)


@pytest.fixture
def secret(shop):
    """A session that was forgotten, in a project whose memory file only the database knows."""
    named = ("--memory-file", shop / "NOTES.md")
    kit.close(kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"), options=named)
    secret = kit.Chat(shop, "Change the door code to zebra").write(shop / "door.py")
    kit.run("forget", "--session", secret.id, "--yes")
    return secret


def assert_nothing_lasting_is_lost(shop):
    told = kit.run("resume", cwd=shop).out
    assert "- Auth uses JWT" in told
    assert "zebra" not in told


def test_a_named_memory_file_and_a_forgotten_session_outlast_a_damaged_database(shop, secret):
    for _ in range(2):
        (kit.store() / "store.db").write_bytes(b"Not a database\n" * 400)
        assert_nothing_lasting_is_lost(shop)
    aside = sorted(map(str, kit.store().glob("store.db.damaged*")))
    assert sorted(kit.run("forget", "--session", secret.id, "--json").json["remaining"]) == aside


def test_they_outlast_a_deleted_one_too(shop, secret):
    (kit.store() / "store.db").unlink()
    assert_nothing_lasting_is_lost(shop)


@posix
def test_they_outlast_a_kill_at_any_step_of_setting_it_aside(shop, secret):
    for step in itertools.count():
        (kit.store() / "store.db").write_bytes(b"Not a database\n" * 400)
        if not killed(open_store, step):
            break
        assert_nothing_lasting_is_lost(shop)
    assert step > 3


def test_a_forgotten_session_is_not_taken_in_even_if_it_is_named(shop, secret):
    kit.run("import", secret.path)
    assert_nothing_lasting_is_lost(shop)


def test_the_start_hook_tells_the_person_of_a_damaged_database(scene):
    scene.run("apply", scene.id)
    (scene.store / "store.db").write_bytes(b"Not a database\n" * 400)
    scene.file.touch()
    given = json.dumps({"session_id": "next", "cwd": str(scene.shop)})
    answer = kit.spawn("hook", "start", stdin=given).json
    assert "Auth uses JWT" in answer["hookSpecificOutput"]["additionalContext"]
    assert "set aside" in answer["systemMessage"]


def test_a_damaged_page_is_not_taken_for_a_full_disk(scene):
    def full(*_):
        with scene.store.joinpath("store.db").open("r+b") as file:
            file.seek(-4096, os.SEEK_END)
            file.write(b"\xff" * 4096)
        raise OSError(errno.ENOSPC, "database or disk is full")

    with intercepted(0, full, calls=["commit"]):
        result = scene.run("apply", scene.id)
    assert "set aside" in result.err


@posix
def test_a_start_is_answered_from_a_store_that_a_crash_has_left_read_only(scene):
    def read_only(name, arguments, _):
        if str(arguments[0]).startswith(str(scene.shop.parent)):
            raise OSError(errno.EROFS, "Read-only file system")

    assert killed(lambda: scene.run("apply", scene.id), 1, calls=["commit"])
    with intercepted(0, read_only):
        start = Application().start(Call("start", "claude-code", {"cwd": str(scene.shop)}))
    assert "Add OAuth" in start["text"]


def test_a_database_with_a_later_migration_is_refused(scene):
    kit.sql("INSERT INTO migrations VALUES ('later')")
    assert "newer session-close" in scene.run("apply", scene.id).err


def test_a_field_from_a_later_release_is_ignored(scene):
    content = json.loads(kit.rows("proposal")[scene.id])
    for part in (content, content["projects"][0], content["sessions"][0]["handoff"], content["changes"][0]):
        part["later"] = 1
    kit.overwrite_rows("proposal", json.dumps(content).encode())
    assert scene.run("apply", scene.id).code == 0


def test_a_newer_store_is_refused_untouched(scene, home):
    (scene.store / "store.json").write_bytes(b'{"format": 4}')
    old = kit.snapshot(home)
    for command in (["apply", scene.id], ["undo"], ["propose", "--extractor", "rules"], ["resume"], ["tidy"]):
        assert "Upgrade session-close" in scene.run(*command).err
    assert kit.snapshot(home) == old
