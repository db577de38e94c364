import pytest

from session_close.base.errors import ConflictError
from session_close.markdown.revert import revert
from session_close.model.proposal import FileEdit
from tests.memory.edits import add, edit, spliced

TEXT = "# Shop\n\n## Status (Jan 5, 2026)\n\n- staging\n\n"
TEXT += "## TODO\n\n- [ ] one\n- [ ] two\n- [ ] three\n\n## Notes\n\nA.\n\nB.\n"
WRITES = {
    "revise": [edit("revise", "staging", "live")],
    "add": [add("status", "fresh"), add("backlog", "four")],
    "tick": [edit("complete", "two")],
    "first removed": [edit("retire", "one")],
    "paragraph removed": [edit("retire", "A.")],
    "last removed": [edit("retire", "B.")],
    "sections": [add("stack", "Go"), add("decisions", "JWT"), add("gotchas", "Clock")],
    "removal beside a section": [edit("retire", "B."), add("decisions", "JWT")],
}
BY_HAND = {
    "title": lambda text: text.replace("# Shop\n", "# Shop\n\nIntro.\n"),
    "frontmatter": lambda text: "---\nmodified: today\n---\n" + text,
    "neighbour": lambda text: text.replace("three", "3"),
    "child": lambda text: text.replace("three\n", "three\n  - sub\n"),
    "new section": lambda text: text + "\n## Mine\n\n- x\n",
    "line ends": lambda text: text.replace("\n", "\r\n"),
}


def undone(before, after, now):
    data = revert(FileEdit("m.md", before and before.encode(), after.encode()), now.encode())
    return data and data.decode()


@pytest.mark.parametrize("hand", BY_HAND)
@pytest.mark.parametrize("write", WRITES)
def test_undo_leaves_just_the_hand_edit(write, hand):
    after = spliced(TEXT, *WRITES[write])
    assert undone(TEXT, after, BY_HAND[hand](after)) == BY_HAND[hand](TEXT)


@pytest.mark.parametrize("now", ["- [x] four\n", "- [ ] four, soon\n", "- [ ] four\n  - my detail\n", ""])
def test_undo_refuses_when_our_line_was_touched(now):
    after = spliced(TEXT, add("backlog", "four"))
    with pytest.raises(ConflictError, match="four"):
        undone(TEXT, after, after.replace("- [ ] four\n", now) + "\nC.\n")


def test_our_heading_stays_over_someone_elses_line():
    after = spliced(TEXT, add("decisions", "JWT"))
    assert undone(TEXT, after, after + "- mine\n") == TEXT + "\n## Decisions\n\n- mine\n"


@pytest.mark.parametrize("heading", ["## Status{}", "**Status{}:**", "Status{}\n---"])
def test_a_later_date_stays(heading):
    before = heading.format("") + "\n- a\n"
    now = heading.format(" (May 1, 2026)") + "\n- a\n- b\n- c\n"
    assert undone(before, spliced(before, add("status", "b")), now) == now.replace("- b\n", "")


def test_a_line_that_was_put_back_by_hand_is_not_doubled():
    now = TEXT + "\nC.\n"
    assert undone(TEXT, spliced(TEXT, edit("retire", "two")), now) == now


def test_a_created_file_keeps_its_frame_around_what_the_user_added():
    frame = "---\nname: shop\n---\n\n# shop\n"
    after = spliced(frame, add("status", "live"), add("decisions", "JWT"))
    assert undone(None, after, after + "- mine\n") == frame + "\n## Decisions\n\n- mine\n"
    assert undone(None, after, after.replace("\n", "\r\n")) is None
