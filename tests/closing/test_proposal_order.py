"""Which of a session's proposals waits does not depend on the clock."""

from session_close.review.approval import Review
from tests import kit
from tests.closing.test_wrong_clocks import clock_off_by

ORDERS = "Orders are stored in Postgres"
PRICES = "Prices are stored in cents"


def waiting():
    return [proposal.id for proposal in Review(kit.context()).waiting()]


def test_a_proposal_after_a_write_waits_though_the_clock_was_set_back(shop):
    chat = kit.Chat(shop, ORDERS)
    with clock_off_by(kit.DAY):
        kit.close(chat, kit.event(ORDERS))
    second = kit.propose(chat.user(PRICES), kit.event(PRICES))["id"]
    assert waiting() == [second]


def test_the_later_of_two_proposals_waits_though_the_clock_was_set_back(shop):
    chat = kit.Chat(shop, ORDERS, PRICES)
    with clock_off_by(kit.DAY):
        first = kit.propose(chat, kit.event(ORDERS))["id"]
    second = kit.propose(chat, kit.event(PRICES))["id"]
    assert waiting() == [second]

    # Saving a review's choices does not make a proposal newer.
    review = Review(kit.context())
    review.save(review.proposal(first))
    assert waiting() == [second]

    assert kit.run("apply", second).code == 0
    assert waiting() == []
    assert kit.run("undo", second).code == 0
    assert waiting() == [second]
