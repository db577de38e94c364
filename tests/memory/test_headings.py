import time

import pytest

from tests.memory.edits import add, edit, read, spliced


@pytest.mark.parametrize(
    ("heading", "role"),
    [
        *[(h, "status") for h in ("STATUS", "Current state", "🚦 Status", "2. Status", "2.Status", "II. Status")],
        *[(h, "status") for h in ("**Status**", "Status:", ":rocket: Status", "1️⃣ Current Focus", "ℹ️ Status")],
        *[(h, "backlog") for h in ("TODO", "To-Do", "3.1 Next steps", "Roadmap (Apr 2026)")],
        ("What it does", "features"),
        ("Known Issues", "gotchas"),
        *[(h, "") for h in ("Sync status indicator", "Status codes", "Roadmap Marketing 2026", "Architecture")],
    ],
)
def test_headings_match_as_whole_names(heading, role):
    assert read(f"# Shop\n\n## {heading}\n\n- a\n").items[0].section.role == role


@pytest.mark.parametrize(
    "date",
    [
        *("(Mar 14, 2026)", "(March 14th, 2026)", "(14 March 2026)", "(14th of March 2026)", "(14-Mar-26)"),
        *("(Mar 14,2026)", "(Mar 14 '26)", "— 2026-03-14", "[2026/03/14]", "(20260314)", "(14.03.2026)"),
        *("(3/14/2026)", "(as of Sat, 2026-03-14)", "(2026-03-14T10:00:00Z)", "(MAR.  14, 2026)"),
        *("(March 14, 2026 at 3:00 PM)", "(2026年3月14日)", "（2026年3月14日）", "(14. März 2026)", "(01/02/2026)"),
    ],
)
def test_any_spelling_of_the_date_is_replaced(date):
    text = f"# Shop\n\n## Status {date}\n\n- a\n"
    assert spliced(text, add("status", "b")) == "# Shop\n\n## Status (Apr 13, 2026)\n\n- a\n- b\n"
    unknown = date in ("(01/02/2026)", "(14. März 2026)", "(14-Mar-26)")
    assert read(text).status_date == (0 if unknown else time.mktime((2026, 3, 14, 0, 0, 0, 0, 0, -1)))


def test_a_later_date_stays():
    assert "(May 1, 2026)" in spliced("## Status (May 1, 2026)\n- a\n", add("status", "b"))


def test_only_a_change_to_status_dates_it():
    assert spliced("## Status\n- a\n## TODO\n- b\n", edit("revise", "b", "c")) == "## Status\n- a\n## TODO\n- c\n"


@pytest.mark.parametrize(
    "text",
    [
        "# Status\n\n- a\n",
        "# Shop\n\n```\n## Status\n```\n",
        "---\nname: x\n## Status\n---\n",
        "<!--\n## Status\n-->\n",
        "## One\n### Status\nopen\n## Two\n### Status\nshut\n",
    ],
)
def test_what_only_looks_like_status_is_not(text):
    assert read(text).section("status") is None
    assert "\n## Status (Apr 13, 2026)\n\n- new\n" in spliced(text, add("status", "new"))


def test_configured_names_are_matched_and_used():
    names = {"status": ["Stand"], "backlog": ["Aufgaben"]}
    result = spliced("# Laden\n\n## Stand\n\n- a\n", add("status", "b"), add("backlog", "c"), headings=names)
    assert result == "# Laden\n\n## Stand (Apr 13, 2026)\n\n- a\n- b\n\n## Aufgaben\n\n- [ ] c\n"


def test_children_inherit_a_list_role_but_not_status():
    document = read("## Status\n- a\n### History\n- b\n## Backlog\n### Soon\n- c\n")
    assert [item.section.role for item in document.items] == ["status", "", "backlog"]


def test_headings_that_differ_in_a_symbol_stay_apart():
    assert spliced("## C++\n- a\n## C#\n- b\n", add("C#", "c")) == "## C++\n- a\n## C#\n- b\n- c\n"


def test_the_outermost_of_two_backlogs_gets_the_item():
    text = "## Ticket\n### TODO\n- a\n## TODO\n- b\n"
    assert spliced(text, add("backlog", "c")) == text + "- c\n"


def test_a_secret_in_a_heading_is_not_read_out():
    token = "ghp_" + "a1B2c3" * 6
    assert token not in read(f"## Token {token}\n- a\n").items[0].section.name
