import contextlib
import errno
import os
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from session_close import Workspace
from session_close.search import sources
from session_close.search.index import Index
from tests import kit
from tests.search.stock import SMALL_TALK, configure, holding, keep, store, texts


def test_facts_come_with_their_origin_and_replaced_ones_are_marked(shop):
    first = kit.Chat(shop, "The queue uses Redis").write(shop / "a.py")
    kit.close(first, kit.event("The queue uses Redis"))
    second = kit.Chat(shop, "The queue uses Postgres", at=time.time() - 100).write(shop / "b.py")
    [item] = kit.run("brief", "--session", second.id, "--json", cwd=shop).json["projects"][0]["items"]
    kit.close(second, kit.event("The queue uses Postgres", op="revise", target=item["id"]))
    current, old = Workspace().search("queue", type="decision")
    assert (current.text, current.metadata["superseded"]) == ("The queue uses Postgres", False)
    assert (old.text, old.metadata["superseded"]) == ("The queue uses Redis", True)
    assert (current.metadata["session"], old.metadata["session"]) == (second.id, first.id)
    assert (current.metadata["project"], current.metadata["source"]) == ("shop", str(kit.memory_file(shop)))
    kit.run("undo", cwd=shop)
    assert texts("queue", type="fact") == ["The queue uses Redis"]


def test_hand_edits_and_topic_files_of_an_unregistered_project_are_noticed(shop, monkeypatch):
    monkeypatch.chdir(shop)
    memory = kit.memory_file(shop, "- Invoices go out weekly\n")
    assert texts("invoices") == ["Invoices go out weekly"]
    memory.write_text("- Receipts go out daily\n")
    (memory.parent / "billing.md").write_text("Invoices need a tax id.\n")
    assert texts("invoices") == ["Invoices need a tax id."]
    assert holding("weekly") == []


def test_a_file_named_with_memory_file_is_watched(shop):
    chat = kit.Chat(shop, "Prices are in cents").write(shop / "a.py")
    kit.close(chat, kit.event("Prices are in cents"), options=["--memory-file", "NOTES.md"])
    assert texts("cents", type="fact") == ["Prices are in cents"]
    (shop / "NOTES.md").write_text("- Weights are in grams\n")
    assert texts("grams", type="fact") == ["Weights are in grams"]


def test_an_unreadable_memory_file_is_named_and_hides_nothing_else(shop):
    kit.memory_file(shop, "").write_bytes(b"- caf\xe9 kiln\n")
    keep("kiln")
    result = kit.run("search", "kiln", "--json", cwd=shop)
    assert (result.json["count"], "Latin-1" in result.err) == (1, True)


def test_only_the_best_record_is_found_also_after_an_edit_in_a_vault(shop, home):
    configure(f"records_dir = '{home / 'vault'}'")
    kit.run("handoff", shop, "--task", "Kiln draft", "--session", "s1")
    path = Path(kit.run("handoff", shop, "--task", "Kiln final", "--session", "s1", "--json").json["path"])
    assert texts("kiln") == ["Kiln final"]
    path.write_text(path.read_text().replace("final", "mended"))
    assert texts("kiln") == ["Kiln mended"]


def test_tool_calls_are_left_out_and_a_fork_is_found_once(shop):
    chat = kit.Chat(shop, "Mend the kiln").tool("Bash", "ok", command="make kiln").write(shop / "a.py")
    kit.run("import", chat.path, chat.fork().path)
    assert texts("kiln", type="conversation") == ["Mend the kiln", "Understood."]


@pytest.mark.parametrize("how", ["deleted", "aged", "turned off"])
def test_an_expired_conversation_leaves_no_byte_in_the_index(how):
    key = keep(*(f"Turn {n} about zqxwombat " + "and more " * 200 for n in range(30)))
    keep(*SMALL_TALK)
    assert texts("zqxwombat")
    if how == "deleted":
        kit.sql("DELETE FROM rows WHERE key = ?", key)
    elif how == "aged":
        kit.sql("UPDATE rows SET at = 0 WHERE key = ?", key)
        keep("Something later")
    else:
        configure("keep_conversations_days = 0")
    assert texts("zqxwombat") == []
    assert holding("wombat", store().cache) == []


def test_only_what_changed_is_read_again(monkeypatch):
    keep("old kiln")
    texts("kiln")
    new, read, real = keep("new kiln"), [], sources.of_conversation
    monkeypatch.setattr(sources, "of_conversation", lambda store, key: read.append(key) or real(store, key))
    assert (sorted(texts("kiln")), read) == (["new kiln", "old kiln"], [new])


@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "junk", "junk inside", "version", "table"])
def test_a_damaged_index_is_made_again(damage):
    keep("The kiln")
    texts("kiln")
    path = Index(store().cache).path
    data = path.read_bytes()
    if damage in ("version", "table"):
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 999" if damage == "version" else "DROP TABLE entries")
    elif damage == "missing":
        path.unlink()
    else:
        inside = data[:8192] + b"\xff" * (len(data) - 8192)
        path.write_bytes({"empty": b"", "cut": data[:5000], "junk": b"junk" * 999, "junk inside": inside}[damage])
    assert texts("kiln") == ["The kiln"]
    assert holding("The kiln", store().cache) == [path]
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("is_indexed", [True, False])
def test_a_read_only_store_still_answers(monkeypatch, is_indexed):
    keep("old kiln")
    if is_indexed:
        texts("kiln")
    keep("new kiln")
    before, real = kit.snapshot(store().home), os.open

    def refuse(path, flags, *more, **options):
        # Modes would not stop root, as whom tests may run.
        if flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system")
        return real(path, flags, *more, **options)

    monkeypatch.setattr(os, "open", refuse)
    assert sorted(texts("kiln")) == ["new kiln", "old kiln"]
    assert kit.snapshot(store().home) == before


def test_threads_and_processes_each_find_what_they_just_added():
    keep("first")
    Index(store().cache).path.parent.mkdir(exist_ok=True)
    Index(store().cache).path.write_bytes(b"junk" * 999)

    def add_and_find(n):
        keep(f"marker{n}")
        if n % 12:
            return texts(f"marker{n}")
        return [entry["text"] for entry in kit.spawn("search", f"marker{n}", "--json").json["entries"]]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(add_and_find, range(48))) == [[f"marker{n}"] for n in range(48)]


def test_a_search_of_an_unchanged_store_imports_nothing_heavy(shop):
    kit.close(kit.Chat(shop, "Prices are in cents").write(shop / "a.py"), kit.event("Prices are in cents"))
    kit.run("search", "cents", cwd=shop)
    command = [sys.executable, "-X", "importtime", "-m", "session_close", "search", "cents"]
    done = subprocess.run(command, cwd=shop, capture_output=True, check=True, encoding="utf-8")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Prices are in cents" in done.stdout
    assert "sqlite3" in loaded
    assert not loaded & {"rich", "git", "filelock", "numpy"}


def test_a_tenant_sees_only_its_own_and_no_paths(shop):
    kit.memory_file(shop, "- The host's kiln\n")
    keep("The user's kiln")
    tenant = Workspace(cwd=shop, tenant="acme")
    tenant.stop_session(tenant.start_session("shop", prompt="The tenant's kiln").session_id)
    [hit] = tenant.search("kiln")
    assert (hit.text, os.sep in hit.metadata["source"]) == ("The tenant's kiln", False)
    assert "The tenant's kiln" not in texts("kiln")


def test_stats_count_each_session_once(shop):
    assert set(kit.run("stats", "--json").json.values()) == {0}
    kit.close(kit.Chat(shop, "Prices are in cents").write(shop / "a.py"), kit.event("Prices are in cents"))
    kit.propose(kit.Chat(shop, "Weights are in grams").write(shop / "b.py"), kit.event("Weights are in grams"))
    workspace = Workspace(cwd=shop)
    workspace.record_message(workspace.start_session(prompt="Hello").session_id, "Hi", "assistant")
    counts = kit.run("stats", "--json").json
    expected = {"sessions": 3, "events": 8, "observations": 1, "projects": 1, "writes": 1, "live_sessions": 1}
    assert counts == expected | {"summaries": 2, "open_sessions": 1, "waiting_proposals": 1}
    assert "1  facts\n" in kit.run("stats").out
