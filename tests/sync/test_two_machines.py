import json

import pytest
from msgspec.structs import replace

from session_close.base.errors import SessionCloseError
from session_close.context import Context, open_store
from session_close.sharing.sync.run import sync
from tests import kit
from tests.sync.machines import Machine, everything_on, head_of

QUEUE = "Orders go through a Redis queue because the API times out"
SEARCH = "Search uses Postgres trigram indexes because Elastic costs too much"


def test_a_close_on_one_machine_is_known_on_the_other(laptop, desktop):
    written = laptop.decide(QUEUE)
    laptop.sync()
    desktop.sync()

    assert desktop.text == laptop.text
    [fact] = desktop.run("why", "Redis queue", "--json").json["facts"]
    assert (fact["state"], fact["file"]) == ("current", str(desktop.file))
    assert fact["history"] == laptop.run("why", "Redis queue", "--json").json["facts"][0]["history"]
    assert f"Settled: {QUEUE}" in desktop.run("resume").out
    refused = desktop.run("undo", written["id"])
    assert refused.code == 1
    assert "another machine" in refused.err


def test_the_remote_is_remembered_and_a_second_sync_does_nothing(laptop, desktop, remote):
    assert "No remote is set" in laptop.run("sync").err
    laptop.decide(QUEUE)
    assert laptop.run("sync", "../../../memory.git", "--yes").code == 0
    desktop.sync()
    head = head_of(remote)

    for machine in (laptop, desktop):
        assert machine.run("sync", cwd=machine.home).out == f"Already in sync with {remote}.\n"
    assert head_of(remote) == head


def test_without_a_terminal_or_yes_it_only_previews(laptop, desktop, remote, synced):
    laptop.decide(QUEUE)
    laptop.sync()
    desktop.decide(SEARCH)
    before = desktop.text, head_of(remote), desktop.store.journal.writes()

    shown = desktop.run("sync").out

    assert f"+- {QUEUE}" in shown
    assert "sync --yes" in shown
    assert (desktop.text, head_of(remote), desktop.store.journal.writes()) == before


def test_changes_of_both_sides_combine_by_item(laptop, desktop, synced):
    laptop.edit("- [ ] Add refunds", "- [x] Add refunds")
    laptop.edit("- Prices are stored in cents\n", "")
    laptop.decide(QUEUE)
    desktop.edit("5 minutes", "10 minutes")
    desktop.decide(SEARCH)
    for machine in (laptop, desktop, laptop):
        assert machine.sync()["conflicts"] == 0

    assert laptop.text == desktop.text
    expected = ["Deploys go through the staging cluster", QUEUE, SEARCH, "The cache lives for 10 minutes"]
    assert laptop.facts[:-1] == expected
    assert "- [x] Add refunds" in desktop.text


def test_personal_rules_rejections_and_other_memory_files_travel(laptop, desktop, synced):
    assert laptop.run("remember", "Never use emoji in commit messages", "--scope", "user", "--yes").code == 0
    (laptop.file.parent / "feedback_tests.md").write_bytes("Run them first\r\n".encode("utf-16"))
    with laptop.in_use():
        proposals = laptop.store.proposals
        proposal = proposals.get(kit.propose(kit.Chat(laptop.shop, QUEUE), kit.event(QUEUE))["id"])
        rejected = [replace(change, rejected=True, selected=False) for change in proposal.changes]
        proposals.save(replace(proposal, changes=tuple(rejected)))
    laptop.sync()
    desktop.sync()

    assert "Never use emoji" in desktop.run("resume").out
    assert (desktop.file.parent / "feedback_tests.md").read_bytes() == "Run them first\r\n".encode("utf-16")
    with desktop.in_use():
        again = kit.propose(kit.Chat(desktop.shop, QUEUE), kit.event(QUEUE))
    assert "rejected this for good" in again["dropped"][0]["reason"]


def test_conversations_images_proposals_settings_and_paths_stay(laptop, remote):
    with laptop.in_use():
        chat = kit.Chat(laptop.shop, "Some small talk about penguins", QUEUE)
        kit.close(chat, kit.event(QUEUE), handoff={"last_task": "Queued the orders"})
        kit.propose(kit.Chat(laptop.shop, SEARCH), kit.event(SEARCH))
    (laptop.store.home / "config.toml").write_text("# walrus\n")
    laptop.sync()

    sent = everything_on(remote)
    assert QUEUE in sent
    for kept in ("penguins", "trigram", "walrus", ".images", str(laptop.home), "dev@example.com"):
        assert kept not in sent


def test_a_project_that_is_switched_off_stays_here(laptop, remote):
    laptop.decide(QUEUE)
    (laptop.shop / ".session-close.toml").write_text("enabled = false\n")
    laptop.sync()
    assert head_of(remote) == ""


def test_a_tenant_is_not_synced(laptop, remote):
    with laptop.in_use():
        tenant = open_store(tenant="acme")
        tenant.personal_file.parent.mkdir(parents=True)
        tenant.personal_file.write_text("- Acme's own rule\n")
        with pytest.raises(SessionCloseError, match="tenant"):
            sync(Context(tenant, None), str(remote), lambda *_: True)
    laptop.decide(QUEUE)
    laptop.sync()
    assert "acme" not in everything_on(remote).lower()


def test_a_project_that_this_machine_has_not_met_is_read_from_the_copy(home, shop, remote, laptop):
    laptop.decide("Keep `src/orders.py` free of network calls because it runs in a transaction")
    laptop.sync()
    new = Machine(home / "new", remote)
    new.sync()
    new.clone(shop, "elsewhere/shop")

    assert "free of network calls" in new.run("resume").out
    assert "free of network calls" in new.run("recall", "--file", "src/orders.py").out
    assert new.run("why", "network calls", "--json").json["facts"][0]["state"] == "current"

    new.decide(SEARCH)
    new.sync()
    laptop.sync()
    assert new.text == laptop.text
    assert SEARCH in laptop.text
    assert not list((new.store.home / "memory").iterdir())


@pytest.mark.parametrize("syncs_first", [False, True])
@pytest.mark.parametrize("has_origin", [False, True])
def test_a_project_matches_under_another_folder_name(home, shop, remote, laptop, has_origin, syncs_first):
    other = Machine(home / "other", remote).clone(shop, "webstore")
    if not has_origin:
        kit.git(laptop.shop, "remote", "remove", "origin")
    laptop.decide(QUEUE)
    laptop.decide("Deploys need the VPN because the cluster is private", topic="deploy")
    laptop.sync()
    if syncs_first:
        other.sync(cwd=other.home)
    other.decide(SEARCH)
    if not has_origin:
        other.sync_in_terminal("y", "y")
    other.sync()
    laptop.sync()

    for machine in (laptop, other):
        assert not machine.sync()["outgoing"]
        assert len(machine.store.projects.all()) == 1
        resume = machine.run("resume").out
        for claim in (QUEUE, SEARCH, "need the VPN"):
            [fact] = machine.run("why", claim, "--json").json["facts"]
            assert fact["state"] == "current"
            assert fact["history"]
            assert fact["file"].startswith(str(machine.file.parent))
        assert f"Settled: {QUEUE}" in resume
        assert f"Settled: {SEARCH}" in resume
        files = sorted(path.name for path in machine.file.parent.glob("project_*"))
        assert len(files) == 2
        index = (machine.file.parent / "MEMORY.md").read_text()
        assert [index.count(f"({name})") for name in files] == [1, 1]
        assert (machine.file.parent / files[0]).read_text().count("\n# ") == 1
        assert "<!--" not in "".join(machine.memory.values())


def test_a_topic_that_grew_on_both_machines_keeps_one_index_line_without_a_question(laptop, desktop):
    laptop.decide("`fly.toml` pins the region", topic="deploy")
    laptop.sync()
    desktop.sync()
    laptop.decide("`release.sh` tags first", topic="deploy")
    desktop.decide("`smoke.sh` needs the VPN", topic="deploy")
    for machine in (laptop, desktop, laptop):
        machine.sync()
    assert laptop.memory == desktop.memory
    assert desktop.memory["MEMORY.md"].count("subjects: fly.toml, ") == 1
    assert "smoke.sh" in laptop.topic("deploy").read_text()


def test_two_projects_of_one_name_stay_apart(laptop, desktop):
    kit.git(desktop.shop, "remote", "set-url", "origin", "https://example.com/someone/shop.git")
    laptop.decide(QUEUE)
    desktop.decide(SEARCH)
    for machine in (laptop, desktop, laptop):
        machine.sync()
    assert (laptop.facts, desktop.facts) == ([QUEUE], [SEARCH])


def test_the_files_of_an_undone_first_write_do_not_come_back(laptop, desktop):
    laptop.decide(QUEUE)
    assert laptop.run("remember", "Never use emoji in commit messages", "--scope", "user", "--yes").code == 0
    laptop.sync()
    desktop.sync()
    assert (laptop.run("undo").code, laptop.run("undo").code) == (0, 0)
    laptop.sync()
    desktop.sync()
    for machine in (laptop, desktop):
        assert not machine.file.exists()
        assert not machine.store.personal_file.exists()


def test_the_undo_of_a_close_travels(laptop, desktop, synced):
    written = laptop.decide(QUEUE)
    laptop.sync()
    desktop.sync()
    assert laptop.run("undo").code == 0
    laptop.sync()
    desktop.sync()

    assert QUEUE not in desktop.text
    writes = desktop.run("log", "--json").json["writes"]
    assert [write["undone"] for write in writes if write["id"] == written["id"]] == [True]


@pytest.mark.parametrize(("choice", "stays"), [("restore", True), ("spread", False)])
def test_an_undone_sync_is_neither_repeated_nor_spread_until_the_user_chooses(laptop, desktop, synced, choice, stays):
    laptop.decide(QUEUE)
    laptop.sync()
    before = desktop.text
    desktop.sync()
    undone = desktop.run("undo")
    assert desktop.text == before
    assert "--after-undo" in undone.out + undone.err

    desktop.edit("5 minutes", "10 minutes")
    assert str(desktop.file) in desktop.sync()["held"]
    laptop.sync()
    assert QUEUE in laptop.text
    assert QUEUE not in desktop.text

    assert desktop.sync("--after-undo", choice)["held"] == []
    laptop.sync()
    assert laptop.text == desktop.text
    assert "10 minutes" in laptop.text
    assert (QUEUE in laptop.text) == stays


def test_a_file_with_a_secret_is_named_and_not_sent(laptop, desktop, remote, synced):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    desktop.decide(QUEUE)
    desktop.sync()
    laptop.edit("- Prices", f"- The deploy token is {token}\n- Prices")
    (laptop.file.parent / "note.md").write_text("- A note\n")

    refused = laptop.run("sync", "--yes")

    assert refused.code == 1
    assert f"{laptop.file}, line 7" in refused.err
    assert token not in refused.out + refused.err + everything_on(remote)
    assert "A note" in everything_on(remote)
    assert QUEUE in laptop.text
    laptop.edit(token, "in the vault")
    laptop.sync()
    desktop.sync()
    assert "in the vault" in desktop.text


def test_forget_names_what_the_remote_holds_and_deletes_the_clone(laptop, desktop, remote, synced):
    laptop.decide("The office door opens with heron-lantern because the badge reader broke")
    laptop.sync()
    desktop.sync()
    assert "does not hold it" in laptop.run("forget", "--text", "never said", "--yes").out

    for machine in (laptop, desktop):
        told = machine.run("forget", "--text", "heron-lantern", "--yes").out
        assert f"The remote {remote} still holds it" in told
        assert "/memory/project_shop.md" in told
        assert "delete the repository" in told
        assert not (machine.store.home / "sync" / "clone.git").exists()
        machine.edit("heron-lantern", "a key")

    kit.git(remote, "branch", "-D", "session-close-sync")
    for machine in (laptop, desktop, laptop):
        machine.sync()
    assert "heron" not in everything_on(remote)
    assert laptop.text == desktop.text
    assert len(laptop.facts) == 5


def test_a_forgotten_session_does_not_come_back(laptop, synced):
    session = laptop.decide(QUEUE)["changes"][0]["session"]
    laptop.sync()
    assert "still holds it" in laptop.run("forget", "--session", session, "--json", "--yes").json["remote"]
    laptop.sync()
    assert laptop.store.records.paths() == []
    assert QUEUE not in json.dumps([change.evidence.quote for change in laptop.store.journal.writes()[-1].applied])


def test_the_start_hook_reads_a_copy_that_has_only_the_hosts_own_files(home, shop, remote, laptop):
    laptop.file.parent.mkdir(parents=True)
    (laptop.file.parent / "feedback_tests.md").write_text("---\ntype: feedback\n---\n\nNever mock the database.\n")
    laptop.sync()
    new = Machine(home / "new", remote)
    new.sync()
    new.clone(shop, "shop")

    with new.in_use():
        started = kit.spawn("hook", "start", stdin=kit.Chat(new.shop).hook_input(), cwd=new.shop)
    assert "Never mock the database" in started.out
    new.sync(cwd=new.home)
    assert (new.file.parent / "feedback_tests.md").exists()


def test_projects_that_share_a_memory_folder_keep_their_own_files(home, laptop, desktop):
    blog = kit.repository(home / "blog")
    (laptop.home / ".claude").mkdir()
    (laptop.home / ".claude" / "settings.json").write_text('{"autoMemoryDirectory": "~/memory"}')
    shops = laptop.shop, desktop.shop
    laptop.decide(QUEUE)
    laptop.clone(blog, "blog").decide(SEARCH)
    laptop.sync()
    desktop.sync()
    desktop.clone(blog, "blog").sync()

    assert desktop.facts == [SEARCH]
    assert QUEUE not in desktop.run("resume").out
    desktop.edit("trigram", "GIN")
    desktop.sync()
    laptop.sync()
    assert "GIN" in laptop.text
    for machine, shop in zip((laptop, desktop), shops, strict=True):
        assert QUEUE in machine.run("resume", cwd=shop).out
        assert machine.run("sync").out.startswith("Already in sync")


def test_a_shared_file_is_left_to_its_repository(laptop, desktop, remote):
    laptop.decide(QUEUE)
    assert laptop.run("share", "--yes").code == 0
    laptop.decide("Version 2 is deployed to staging", type="STATUS_CHANGE")
    laptop.sync()

    assert desktop.sync()["warnings"] == []
    assert "Version 2 is deployed" in desktop.text
    assert "merge-file" in (laptop.shop / ".git" / "config").read_text()
    assert "merge-file" not in everything_on(remote)
    assert "project-memory" not in kit.git(remote, "ls-tree", "-r", "--name-only", "session-close-sync")
    assert kit.git(desktop.shop, "status", "--porcelain") == ""
    assert desktop.run("log").code == desktop.run("why", "Version 2").code == 0
    assert str(laptop.home) not in everything_on(remote)


@pytest.mark.parametrize("laptop_is_first", [True, False])
def test_a_line_stays_private_although_the_other_machine_moved_and_reworded_it(
    laptop, desktop, synced, laptop_is_first
):
    old = "- Deploys go through the staging cluster\n"
    new = old.replace("staging", "old staging")
    for machine, topic, line in ((laptop, "private", old), (desktop, "ops", new)):
        machine.edit(old, "")
        machine.topic(topic).write_text(f"## Decisions\n{line}")
    for machine in ((laptop, desktop) if laptop_is_first else (desktop, laptop)) * 2:
        machine.sync()
    for machine in (laptop, desktop):
        assert [name for name, text in machine.memory.items() if "Deploys" in text] == ["project_shop_private.md"]
        assert new in machine.topic("private").read_text()


def test_a_note_that_is_named_like_the_other_machines_own_file_is_reported_and_not_doubled(home, shop, remote, desktop):
    first = Machine(home / "first", remote).clone(shop, "shop-app")
    first.write("## Decisions\n- Prices are in cents\n")
    first.file.with_name("project_shop_launch.md").write_text("- The launch is in March\n")
    before = first.memory
    first.sync()
    assert "project_shop_launch.md is not synced" in " ".join(desktop.sync()["warnings"])
    desktop.sync()
    first.sync()
    assert first.memory == before
