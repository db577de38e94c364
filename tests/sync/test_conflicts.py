import random

import pytest

from tests.sync.machines import Machine, head_of, sync

CACHE = "- The cache lives for 5 minutes\n"
TEN = "- The cache lives for 10 minutes\n"
TWENTY = "- The cache lives for 20 minutes\n"


@pytest.mark.parametrize("takes_theirs", [True, False])
@pytest.mark.parametrize(("theirs", "ours"), [(TEN, TWENTY), ("", TWENTY), (TEN, "")])
def test_a_conflict_waits_in_the_review_while_the_rest_syncs(laptop, desktop, synced, theirs, ours, takes_theirs):
    laptop.edit(CACHE, theirs)
    laptop.sync()
    desktop.edit(CACHE, ours)
    desktop.edit("in cents", "in whole cents")
    first = desktop.sync()
    laptop.edit("Add refunds", "Add refunds by card")
    laptop.sync()
    second = desktop.sync()

    assert (first["conflicts"], second["conflicts"]) == (1, 1)
    assert second["proposal"] == first["proposal"]
    assert "another machine" in desktop.run("review").out
    for machine, own in ((laptop, theirs), (desktop, ours)):
        assert machine.text.endswith(f"in whole cents\n{own}- Deploys go through the staging cluster\n")
        assert "by card" in machine.text

    choice = ["--all"] if takes_theirs else ["--skip", "1"]
    assert desktop.run("apply", first["proposal"], *choice).code == 0
    assert desktop.sync()["conflicts"] == 0
    assert laptop.sync()["conflicts"] == 0
    assert laptop.text == desktop.text
    cache_lines = [line for line in laptop.text.splitlines(keepends=True) if "cache" in line]
    assert "".join(cache_lines) == (theirs if takes_theirs else ours)


def test_a_conflict_that_is_settled_by_hand_leaves_the_review(laptop, desktop, remote, synced):
    laptop.edit(CACHE, TEN)
    laptop.sync()
    desktop.edit(CACHE, TWENTY)
    head = head_of(remote)
    proposal = desktop.sync()["proposal"]
    desktop.edit(TWENTY, TEN)

    assert desktop.sync()["proposal"] is None
    assert desktop.run("review", proposal).code == 1
    assert head_of(remote) == head


@pytest.mark.parametrize(
    ("base", "theirs", "ours"),
    [
        ("[ ] Add refunds", "[x] Add refunds by card", "[ ] Add refunds by voucher"),
        ("[ ] Add refunds", "[x] Add refunds by card", ""),
        ("[x] Add refunds", "[ ] Add refunds by card", "[x] Add refunds by voucher"),
    ],
)
def test_the_chosen_version_comes_with_its_checkbox(laptop, desktop, base, theirs, ours):
    def backlog(line):
        return "## Backlog\n- [ ] Print labels\n" + (f"- {line}\n" if line else "")

    laptop.write(backlog(base))
    sync(laptop, desktop)
    laptop.write(backlog(theirs))
    desktop.write(backlog(ours))
    assert desktop.run("apply", sync(laptop, desktop)["proposal"], "--all").code == 0
    sync(desktop, laptop)
    assert laptop.text == desktop.text == backlog(theirs)


@pytest.mark.parametrize(
    ("head", "merged"),
    [
        ("## Hosted by {}\n", "## Hosted by Fly\n<!-- ## Hosted by Render -->\n"),
        ("# Hosted by {}\n", "# Hosted by Fly\n<!-- # Hosted by Render -->\n"),
        ("---\nhost: {}\n---\n", "---\nhost: Fly\n# host: Render\n---\n"),
    ],
)
def test_a_heading_or_field_that_both_changed_keeps_both_wordings(laptop, desktop, head, merged):
    body = "\n- Deploys are slow\n"
    laptop.write(head.format("Heroku") + body)
    sync(laptop, desktop)
    laptop.edit("Heroku", "Fly")
    desktop.edit("Heroku", "Render")
    assert "keeps both" in sync(laptop, desktop)["warnings"][0]
    laptop.sync()
    assert laptop.text == desktop.text == merged + body


def test_a_note_that_both_machines_began_keeps_both_titles(laptop, desktop, synced):
    for machine, host in ((laptop, "Fly"), (desktop, "Render")):
        machine.file.with_name("hosting.md").write_text(f"---\nhost: {host}\n---\n\n# On {host}\n\n- It is slow\n")
    sync(laptop, desktop, laptop)
    assert (
        laptop.memory["hosting.md"]
        == "---\nhost: Fly\n# host: Render\n---\n\n# On Fly\n<!-- # On Render -->\n\n- It is slow\n"
    )


def test_a_forgotten_line_stays_gone_and_the_conflict_still_waits(laptop, desktop, synced):
    laptop.edit(CACHE, TEN + "- Sessions last a week\n")
    desktop.edit(CACHE, TWENTY)
    sync(laptop, desktop)
    desktop.edit("- Deploys go through the staging cluster\n", "")
    assert desktop.run("forget", "--text", "staging cluster", "--yes").code == 0

    assert desktop.sync()["conflicts"] == 1
    laptop.sync()
    assert desktop.text.endswith(f"cents\n{TWENTY}- Sessions last a week\n")
    assert laptop.text.endswith(f"cents\n{TEN}- Sessions last a week\n")


def test_code_that_both_changed_keeps_both_versions(laptop, desktop, synced):
    laptop.write(laptop.text + "\n```sh\nmake deploy\n```\n")
    laptop.sync()
    desktop.sync()
    laptop.edit("make deploy", "make deploy-eu")
    desktop.edit("make deploy", "make deploy-us")
    laptop.sync()

    assert "keeps both" in desktop.sync()["warnings"][0]
    laptop.sync()
    assert laptop.text == desktop.text
    assert "make deploy-us\nmake deploy-eu\n" in laptop.text


@pytest.mark.parametrize("seed", range(3))
def test_three_machines_that_sync_in_any_order_end_with_the_same_facts(home, shop, remote, laptop, desktop, seed):
    """Each machine adds lines, and rewords or removes its own. All of them reword one shared line."""
    rng = random.Random(seed)
    machines = [laptop, desktop, Machine(home / "server", remote).clone(shop, "srv/webstore")]
    own = {machine: [] for machine in machines}
    laptop.write("# shop\n\n## Decisions\n- The retry limit of the payment client is 0\n\n## Gotchas\n")
    for machine in machines:
        machine.sync()

    def word():
        return "".join(rng.choices("bcdfghklmnprst", k=7))

    for step in range(1, 45):
        machine = rng.choice(machines)
        action = rng.choice(["add", "add", "reword", "remove", "dispute", "sync", "sync", "sync"])
        if action == "add":
            own[machine].append(" ".join(word() for _ in range(6)))
            heading = rng.choice(["## Decisions\n", "## Gotchas\n"])
            machine.edit(heading, f"{heading}- {own[machine][-1]}\n")
        elif action == "reword" and own[machine]:
            old = own[machine].pop(0)
            own[machine].append(f"{old} {word()}")
            machine.edit(old, own[machine][-1])
        elif action == "remove" and own[machine]:
            machine.edit(f"- {own[machine].pop(0)}\n", "")
        elif action == "dispute":
            [line] = [fact for fact in machine.facts if "retry limit" in fact]
            machine.edit(line, f"The retry limit of the payment client is {step}")
        elif action == "sync":
            machine.sync()

    for machine in rng.sample(machines, 3):
        proposal = machine.sync()["proposal"]
        if proposal:
            assert machine.run("apply", proposal, *rng.choice([["--all"], ["--skip", "1"]])).code == 0
            machine.sync()
    for machine in rng.sample(machines, 3):
        assert machine.sync()["conflicts"] == 0

    [disputed] = [fact for fact in laptop.facts if "retry limit" in fact]
    expected = sorted([disputed, *(line for lines in own.values() for line in lines)])
    assert [machine.facts for machine in machines] == [expected] * 3


def test_the_other_machines_version_keeps_its_evidence(laptop, desktop, synced):
    laptop.decide("The cache lives for 10 minutes", op="revise", target="The cache lives for 5 minutes")
    laptop.sync()
    desktop.edit(CACHE, TWENTY)
    assert desktop.run("apply", desktop.sync()["proposal"], "--all").code == 0

    fact = desktop.run("why", "10 minutes", "--json").json["facts"][0]
    assert (fact["history"][0]["speaker"], fact["history"][0]["quote"]) == ("user", "The cache lives for 10 minutes")
