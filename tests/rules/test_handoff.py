from session_close.extract.rules import extract
from session_close.model.event import Handoff
from tests.rules.talk import assistant, session, shell, tool, user, write


def handoff(*turns):
    return extract(session(*turns)).handoff


def test_a_tiny_session_names_its_task():
    found = handoff(user("Switch auth from cookies to JWT"), write(), assistant("Done."))
    assert found.last_task == "Switch auth from cookies to JWT"


def test_a_closing_chore_is_not_the_task():
    turns = user("Can you add CSV export?"), write(), user("yes"), user("commit and push please")
    assert handoff(*turns).last_task == "Add CSV export"


def test_a_small_last_step_comes_with_the_work_it_belongs_to():
    turns = user("Add CSV export"), write(), user("Update the changelog"), write()
    assert handoff(*turns).last_task == "Add CSV export; last step: Update the changelog"


def test_a_prompt_in_another_language_is_kept_as_it_is():
    assert handoff(user("認証をJWTに切り替えて"), write()).last_task == "認証をJWTに切り替えて"


def test_decisions_threads_and_the_next_action():
    found = handoff(user("Let's use JWT because phones drop cookies"), tool("tasks", "- [ ] Add refresh tokens"))
    assert found.decisions == ("Use JWT — phones drop cookies",)
    assert (found.open_threads, found.next_action) == (("Add refresh tokens",), "Add refresh tokens")


def test_the_next_action_comes_from_the_last_reply_only():
    turns = user("Add CSV export"), write(), assistant("Done. Next: wire the download button.")
    assert handoff(*turns).next_action == "Wire the download button"
    assert handoff(*turns, user("Do it"), write(), assistant("Next.js serves the file now.")).next_action == ""


def test_an_interrupted_step_is_the_next_action():
    turns = user("Add CSV export"), assistant("I'm going to add a paged export route.")
    assert handoff(*turns).next_action == "Add a paged export route"


def test_an_open_pull_request_is_a_thread():
    found = handoff(shell("gh pr create -t 'CSV export'", "https://example.com/o/shop/pull/7"))
    assert found.open_threads == ("PR #7 is open: CSV export",)
    assert found.next_action == "Get PR #7 reviewed and merged"


def test_an_empty_session():
    assert handoff() == Handoff()
