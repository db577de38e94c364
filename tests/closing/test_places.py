"""Changes, writes and item ids name files portably."""

import json
import shutil

import pytest

from session_close import Workspace
from session_close.base.errors import SessionCloseError
from session_close.model import places
from tests import kit

MEMORY = "## Decisions\n\n- Carts live in Redis\n"


def item_ids(root, *options):
    items = kit.run("brief", *options, "--json", cwd=root).json["projects"][0]["items"]
    return [item["id"] for item in items]


def test_history_and_changes_hold_no_path_of_this_machine(shop, home):
    kit.memory_file(shop, MEMORY)
    outside = home / "vault" / "shop.md"
    kit.close(kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"))
    kit.close(kit.Chat(shop, "Prices are cents"), kit.event("Prices are cents"), options=["--memory-file", outside])
    changes = [json.dumps(json.loads(proposal)["changes"]) for proposal in kit.rows("proposal").values()]
    stored = [*changes, *(entry.decode() for entry in kit.rows("write").values())]
    assert [str(home) in text for text in stored] == [False] * 4
    assert kit.run("log", "--json", cwd=shop).json["writes"][0]["files"] == [str(outside)]


def test_an_item_has_the_same_id_in_another_folder(shop, home):
    other = kit.repository(home / "elsewhere" / "shop")
    for root in (shop, other):
        kit.memory_file(root, MEMORY)
    assert len(item_ids(shop)) == 1
    assert item_ids(shop) == item_ids(other)


def test_undo_and_a_waiting_proposal_follow_a_moved_repository(shop, home):
    (shop / "NOTES.md").write_text(MEMORY)
    options = ["--memory-file", "NOTES.md"]
    written = kit.close(kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"), options=options)
    waiting = kit.propose(kit.Chat(shop, "Prices are cents"), kit.event("Prices are cents"))
    moved = shutil.move(shop, home / "moved")
    assert kit.run("apply", waiting["id"], cwd=moved).code == 0
    assert kit.run("undo", written["id"], cwd=moved).code == 0
    assert (moved / "NOTES.md").read_text() == MEMORY + "- Prices are cents\n"
    assert not shop.exists()


def test_a_named_file_stays_the_memory_until_its_write_is_undone(shop):
    notes = shop / "NOTES.md"
    notes.write_text(MEMORY)
    kit.close(kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"), options=["--memory-file", notes])
    chat = kit.Chat(shop, "Prices are cents")
    assert kit.propose(chat, kit.event("Prices are cents"))["changes"][0]["file"] == str(notes)
    kit.run("undo", cwd=shop)
    assert kit.propose(chat, kit.event("Prices are cents"))["changes"][0]["file"] == str(kit.memory_file(shop))


@pytest.mark.parametrize("place", ["memory:../x.md", "repo:/etc/x.md", "repo:docs/../../x.md"])
def test_a_place_cannot_lead_out(shop, place):
    with pytest.raises(SessionCloseError, match="leads out"):
        places.path_of(kit.context(shop).project(), place)


def test_an_unknown_field_in_any_stored_file_hides_nothing(shop):
    chat = kit.Chat(shop, "Auth uses JWT")
    kit.close(chat, kit.event("Auth uses JWT"))
    kit.propose(kit.Chat(shop, "Prices are cents"), kit.event("Prices are cents"))
    live = Workspace(cwd=shop).start_session(prompt="Hello").session_id
    commands = ("stats", "sessions", "log", "review")
    before = [kit.run(command, "--json", cwd=shop).json for command in commands]

    def with_extra(value):
        if isinstance(value, list):
            return [with_extra(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        is_table = any(name.startswith(("shop-", "/")) for name in value) or not value
        return value if is_table else {name: with_extra(inner) for name, inner in value.items()} | {"later": [1]}

    for number, data in kit.sql("SELECT rowid, data FROM rows WHERE kind NOT IN ('images', 'cached')"):
        kit.sql("UPDATE rows SET data = ? WHERE rowid = ?", json.dumps(with_extra(json.loads(data))).encode(), number)
    assert [kit.run(command, "--json", cwd=shop).json for command in commands] == before
    assert Workspace(cwd=shop).stop_session(live).events == 1
    assert kit.run("undo", cwd=shop).code == 0
