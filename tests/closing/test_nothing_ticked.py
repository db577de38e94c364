"""Approving a proposal in which no change is ticked."""

from session_close import Workspace
from tests.kit import Chat, event, memory_file, propose, run


def doubted_proposal(shop):
    chat = Chat(shop, "The pool is larger now")
    return chat, propose(chat, event("The pool has 40 slots", "The pool is larger"))["id"]


def test_apply_says_that_nothing_was_saved_and_the_way_it_names_works(shop):
    chat, proposal = doubted_proposal(shop)
    said = run("apply", proposal).out
    assert said.startswith("Nothing was saved")
    assert f"session-close apply {proposal} --only 1" in said
    assert [mark["session"] for mark in run("sessions", "shop", "--json").json["open"]] == [chat.id]
    assert proposal in run("review").out
    run("apply", proposal, "--only", "1")
    assert "40 slots" in memory_file(shop).read_text()


def test_a_program_is_told_too_and_the_change_is_offered_again(shop):
    chat, proposal = doubted_proposal(shop)
    receipt = Workspace().apply(proposal)
    assert (receipt.files, receipt.changes) == ((), 0)
    assert "Nothing was saved" in receipt.warnings[0]
    assert propose(chat, event("The pool has 40 slots", "The pool is larger"))["changes"]


def test_skipping_every_change_still_declines_them(shop):
    _, proposal = doubted_proposal(shop)
    assert "No file changed" in run("apply", proposal, "--skip", "1").out
    assert run("sessions", "shop", "--json").json["open"] == []


def test_a_sentence_of_an_old_line_starts_unticked(shop):
    memory_file(shop, "## Decisions\n- **Leave the lock file alone.** A bot updates it weekly.\n")
    [change] = propose(Chat(shop, "Leave the lock file alone"), event("Leave the lock file alone"))["changes"]
    assert not change["selected"]
    assert change["warnings"][0].startswith("memory may hold this already")
