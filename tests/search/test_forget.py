import json
import time
import zlib

import pytest
from msgspec.structs import replace

from session_close import Workspace, console
from session_close.review.approval import Review
from session_close.sessions import open_sessions
from session_close.store import records
from session_close.store.sessions import Ticket
from session_close.upkeep.forget import forget
from tests import kit
from tests.search.stock import configure, holding, keep, store, texts

LEAK = "Zqx-Wombat-4471"
CLAIM = f"The staging door opens to {LEAK} after hours"


@pytest.fixture
def closed(shop, home):
    """A session that put the text into every kind of file. Returns it and its write's id."""
    configure(f"records_dir = '{home / 'vault'}'")
    chat = kit.Chat(shop, CLAIM, f"Never tell anyone {LEAK}", "Prices are in cents").write(shop / "a.py")
    kit.run("import", chat.path)
    waiting = Workspace().proposal(kit.propose(chat, kit.event(f"Never tell anyone {LEAK}"))["id"])

    Review(kit.context()).save(replace(waiting, changes=tuple(replace(c, rejected=True) for c in waiting.changes)))
    write = kit.close(chat, kit.event(CLAIM), handoff={"last_task": f"Tried {LEAK}"})["id"]
    (store().home / "hook.log").write_text(f"hook end: {chat.id} said {LEAK}\nhook start: something else\n")
    kit.run("resume", cwd=shop)
    assert texts(LEAK)
    parts = {path.relative_to(store().home).parts[0] for path in holding(LEAK)}
    assert parts >= {"store.db", "cache", "hook.log"}
    for kind in ("conversation", "proposal", "rejection", "write"):
        assert LEAK.encode() in b"".join(kit.rows(kind).values())
    assert holding(LEAK, home / "vault")
    return chat, write


def images():
    return b"".join(map(zlib.decompress, kit.rows("images").values()))


@pytest.mark.parametrize("by", ["text", "session"])
def test_no_byte_is_left_and_memory_is_named_but_not_changed(closed, shop, home, by):
    (chat, write), memory = closed, kit.memory_file(shop)
    before = memory.read_bytes()
    assert LEAK.encode() in images()
    result = kit.run("forget", LEAK if by == "text" else chat.id[:8], "--json")
    assert holding("wombat") == holding("wombat", home / "vault") == []
    assert LEAK.encode() not in images()
    assert "wombat" not in (result.out + result.err).lower()
    assert (result.json["lost_undos"], result.json["remaining"]) == ([write], [str(memory)])
    assert memory.read_bytes() == before
    assert "before-images were erased" in kit.run("undo", cwd=shop).err
    assert "damaged" not in kit.run("doctor", cwd=shop).out
    assert "something else" in (store().home / "hook.log").read_text()


def test_the_rest_of_a_conversation_stays_and_expires_when_it_would_have(closed):
    taken_in = int(time.time()) - 50 * kit.DAY
    kit.sql("UPDATE rows SET at = ? WHERE kind = 'conversation'", taken_in)
    kit.run("forget", "--text", "-", stdin=LEAK.upper() + "\n")
    assert "The staging door opens to [forgotten] after hours" in texts("staging", type="conversation")
    assert kit.sql("SELECT at FROM rows WHERE kind = 'conversation'") == [(taken_in,)]


def test_a_forgotten_session_is_not_taken_in_again_and_others_stay(closed, shop):
    chat, _ = closed
    keep("Another kiln")
    kit.run("forget", "--session", chat.id)
    chat.user("One more word on cents")
    kit.run("import", cwd=shop)
    assert chat.id not in kit.run("sessions", "--json", cwd=shop).out
    assert (texts("cents"), texts("kiln"), holding(chat.id)) == ([], ["Another kiln"], [])


@pytest.mark.parametrize("by", ["--text", "--session"])
def test_a_dry_run_changes_nothing_and_lists_the_same(closed, home, by):
    arguments = ("forget", by, LEAK if by == "--text" else closed[0].id, "--json")
    before = kit.snapshot(home)
    planned = kit.run(*arguments, "--dry-run").json
    assert kit.snapshot(home) == before
    assert planned == kit.run(*arguments).json | {"dry_run": True}


def test_a_terminal_is_asked_first(closed, monkeypatch):
    monkeypatch.setattr(console, "has_terminal", lambda: True)
    assert kit.run("forget", LEAK, stdin="n\n").code == 1
    assert holding(LEAK)
    assert f"Write {closed[1]} can no longer be undone" in kit.run("forget", LEAK, stdin="y\n").out
    assert not holding(LEAK)


def test_a_before_image_in_utf16_goes_and_other_undos_stay(shop):
    memory = kit.memory_file(shop, "")
    memory.write_bytes(f"## Decisions\n- {CLAIM}\n".encode("utf-16"))
    first = kit.close(kit.Chat(shop, "Prices are in cents").write(shop / "a.py"), kit.event("Prices are in cents"))
    memory.write_text("## Decisions\n- Prices are in cents\n")
    second = kit.close(kit.Chat(shop, "Weights are in grams").write(shop / "b.py"), kit.event("Weights are in grams"))
    assert forget(kit.context(), text=LEAK).lost_undos == (first["id"],)
    assert kit.run("undo", second["id"]).code == 0


@pytest.mark.parametrize("text", ['wom"bat\\é密', "wombat one\n  wombat two"])
def test_escaped_and_respaced_copies_go_too(shop, text):
    key = keep(f"plain {text}", f"quoted {json.dumps(text)}", f"joined {' '.join(text.split())}")
    forget(kit.context(), text=text)
    left = [turn.text for turn in store().sessions.conversations.get(key).session.turns]
    assert left == ["plain [forgotten]", 'quoted "[forgotten]"', "joined [forgotten]"]


def test_a_copy_that_was_cut_short_goes_too():
    keep("Title: the wombat phrase opens…", "the wombat phrasebook is…")
    forget(kit.context(), text="the wombat phrase opens every door")
    assert texts("wombat title") == ["Title: [forgotten]", "the wombat phrasebook is…"]


@pytest.mark.parametrize("text", ["assistant", "format", "MERGE-LIST", "project_key", "Last task", '", "id": "'])
def test_a_keyword_of_our_own_breaks_no_file(closed, text):
    def loaded():
        own = store()
        kept = own.sessions.conversations.all()
        tasks = [records.read(path).handoff.last_task for path in own.records.paths()]
        return kept, tasks, own.proposals.all(), own.journal.writes(), own.projects.all()

    before = loaded()
    forget(kit.context(), text=text)
    assert loaded() == before


def test_live_logs_tickets_drafts_and_tenants_are_covered():
    tenant = Workspace(tenant="acme")
    stopped, running = (tenant.start_session("shop", prompt=CLAIM).session_id for _ in range(2))
    tenant.stop_session(stopped)
    assert tenant.search(LEAK)
    store().sessions.leave_ticket(Ticket("codex", "s1", cwd=f"/{LEAK}"))
    (kit.store() / ".half.md.0a.draft.tmp").write_text(f'{{"text": "{LEAK}')
    forget(kit.context(), text=LEAK)
    assert holding("wombat") == []
    assert tenant.record_message(running, "Still recording") == 2
    assert tenant.stop_session(running).events == 2


def test_a_live_session_goes_by_its_callers_id_and_a_tenants_by_its_own():
    Workspace().start_session("shop", prompt=CLAIM, content_session_id="chat-7")
    theirs = Workspace(tenant="acme").start_session("shop", prompt=CLAIM).session_id
    for name in ("chat-7", theirs):
        assert kit.run("forget", "--session", name).code == 0
    assert holding("wombat") == []


def test_memory_inside_the_store_is_named_and_left_alone():
    memory = store().home / "memory" / "blog" / "project_blog.md"
    memory.parent.mkdir(parents=True)
    memory.write_text(CLAIM)
    assert forget(kit.context(), text=LEAK).remaining == (str(memory),)
    assert memory.read_text() == CLAIM


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["the"], 1, "too short"),
        (["--text", "a b  c"], 1, "too short"),
        (["--session", "0123456789"], 1, "no session"),
        ([], 2, "one thing"),
        (["x", "--text", "y"], 2, "one thing"),
    ],
)
def test_a_doubtful_request_erases_nothing(arguments, code, said, home):
    keep("the a b c")
    before = kit.snapshot(home)
    result = kit.run("forget", *arguments)
    assert (result.code, said in result.err, kit.snapshot(home)) == (code, True, before)


def test_a_text_goes_from_json_within_json(shop):
    password = 'zebra"walrus\\77'
    workspace = Workspace(cwd=shop)
    session = workspace.start_session().session_id
    workspace.record_tool_use(session, "fetch", "door", {"body": json.dumps({"door": password})})
    assert holding("walrus")
    assert kit.run("forget", "--text", password, "--json").json["remaining"] == []
    assert holding("walrus") == []


def test_a_text_that_names_a_waiting_topic_is_reported(shop):
    claim = "Operation Walrus uses Redis"
    kit.propose(kit.Chat(shop, claim), kit.event(claim, topic="Operation Walrus"))
    assert kit.run("forget", "--text", "Operation Walrus", "--json").json["remaining"] == [str(store().database.path)]


def test_a_project_keeps_its_memory_file_when_its_name_is_forgotten(home):
    root = kit.repository(home / "acme-corp")
    kit.run("remember", "--yes", "Never deploy on Fridays", cwd=root)
    assert str(store().database.path) in kit.run("forget", "--text", "acme-corp", "--json").json["remaining"]
    assert kit.run("doctor", "--json", cwd=root).json["memory_file"] == str(kit.memory_file(root))


def test_a_rejection_goes_with_its_session_although_its_proposal_is_not_here(closed):
    kit.sql("DELETE FROM rows WHERE kind = 'proposal'")
    kit.run("forget", closed[0].id, "--yes")
    assert holding("wombat") == []


def test_words_are_not_taken_for_a_folder_that_has_them_with_a_dash(home):
    root = kit.repository(home / "acme-corp")
    kit.run("remember", "--yes", "Never deploy on Fridays", cwd=root)
    assert kit.run("forget", "--text", "Acme Corp", "--json").json["files"] == []


def test_an_erased_text_does_not_come_back_from_its_transcript(shop):
    asked = kit.Chat(shop, f"Why does the login {LEAK} fail?", "We decided to use Postgres for orders")
    asked.failure(f"error: no such user {LEAK}", "make seed").tool("Bash", command=f"make login CODE={LEAK}")
    kit.run("import", asked.path, kit.Chat(shop, "Sort the orders by date").path)
    kit.run("forget", "--text", LEAK)
    later = kit.Chat(shop, "Add a cart page", at=time.time() + 5)
    shown = kit.run("brief", "--session", later.id, cwd=shop).out
    shown += kit.run("remember", "Never run `make login`", "--section", "rules", "--json", cwd=shop).out
    shown += kit.run("catch-up", "--extractor", "rules", "--json", cwd=shop).out
    assert "Sort the orders by date" in shown
    assert "Postgres" in shown
    assert (LEAK in shown, holding(LEAK)) == (False, [])


@pytest.mark.parametrize("days", [90, 0])
def test_a_catch_up_does_not_read_an_erased_text_that_only_a_command_printed(shop, days):
    configure(f"keep_conversations_days = {days}")
    chat = kit.Chat(shop, "We decided to use Postgres for orders").failure(f"error: no user {LEAK}", "make seed")
    kit.run("import", chat.path)
    kit.run("forget", "--text", LEAK)
    context = kit.context(shop)
    still_open = list(open_sessions.sessions_of(context, context.project(), 1000, only_open=True))
    assert (len(still_open), LEAK in repr(still_open)) == (bool(days), False)


def test_a_fork_of_a_forgotten_session_stays_out(shop):
    chat = kit.Chat(shop, CLAIM).write(shop / "a.py")
    kit.run("import", chat.path)
    kit.run("forget", "--session", chat.id)
    kit.run("import", chat.fork().user("Now the footer").path)
    shown = kit.run("brief", "--session", kit.Chat(shop, "Hello", at=time.time()).id, cwd=shop).out
    assert (LEAK in shown, holding(LEAK)) == (False, [])


def test_no_prompt_outlasts_the_conversations(shop, home):
    kit.run("import", kit.Chat(shop, CLAIM).path)
    assert holding(LEAK)
    configure("keep_conversations_days = 0")
    kit.run("import", kit.Chat(kit.repository(home / "blog"), "Hello").path)
    assert holding(LEAK) == []


def test_forgetting_a_fork_leaves_its_parent_alone(shop):
    parent = kit.Chat(shop, "Sort the orders by date")
    fork = parent.fork().user(CLAIM)
    kit.run("forget", "--session", fork.id)
    kit.run("import", parent.user("And by name").path)
    assert "And by name" in texts("name")


def test_a_text_that_only_a_cache_has_is_said_to_be_erased(shop):
    kit.Chat(shop, f"Try {LEAK} at the door", at=time.time() - kit.DAY)
    kit.run("brief", "--session", kit.Chat(shop, "Add a cart").id, cwd=shop)
    assert holding(LEAK)
    assert "Erased the text" in kit.run("forget", "--text", LEAK).out
    assert not holding(LEAK)
