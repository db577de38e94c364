"""A project after many closes: what its history costs, and that all of it can still be traced and undone."""

import os

from msgspec.structs import replace

from session_close.model.proposal import FileEdit, Write, WrittenFile
from session_close.store.root import Store
from tests import kit

CLOSES = 23  # enough for three packs of undo images


def close(shop, claim, **fields):
    chat = kit.Chat(shop, claim)
    return chat, kit.close(chat, kit.event(claim, **fields))["id"]


def close_many(shop):
    """Returns each close's session and write, and the memory file's bytes before it."""
    memory = kit.memory_file(shop, "\ufeff## Decisions\r\n- Preise in € speichern\r\n\r\nNo last line end")
    closes = []
    for number in range(CLOSES):
        before = memory.read_bytes()
        chat, write = close(shop, f"Table{number} uses key{number} with index{number}")
        closes.append((chat, write, before))
    assert len(kit.rows("images")) == 3
    return memory, closes


def commit(journal, name, at, edits=(), project="shop"):
    files = tuple(WrittenFile(project, "memory:a.md") for _ in edits)
    write = Write(id=name, at=at, origin="caller", extractor="", projects={project: project}, files=files, applied=())
    with journal.locked():
        journal.commit(write, edits)


def test_every_write_is_undone_byte_for_byte_after_its_images_were_packed(shop):
    memory, closes = close_many(shop)
    for _, write, before in reversed(closes):
        assert kit.run("undo", "--json", cwd=shop).json["id"] == write
        assert memory.read_bytes() == before
    assert not kit.rows("images")


def test_forget_takes_from_a_pack_only_the_writes_that_it_must(shop):
    memory, closes = close_many(shop)
    writes = [write for _, write, _ in closes]

    by_text = kit.run("forget", "--text", "uses key5 with", "--json", cwd=shop).json
    assert sorted(by_text["lost_undos"]) == sorted(writes[5:])
    by_session = kit.run("forget", "--session", closes[2][0].id, "--json", cwd=shop).json
    assert by_session["lost_undos"] == [writes[2]]

    assert " ".join(kit.rows("images")).split() == [*writes[:2], *writes[3:5]]
    assert kit.run("undo", writes[4], cwd=shop).code == 0
    assert b"Table4 " not in memory.read_bytes()


def test_a_damaged_pack_is_named_and_restores_nothing(shop):
    memory, closes = close_many(shop)
    write = closes[0][1]
    kit.overwrite_rows("images", next(iter(kit.rows("images").values()))[:-20] + bytes(20))
    before = memory.read_bytes()
    assert "is damaged" in kit.run("undo", write, cwd=shop).err
    assert memory.read_bytes() == before


def test_the_images_of_many_writes_take_a_small_part_of_the_room_of_their_copies(home):
    journal = Store(home / "store").journal
    path = home / "a.md"
    text = b"".join(b"- Fact %d is %s\n" % (number, os.urandom(20).hex().encode()) for number in range(300))
    path.write_bytes(text)
    for number in range(41):
        edit = FileEdit(str(path), text, text + b"- One more, number %d\n" % number)
        commit(journal, f"w{number}", number + 1, [edit])
        text = edit.after
    stored = kit.sql("SELECT sum(length(data)) FROM rows WHERE kind = 'images'", folder=home / "store")[0][0]
    assert stored < 41 * 2 * len(text) / 10


def test_the_latest_writes_of_a_project_are_found_without_reading_the_others(home, monkeypatch):
    journal = Store(home / "store").journal
    for number in range(30):
        commit(journal, f"w{number}", number + 1, project="shop" if number < 20 else "blog")
    journal.entries.put("w19", replace(journal.get("w19"), undone=50), at=20)

    read = []
    value = journal.entries.value
    monkeypatch.setattr(journal.entries, "value", lambda row: read.append(row.key) or value(row))
    assert [write.id for write in journal.latest("shop", 2)] == ["w17", "w18"]
    assert read == ["w19", "w18", "w17"]


def test_a_write_follows_those_that_its_machine_had_and_otherwise_the_clock(home):
    here = Store(home / "here").journal
    there = Store(home / "there").journal
    commit(here, "first", 100)
    commit(here, "clockahead", 500)
    commit(here, "clocksetback", 50)
    commit(there, "meanwhile", 200)
    commit(there, "later", 900)
    for write in there.writes():
        here.entries.put(write.id, write, at=write.position)
    commit(here, "last", 600)
    assert [write.id for write in here.writes()] == [
        "first",
        "meanwhile",
        "clockahead",
        "clocksetback",
        "later",
        "last",
    ]


def test_why_tells_each_version_once(shop):
    kit.memory_file(shop, "## Stack\n- Runs on node v0\n")
    for number in range(1, 8):
        close(shop, f"Runs on node v{number}", op="revise", target=f"Runs on node v{number - 1}")

    printed = kit.run("why", "Runs on node", cwd=shop).out
    statements = [line for line in printed.splitlines() if not line.endswith('"')]
    for number in range(8):
        assert sum(f"node v{number}" in line for line in statements) == 1

    current, *superseded = kit.run("why", "Runs on node", "--json", cwd=shop).json["facts"]
    assert [step["text"][-2:] for step in current["history"]] == ["v7", "v6", "v5", "v4", "v3", "v2", "v1"]
    assert [len(fact["history"]) for fact in superseded] == [2, 2, 2, 2, 2, 2, 1]

    [middle] = kit.run("why", "node v3", "--json", cwd=shop).json["facts"]
    assert [step["text"][-2:] for step in middle["history"]] == ["v4", "v3", "v2", "v1"]
