import time

import pytest
from msgspec.structs import replace

from tests import kit
from tests.kit import DAY, Chat, close, event, memory_file, propose

OLD = "`sync_orders()` retries 3 times"
NEW = "`sync_orders()` retries 7 times"
OUTPUT = "the limit is 7 attempts since the outage"


@pytest.fixture
def repo(tmp_path):
    folder = kit.repository(tmp_path / "store")
    memory_file(folder, f"## Gotchas\n- {OLD}\n- Prices are in cents\n")
    return folder


@pytest.fixture
def chat(repo):
    return Chat(repo, "Look at the retries").tool("Bash", OUTPUT, command="cat log").assistant("It now tries 7 times.")


def revision(quote=OUTPUT):
    return event(NEW, quote, "DISCOVERY", op="revise", target=OLD)


def is_disputed(repo):
    resume = kit.run("resume", cwd=repo).out
    recalled = kit.run("recall", "--prompt", "fix sync_orders", cwd=repo).out
    brief = kit.run("tidy", "--brief", cwd=repo).out
    marked = [
        any(OLD in line and "disputed" in line for line in text.splitlines()) for text in (resume, recalled, brief)
    ]
    assert len(set(marked)) == 1
    if marked[0]:
        assert "7 times" not in resume + recalled
    return marked[0]


@pytest.mark.parametrize("quote", [OUTPUT, "words that nobody said"])
def test_a_doubted_revision_marks_the_line_though_nothing_is_applied(repo, chat, quote):
    assert not is_disputed(repo)
    propose(chat, revision(quote))
    assert is_disputed(repo)
    later = Chat(repo, "Something else")
    assert "disputed since" in kit.run("brief", "--session", later.id, cwd=repo).out


def test_the_mark_outlasts_an_approval_of_the_rest_and_a_bare_keep(repo, chat):
    retirement = {"op": "retire", "target": OLD, "quote": OUTPUT}
    close(chat, retirement, event("Retries are looked at weekly", "Look at the retries"))
    propose(Chat(repo, "Something else", at=time.time() - 60), {"op": "keep", "target": OLD})
    assert is_disputed(repo)


def test_a_retry_that_mends_the_event_ends_it_and_one_that_omits_it_does_not(repo, chat):
    propose(chat, revision())
    propose(chat)
    assert is_disputed(repo)
    propose(chat, revision("It now tries 7 times"))
    assert not is_disputed(repo)


def test_only_a_later_session_settles_it_with_a_found_quote(repo, chat):
    propose(chat, revision())
    keep = {"op": "keep", "target": OLD, "quote": "it still retries 3 times"}
    propose(Chat(repo, "it still retries 3 times", at=time.time() - DAY), keep)
    assert is_disputed(repo)
    propose(Chat(repo, "it still retries 3 times", at=time.time() - 60), keep)
    assert not is_disputed(repo)


def test_rejecting_settles_it(repo, chat):
    proposals = kit.context(repo).store.proposals
    proposal = proposals.get(propose(chat, revision())["id"])
    assert is_disputed(repo)
    proposals.save(replace(proposal, changes=tuple(replace(one, rejected=True) for one in proposal.changes)))
    assert not is_disputed(repo)


def test_approving_settles_it_until_that_is_undone(repo, chat):
    close(chat, revision(), choice=["--all"])
    assert "disputed" not in kit.run("resume", cwd=repo).out
    kit.run("undo", cwd=repo)
    assert is_disputed(repo)


def test_an_older_session_disputes_no_newer_line(repo):
    close(Chat(repo, "Prices are kept as Decimal"), event("Prices are kept as Decimal"))
    old = Chat(repo, "Prices are floats", at=time.time() - 9 * DAY)
    proposal = propose(old, event("Prices are floats", op="revise", target="Prices are kept as Decimal"))
    assert not kit.stated(proposal)[0]["selected"]
    assert "disputed" not in kit.run("resume", cwd=repo).out


def test_forget_erases_the_doubted_claim(repo, chat):
    propose(chat, revision("words that nobody said"))
    assert kit.run("forget", "--text", "retries 7 times", "--yes", cwd=repo).code == 0
    assert b"7 times" not in b"".join(kit.rows("dispute").values())
    assert is_disputed(repo)
    assert kit.run("forget", "--session", chat.id, "--yes", cwd=repo).code == 0
    assert not kit.rows("dispute")
    assert not is_disputed(repo)
