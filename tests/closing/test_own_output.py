"""What our commands print is old memory, and so is evidence for nothing."""

import pytest

from tests import kit

LINE = "Carts expire after 30 days"


def by_the_agent(chat, command, output):
    chat.tool("Bash", output, command=command)


def by_the_user(chat, command, output):
    chat.user(f"<bash-input>{command}</bash-input>")
    chat.user(f"<bash-stdout>{output}</bash-stdout><bash-stderr></bash-stderr>")


@pytest.mark.parametrize("run", [by_the_agent, by_the_user])
@pytest.mark.parametrize("arguments", [f"remember '{LINE}'", "show", "browse", "recall --file cart.py"])
def test_our_output_is_no_evidence(shop, run, arguments):
    chat = kit.Chat(shop, "What do we know?")
    run(chat, f"session-close {arguments}", f"- {LINE}")
    proposal = kit.propose(chat.assistant("That is all."), kit.event(LINE))
    assert kit.stated(proposal) == []
    assert "not found" in proposal["dropped"][0]["reason"]


def test_the_same_words_from_another_program_are_found(shop):
    chat = kit.Chat(shop, "What do we know?")
    by_the_agent(chat, "cat notes.txt", f"- {LINE}")
    assert len(kit.stated(kit.propose(chat, kit.event(LINE)))) == 1
