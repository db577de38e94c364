"""One merge for each kind of change."""

import codecs

import pytest

from session_close.markdown.threeway import Conflict, merge
from tests.threeway.test_properties import settled

BASE = """\
# Shop

## Backlog

- [ ] Export orders as CSV
- [ ] Rotate signing keys

## Decisions

- Carts live in Redis
- Mail goes through Postmark
"""
CARTS = "- Carts live in Redis\n"
MAIL = "- Mail goes through Postmark\n"
KEYS = "- [ ] Rotate signing keys\n"


def edited(*replacements, text=BASE):
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return text


def merged(base, ours, theirs):
    return merge(base.encode(), ours.encode(), theirs.encode()).data().decode()


def markers(ours, theirs):
    return f"{'<' * 7} ours\n{ours}{'=' * 7}\n{theirs}{'>' * 7} theirs\n"


# Ours, theirs, and the result if it is not simply both edits.
CLEAN = {
    "two additions": ([(MAIL, MAIL + "- A\n")], [(MAIL, MAIL + "- B\n")], [(MAIL, MAIL + "- A\n- B\n")]),
    "the same addition": ([(MAIL, MAIL + "- a\n")], [(CARTS, "- A.\n" + CARTS)], [(MAIL, MAIL + "- a\n")]),
    "one fact in two sections": ([(KEYS, KEYS + "- A\n")], [(MAIL, MAIL + "- A\n")], [(KEYS, KEYS + "- A\n")]),
    "neighbours edited": ([("Redis", "Valkey")], [("Postmark", "SES")], None),
    "neighbours ticked": ([("[ ] Export", "[x] Export")], [("[ ] Rotate", "[x] Rotate")], None),
    "first removed, one put above": ([(CARTS, "")], [(CARTS, "- A\n" + CARTS)], [(CARTS, "- A\n")]),
    "last removed by both": ([(MAIL, "- Logs are JSON\n")], [(MAIL, "")], [(MAIL, "- Logs are JSON\n")]),
    "moved and edited": (
        [(MAIL, ""), (KEYS, KEYS + MAIL)],
        [("Postmark", "SES")],
        [(MAIL, ""), (KEYS, KEYS + "- Mail goes through SES\n")],
    ),
    "reordered and edited": ([(CARTS + MAIL, MAIL + CARTS)], [("Redis", "Valkey")], None),
    "renamed and added to": ([("## Decisions", "## Choices")], [(MAIL, MAIL + "- A\n")], None),
    "the same new section": (
        [(MAIL, MAIL + "\n## Gotchas\n\n- A\n")],
        [(MAIL, MAIL + "\n## Gotchas\n\n- B\n")],
        [(MAIL, MAIL + "\n## Gotchas\n\n- A\n- B\n")],
    ),
    "a section and an item at the end": (
        [(MAIL, MAIL + "\n## Gotchas\n\n- A\n")],
        [(MAIL, MAIL + "- B\n")],
        [(MAIL, MAIL + "- B\n\n## Gotchas\n\n- A\n")],
    ),
    "two log entries": (
        [(MAIL, MAIL + "\n## Notes (2026-01-05)\n\n- A\n")],
        [(MAIL, MAIL + "\n## Notes (2026-01-06)\n\n- B\n")],
        [(MAIL, MAIL + "\n## Notes (2026-01-05)\n\n- A\n\n## Notes (2026-01-06)\n\n- B\n")],
    ),
    "a removed section added to": (
        [("\n## Decisions\n\n" + CARTS + MAIL, "")],
        [(MAIL, MAIL + "- A\n")],
        [(CARTS + MAIL, "- A\n")],
    ),
    "children of one item": (
        [(CARTS, CARTS + "  - A\n")],
        [(CARTS, CARTS + "  - B\n")],
        [(CARTS, CARTS + "  - A\n  - B\n")],
    ),
    "restyled and edited": ([("- Carts", "* Carts"), ("- Mail", "* Mail")], [("Redis", "Valkey")], None),
    "both dated a heading": (
        [("Backlog", "Backlog (Mar 9, 2026)")],
        [("Backlog", "Backlog (Apr 2, 2026)")],
        [("Backlog", "Backlog (Apr 2, 2026)")],
    ),
}


@pytest.mark.parametrize("name", CLEAN)
def test_changes_combine(name):
    ours, theirs, result = CLEAN[name]
    assert merged(BASE, edited(*ours), edited(*theirs)) == edited(*(result or ours + theirs))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("- Carts live in Valkey\n", "- Carts live in Postgres\n"),
        ("- Baskets are cookies\n", "- Nothing is stored before checkout\n"),
        ("", "- Carts live in Valkey\n"),
        (CARTS + "  - For a week\n", ""),
    ],
)
def test_two_edits_of_one_item_leave_markers_around_it_alone(ours, theirs):
    result = merged(BASE, edited((CARTS, ours), (MAIL, MAIL + "- A\n")), edited((CARTS, theirs), ("Postmark", "SES")))
    assert result == edited((CARTS, markers(ours, theirs)), ("Postmark\n", "SES\n- A\n"))


def test_an_unrelated_line_in_a_removed_items_place_stays_out_of_its_conflict():
    result = merge(BASE.encode(), edited((MAIL, "- Logs are JSON\n")).encode(), edited(("Postmark", "SES")).encode())
    assert result.conflicts == [Conflict(MAIL, "", "- Mail goes through SES\n", "Decisions")]
    assert b"Logs are JSON" in settled(result, "theirs")


def test_a_conflict_is_listed_and_can_be_settled():
    ours, theirs = edited(("Redis", "Valkey")), edited(("Redis", "Postgres"))
    result = merge(BASE.encode(), ours.encode(), theirs.encode())
    assert result.conflicts == [Conflict(CARTS, "- Carts live in Valkey\n", "- Carts live in Postgres\n", "Decisions")]
    assert settled(result, "ours").decode() == ours
    assert settled(result, "theirs").decode() == theirs
    assert b"Valkey\n- Carts live in Postgres" in settled(result, "ours", "theirs")


def test_two_new_files_become_one():
    head = "---\ntype: project\n---\n\n# Shop\n\n## Decisions\n\n"
    assert merged("", head + "- A\n", head + "- B\n") == head + "- A\n- B\n"


@pytest.mark.parametrize("tail", ["\n---\n", "\nSee the wiki.\n", "\n<!-- x:start -->\n## X\n<!-- x:end -->\n"])
def test_text_that_both_sides_put_a_section_above_is_not_doubled(tail):
    ours, theirs = "\n## One\n\n- A\n", "\n## Two\n\n- B\n"
    result = merged(BASE + tail, BASE + ours + tail, BASE + theirs + tail)
    assert result.count(tail.split("\n")[1]) == 1
    assert "- A\n" in result
    assert result.endswith(tail)


@pytest.mark.parametrize("separator", ["---", "* * *", "<!-- entry -->"])
@pytest.mark.parametrize("entry", ["## {0}\n\nAbout {0}.\n", "## {0}\n\n- {0} is slow\n", "- {0} is slow\n"])
def test_two_new_entries_each_keep_their_separator(separator, entry):
    first, ours, theirs = (f"\n{separator}\n\n" + entry.format(name) for name in ("Login", "Export", "Billing"))
    base = "# Log\n" + first
    assert merged(base, base + ours, base + theirs) == base + ours + theirs


def test_two_new_entries_each_keep_a_line_that_they_have_in_common():
    ours, theirs = (f"\n## {name}\n\n- Owner: Ana\n- {name} is slow\n" for name in ("Export", "Billing"))
    assert merged(BASE, BASE + ours, BASE + theirs) == BASE + ours + theirs


def test_other_text_merges_by_line():
    base = "```\na\nb\nc\n```\n"
    assert merged(base, base.replace("a", "x"), base.replace("c", "y")) == "```\nx\nb\ny\n```\n"
    result = merged(base, base.replace("b", "x"), base.replace("b", "y"))
    assert result == "```\na\n" + markers("x\n", "y\n") + "c\n```\n"


SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no final line end": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_way_of_saving_stays_and_a_change_of_it_carries_over(form):
    save = SAVED[form]
    expected = save(BASE + "- é\n- B\n")
    assert merge(save(BASE), save(BASE + "- é\n"), save(BASE + "- B\n")).data() == expected
    assert merge(BASE.encode(), (BASE + "- é\n").encode(), save(BASE + "- B\n")).data() == expected


def test_a_file_in_a_legacy_encoding_merges_by_line():
    assert merge(b"\xe9\nb\nc\n", b"\xe8\nb\nc\n", b"\xe9\nb\nd\n").data() == b"\xe8\nb\nd\n"


def test_items_that_each_side_nested_in_the_other_are_not_lost():
    result = merged("- a\n- b\n", "- a\n  - b\n", "- b\n  - a\n")
    assert "- a" in result
    assert "- b" in result
