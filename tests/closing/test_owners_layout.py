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
