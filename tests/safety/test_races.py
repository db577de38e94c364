import itertools
import subprocess
import time

import pytest

from session_close.api.workspace import Workspace
from session_close.base.errors import ConflictError
from session_close.review.approval import Review
from tests import kit

FACTS = [
    kit.event("Invoices are immutable"),
    kit.event("Prices exclude tax"),
    kit.event("Translate the checkout", section="backlog"),
    kit.event("Compress the photos", section="backlog"),
    kit.event("Safari drops the cookie", type="DISCOVERY"),
    kit.event("Webhooks arrive twice", type="DISCOVERY"),
    kit.event("Gift cards work", type="IMPLEMENTATION"),
    kit.event("Beta starts Monday", type="STATUS_CHANGE"),
]


def test_eight_processes_and_a_hand_edit_all_land(scene):
    ids = [scene.propose(fact) for fact in FACTS]
    scene.file.write_bytes(scene.file.read_bytes() + b"- [ ] Mine\n")
    running = [subprocess.Popen([*kit.COMMAND, "apply", one], stdout=subprocess.DEVNULL) for one in ids]
    assert [process.wait() for process in running] == [0] * 8
    text = scene.file.read_text("utf-8")
    for once in ("Mine", "## Decisions", "## Gotchas", *(fact["claim"] for fact in FACTS)):
        assert text.count(once) == 1
    assert scene.index.read_text("utf-8").count("project_shop.md") == 1


@pytest.mark.parametrize("order", [range(8), range(7, -1, -1), (2, 0, 7, 5, 3, 1, 6, 4)])
def test_eight_writes_are_undone_in_any_order(scene, order):
    ids, old, workspace = [scene.propose(fact) for fact in FACTS], scene.files(), Workspace()
    for one in ids:
        workspace.apply(one)
    left = set(range(8))
    for number in order:
        workspace.undo(ids[number])
        left.remove(number)
        text = scene.file.read_text("utf-8")
        assert {n for n, fact in enumerate(FACTS) if fact["claim"] in text} == left
        assert "\n\n\n" not in text
    # A heading stays if another write's line was under it when its own write was undone.
    assert text.replace("\n## Decisions\n", "").replace("\n## Gotchas\n", "") == old[scene.file].decode()
    assert order[0] != 7 or scene.files() == old


def test_two_edits_of_one_line_conflict(scene):
    rival = scene.propose(kit.event("Deployed: canary", op="revise", target="Deployed: staging"), FACTS[0])
    scene.run("apply", scene.id)
    old = scene.files()
    result = scene.run("apply", rival)
    assert (result.code, scene.files()) == (1, old)
    assert "1. Deployed: staging: the line was changed" in result.err
    assert "--skip 1" in result.err
    assert scene.run("apply", rival, "--skip", "1").code == 0


def test_what_is_written_is_what_was_shown(scene):
    workspace = Workspace()
    proposal = workspace.proposal(scene.id)
    stale = Review(kit.context()).preview(proposal)
    scene.file.write_bytes(scene.file.read_bytes() + b"- [ ] Mine\n")
    old = scene.files()
    with pytest.raises(ConflictError, match="changed after the diff"):
        Review(kit.context()).write(proposal, stale)
    assert scene.files() == old
    shown = Review(kit.context()).preview(proposal)
    Review(kit.context()).write(proposal, shown)
    assert {str(path): data for path, data in scene.files().items()} == {e.path: e.after for e in shown.edits}
    assert "already applied" in scene.run("apply", scene.id).err


def test_a_file_that_we_created_stays_for_what_the_user_added(shop):
    kit.close(kit.Chat(shop, "Prices exclude tax"), FACTS[1])
    file = kit.memory_file(shop)
    file.write_bytes(file.read_bytes() + b"- Mine\n")
    assert kit.run("undo", cwd=shop).code == 0
    assert file.read_text("utf-8").endswith("---\n\n# shop\n\n## Decisions\n\n- Mine\n")
    assert file.name in file.with_name("MEMORY.md").read_text("utf-8")


def test_a_refused_undo_changes_no_file(scene, home):
    scene.run("apply", scene.id)
    scene.topic.write_bytes(scene.topic.read_bytes().replace(b"Fly", b"Fly.io"))
    old = kit.snapshot(home)
    assert "Hosted on Fly" in scene.run("undo").err
    assert kit.snapshot(home) == old


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_writes_that_are_undone_in_any_order_leave_the_lines_and_the_date_as_they_were(shop, order):
    lines = ["Invoices are immutable", "Prices exclude tax", "Gift cards never expire"]
    all_news = ["Search is live", "Mail is paused", "Tax is in review"]
    old = "\n- ".join(["## Status (2020-01-01)\n- Beta\n\n## Decisions", "Carts last a week", *lines]) + "\n"
    file, ids = kit.memory_file(shop, old), []
    for days, line, news in zip((9, 6, 3), lines, all_news, strict=True):
        chat = kit.Chat(shop, news, f"Drop this: {line}", at=time.time() - days * kit.DAY)
        events = kit.event(news, type="STATUS_CHANGE"), kit.event(f"Drop this: {line}", op="retire", target=line)
        ids.append(kit.close(chat, *events)["id"])
    for number in order:
        assert kit.run("undo", ids[number], cwd=shop).code == 0
    assert file.read_text() == old


LINE = "Invoices are immutable"
ADD, RETIRE = kit.event(LINE), kit.event("Drop that", op="retire", target=LINE)
MOVE = {"op": "move", "target": LINE, "topic": "billing"}


@pytest.mark.parametrize("events", [(ADD, RETIRE, ADD), (ADD, MOVE), (MOVE, RETIRE), (RETIRE, ADD, RETIRE)])
def test_a_write_is_not_undone_before_a_later_one_on_its_line(shop, events):
    file = kit.memory_file(shop, "## Decisions\n- Carts last a week\n" + f"- {LINE}\n" * (events[0] is not ADD))
    old = kit.snapshot(file.parent)
    ids = [kit.close(kit.Chat(shop, LINE, "Drop that"), event, choice=["--all"])["id"] for event in events]
    assert "Undo the later write first" in kit.run("undo", ids[0], cwd=shop).err
    assert [kit.run("undo", one, cwd=shop).code for one in reversed(ids)] == [0] * len(ids)
    assert kit.snapshot(file.parent) == old


def test_a_topics_line_leaves_the_index_with_it_while_the_main_file_stays(shop):
    first = kit.close(kit.Chat(shop, LINE, "Prices exclude tax"), kit.event(LINE, topic="billing"), FACTS[1])
    kit.close(kit.Chat(shop, "Carts last a week"), kit.event("Carts last a week"))
    assert kit.run("undo", first["id"], cwd=shop).code == 0
    index = kit.memory_file(shop).with_name("MEMORY.md").read_text()
    assert ("project_shop.md" in index, "billing" in index) == (True, False)
