import pytest

from session_close.model.event import Handoff
from session_close.sessions.rules import extract
from tests.rules.talk import assistant, session, shell, tool, user, write


def handoff(*turns, **fields):
    return extract(session(*turns, **fields)).handoff


def test_a_tiny_session_names_its_task():
    found = handoff(user("Switch auth from cookies to JWT"), write(), assistant("Done."))
    assert found.last_task == "Switch auth from cookies to JWT"


def test_a_closing_chore_is_not_the_task():
    turns = user("Can you add CSV export?"), write(), user("yes"), user("commit and push please")
    assert handoff(*turns).last_task == "Add CSV export"


def test_the_host_names_the_session_first():
    turns = user("Add CSV export"), assistant("Exporting invoices for accountants. Next: test.", "recap")
    assert handoff(*turns, title="Invoice export").last_task == "Invoice export"
    assert handoff(*turns).last_task == "Exporting invoices for accountants"


def test_a_plan_or_a_commit_names_the_session():
    assert handoff(user("# Plan: Move uploads to S3\n\nText.", "plan")).last_task == "Move uploads to S3"
    commit = shell("git commit -am 'Add CSV export'", "[main abc1234] Add CSV export\n 1 file changed")
    assert handoff(user("do it"), commit).last_task == "Add CSV export"


@pytest.mark.parametrize("text", ["1", "recent", "yes, commit that", "TypeError: x is not a function", "[lint] failed"])
def test_a_text_that_says_nothing_is_no_title(text):
    assert handoff(user(text), write("src/cart.py"), title=text).last_task == "Edited cart.py"


def test_a_prompt_in_another_language_is_kept_as_it_is():
    assert handoff(user("認証をJWTに切り替えて"), write()).last_task == "認証をJWTに切り替えて"


def test_decisions_threads_and_the_next_action():
    found = handoff(user("Let's use JWT because phones drop cookies"), tool("tasks", "- [ ] Add refresh tokens"))
    assert found.decisions == ("Use JWT — phones drop cookies",)
    assert (found.open_threads, found.next_action) == (("Add refresh tokens",), "Add refresh tokens")


def test_nothing_is_guessed_from_a_plan_or_a_reply():
    reply = assistant("We decided to use S3 because disks fill up. Next: wire the download button.")
    assert handoff(user("# Move uploads to S3", "plan"), write(), reply) == Handoff("Move uploads to S3")


def test_only_tasks_open_at_the_end_are_threads():
    first = tool("tasks", "- [ ] Add the export route\n- [ ] Paginate invoices")
    last = tool("tasks", "- [x] Add the export route\n- [ ] Paginate invoices")
    assert handoff(first, write(), last).open_threads == ("Paginate invoices",)


def test_an_empty_session():
    assert handoff() == Handoff()
