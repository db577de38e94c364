"""`move` and `merge` need no quote, so they must be no way around the user's say over rules."""

import pytest

from tests import kit

RESET = "Never run `make reset`"
FORCE = "Never run `git push --force`"


@pytest.fixture
def propose(shop):
    kit.memory_file(shop, f"# shop\n\n## Rules\n\n- {RESET}\n- {FORCE}\n")

    def one_change(event):
        [change] = kit.stated(kit.propose(kit.Chat(shop, "Tidy up."), event))
        return change

    return one_change


def test_moving_a_line_out_of_rules_starts_unticked(propose):
    change = propose({"op": "move", "target": RESET, "section": "decisions"})
    assert not change["selected"]
    assert "no longer be a rule" in change["warnings"][0]


@pytest.mark.parametrize(
    ("claim", "warning"),
    [
        ("Never run `make reset` or `git push --force`", ""),
        ("Never run `make reset` or `git push --force` on weekends", "words that the rules did not"),
        ("Never run `make reset`; never run `git push --force`", "`git push --force` would no longer be guarded"),
    ],
)
def test_a_merge_of_rules_is_ticked_only_if_it_asks_the_same(propose, claim, warning):
    change = propose({"op": "merge", "targets": [RESET, FORCE], "claim": claim})
    assert change["selected"] == (not warning)
    assert warning in " ".join(change["warnings"])
