"""The program behind the merge driver or a hook stops working: git keeps both sides, and `doctor` says so."""

import json
import os
import shlex
import sys

import pytest

from tests import kit

DRIVER = "merge.session-close.driver"
PULL = ("pull", "--no-rebase", "--no-edit")
WORKING = f'#!/bin/sh\nexec {shlex.join(kit.COMMAND)} "$@"\n'
BROKEN = {
    "removed": None,
    "no interpreter": "#!/old/python3.9\n",
    "import error": f"#!{sys.executable}\nimport a_library_that_was_removed\n",
    "emptied": "",
    "killed while writing": '#!/bin/sh\nfor word; do case $word in *.new) : >"$word";; esac; done\nkill -9 $$\n',
}
EARLIER_DRIVER = (
    "command -v session-close >/dev/null && exec session-close merge-file --marker-size %L %O %A %B; "
    "exec git merge-file --marker-size %L -L ours -L base -L theirs %A %O %B"
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs are shell scripts")


@pytest.fixture
def program(tmp_path, monkeypatch):
    """The installation that gets registered, and the only one on the PATH."""
    path = tmp_path / '100% "odd" name\'s; bin' / "session-close"
    path.parent.mkdir()
    path.write_text(WORKING)
    path.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(path)])
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
    return path


def damage(program, how, monkeypatch):
    if BROKEN[how] is None:
        program.unlink()
    else:
        program.write_text(BROKEN[how])
    others = [folder for folder in os.get_exec_path() if not os.path.exists(os.path.join(folder, program.name))]
    monkeypatch.setenv("PATH", os.pathsep.join([str(program.parent), *others]))


def problems(teammate):
    found = teammate.run("doctor", "--json").json["problems"]
    return [problem for problem in found if not problem.startswith("No agent is set up")]


@pytest.mark.parametrize("how", BROKEN)
def test_git_merges_as_it_would_without_the_driver(ana, ben, program, how, monkeypatch):
    ben.run("share", "--yes")
    damage(program, how, monkeypatch)
    ana.edit("twice", "three times")
    ana.publish()
    ben.decide("Invoices go out by email, with their prices")
    ben.commit()
    assert ben.tries(*PULL)
    assert "three times" in ben.shared.read_text()
    assert ben.git("status", "--porcelain") == ""

    ana.decide("Orders are immutable, with their prices")
    ana.publish()
    assert not ben.tries(*PULL)
    text = ben.shared.read_text()
    assert text.count("Orders are immutable") == text.count("Invoices go out by email") == text.count("<<<<<<<") == 1


def test_a_working_program_in_an_odd_folder_merges_and_reports_a_conflict(ana, ben, program):
    ben.run("share", "--yes")
    assert problems(ben) == []
    ana.edit("in cents\n", "in whole cents\n- Orders are immutable\n")
    ana.publish()
    ben.edit("in cents", "as decimals")
    ben.commit()
    assert not ben.tries(*PULL)
    assert ">>>>>>> theirs\n- Orders are immutable\n" in ben.shared.read_text()
    assert ben.git("status", "--porcelain") == "UU docs/project-memory.md"


def test_a_file_over_the_limit_is_refused_and_left_to_git(ana, ben, program):
    ben.run("share", "--yes")
    ana.edit("# Project memory\n", "# Project memory\n\n" + ("padding " * 1000 + "\n") * 600)
    ana.publish()
    refused = ben.run("merge-file", ben.shared, ben.shared, ana.shared)
    assert (refused.code, "over the limit of 4 MB" in refused.err) == (1, True)
    ben.edit("twice", "three times")
    ben.commit()
    assert ben.tries(*PULL)
    assert ben.shared.read_text() == ana.shared.read_text().replace("twice", "three times")


@pytest.mark.parametrize("how", BROKEN)
def test_doctor_names_the_driver_and_the_hooks(ben, program, how, monkeypatch):
    ben.run("install", "--yes", "--agent", "claude-code")
    damage(program, how, monkeypatch)
    driver, hooks = [problem for problem in problems(ben) if str(program) in problem]
    assert driver.startswith("Git's merge driver runs")
    assert hooks.startswith("claude-code:")


def test_doctor_does_not_start_a_program_that_came_with_the_clone(ben):
    cloned = ben.root / "session-close"
    cloned.write_text(f"#!/bin/sh\ntouch {ben.root / 'ran'}\n")
    cloned.chmod(0o755)
    hook = {"type": "command", "command": f"{cloned} hook start"}
    (ben.root / ".claude").mkdir()
    (ben.root / ".claude/settings.json").write_text(json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))
    assert any("adds the SessionEnd hook" in problem for problem in problems(ben))
    assert not (ben.root / "ran").exists()


@pytest.mark.parametrize(("scope", "options"), [("--global", ()), ("--local", ()), ("--local", ("--project",))])
def test_install_replaces_the_driver_of_an_earlier_release(ben, program, scope, options):
    ben.git("config", scope, DRIVER, EARLIER_DRIVER)
    [problem] = problems(ben)
    assert "earlier release" in problem
    ben.run("install", "--yes", "--agent", "claude-code", *options)
    assert problems(ben) == []
    ben.run("uninstall", "--yes", *options)
    assert ben.tries("config", DRIVER) == (scope == "--local")


def test_doctor_leaves_the_users_own_driver_alone(ben):
    ben.git("config", DRIVER, "my-merge %O %A %B")
    assert problems(ben) == []
