"""What a line says once it is finished, and that it can be due again."""

import pytest

from tests.kit import Chat, close, event, memory_file, propose, run

GUESS = "Mails arrive twice; suspected: two workers"
CAUSE = "Mails arrived twice because the webhook was retried"


@pytest.mark.parametrize(
    ("to_do", "kind", "claim", "finished"),
    [
        (GUESS, "TROUBLESHOOTING", CAUSE, CAUSE),
        ("Add a PDF export", "IMPLEMENTATION", "The PDF export works", "Add a PDF export"),
        ("Add a PDF export", "IMPLEMENTATION", "Done with WeasyPrint", "Add a PDF export — Done with WeasyPrint"),
        ("PDF export", "IMPLEMENTATION", "PDF export stops at 50 pages", "PDF export stops at 50 pages"),
    ],
)
def test_a_completion_keeps_a_claim_that_says_more(shop, to_do, kind, claim, finished):
    before = f"## Backlog\n- [ ] {to_do}\n  - Asked for by support\n- [ ] Later\n"
    file = memory_file(shop, before)
    proposal = close(Chat(shop, claim), event(claim, type=kind, op="complete", target=to_do))
    assert [(change["op"], change["after"]) for change in proposal["changes"]] == [("complete", finished)]
    assert file.read_text() == before.replace(f"[ ] {to_do}", f"[x] {finished}")
    run("undo", cwd=shop)
    assert file.read_text() == before


def test_the_review_shows_both_texts_of_a_completion(shop):
    memory_file(shop, f"## Backlog\n- [ ] {GUESS}\n")
    proposal = propose(Chat(shop, CAUSE), event(CAUSE, type="TROUBLESHOOTING", op="complete", target=GUESS))
    assert f"- {GUESS}\n          ✓ {CAUSE}" in run("review", proposal["id"], cwd=shop).out
