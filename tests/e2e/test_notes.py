"""Notes in each real client: asked for only with a person there, passed on at once, and offered at the next close."""

import re
import time

import pytest

from tests import kit
from tests.e2e.clients import replies
from tests.e2e.terminal import PATIENCE
from tests.model_server import Call, Say

SAID = "From now on, amounts in the ledger are whole cents, never floats"
CLAIM = "Amounts in the ledger are whole cents"
REPLY = f'Understood.\n\nNote to memory (rule): {CLAIM} — "amounts in the ledger are whole cents, never floats"'
REQUEST = "Note to memory ("
LINE = "for you. Run:"


def leave_a_note(shop):
    chat = kit.Chat(shop, SAID, at=time.time() - 60).assistant(REPLY)
    kit.hook("stop", shop, session_id=chat.id, transcript_path=str(chat.path), last_assistant_message=REPLY)


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"], indirect=True)
def test_with_a_person_there_a_project_without_memory_asks_for_notes(host, clients, model, shop, open_terminal):
    model.follow(replies(Say("Good morning.")))
    terminal = open_terminal(shop)
    host.open(terminal, "Hello")
    terminal.wait_for("Good morning.")
    assert REQUEST in clients.sent


@pytest.mark.parametrize("host", ["copilot", "opencode", "opencode2"], indirect=True)
def test_a_host_that_shows_no_person_asks_for_notes_once_the_config_says_so(host, clients):
    kit.configure("notes = true\n")
    host.run("Hello", replies(Say("Good morning.")))
    assert REQUEST in clients.sent


def test_a_headless_run_gets_the_memory_and_is_asked_for_nothing(host, clients, shop):
    leave_a_note(shop)
    host.run("Hello", replies(host.shell("true"), Say("Good morning.")))
    assert CLAIM in clients.sent
    assert REQUEST not in clients.sent
    assert LINE not in clients.sent


def test_a_note_reaches_a_parallel_session_while_both_are_open(host, model, shop, open_terminal):
    model.follow(replies(Say("Good morning."), Say(REPLY), Say("It is rounded.")))
    reader, writer = open_terminal(shop), open_terminal(shop)
    host.open(reader, "Hello")
    reader.wait_for("Good morning.")
    host.open(writer, SAID)
    writer.wait_for("Understood.")
    # The hook runs after the reply is shown. `status` would take the session in by itself.
    deadline = time.monotonic() + PATIENCE
    while not kit.rows("note"):
        assert time.monotonic() < deadline, "the note was never taken in"
        time.sleep(0.2)
    time.sleep(1)

    model.requests.clear()
    reader.type("Round the total", pause=1)
    reader.wait_for("It is rounded.")
    (request,) = [one for one in model.requests if "Good morning." in one.text and "Round the total" in one.text][:1]
    assert re.search(f"not yet reviewed: .*{CLAIM}", request.text)
    assert SAID not in request.text


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot", "opencode"], indirect=True)
def test_the_person_sees_what_waits_and_the_model_does_not(host, clients, model, shop, open_terminal):
    leave_a_note(shop)
    model.follow(replies(Say("Good morning.")))
    terminal = open_terminal(shop)
    host.open(terminal, "Hello")
    terminal.wait_for(LINE)
    terminal.wait_for("Good morning.")
    assert CLAIM in clients.sent
    assert LINE not in clients.sent


@pytest.mark.parametrize("host", ["claude"], indirect=True)
def test_the_next_close_offers_the_note_of_an_earlier_session(clients, model, shop, open_terminal, host):
    def script():
        brief = yield Call("Bash", {"command": "session-close brief --no-turns"})
        assert CLAIM in brief.result
        path = re.search(r"^Events file: (.+)\s*\Z", brief.result, re.MULTILINE)[1]
        yield Call("Write", {"file_path": path, "content": '{"events": []}'})
        proposed = yield Call("Bash", {"command": f"session-close propose --events '{path}'"})
        assert f"1. [x] + {CLAIM}" in proposed.result
        yield Call("Bash", {"command": re.search(r"session-close apply \w+", proposed.result)[0]})

    model.follow(replies(Say(REPLY)))
    terminal = open_terminal(shop)
    host.open(terminal, SAID)
    terminal.wait_for("Understood.")
    terminal.type("/exit", pause=1)
    terminal.finish()
    assert not kit.memory_file(shop).exists()

    later = clients.claude("Hello", replies(Say("Good morning.")))["session_id"]
    clients.claude("/session-close", script(), "--resume", later, "--allowedTools", "Bash(session-close apply *)")
    assert f"- {CLAIM}" in kit.memory_file(shop).read_text("utf-8")
