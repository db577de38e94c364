"""The commands that open the review, in a real terminal."""

import os
from pathlib import Path

import pytest

from tests import kit

POSTGRES = "Orders are stored in Postgres"


def _waiting(project, claim=POSTGRES, at=None):
    return kit.propose(kit.Chat(project, claim, at=at).write(project / "db.py"), kit.event(claim))["id"]


def _write(terminal):
    terminal.press("w")
    terminal.wait_for("Write ")
    terminal.press("Enter")


def _demo_memory():
    (path,) = Path(os.environ["TMPDIR"]).rglob("project_shop.md")
    return path.read_text("utf-8")


@pytest.mark.parametrize("writes", [True, False])
def test_the_demo_writes_on_w_and_enter_and_not_on_q(open_terminal, home, writes):
    terminal = open_terminal()
    terminal.run("session-close", "demo")
    terminal.wait_for("selected")
    before = _demo_memory()
    _write(terminal) if writes else terminal.press("q")
    assert ("To take it back" if writes else "Nothing was written") in terminal.finish()
    assert (_demo_memory() != before) == writes
    assert [path.name for path in kit.snapshot(home)] == [".gitconfig"]


def test_review_walks_the_waiting_proposals_oldest_first(open_terminal, shop):
    blog = kit.repository(shop.with_name("blog"))
    later = _waiting(shop)
    _waiting(blog, "Posts are written in Markdown", at=kit.Chat(blog).at - 3600)
    terminal = open_terminal()
    terminal.run("session-close", "review")
    terminal.wait_for("Posts are written in Markdown")
    _write(terminal)
    terminal.wait_for(POSTGRES)
    terminal.press("q")
    assert f"session-close review {later}" in terminal.finish()
    assert "Markdown" in kit.memory_file(blog).read_text("utf-8")
    assert [one["id"] for one in kit.run("review", "--json").json["proposals"]] == [later]


@pytest.fixture
def popup(open_terminal, shop, home, monkeypatch):
    """The user's view of a popup that was opened with no terminal, on a store that the tmux server does not know."""
    (shop / "click.py").write_text("raise SystemExit('the project shadows a dependency')", "utf-8")
    session, user = open_terminal(shop), open_terminal()
    user.attach(session)
    store = home / "Dev's #store $HOME;"
    monkeypatch.setenv("SESSION_CLOSE_HOME", str(store))
    command = f"session-close review --popup {_waiting(shop)} </dev/null"
    session.run("env", f"SESSION_CLOSE_HOME={store}", "sh", "-c", command)
    user.wait_for(POSTGRES)
    return user


def test_a_write_in_the_popup_is_reported_to_the_caller(popup, shop):
    _write(popup)
    assert "To take it back: session-close undo" in popup.finish()
    assert POSTGRES in kit.memory_file(shop).read_text("utf-8")


def test_leaving_the_popup_writes_nothing(popup, shop):
    popup.press("q")
    assert "The user left without writing" in popup.finish()
    assert not kit.memory_file(shop).exists()


def test_declining_everything_in_the_popup_is_not_reported_as_leaving(popup, shop):
    popup.press("Space", "j", "j")
    popup.press("w")
    popup.wait_for("No file will change")
    popup.press("Enter")
    assert "No file changed" in popup.finish()


def test_a_popup_that_nobody_can_see_fails_with_the_way_out(open_terminal, shop):
    terminal = open_terminal(shop)
    terminal.run("session-close", "review", "--popup", _waiting(shop))
    assert "Ask in the chat instead" in terminal.finish(1)


def test_a_popup_outside_tmux(shop):
    result = kit.run("review", "--popup", _waiting(shop))
    assert (result.code, "no tmux session" in result.err) == (1, True)


@pytest.mark.parametrize("options", [(), ("--popup",)])
def test_a_proposal_that_was_written_is_not_offered_again_until_it_is_undone(shop, options):
    proposal = _waiting(shop)
    kit.run("apply", proposal)
    result = kit.run("review", *options, proposal)
    assert (result.code, "already applied" in result.err) == (1, True)
    kit.run("undo", proposal)
    assert POSTGRES in kit.run("review", proposal).out
