"""Which projects are one, and which are left alone."""

import shutil

import pytest

from tests import kit
from tests.sync.machines import Machine, everything_on, head_of, sync

RULE = "Keep drafts short"
OTHER = "Date every letter"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
URL = "git@git.example:team/shop.git"


def remember(machine, rule, cwd=None):
    assert machine.run("remember", rule, "--yes", cwd=cwd).code == 0


def knows(machine, rule, cwd=None):
    return rule in machine.run("resume", cwd=cwd).out


def set_origin(machine, url):
    kit.git(machine.shop, "remote", *(["set-url", "origin", url] if url else ["remove", "origin"]))


def with_aliases(machine):
    (machine.home / ".ssh").mkdir()
    (machine.home / ".ssh/config").write_text("Include hosts.*\n\nHost client\n  HostName git.client.example\n")
    (machine.home / ".ssh/hosts.work").write_text("Host job work\n  User git\n  hostname = git.example\n")
    with (machine.home / ".gitconfig").open("a") as file:
        file.write('[url "https://git.example/"]\ninsteadOf = ex:\n')


ORIGINS = [
    ("work:team/shop", True),
    ("ex:team/shop", True),
    ("ssh://git@git.example:2222/team/shop.git", True),
    ("ssh://git@ssh.git.example:443/team/shop.git", True),
    ("client:team/shop", False),
    ("https://git.example/2222/team/shop", False),
    ("git@git.example:someone/shop.git", False),
]


@pytest.mark.parametrize(("url", "is_same"), ORIGINS)
def test_one_repository_is_known_behind_an_alias_or_a_port(laptop, desktop, url, is_same):
    set_origin(laptop, URL)
    set_origin(desktop, url)
    with_aliases(desktop)
    remember(laptop, RULE)
    remember(desktop, OTHER)
    sync(laptop, desktop, laptop)
    assert (knows(desktop, RULE), knows(laptop, OTHER)) == (is_same, is_same)


@pytest.mark.parametrize("path", ["second/shop", "code/shop"])
@pytest.mark.parametrize(("url", "is_same"), ORIGINS)
def test_a_later_clone_on_one_machine_is_the_same_project_only_with_the_same_remote(shop, laptop, url, is_same, path):
    with_aliases(laptop)
    set_origin(laptop, URL)
    remember(laptop, RULE)
    laptop.shop.rename(laptop.home / "old")
    set_origin(laptop.clone(shop, path), url)
    assert knows(laptop, RULE) == is_same


@pytest.mark.parametrize(("path", "is_same"), [("disk/shop", True), ("disk/blog", False)])
def test_without_a_remote_a_copy_needs_the_first_commit_and_the_name(shop, laptop, desktop, path, is_same):
    set_origin(laptop, "")
    remember(laptop, RULE)
    sync(laptop)
    desktop.sync(cwd=desktop.home)
    shutil.rmtree(laptop.shop)
    for machine in (laptop, desktop):
        set_origin(machine.clone(shop, path), "")
        assert knows(machine, RULE) == is_same


@pytest.mark.parametrize(("url", "folder"), [(URL, "shop"), ("git@git.example:team/store.git", "store")])
def test_a_renamed_repository_is_known_by_both_addresses(home, shop, remote, laptop, url, folder):
    set_origin(laptop, URL)
    remember(laptop, RULE)
    laptop.sync()
    set_origin(laptop, "git@git.example:team/store.git")
    laptop.sync()
    new = Machine(home / "new", remote).clone(shop, folder)
    set_origin(new, url)
    new.sync()
    assert knows(new, RULE)
    assert laptop.run("sync").out.startswith("Already in sync")


@pytest.fixture
def letters(laptop, desktop):
    """Each machine has synced a folder of one name, outside git."""
    for machine, rule in ((laptop, RULE), (desktop, OTHER)):
        machine.shop = machine.home / "letters"
        machine.shop.mkdir()
        remember(machine, rule)
    assert "may be the project letters" in sync(laptop, desktop, laptop)["warnings"][0]
    assert (laptop.facts, desktop.facts) == ([RULE], [OTHER])


def test_the_users_yes_joins_two_projects_on_every_machine(laptop, desktop, letters):
    assert "Are they one project?" in desktop.sync_in_terminal("y", "y")
    assert sync(laptop, desktop, laptop)["warnings"] == []
    for machine in (laptop, desktop):
        assert machine.facts == [OTHER, RULE]
        assert machine.run("stats", "--json").json["projects"] == 1
        assert all(machine.run("why", rule, "--json").json["facts"][0]["history"] for rule in (RULE, OTHER))


def test_a_line_that_is_removed_after_the_yes_stays_removed(laptop, desktop, letters):
    desktop.sync_in_terminal("y", "y")
    desktop.edit(f"- {OTHER}\n", "")
    sync(desktop, laptop, desktop)
    assert laptop.facts == desktop.facts == [RULE]


def test_the_users_no_is_remembered(laptop, desktop, letters):
    desktop.sync_in_terminal("n")
    assert desktop.sync()["warnings"] == []
    assert desktop.facts == [OTHER]


@pytest.mark.parametrize("syncs_between", [False, True])
def test_a_project_whose_checkout_is_gone_is_sent_only_on_the_users_word(laptop, remote, syncs_between):
    remember(laptop, RULE)
    laptop.sync()
    remember(laptop, OTHER)
    (laptop.shop / ".session-close.toml").write_text("enabled = false\n")
    if syncs_between:
        laptop.sync()
    shutil.rmtree(laptop.shop)

    assert "may have been switched off" in laptop.sync(cwd=laptop.home)["warnings"][0]
    assert OTHER not in everything_on(remote)
    laptop.sync_in_terminal("y", "y")
    assert OTHER in everything_on(remote)


@pytest.mark.parametrize("is_known", [False, True])
@pytest.mark.parametrize("entry", ["SHOP", "~/work/2026/shop", "~/work/2026", ""])
def test_a_project_that_is_switched_off_here_is_not_taken_in(laptop, desktop, entry, is_known):
    laptop.decide("Invoices are sent monthly because the client asked")
    laptop.sync()
    if is_known:
        remember(desktop, OTHER)
    if entry:
        desktop.store.home.mkdir(parents=True, exist_ok=True)
        (desktop.store.home / "config.toml").write_text(f'disabled_projects = ["{entry}"]\n')
    else:
        (desktop.shop / ".session-close.toml").write_text("enabled = false\n")
        desktop.sync()
    desktop.sync(cwd=desktop.home)

    files = kit.snapshot(desktop.home)
    assert [path for path, data in files.items() if b"Invoices" in data and "clone.git" not in path.parts] == []


def test_a_secret_in_a_files_name_is_not_sent(laptop, remote, synced):
    laptop.topic(TOKEN).write_text("- A note\n")
    laptop.file.with_name("MEMORY.md").write_text(f"- [Note]({laptop.topic(TOKEN).name})\n")
    laptop.edit("5 minutes", "10 minutes")
    refused = laptop.run("sync", "--yes")
    assert refused.code == 1
    assert TOKEN not in refused.out + refused.err + everything_on(remote)
    assert "10 minutes" in everything_on(remote)


@pytest.mark.parametrize(("folder", "url"), [(f"shop-{TOKEN}", URL), ("shop", f"https://git.example/{TOKEN}/shop")])
def test_a_secret_in_a_projects_name_or_origin_is_not_sent(shop, laptop, remote, folder, url):
    set_origin(laptop.clone(shop, folder), url)
    remember(laptop, RULE)
    refused = laptop.run("sync", remote, "--yes")
    assert refused.code == 1
    assert TOKEN.lower() not in (refused.out + refused.err).lower()
    assert head_of(remote) == ""
