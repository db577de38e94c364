"""What a session did where the user has switched us off is neither kept nor shown."""

import time

import pytest

from tests import kit
from tests.model_server import ModelServer, events

SAID = "We decided to bill Zebracorn through the ledger"


def stored():
    return b"".join(kit.snapshot(kit.store()).values())


@pytest.fixture(params=["edits there too", "changes into it", "inside the project", "in no project"])
def chat(request, shop, home):
    kit.configure('disabled_projects = ["~/clients", "~/shop/clients"]')
    client = kit.repository(home / "clients" / "acme")
    (shop / "clients").mkdir()
    folders = {"inside the project": shop / "clients", "in no project": home / "clients" / "gone"}
    chat = kit.Chat(folders.get(request.param, shop), "Hello")
    if request.param == "edits there too":
        chat.write(client / "ledger.py")
    elif request.param == "changes into it":
        chat.cwd = client
    return chat.user(SAID).assistant("Understood.")


def test_no_command_takes_it_in_by_itself(chat, shop):
    later = kit.Chat(shop, "Add a cart page", at=time.time())
    shown = str(kit.hook("start", shop))
    for command in (["status"], ["brief", "--session", later.id], ["catch-up", "--all", "--extractor", "rules"]):
        shown += kit.run(*command, cwd=shop).out
    assert "Add a cart page" in shown
    assert b"Zebracorn" not in shown.encode() + stored()


def test_a_close_by_name_warns_and_stores_no_conversation(chat, shop):
    proposed = kit.run("propose", shop, "--session", chat.id, "--events", "-", stdin="[]", cwd=shop)
    assert "switched off" in proposed.out
    assert b"Zebracorn" not in stored()


def test_an_open_session_that_goes_on_there_no_longer_waits(shop, home):
    kit.configure('disabled_projects = ["acme"]')
    chat = kit.Chat(shop, "Hello")
    kit.run("import", chat.path)
    chat.user(SAID).write(kit.repository(home / "acme") / "ledger.py")
    assert kit.run("catch-up", "--extractor", "rules", "--json", cwd=shop).json["changes"] == []
    assert kit.run("status", "--json", cwd=shop).json["waiting"]["sessions"] == 0


def test_a_scratch_file_in_a_folder_that_is_off_and_a_look_into_a_broken_project_lose_no_session(shop, home):
    kit.configure('disabled_projects = ["~/scratch"]')
    (kit.repository(home / "lib") / ".session-close.toml").write_text("language = German\n")
    chat = kit.Chat(shop, SAID).write(home / "scratch" / "try.py")
    chat.cwd = home / "lib"
    chat.tool("Bash", command="git log")
    assert kit.run("catch-up", "--extractor", "rules", "--json", cwd=shop).json["changes"]


def test_forget_stores_nothing_of_the_part_that_is_off(shop, home):
    kit.configure('disabled_projects = ["acme"]')
    chat = kit.Chat(shop, "The door code is Wombat-4471")
    kit.run("import", chat.path)
    chat.user(SAID).write(kit.repository(home / "acme") / "ledger.py")
    kit.run("forget", "--text", "Wombat-4471")
    assert b"Zebracorn" not in stored()


def test_an_extractor_gets_none_of_the_talk_around_work_that_is_off(shop, home, monkeypatch):
    kit.configure('disabled_projects = ["acme"]')
    chat = kit.Chat(shop).user("Add a cart page").write(shop / "cart.py")
    chat.user("Now to Zebracorn").assistant("Yes?").user("Bill them").write(kit.repository(home / "acme") / "ledger.py")
    chat.user("Zebracorn pays late").assistant("Understood.").user("Back to the basket").write(shop / "basket.py")
    chat.user("Baskets expire after a day")
    with ModelServer() as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        model.answer(events())
        assert "No extractor or brief gets" in kit.run("propose", "--session", chat.id, cwd=shop).out
    for text in (model.requests[0].prompt, kit.run("brief", "--session", chat.id, cwd=shop).out):
        assert all(said in text for said in ("Add a cart page", "Back to the basket", "Baskets expire"))
        assert not any(said in text for said in ("Zebracorn", "Bill them", "ledger"))


def test_a_session_that_was_only_there_goes_to_no_extractor(shop, home):
    kit.configure('disabled_projects = ["acme"]')
    chat = kit.Chat(kit.repository(home / "acme"), SAID).write(shop / "cart.py")
    refused = kit.run("propose", shop, "--session", chat.id, "--extractor", "rules", cwd=shop)
    assert (refused.code, "switched off" in refused.err) == (1, True)


def test_a_brief_has_no_first_turn_error_or_note_from_there(shop, home):
    kit.configure('disabled_projects = ["acme"]')
    error = "Error: the ledger refused the connection"
    kit.Chat(shop, "Hello", at=time.time() - kit.DAY).failure(error, "make bill")
    chat = kit.Chat(shop).user("Add a cart page").write(shop / "cart.py")
    kit.close(chat, kit.event("Add a cart page"))
    chat.user(SAID).write(kit.repository(home / "acme") / "ledger.py").failure(error, "make bill CLIENT=Zebracorn")
    chat.assistant(f'Note to memory (decision): Zebracorn is billed through the ledger — "{SAID}"')
    chat.user("Back to the basket").write(shop / "basket.py")
    text = kit.run("brief", "--session", chat.id, cwd=shop).out
    assert "starting with 'Back to the basket'" in text
    assert b"Zebracorn" not in text.encode() + stored()
