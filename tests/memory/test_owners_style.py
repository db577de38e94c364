"""Edits in a file that someone else laid out: their sections, language, markers and other tools' blocks."""

import pytest

from session_close.markdown import bullet, catalog
from session_close.markdown.splice import splice
from tests.memory.edits import AT, add, changes, edit, read, spliced

DECISION = add("decisions", "D")
CONFLICT = f"{'<' * 7} HEAD\n{{}}{'=' * 7}\n{{}}{'>' * 7} laptop\n"


def refusals(text, *makers):
    document = read(text)
    data, conflicts = splice(document, changes(document, *makers), AT)
    assert data == document.data
    return list(conflicts.values())


@pytest.mark.parametrize(
    ("role", "headings"),
    [
        ("rules", "Rules|Working Agreements|User Preferences|Coding conventions (mandatory)|Regeln"),
        ("status", "Current Position|Project Status|当前状态|当前状态（更新于 2026-01-02）|État actuel|현재 상태"),
        ("backlog", "Next Actions|What’s Left to Build|Pending Todos|三、下一步|下一步 (Next Steps)|Próximos pasos"),
        ("decisions", "Active Decisions and Considerations|Key Architecture Decisions|決定事項|Решения"),
        ("features", "What Works|What works / is done|✅ Completed|已完成"),
        ("gotchas", "Known issues & open problems|Lessons learned|已知問題"),
        ("", "Open Decisions|Features (planned)|Backlog (done)|Status — old|Build Status|Lint Rules|Next.js"),
    ],
)
def test_the_usual_names_are_known(role, headings):
    for heading in headings.split("|"):
        assert read(f"# Shop\n\n## {heading}\n\n- a\n").items[0].section.role == role, heading


@pytest.mark.parametrize("heading", ["Status", "Project Status", "Aktueller Stand"])
def test_labels_only_divide_a_section_by_any_of_its_names(heading):
    document = read(f"## {heading}\n**Done**\n- a\n\n**In progress**\n- b\n\n**Next steps**\n- c\n")
    assert [item.section.role for item in document.items] == ["status", "status", "backlog"]


def test_rules_come_first_in_a_new_file():
    assert spliced("# Shop\n", DECISION, add("rules", "R")) == "# Shop\n\n## Rules\n\n- R\n\n## Decisions\n\n- D\n"


def test_the_features_of_a_roadmap_are_not_built():
    assert read("## Roadmap\n### Features\n- a\n").items[0].section.role == "backlog"


@pytest.mark.parametrize(
    "log",
    [
        "## Done in January 2025\n\n### Features\n\n- a\n",
        "## 2025-03-04: billing\n\n### Decisions\n\n- a\n",
        "## Changelog\n\n### Spring\n\n#### Decisions\n\n- a\n",
        "## Sprint 4\n\n### Decisions\n\n- a\n",
        "## Web\n\n### Decisions\n\n- a\n\n## Mail\n\n### Decisions\n\n- b\n",
    ],
)
def test_a_new_line_stays_out_of_an_entry(log):
    assert spliced(f"# Shop\n\n{log}", DECISION) == f"# Shop\n\n{log}\n## Decisions\n\n- D\n"


def test_a_section_that_says_when_it_was_updated_is_no_entry():
    text = "## Memory (updated 2026-01-02)\n### Decisions\n- a\n"
    assert spliced(text, DECISION) == text + "- D\n"


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("BEGIN TRACKER v:1", "END TRACKER"),
        ("mapper:start", "mapper:end"),
        ("PLAN-START", "PLAN-END"),
        ("toolkit", "/toolkit"),
    ],
)
def test_a_generated_block_is_never_edited(begin, end):
    block = f"<!-- {begin} -->\n## Decisions\n\n- theirs\n<!-- {end} -->\n"
    result = spliced(f"# Shop\n\n{block}", DECISION)
    assert block in result
    assert [item.text for item in read(result).items if not item.section.closed] == ["D"]
    assert "another tool" in refusals(block, edit("retire", "theirs"))[0]


def test_a_generated_list_under_the_owners_heading_is_not_extended():
    text = "## Decisions\n\n<!-- adr:start -->\n- theirs\n<!-- adr:end -->\n"
    assert spliced(text, DECISION) == text + "\n- D\n"


def test_a_block_for_manual_additions_is_the_owners():
    text = "<!-- MANUAL ADDITIONS START -->\n## Decisions\n- a\n{}<!-- MANUAL ADDITIONS END -->\n"
    assert spliced(text.format(""), DECISION) == text.format("- D\n")


def test_a_conflict_holds_no_facts_and_takes_no_lines():
    text = "## Decisions\n- a\n" + CONFLICT.format("- b\n", "- c\n")
    document = read(text)
    assert [item.text for item in document.items] == ["a"]
    assert document.conflicts == (range(2, 7),)
    assert "lines 3-7" in document.conflict_warnings()[0]
    assert spliced(text, DECISION) == text.replace("- a\n", "- a\n- D\n\n")


def test_a_heading_in_a_conflict_keeps_its_lines_and_its_date():
    text = CONFLICT.format("## Status (Jan 1, 2026)\n", "## Status (Jan 2, 2026)\n") + "- a\n"
    assert spliced(text, add("status", "b")) == text + "- b\n"


def test_a_section_wholly_inside_a_conflict_is_refused():
    text = CONFLICT.format("## Decisions\n- a\n## Gotchas\n- b\n", "")
    assert "conflict" in refusals(text, DECISION)[0]


def test_markers_in_a_fence_are_an_example():
    assert not read("```\n" + CONFLICT.format("a\n", "b\n") + "```\n").conflicts


def test_a_wrapped_sentence_is_no_list():
    text = "## Decisions\n\nA price is cost\n+ tax\n"
    assert spliced(text, DECISION) == text + "\n- D\n"


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("## 概要\n- 订单存在 Postgres 里\n", "## 当前状态（2026-04-13）"),
        ("## 概要\n- 注文は Postgres に保存する\n", "## 現在の状況 (2026-04-13)"),
        ("## Notizen (01.02.2026)\n- Die Preise sind in Cent\n", "## Status (13.04.2026)"),
        ("## Próximos pasos\n- CSV\n", "## Estado (2026-04-13)"),
        ("## Decisions\n- 订单存在 Postgres 里\n", "## Status (Apr 13, 2026)"),
        ("## Notes\n- The button says 保存 in the app\n", "## Status (Apr 13, 2026)"),
    ],
)
def test_a_new_heading_follows_the_files_language(text, added):
    assert added in spliced(text, add("status", "S")).splitlines()


def test_a_new_line_takes_the_lists_bold_labels():
    text = "## Stack\n- **Web**: Flask\n- **Mail**: Postmark\n"
    assert spliced(text, add("stack", "Cache: Redis")) == text + "- **Cache**: Redis\n"


@pytest.mark.parametrize(
    ("old", "new", "may_be_outdated", "kept"),
    [
        ("**Database:** Postgres 15", "Postgres 16", False, "**Database:** Postgres 16"),
        ("**Auth**: cookies", "Auth: JWT", True, "**Auth**: JWT"),
        ("**Redis**: holds carts", "Carts are in Postgres", True, "Carts are in Postgres"),
        ("**Phase 2:** under way", "Phase 3 has begun", False, "Phase 3 has begun"),
    ],
)
def test_a_revision_keeps_a_label_that_still_fits(old, new, may_be_outdated, kept):
    assert bullet.keeping_label(old, new, may_be_outdated=may_be_outdated) == kept


@pytest.mark.parametrize(
    ("claim", "text"),
    [("* matches any host", "\\* matches any host"), ("- means stdin", "\\- means stdin"), ("- [ ] ship", "ship")],
)
def test_a_sign_that_is_part_of_the_claim_stays(claim, text):
    assert bullet.clean(claim) == text


@pytest.mark.parametrize(
    "index",
    [
        "## Project\n- [A](a.md)\n{}\n## TODOs\n- [B](project_b.md)\n",
        "## Projects\n{}\n## Feedback\n- [B](b.md)\n",
        "## Files\n- [A](a.md)\n{}\n## Feedback\n- [B](b.md)\n",
    ],
)
def test_the_index_line_goes_under_the_fitting_heading(index):
    result = catalog.with_entry(read(index.format("")), "project_shop.md", "shop", "notes")
    assert result.decode() == index.format("- [shop](project_shop.md) — notes\n")


@pytest.mark.parametrize("own", ["", "# Shop\n\n", "# Shop\n\n## Gotchas\n- CDN caches 404s\n\n"])
@pytest.mark.parametrize("comment", ["AUTO-GENERATED: do not edit below this line", "Everything below is generated"])
@pytest.mark.parametrize("section", ["gotchas", "decisions"])
def test_nothing_is_added_below_a_comment_that_gives_the_rest_to_a_tool(own, comment, section):
    rest = f"<!-- {comment} -->\n## Decisions\n- Carts live in Redis\n"
    after = spliced(own + rest, add(section, "Prices are in cents"))
    assert "Prices are in cents" in after
    assert after.endswith(rest)
