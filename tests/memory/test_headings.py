import time

import pytest

from session_close.markdown import sections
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
    ("old", "new"),
    [
        ("(Mar 14, 2026)", "(Apr 13, 2026)"),
        ("(March 14th, 2026)", "(April 13th, 2026)"),
        ("(14 March 2026)", "(13 April 2026)"),
        ("(14th of March 2026)", "(13th of April 2026)"),
        ("(14-Mar-26)", "(13-Apr-26)"),
        ("(Mar 14,2026)", "(Apr 13,2026)"),
        ("(Mar 14 '26)", "(Apr 13 '26)"),
        ("— 2026-03-14", "— 2026-04-13"),
        ("[2026/03/14]", "[2026/04/13]"),
        ("(20260314)", "(20260413)"),
        ("(14.03.2026)", "(13.04.2026)"),
        ("(3/14/2026)", "(4/13/2026)"),
        ("(14/03/2026)", "(13/04/2026)"),
        ("(as of Sat, 2026-03-14)", "(as of Mon, 2026-04-13)"),
        ("(2026-03-14T10:00:00Z)", "(2026-04-13)"),
        ("(MAR.  14, 2026)", "(APR. 13, 2026)"),
        ("(March 14, 2026 at 3:00 PM)", "(April 13, 2026)"),
        ("(2026年3月14日)", "(2026年4月13日)"),
        ("（2026年3月14日）", "（2026年4月13日）"),
        ("(14. März 2026)", "(13. April 2026)"),
        ("(14 de marzo de 2026)", "(13 de abril de 2026)"),
    ],
)
def test_any_spelling_of_the_date_is_read_and_kept(old, new):
    text = f"# Shop\n\n## Status {old}\n\n- a\n"
    assert spliced(text, add("status", "b")) == f"# Shop\n\n## Status {new}\n\n- a\n- b\n"
    assert read(text).status_date == time.mktime((2026, 3, 14, 0, 0, 0, 0, 0, -1))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(04/01/2026)", "(04/13/2026)"),
        ("(01/04/2026)", "(13/04/2026)"),
        ("(14 marca 2026)", "(2026-04-13)"),
        ("(2099-01-01)", "(2026-04-13)"),
    ],
)
def test_a_date_that_cannot_be_trusted_is_unknown_and_replaced(old, new):
    text = f"## Status {old}\n- a\n"
    assert read(text).status_date == 0
    assert spliced(text, add("status", "b")) == f"## Status {new}\n- a\n- b\n"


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
    assert result == "# Laden\n\n## Stand\n\n- a\n- b\n\n## Aufgaben\n\n- [ ] c\n"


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


@pytest.mark.parametrize(
    ("title", "role"),
    [
        ("Decisions So Far", "decisions"),
        ("Lessons learned to date", "gotchas"),
        ("Still to do", "backlog"),
        ("Outstanding Tasks", "backlog"),
        ("Things to watch out for", "gotchas"),
        ("三、待办任务", "backlog"),
        ("The story so far", ""),
    ],
)
def test_a_heading_in_everyday_words_has_its_role(title, role):
    assert sections.role_of(title, {}) == role
