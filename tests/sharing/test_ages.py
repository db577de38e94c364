"""The commit that publishes a line does not make it newer than the sessions before it."""

import time

import pytest

from tests import kit


def revision_from_yesterday(teammate, target):
    event = kit.event("That is configurable now", op="revise", target=target)
    with teammate.at_home():
        chat = kit.Chat(teammate.root, event["quote"], at=time.time() - kit.DAY)
        [change] = kit.stated(kit.propose(chat, event))
    return change


@pytest.mark.parametrize("target", ["Prices are stored in cents", "Guests' carts too"])
def test_a_hand_written_line_is_no_newer_for_being_shared(ana, target):
    ana.run("share", "--yes")
    ana.commit()
    assert revision_from_yesterday(ana, target)["selected"]


def test_a_line_that_was_committed_since_is_newer(ana):
    ana.run("share", "--yes")
    ana.edit("in cents", "as decimals")
    ana.commit()
    assert "newer fact" in revision_from_yesterday(ana, "Prices are stored as decimals")["warnings"][0]
