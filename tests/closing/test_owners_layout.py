"""Closing into layouts that other tools write: repeated headings, fields and placeholders."""

import pytest

from tests.kit import Chat, close, event, memory_file, run, stated

NEW = "Invoices are numbered by year"


@pytest.mark.parametrize("heading", ["## Status", "## Current Focus", "**Status:**", "## Status of phase 2"])
def test_a_heading_without_a_date_gets_none(shop, heading):
    file = memory_file(shop, f"{heading}\n- Billing is in review\n")
    close(Chat(shop, NEW), event(NEW, type="STATUS_CHANGE"))
    assert file.read_text().splitlines()[0] == heading


@pytest.mark.parametrize("heading", ["Decisions", "Outcome"])
@pytest.mark.parametrize(
    ("upper", "lower", "latest"),
    [
        ("Tabs", "Spaces", "Spaces"),
        ("2025-01-09 Tabs", "2025-06-02 Spaces", "Spaces"),
        ("2 Jun 2025: Tabs", "9 Jan 2025: Spaces", "Tabs"),
    ],
)
def test_a_repeated_heading_takes_a_line_in_its_latest_entry(shop, heading, upper, lower, latest):
    before = "".join(f"## {heading}\n- {line}\n\n## Reason\n- Taste\n\n" for line in (upper, lower))
    file = memory_file(shop, before)
    [change] = stated(close(Chat(shop, NEW), event(NEW, section=heading)))
    assert "more than once" in change["warnings"][0]
    assert file.read_text() == before.replace(latest, f"{latest}\n- {NEW}")


def test_of_two_dated_status_sections_the_newer_is_kept_up(shop):
    old = "## Status (2025-01-09)\n- Alpha\n\n"
    file = memory_file(shop, f"{old}## Status (2025-06-02)\n- Beta\n")
    close(Chat(shop, NEW), event(NEW, type="STATUS_CHANGE"))
    assert file.read_text().startswith(old)
    assert f"- Beta\n- {NEW}\n" in file.read_text()


FIELDS = [
    "Sprint: 4\nOwner: Kim\nNext review: Friday\n",
    "**Sprint:** 4\n**Owner:** Kim\n**Next review:** Friday\n",
    "**Sprint**: 4\nOwner: Kim\n__Next review:__ Friday\n",
    "sprint: 4\nowner: Kim\nnext_review: Friday\n",
    "Sprint: 4  \nOwner: Kim  \nNext review: Friday\n",
    "Where we are\nOwner: Kim\nGoal: each invoice of ten years can be found by its number\nand printed\nDue: May\n",
    "迭代：4\n负责人：Kim\n评审：周五\n",
]


@pytest.mark.parametrize("fields", FIELDS)
@pytest.mark.parametrize("op", ["revise", "revise the value", "retire"])
def test_one_field_changes_and_its_neighbours_keep_their_lines(shop, fields, op):
    before = f"## Team\n\n{fields}"
    file = memory_file(shop, before)
    [line] = [line for line in fields.splitlines() if "Kim" in line]
    claim = line.replace("Kim", "Noor") if op == "revise" else "Noor"
    close(Chat(shop, "Noor takes over"), event(claim, "Noor takes over", op=op.split()[0], target=line))
    after = before.replace(f"{line}\n", "") if op == "retire" else before.replace("Kim", "Noor")
    assert file.read_text("utf-8") == after


def test_a_field_is_ticked_off_alone(shop):
    file = memory_file(shop, "## Backlog\n\nWeb: dark mode\nMail: bounces\nApp: login\n")
    close(Chat(shop, "Bounces work"), event("Bounces work", op="complete", target="Mail: bounces"))
    assert file.read_text() == "## Backlog\n\nWeb: dark mode\n~~Mail: bounces~~\nApp: login\n"


@pytest.mark.parametrize("rest", ["reason: it has locks.", "Postgres: it has locks."])
def test_wrapped_prose_with_a_colon_stays_one_item(shop, rest):
    first = "After a week of trials with three queues the team settled on one"
    memory_file(shop, f"## Decisions\n\n{first}\n{rest}\n")
    assert f"{first} {rest}" in run("resume", "shop").out


@pytest.mark.parametrize("placeholder", ["_Nothing here yet._", "- (none)", "No decisions so far.", "N/A", "TBD"])
def test_a_placeholder_is_not_told_beside_a_real_line_and_is_offered_for_removal(shop, placeholder):
    memory_file(shop, f"## Decisions\n\n{placeholder}\n")
    text = placeholder.removeprefix("- ")
    proposal = close(Chat(shop, NEW), event(NEW))
    assert [(c["before"], c["selected"]) for c in proposal["changes"] if c["op"] == "retire"] == [(text, False)]
    resume = run("resume", "shop").out
    assert NEW in resume
    assert text not in resume


@pytest.mark.parametrize("fact", ["No mocks.", "Nothing is cached", "None of the jobs retry"])
def test_a_short_denial_is_no_placeholder(shop, fact):
    memory_file(shop, f"## Decisions\n\n{fact}\n")
    assert len(close(Chat(shop, NEW), event(NEW))["changes"]) == 1
    assert fact in run("resume", "shop").out
