"""People put a check mark on a rule or a decision to approve it, and on a to-do to finish it."""

from tests import kit

MEMORY = """\
# shop

## Rules

- ✅ Always use `pnpm install`
- ~~Always use `yarn install`~~ ✅

## Backlog

- ✅ Add OAuth

## Decisions

- Totals are rounded in `cart.py` ✅
"""


def test_a_rule_or_a_decision_with_a_check_mark_is_still_told(shop):
    kit.memory_file(shop, MEMORY)
    told = kit.run("resume", cwd=shop).out
    assert "pnpm install" in told
    assert "Totals are rounded" in told
    assert "yarn" not in told
    assert "OAuth" not in told
    assert "Totals are rounded" in kit.run("recall", "--file", "cart.py", cwd=shop).out
