"""A kill, a full disk or a read-only folder at every step of a write and of an undo."""

import errno
import itertools
import os
import subprocess
import sys

import pytest

from session_close.api.workspace import Workspace
from session_close.base.errors import SessionCloseError
from session_close.review.log import log
from tests import kit
from tests.safety.crashes import intercepted, killed

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")


def rehearse(scene, command):
    """The action, the memory before and after it, and the way back to before."""
    if command == "undo":
        Workspace().apply(scene.id)

    def action():
        getattr(Workspace(), command)(scene.id)

    restore, old = scene.save(), scene.files()
    action()
    new = scene.files()
    restore()
    assert sum(old.get(path) != new.get(path) for path in old | new) == 3
    return action, old, new, restore


def settled(scene, command, old, new):
    """Run the next command. True if the write counts; either way the log agrees and nothing is left over."""
    live = [write for write in log(kit.context()) if not write.undone]
    counts = bool(live) == (command == "apply")
    assert scene.files() == (new if counts else old)
    assert not kit.rows("pending")
    assert (scene.id in kit.rows("images")) == bool(live)
    return counts


@pytest.mark.parametrize("command", ["apply", "undo"])
def test_a_kill_at_any_step_ends_in_the_old_or_the_new_state(scene, command):
    action, old, new, restore = rehearse(scene, command)
    outcomes, partial = set(), 0
    for step in itertools.count():
        if not killed(action, step):
            break
        partial += scene.file.read_bytes() == new[scene.file] and scene.topic.read_bytes() == old[scene.topic]
        outcomes.add(settled(scene, command, old, new))
        restore()
    assert outcomes == {False, True}
    assert partial


def half_written(scene):
    assert killed(lambda: Workspace().apply(scene.id), 1, calls=["replace"])
    assert (b"JWT" in scene.file.read_bytes(), b"Fly" in scene.topic.read_bytes()) == (True, False)


def test_recovery_can_itself_be_killed(scene):
    _, old, new, _ = rehearse(scene, "apply")
    half_written(scene)
    restore = scene.save()
    for step in itertools.count():
        if not killed(Workspace, step):
            break
        assert not settled(scene, "apply", old, new)
        restore()
    assert step > 3


def test_recovery_keeps_what_was_typed_after_the_crash(scene):
    old = scene.files()
    half_written(scene)
    for path in old:
        path.write_bytes(b"Mine.\n\n" + path.read_bytes())
    assert scene.run("log").code == 0
    assert scene.files() == {path: b"Mine.\n\n" + data for path, data in old.items()}


def test_a_file_that_became_unreadable_does_not_block_recovery(scene):
    half_written(scene)
    scene.file.write_bytes(b"caf\xe9")
    assert scene.run("log").code == 0
    assert scene.file.read_bytes() == b"caf\xe9"


@pytest.mark.parametrize("damage", [b"", b"{"])
def test_a_damaged_pending_write_is_reported_once(scene, damage):
    half_written(scene)
    kit.overwrite_rows("pending", damage)
    assert "interrupted" in scene.run("log").err
    assert scene.run("log").code == 0


def test_a_torn_write_to_a_hard_linked_file_is_repaired(scene, home):
    os.link(scene.file, home / "other.md")
    _, old, new, _ = rehearse(scene, "apply")
    assert killed(lambda: Workspace().apply(scene.id), 0, calls=["replace"])
    assert scene.file.read_bytes() == new[scene.file]
    scene.file.write_bytes(new[scene.file][:30] + old[scene.file][30:])
    assert not settled(scene, "apply", old, new)
    assert (home / "other.md").read_bytes() == old[scene.file]


@pytest.mark.parametrize("command", ["apply", "undo"])
def test_a_disk_that_fills_at_any_step_is_reported_truthfully(scene, command):
    def full(name, arguments, _):
        if name != "unlink":
            raise OSError(errno.ENOSPC, "No space left on device")

    action, old, new, restore = rehearse(scene, command)
    for step in itertools.count():
        problem = ""
        with intercepted(step, full) as met:
            try:
                action()
            except SessionCloseError as error:
                problem = str(error)
        assert settled(scene, command, old, new) == (not problem)
        assert not problem or "Free some disk space" in problem
        if not met:
            break
        restore()
    assert step > 15


def test_a_file_size_limit_stops_a_real_process(scene):
    import resource

    old = scene.files()
    done = subprocess.run(
        [*kit.COMMAND, "apply", scene.id],
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (done.returncode, scene.files()) == (1, old)
    assert b"Free some disk space" in done.stderr
    assert scene.run("apply", scene.id).code == 0


@pytest.mark.parametrize("which", ["folder", "store"])
def test_a_read_only_folder_says_how_to_allow_it(scene, which):
    def read_only(name, arguments, _):
        if str(arguments[0]).startswith(str(getattr(scene, which))):
            raise OSError(errno.EROFS, "Read-only file system")

    old = scene.files()
    with intercepted(0, read_only):
        result = scene.run("apply", scene.id)
    assert (result.code, scene.files()) == (1, old)
    assert "sandbox.excludedCommands" in result.err
    assert scene.run("apply", scene.id).code == 0


def test_a_hand_edit_in_the_middle_of_a_write_stops_it(scene):
    def typing(name, arguments, _):
        if arguments[1] == scene.file:
            scene.topic.write_bytes(b"Mine.\n")

    old = scene.files()
    with intercepted(0, typing, calls=["replace"]):
        assert "changed just now" in scene.run("apply", scene.id).err
    assert scene.files() == old | {scene.topic: b"Mine.\n"}


def test_a_named_file_is_the_memory_as_soon_as_its_write_stands(shop):
    named = shop / "NOTES.md"
    proposal = kit.propose(
        kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"), options=("--memory-file", named)
    )
    for step in itertools.count():
        killed(lambda: Workspace().apply(proposal["id"]), step)
        if log(kit.context()):
            break
    assert kit.run("doctor", "--json", cwd=shop).json["memory_file"] == str(named)
