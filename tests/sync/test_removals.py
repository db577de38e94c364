"""What was removed travels and stays removed. What is only missing comes back."""

import shutil

import pytest

from tests import kit
from tests.sync.conftest import MEMORY
from tests.sync.machines import Machine, sync

QUEUE = "Orders go through a Redis queue because the API times out"
SEARCH = "Search uses Postgres trigram indexes because Elastic costs too much"
VPN = "Deploys need the VPN because the cluster is private"
CENTS = "Prices are stored in cents"
CACHE = "The cache lives for 5 minutes"
either_order = pytest.mark.parametrize("step", [1, -1])


def retire(machine, line):
    with machine.in_use():
        chat = kit.Chat(machine.shop, f"It is no longer true that {line}")
        kit.close(chat, kit.event(f"It is no longer true that {line}", op="retire", target=line), choice=["--all"])


def test_a_lost_folder_comes_back(laptop, desktop, synced):
    laptop.decide(VPN, topic="deploy")
    sync(laptop, desktop)
    shutil.rmtree(laptop.file.parent)

    result = laptop.sync()

    assert result["outgoing"] == []
    assert "comes back" in result["warnings"][0]
    assert laptop.memory == desktop.memory


@pytest.mark.parametrize("claim", [SEARCH, CENTS])
def test_a_close_in_a_lost_folder_removes_nothing(laptop, desktop, synced, claim):
    laptop.decide(VPN, topic="deploy")
    sync(laptop, desktop)
    before = desktop.facts
    shutil.rmtree(laptop.file.parent)
    laptop.decide(claim)
    sync(laptop, desktop)

    assert laptop.memory == desktop.memory
    assert desktop.facts == sorted({*before, claim})
    assert VPN in desktop.topic("deploy").read_text()
    assert [
        desktop.memory["MEMORY.md"].count(f"({file.name})") for file in (desktop.file, desktop.topic("deploy"))
    ] == [1, 1]


@pytest.mark.parametrize(
    "anew", ["", "# shop\n", "## Decisions\n- Mail is sent hourly\n", f"- {CENTS}\n- Mail is sent hourly\n"]
)
def test_a_file_that_is_begun_anew_by_hand_removes_nothing(laptop, desktop, synced, anew):
    before = set(desktop.facts)
    laptop.write(anew)
    sync(laptop, desktop)
    assert set(desktop.facts) == before | ({"Mail is sent hourly"} if "Mail" in anew else set())
    assert laptop.text == desktop.text


@pytest.mark.parametrize(
    "left",
    [
        f"# shop\n\n## Decisions\n- {CENTS}\n",
        "# shop\n\n## Backlog\n\n## Decisions\n",
        f"# shop\n\n## Decisions\n- {CENTS}\n- The cache lives for 9 minutes\n- Mail is sent hourly\n",
    ],
)
def test_lines_that_are_deleted_by_hand_go_everywhere(laptop, desktop, synced, left):
    laptop.write(left)
    sync(laptop, desktop)
    assert desktop.text == left


def test_a_deleted_file_comes_back_with_its_index_line_unless_that_is_undone_and_spread(laptop, desktop, synced):
    laptop.decide(QUEUE)
    laptop.decide(VPN, topic="deploy")
    sync(laptop, desktop)
    before = desktop.memory
    index = laptop.file.with_name("MEMORY.md")
    laptop.topic("deploy").unlink()
    index.write_text("".join(line for line in index.read_text().splitlines(True) if "deploy" not in line))
    sync(desktop, laptop)
    assert laptop.memory == before

    assert laptop.run("undo").code == 0
    laptop.sync("--after-undo", "spread")
    desktop.sync()
    assert sorted(desktop.memory) == ["MEMORY.md", "project_shop.md"]
    assert "deploy" not in desktop.memory["MEMORY.md"]


def test_what_share_takes_out_of_the_memory_folder_goes_everywhere(laptop, desktop, synced):
    laptop.decide(VPN, topic="deploy")
    sync(laptop, desktop)
    assert laptop.run("share", "--yes").code == 0
    assert laptop.sync()["warnings"] == []
    desktop.sync()
    assert not desktop.topic("deploy").exists()
    assert laptop.memory == desktop.memory


def test_a_renamed_file_is_renamed_everywhere(laptop, desktop, synced):
    laptop.topic("old").write_text("Run this first:\n\n```sh\nmake seed\n```\n")
    sync(laptop, desktop)
    laptop.topic("old").rename(laptop.topic("new"))
    sync(laptop, desktop)
    assert sorted(desktop.memory) == ["project_shop.md", "project_shop_new.md"]


def test_a_retirement_travels_though_its_file_is_lost_but_a_lost_move_removes_nothing(laptop, desktop, synced):
    retire(laptop, CENTS)
    laptop.move(CACHE, "cache")
    shutil.rmtree(laptop.file.parent)
    sync(laptop, desktop)
    assert laptop.text == desktop.text == MEMORY.replace(f"- {CENTS}\n", "")


@either_order
@pytest.mark.parametrize("topic", ["", "orders"])
def test_an_undone_close_takes_only_its_own_line_from_a_file_that_it_began(laptop, desktop, step, topic):
    laptop.decide(QUEUE, topic=topic)
    sync(laptop, desktop)
    desktop.decide(SEARCH, topic=topic)
    assert laptop.run("undo").code == 0
    assert sync(*[laptop, desktop][::step] * 2)["conflicts"] == 0

    file = laptop.topic(topic) if topic else laptop.file
    assert laptop.memory == desktop.memory
    assert (QUEUE in file.read_text(), SEARCH in file.read_text()) == (False, True)
    assert f"({file.name})" in laptop.memory["MEMORY.md"]


@either_order
@pytest.mark.parametrize(
    "edited", ["", "- The cache lives for 10 minutes\n", f"- [x] {CACHE}\n", f"- {CACHE}\n  - Except for prices\n"]
)
def test_a_move_to_a_topic_meets_the_other_machines_edit(laptop, desktop, synced, step, edited):
    laptop.move(CACHE, "cache")
    moved = laptop.memory
    desktop.edit(f"- {CACHE}\n", edited)
    for machine in [laptop, desktop][::step] * 2:
        assert machine.sync()["conflicts"] == 0

    assert laptop.memory == desktop.memory
    assert laptop.text == moved[laptop.file.name]
    expected = moved[laptop.topic("cache").name].replace(f"- {CACHE}\n", edited)
    assert laptop.topic("cache").read_text().strip() == expected.strip()


@either_order
@pytest.mark.parametrize("edited", ["", "- Carts in Redis 7\n"])
def test_a_line_that_moved_with_its_label_meets_the_other_machines_edit(laptop, desktop, step, edited):
    laptop.write("## Decisions\n\n**Rejected:**\n- Carts in Redis\n- Using Mongo\n")
    sync(laptop, desktop)
    laptop.move("Carts in Redis", "carts")
    desktop.edit("- Carts in Redis\n", edited)
    for machine in [laptop, desktop][::step] * 2:
        assert machine.sync()["conflicts"] == 0

    assert laptop.memory == desktop.memory
    texts = "".join(text for name, text in laptop.memory.items() if name != "MEMORY.md")
    lines = [line for line in texts.splitlines() if line.startswith("- ") and "Redis" in line]
    assert lines == ["- **Rejected:** Carts in Redis 7"] * bool(edited)


@either_order
def test_a_line_stays_private_though_the_other_machine_reworded_it_into_another_section(laptop, desktop, synced, step):
    with laptop.in_use():
        kit.close(kit.Chat(laptop.shop, "Tidy up"), {"op": "move", "target": CACHE, "scope": "private"})
    desktop.decide("The cache lives for 9 minutes", op="revise", target=CACHE, section="gotchas")
    assert sync(*[laptop, desktop][::step] * 2)["conflicts"] == 0
    assert [name for name, text in desktop.memory.items() if "lives for 9" in text] == ["project_shop_private.md"]


def test_a_line_that_moved_with_its_label_within_the_file_meets_its_removal_in_a_question(laptop, desktop):
    laptop.write("## Decisions\n\n**Rejected:**\n- Carts in Redis\n- Using Mongo\n")
    sync(laptop, desktop)
    with laptop.in_use():
        kit.close(kit.Chat(laptop.shop, "Tidy up"), {"op": "move", "target": "Carts in Redis", "section": "gotchas"})
    desktop.edit("- Carts in Redis\n", "")
    assert sync(laptop, desktop)["conflicts"] == 1


@either_order
@pytest.mark.parametrize("topic_exists", [False, True])
@pytest.mark.parametrize("answer", ["--all", "--skip=1"])
def test_a_line_that_was_moved_and_reworded_meets_its_retirement_in_a_question(
    laptop, desktop, synced, step, topic_exists, answer
):
    reworded = "The cache lives for 10 minutes at most"
    if topic_exists:
        laptop.decide(QUEUE, topic="cache")
        sync(laptop, desktop)
    laptop.move(CACHE, "cache")
    laptop.topic("cache").write_text(laptop.topic("cache").read_text().replace(CACHE, reworded))
    retire(desktop, CACHE)
    first, second = [laptop, desktop][::step]

    asked = sync(first, second)
    assert asked["conflicts"] == 1
    assert sync(first, second)["conflicts"] == 1
    assert reworded not in "".join(desktop.memory.values())
    assert reworded in laptop.topic("cache").read_text()

    assert second.run("apply", asked["proposal"], answer).code == 0
    assert sync(second, first, second)["conflicts"] == 0
    assert laptop.memory == desktop.memory
    winner = first if answer == "--all" else second
    assert (reworded in "".join(laptop.memory.values())) == (winner is laptop)
    assert CACHE not in "".join(laptop.memory.values())
    assert (QUEUE in "".join(laptop.memory.values())) == topic_exists


@either_order
def test_an_undone_line_does_not_outlive_its_move(laptop, desktop, step):
    laptop.decide(QUEUE)
    sync(laptop, desktop)
    desktop.move(QUEUE, "orders")
    assert laptop.run("undo").code == 0
    sync(*[laptop, desktop][::step] * 2)
    assert laptop.memory == desktop.memory
    assert QUEUE not in "".join(laptop.memory.values())


@either_order
def test_a_line_that_was_moved_twice_stays_private_under_each_machines_name(home, shop, remote, laptop, step):
    other = Machine(home / "other", remote).clone(shop, "webstore")
    laptop.write(MEMORY)
    sync(laptop, other)
    laptop.move(CACHE, "cache")
    other.edit(f"- {CACHE}\n", "")
    other.topic("private").write_text(f"## Decisions\n- {CACHE}\n")
    sync(*[laptop, other][::step] * 2)

    assert [name for name, text in laptop.memory.items() if CACHE in text] == ["project_shop_private.md"]
    assert [name for name, text in other.memory.items() if CACHE in text] == ["project_webstore_private.md"]


@pytest.mark.parametrize(
    "event",
    [
        kit.event("The VPN is history", op="retire", target=VPN),
        {"op": "merge", "targets": [CENTS, VPN], "claim": f"{CENTS}. {VPN}"},
        {"op": "move", "target": VPN, "section": "gotchas"},
    ],
)
def test_a_file_that_went_with_its_last_line_goes_everywhere(laptop, desktop, synced, event):
    laptop.decide(VPN, topic="deploy")
    sync(laptop, desktop)
    with laptop.in_use():
        kit.close(kit.Chat(laptop.shop, "The VPN is history"), event, choice=["--all"])
    sync(laptop, desktop)
    assert laptop.memory == desktop.memory
    assert not desktop.topic("deploy").exists()
    assert "deploy" not in desktop.memory["MEMORY.md"]


def test_a_new_line_on_the_subject_of_one_that_was_made_private_stays_where_it_is(laptop, desktop, synced):
    with laptop.in_use():
        kit.close(kit.Chat(laptop.shop, "Tidy up"), {"op": "move", "target": CACHE, "scope": "private"})
    desktop.edit(f"- {CACHE}\n", "")
    desktop.decide("The cache lives on a disk that fills up on Mondays", section="gotchas")
    sync(laptop, desktop, laptop)
    assert ("Mondays" in laptop.text, CACHE in "".join(laptop.memory.values())) == (True, False)
