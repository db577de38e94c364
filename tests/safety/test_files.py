"""Links, modes, and a store that is damaged or too new."""

import json
import os
import stat
import sys

import pytest

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from tests import kit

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


@pytest.mark.parametrize("name", ["proposals/{}.json", "journal/{}.json", "undo/{}.images"])
def test_a_damaged_file_is_named_and_memory_is_left_alone(scene, name):
    command = ["apply", scene.id] if name.startswith("proposals") else ["undo"]
    assert command != ["undo"] or scene.run("apply", scene.id).code == 0
    path, old = scene.store / name.format(scene.id), scene.files()
    sound = path.read_bytes()
    for damage in (b"", sound[:200], b"\xff\0\1", b"[]", b'{"format": 1}', b'{"format": 1, "projects": [3]}'):
        path.write_bytes(damage)
        result = scene.run(*command)
        assert (result.code, scene.files()) == (1, old)
        assert f"{path} is damaged" in result.err
        assert scene.run("log").code == scene.run("review").code == 0


def test_images_that_are_valid_json_but_wrong_are_never_restored(scene):
    scene.run("apply", scene.id)
    path, old = scene.store / "undo" / f"{scene.id}.images", scene.files()
    content = json.loads(path.read_bytes())
    content["edits"][0]["before"] = "AAAA" + content["edits"][0]["before"][4:]
    path.write_text(json.dumps(content), "utf-8")
    assert "is damaged" in scene.run("undo").err
    assert scene.files() == old


def test_a_field_from_a_later_release_is_ignored(scene):
    path = scene.store / "proposals" / f"{scene.id}.json"
    content = json.loads(path.read_bytes())
    for part in (content, content["projects"][0], content["sessions"][0]["handoff"], content["changes"][0]):
        part["later"] = 1
    path.write_text(json.dumps(content), "utf-8")
    assert scene.run("apply", scene.id).code == 0


def test_a_newer_store_is_refused_untouched(scene, home):
    (scene.store / "store.json").write_bytes(b'{"format": 3}')
    old = kit.snapshot(home)
    for command in (["apply", scene.id], ["undo"], ["propose", "--extractor", "rules"], ["resume"], ["tidy"]):
        assert "Upgrade session-close" in scene.run(*command).err
    assert kit.snapshot(home) == old
