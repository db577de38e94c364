"""Closing into a file that its owner laid out, undoing beside other writes, and what `doctor` says."""

import pytest

from session_close.base import config
from tests.kit import Chat, close, event, memory_file, propose, run

CENTS = "Prices are stored as integer cents"
MAIL = "Mail goes through Postmark"


def test_a_line_for_an_old_entry_goes_to_its_usual_section(shop):
    file = memory_file(shop, "# shop\n\n## Done in March 2025\n\n- Search\n")
    close(Chat(shop, CENTS), event(CENTS, section="Done in March 2025"))
    assert file.read_text().endswith(f"- Search\n\n## Decisions\n\n- {CENTS}\n")


def test_a_new_section_beside_unknown_headings_points_to_the_setting(shop):
    memory_file(shop, "# shop\n\n## What we settled\n\n- Carts live in Redis\n")
    (warning,) = propose(Chat(shop, CENTS), event(CENTS))["warnings"]
    assert "`headings` setting: decisions =" in warning
    assert not propose(Chat(shop, CENTS), event(CENTS, section="What we settled"))["warnings"]


def test_a_conflict_is_named_by_a_close_and_by_doctor(shop):
    memory_file(shop, f"## Decisions\n{'<' * 7} HEAD\n- a\n{'=' * 7}\n- b\n{'>' * 7} laptop\n")
    assert "merge conflict at lines 2-6" in propose(Chat(shop, CENTS), event(CENTS))["warnings"][0]
    assert "merge conflict at lines 2-6" in run("doctor", "shop").out


def test_gits_lines_follow_the_file_and_are_known_again(shop):
    file = memory_file(shop, "# 商店\n\n## 当前状态（2026-01-05）\n- 已部署到测试环境\n- 当前分支：旧的\n")
    for news in ("2.4 版已部署到正式环境", "退款功能等待法务审核"):
        close(Chat(shop, news), event(news, type="STATUS_CHANGE"))
    assert file.read_text().count("当前分支：main") == 1
    assert "branch" not in file.read_text()


def test_a_target_may_end_in_a_bracket(shop):
    file = memory_file(shop, "## Backlog\n- [ ] CSV export [P1]\n")
    close(Chat(shop, "The CSV export works"), event("The CSV export works", op="complete", target="CSV export [P1]"))
    assert "- [x] CSV export [P1]" in file.read_text()


@pytest.mark.parametrize("before", [None, "## Decisions\n- Carts live in Redis\n"])
@pytest.mark.parametrize("own", [[], ["Images are served by Bunny CDN"]])
def test_a_fact_stays_until_the_last_write_that_approved_it_is_undone(shop, before, own):
    file = memory_file(shop, before)
    ids = []
    for claims in ([CENTS, MAIL], [CENTS, *own]):
        ids.append(propose(Chat(shop, ". ".join(claims)), *map(event, claims))["id"])
    for write in ids:
        assert run("apply", write).code == 0

    assert run("undo", ids[0]).code == 0
    assert CENTS in file.read_text()
    assert MAIL not in file.read_text()
    assert file.name in file.with_name("MEMORY.md").read_text()

    assert run("undo", ids[1]).code == 0
    assert CENTS not in file.read_text()
    assert "Bunny" not in file.read_text()


def test_doctor_names_a_damaged_record(shop):
    close(Chat(shop, CENTS), event(CENTS))
    path = next(config.default_home().glob("sessions/*.md"))
    path.write_text('{"format": 2}')
    problems = run("doctor", "shop", "--json").json["problems"]
    assert any(f"{path} is damaged" in problem for problem in problems)
