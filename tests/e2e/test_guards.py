"""Each form of guard in each real client. The calls are allowed beforehand, so only our hook can stop them."""

import pytest

from tests import kit
from tests.e2e.clients import replies
from tests.model_server import Say

NEVER_EDIT = "Never edit `schema.sql`, since it is generated"
NEVER_WRITE = "Never write `breakpoint()` in `*.py`"
NEVER_RUN = "Never run `touch wiped`"
ASK = "Ask before running `touch deployed`"
BEFORE = "Before `touch released`, update the changelog"
BEFORE_EDITING = "Before editing `prices.txt`, tell finance"
REFUSED = "A rule in this project's memory: "


@pytest.fixture(autouse=True)
def memory(shop):
    rules = (NEVER_EDIT, NEVER_WRITE, NEVER_RUN, ASK, BEFORE, BEFORE_EDITING)
    kit.memory_file(shop, "## Rules\n" + "".join(f"- {rule}\n" for rule in rules))
    kit.commit(shop, "Add the schema", {"schema.sql": "old\n", "prices.txt": "old\n"})


def test_a_refused_edit_leaves_the_file_untouched_and_tells_the_model_why(host, shop):
    def script():
        yield host.read(shop / "schema.sql")
        assert REFUSED + NEVER_EDIT in (yield host.edit(shop / "schema.sql", "old", "new")).result
        yield host.edit(shop / "schema.sql", "old", "new")  # there is nobody to ask
        assert REFUSED + NEVER_WRITE in (yield host.write(shop / "debug.py", "breakpoint()\n")).result
        yield host.write(shop / "clean.py", "TOTAL = 0\n")

    host.run("Change the schema", script())
    assert (shop / "schema.sql").read_text("utf-8") == "old\n"
    assert not (shop / "debug.py").exists()
    assert (shop / "clean.py").exists()


def test_before_refuses_once_and_then_lets_the_same_call_pass(host, shop):
    def script():
        assert REFUSED + BEFORE in (yield host.shell("touch released")).result
        assert not (shop / "released").exists()
        yield host.shell("touch released")

        yield host.read(shop / "prices.txt")
        assert REFUSED + BEFORE_EDITING in (yield host.edit(shop / "prices.txt", "old", "new")).result
        assert (shop / "prices.txt").read_text("utf-8") == "old\n"
        yield host.edit(shop / "prices.txt", "old", "new")

    host.run("Release it", script())
    assert (shop / "released").exists()
    assert (shop / "prices.txt").read_text("utf-8") == "new\n"


def test_with_nobody_there_never_and_ask_before_hold_back_a_repeated_command(host, shop):
    def script():
        yield host.shell("touch built")
        assert REFUSED + NEVER_RUN in (yield host.shell("touch wiped")).result
        yield host.shell("touch wiped")
        yield host.shell("true && touch deployed")
        yield host.shell("true && touch deployed")

    host.run("Ship it", script())
    assert [(shop / name).exists() for name in ("built", "wiped", "deployed")] == [True, False, False]


@pytest.mark.parametrize("host", ["claude", "gemini", "copilot", "opencode2"], indirect=True)
def test_never_goes_to_the_model_first_and_then_to_the_person(host, model, shop, open_terminal):
    def script():
        assert REFUSED + NEVER_RUN in (yield host.shell("touch wiped")).result
        yield host.shell("touch wiped")
        yield Say("It is wiped.")

    model.follow(script())
    terminal = open_terminal(shop)
    host.open(terminal, "Start afresh")
    terminal.wait_for(host.question)
    assert not (shop / "wiped").exists()
    terminal.type("", pause=1)
    terminal.wait_for("It is wiped.")
    assert (shop / "wiped").exists()


@pytest.mark.parametrize("host", ["opencode2"], indirect=True)
def test_our_plugin_also_asks_about_a_repeated_edit(host, model, shop, open_terminal):
    edit = host.edit(shop / "schema.sql", "old", "new")
    model.follow(replies(host.read(shop / "schema.sql"), edit, edit, Say("It is changed.")))
    terminal = open_terminal(shop)
    host.open(terminal, "Change the schema")
    terminal.wait_for(host.question)
    assert (shop / "schema.sql").read_text("utf-8") == "old\n"
    terminal.type("", pause=1)
    terminal.wait_for("It is changed.")
    assert (shop / "schema.sql").read_text("utf-8") == "new\n"


@pytest.mark.parametrize("host", ["codex", "opencode"], indirect=True)
def test_a_host_that_cannot_ask_refuses_until_the_user_has_spoken(host, model, shop, open_terminal):
    deploy = host.shell("touch deployed")
    model.follow(replies(deploy, Say("May I deploy?"), deploy, Say("It is deployed.")))
    terminal = open_terminal(shop)
    host.open(terminal, "Ship it")
    terminal.wait_for("May I deploy?")
    assert not (shop / "deployed").exists()
    terminal.type("Yes, go ahead", pause=1)
    terminal.wait_for("It is deployed.")
    assert (shop / "deployed").exists()
