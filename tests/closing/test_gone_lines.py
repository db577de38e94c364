"""What the resume, recall, a close and `tidy` do with a line that names something gone."""

import time
from unittest import mock

import pytest

from session_close.context import Context, open_store
from session_close.deliver import lines, snapshots
from session_close.memory import fixes
from tests import kit
from tests.kit import DAY, Chat, commit, event, git

CART = "`src/cart.py` rounds down, see `total_price`"
MAIL = "`src/mail.py` needs a relay"


@pytest.fixture
def repo(tmp_path):
    folder = kit.repository(tmp_path / "store")
    files = {"src/cart.py": "def total_price(cart):\n    return 0\n", "src/mail.py": "RELAY = None\n"}
    commit(folder, "Add the shop", files, at=time.time() - 9 * DAY)
    kit.close(Chat(folder, CART, MAIL), event(CART, type="DISCOVERY"), event(MAIL, type="DISCOVERY"))
    return folder


def reorganise(repo):
    git(repo, "mv", "src/cart.py", "src/basket.py")
    git(repo, "rm", "-q", "src/mail.py")
    return commit(repo, "Reorganise")[:8]


def test_the_marks_follow_head(repo):
    assert "out of date" not in kit.run("resume", cwd=repo).out
    assert "out of date" not in kit.run("recall", "--prompt", "fix cart.py", cwd=repo).out
    short_id = reorganise(repo)
    assert f"{MAIL} [may be out of date: `src/mail.py` was removed in {short_id}]" in kit.run("resume", cwd=repo).out
    assert "renamed to `src/basket.py`" in kit.run("recall", "--prompt", "fix basket.py", cwd=repo).out
    git(repo, "checkout", "-q", "HEAD^")
    assert "out of date" not in kit.run("resume", cwd=repo).out


def test_a_hook_that_runs_out_of_time_leaves_the_mark_to_the_next_command(repo, monkeypatch):
    reorganise(repo)
    monkeypatch.setattr(lines, "_SECONDS_IN_A_HOOK", 0)
    context = Context(open_store(), repo, is_hook=True)
    with mock.patch.object(fixes, "search", wraps=fixes.search) as search:
        told = [snapshots.resume_of(context, context.project()) for _ in range(3)][-1]
    assert (MAIL in told, "out of date" in told, search.call_count) == (True, False, 1)
    assert "out of date" in kit.run("resume", cwd=repo).out


def test_a_close_and_tidy_offer_the_fixes(repo):
    reorganise(repo)
    chat = Chat(repo, "We bill monthly", at=time.time() - 60)
    assert "gone: `src/mail.py` was removed" in kit.run("brief", "--session", chat.id, cwd=repo).out
    renamed = CART.replace("cart.py", "basket.py")

    def fixes(proposal):
        return {
            (one["op"], one["after"], one["selected"]) for one in proposal["changes"] if one["before"] in (CART, MAIL)
        }

    assert fixes(kit.run("tidy", "--json", cwd=repo).json) == {("revise", renamed, False), ("retire", None, False)}
    assert fixes(kit.close(chat, event("We bill monthly"))) == {("revise", renamed, True), ("retire", None, False)}
    assert renamed in kit.memory_file(repo).read_text()


def test_a_model_retires_a_gone_line_on_gits_evidence_and_no_other_line(repo):
    reorganise(repo)
    chat = Chat(repo, "We bill monthly", at=time.time() - 60)
    [retired] = [c for c in kit.propose(chat, {"op": "retire", "target": MAIL})["changes"] if c["before"] == MAIL]
    assert retired["selected"]
    assert "was removed" in retired["quote"]
    with pytest.raises(AssertionError, match="is missing"):
        kit.propose(chat, {"op": "retire", "target": CART})


def test_a_line_about_a_renamed_file_is_recalled_by_the_new_name(repo):
    line = "`src/cart.py` assumes one currency"
    kit.close(Chat(repo, line), event(line, type="DISCOVERY"))
    reorganise(repo)
    assert f"{line} [may be out of date" in kit.run("recall", "--file", "src/basket.py", cwd=repo).out


def test_a_session_that_is_closed_late_speaks_of_the_code_as_it_was(repo):
    line = "`src/cart.py` assumes one currency"
    chat = Chat(repo, line, at=time.time() - 5 * DAY)
    reorganise(repo)
    kit.close(chat, event(line, type="DISCOVERY"))
    assert f"{line} [may be out of date" in kit.run("resume", cwd=repo).out


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_tracked_file_is_dated_whatever_its_line_ends(repo, line_end):
    text = line_end.join(["# Notes", "", "- Mail is sent by `src/mail.py`", ""])
    (repo / "AGENTS.md").write_bytes(text.encode())
    git(repo, "add", "AGENTS.md")
    commit(repo, "Add notes")
    reorganise(repo)
    assert "AGENTS.md:3" in kit.run("check", cwd=repo).out


def offers_after(shop, line, files, change):
    """Save a line, change the repository, and list what the next close would make of the line."""
    commit(shop, "Add", files, at=time.time() - 9 * DAY)
    kit.run("remember", "--yes", "--section", "gotchas", line, cwd=shop)
    change()
    commit(shop, "Change")
    proposal = kit.propose(Chat(shop, "Prices are in cents"), event("Prices are in cents"))
    return [(one["op"], one["after"]) for one in proposal["changes"] if one["before"] == line]


@pytest.mark.parametrize("other", ["`dist/src/cart.js`", "`~/src/cart.js`", "https://example.com/v1/src/cart.js"])
def test_a_rename_leaves_a_longer_path_alone(shop, other):
    line = f"`./src/cart.js` is copied to {other}"
    offers = offers_after(shop, line, {"src/cart.js": "cart"}, lambda: git(shop, "mv", "src/cart.js", "src/cart.ts"))
    assert offers == [("revise", f"`./src/cart.ts` is copied to {other}")]


def test_a_route_that_the_code_still_has_does_not_follow_its_handler(shop):
    files = {"pages/api/users/index.ts": "handler", "app.ts": "fetch('/api/users')"}
    line = "`GET /api/users` needs the admin token"
    assert offers_after(shop, line, files, lambda: git(shop, "mv", "pages/api", "server")) == []


def test_one_empty_file_is_not_renamed_to_another(shop):
    offers = offers_after(shop, "Put downloads in `raw/`", {"raw/.keep": ""}, lambda: git(shop, "mv", "raw", "logs"))
    assert offers == [("retire", None)]


def test_a_file_that_must_not_be_committed_is_not_missed(shop):
    line = "Never commit `yarn.lock`"
    assert offers_after(shop, line, {"yarn.lock": "v1"}, lambda: git(shop, "rm", "yarn.lock")) == []


@pytest.mark.parametrize(
    ("old", "new", "line", "offered"),
    [
        ("test", "tests", "`test/` loads only with `npm test`", ["`tests/` loads only with `npm test`"]),
        ("lib/api", "lib/web", "`lib/api` precedes `lib/api-client`", ["`lib/web` precedes `lib/api-client`"]),
        ("lib/api", "lib/web", "`lib/api/` is loaded by `lib/api.rb`", ["`lib/web/` is loaded by `lib/api.rb`"]),
        ("Notes.md", "Journal.md", "`docs/Release Notes.md` has CRLF", []),
    ],
)
def test_a_rename_changes_only_the_path_that_moved(shop, old, new, line, offered):
    files = ["test/a.js", "lib/api/a.rb", "lib/api-client/a.rb", "lib/api.rb", "Notes.md", "docs/Release Notes.md"]
    commit(shop, "Add", {file: f"{file}\n" for file in files}, at=time.time() - 9 * DAY)
    kit.close(Chat(shop, line), event(line, type="DISCOVERY"))
    git(shop, "mv", old, new)
    commit(shop, "Rename")
    changes = kit.propose(Chat(shop, "Prices exclude tax"), event("Prices exclude tax"))["changes"]
    assert [change["after"] for change in changes if change["origin"] == "git"] == offered


def test_memory_that_every_branch_reads_follows_a_rename_once_it_is_merged(repo):
    def offered():
        changes = kit.propose(Chat(repo, "Prices exclude tax"), event("Prices exclude tax"))["changes"]
        return [change["op"] for change in changes if change["origin"] == "git"]

    git(repo, "switch", "-c", "spike")
    reorganise(repo)
    assert offered() == []
    git(repo, "update-ref", "refs/remotes/origin/main", "spike")
    commit(repo, "Go on")
    assert sorted(offered()) == ["retire", "revise"]
