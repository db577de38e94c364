"""`install` registers the merge driver, and `uninstall` is its exact reverse."""

import pytest

from tests import kit

DRIVER = "merge.session-close.driver"


def test_after_install_a_fresh_clone_merges_two_closes(ana, ben):
    assert ben.run("install", "--yes").code == 0
    ana.decide("Orders are immutable")
    ana.publish()
    ben.decide("Invoices go out by email")
    ben.commit()
    assert ben.tries("pull", "--rebase")
    assert "Orders are immutable" in ben.shared.read_text()


@pytest.mark.parametrize("before", [None, b"", b"[user]\n\tname = Dev", b"[user]\r\n\tname = Dev\r\n"])
def test_uninstall_restores_the_users_config(home, before):
    config = home / ".gitconfig"
    config.unlink()
    if before is not None:
        config.write_bytes(before)
    kit.run("install", "--yes")
    assert "merge-file" in kit.git(home, "config", "--global", DRIVER)
    assert kit.run("install", "--yes", "--json").json["changes"] == []
    kit.run("uninstall", "--yes")
    assert (config.read_bytes() if config.exists() else None) == before


def test_it_stays_until_the_last_agent_goes_and_later_settings_stay(home):
    before = (home / ".gitconfig").read_text()
    kit.run("install", "--yes", "--agent", "claude-code", "--agent", "codex")
    kit.git(home, "config", "--global", "pull.rebase", "true")
    kit.run("uninstall", "--yes", "--agent", "codex")
    assert kit.git(home, "config", "--global", DRIVER)
    kit.run("uninstall", "--yes", "--agent", "claude-code")
    assert (home / ".gitconfig").read_text() == before + "[pull]\n\trebase = true\n"


def test_the_users_own_driver_is_left_alone(home):
    kit.git(home, "config", "--global", DRIVER, "my-merge %O %A %B")
    for command in ("install", "uninstall"):
        kit.run(command, "--yes")
        assert kit.git(home, "config", "--global", DRIVER) == "my-merge %O %A %B"


def test_a_config_in_the_xdg_folder_is_used(home):
    config = home / ".config/git/config"
    config.parent.mkdir(parents=True)
    (home / ".gitconfig").rename(config)
    kit.run("install", "--yes")
    assert "merge-file" in config.read_text()
    assert not (home / ".gitconfig").exists()


def test_in_a_project_uninstall_takes_only_what_install_added(ben):
    ben.run("install", "--project", "--yes")
    assert ben.tries("config", "--local", DRIVER)
    ben.run("uninstall", "--project", "--yes")
    assert not ben.tries("config", DRIVER)
    for command in (("share",), ("install", "--project"), ("uninstall", "--project")):
        ben.run(*command, "--yes")
        assert ben.tries("config", "--local", DRIVER)
