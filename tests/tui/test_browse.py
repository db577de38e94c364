"""The browser, by its keys, over a real store."""

from contextlib import asynccontextmanager

import pytest

from session_close.review.approval import Review
from session_close.upkeep.browse import Browser, Destination
from session_close.upkeep.browse_app import BrowseApp
from tests import kit
from tests.tui.driver import MEMORY, SMALL, User, synchronous


@pytest.fixture
def shop(home):
    root = kit.repository(home / "shop")
    kit.memory_file(root, MEMORY)
    chat = kit.Chat(root, "Let us keep carts in Redis, it expires them for us")
    kit.close(chat, kit.event("Carts live in Redis", "keep carts in Redis"))
    return root


@asynccontextmanager
async def browsing(root):
    context = kit.context(root)
    browser = Browser(context, context.project())
    app = BrowseApp(browser)
    async with app.run_test(size=SMALL) as pilot:
        await pilot.pause()
        yield User(pilot)
    if app.return_value:
        proposal = browser.proposal(app.return_value)
        Review(context).write(proposal, Review(context).preview(proposal))


@synchronous
async def test_the_filter_narrows_the_lines_and_the_details_show_the_evidence(shop):
    async with browsing(shop) as user:
        assert "Written by hand" in user.screen
        await user.press("slash", *"redis", "enter")
        assert "1 of 10 lines" in user.screen
        assert "You: “keep carts in Redis”" in user.screen
        await user.press("slash", *"zz", "enter", "j", "pagedown", "e")
        assert "No line matches" in user.screen
        await user.press("escape")
        assert "Postgres 15" in user.screen


@synchronous
async def test_lines_are_reworded_moved_and_retired_in_one_write_that_undo_takes_back(shop):
    file = kit.memory_file(shop)
    before = kit.snapshot(file.parent)
    async with browsing(shop) as user:
        await user.press("x", "G", "k", "e", *" 7", "enter", "t", *"carts", "enter", "k", "m", "j", "enter", "w")
    text = file.read_text()
    assert "Postgres" not in text
    assert "## Gotchas\n- Prices are stored in cents" in text
    assert "Carts live" not in text
    assert "- Carts live in Redis 7" in file.with_name("project_shop_carts.md").read_text()
    assert "keep carts in Redis" in kit.run("why", "Redis 7", cwd=shop).out
    assert kit.run("undo", cwd=shop).code == 0
    assert kit.snapshot(file.parent) == before


@synchronous
async def test_leaving_with_edits_warns_once_and_writes_nothing(shop):
    before = kit.memory_file(shop).read_text()
    async with browsing(shop) as user:
        await user.press("x", "q")
        assert "1 edit not written" in user.screen
        await user.press("q")
    assert kit.memory_file(shop).read_text() == before


@synchronous
async def test_a_line_that_cannot_take_an_edit_says_why(shop):
    async with browsing(shop) as user:
        await user.press("j", "t")
        assert "do not go to a topic" in user.screen
        await user.press("G", "m", "enter")
        assert "a link of the index" in user.screen


@synchronous
async def test_a_note_of_the_hosts_and_its_line_in_the_index_can_be_edited(shop):
    note = kit.memory_file(shop).with_name("feedback_tone.md")
    note.write_text("---\ntype: feedback\n---\n\nBe brief\n")
    async with browsing(shop) as user:
        await user.press("G", "e", *" in chat", "enter", "k", "e", *" daily", "enter", "w")
    assert note.read_text() == "---\ntype: feedback\n---\n\nBe brief in chat\n"
    assert "working on it daily" in note.with_name("MEMORY.md").read_text()


@synchronous
async def test_a_teammates_line_names_its_author(home):
    root = kit.repository(home / "team")
    files = {".session-close.toml": 'shared_file = "notes.md"\n', "notes.md": "## Decisions\n\n- Prices are in cents\n"}
    kit.commit(root, "Share", files)
    async with browsing(root) as user:
        assert f"committed by {kit.git(root, 'log', '-1', '--format=%an')}" in user.screen
        assert "Written by hand" not in user.screen


@pytest.mark.parametrize(("wording", "op"), [("Using Mongo", "move"), ("Using Mongo 7", "revise")])
def test_a_moved_line_keeps_its_label_when_it_is_reworded(shop, wording, op):
    kit.memory_file(shop, "## Decisions\n\n**Rejected:**\n- Using Mongo\n")
    context = kit.context(shop)
    browser = Browser(context, context.project())
    fact = browser.facts[0]
    change = browser.reword(fact, wording, browser.move(fact, Destination(topic="storage")))
    assert (change.op, change.after) == (op, f"**Rejected:** {wording}")
