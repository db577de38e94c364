"""What holds for any markdown: generated, real, and the examples of the CommonMark specification."""

import contextlib
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from session_close.base.errors import ConflictError
from session_close.markdown.revert import revert
from session_close.markdown.splice import splice
from session_close.model.proposal import FileEdit
from tests.memory.edits import AT, PARSER, add, assert_only_these, changes, edit, read

ADDITIONS = [add(role, f"fresh {role}") for role in ("status", "backlog", "decisions")]
LINES = [
    *("", "", "", "", "# Shop", "## Status", "## Status (Jan 5, 2026)", "## Backlog", "### Soon"),
    *("# TODO", "**Decisions:**", "TODO:", "Stack", "---", "===", "```", "~~~", "- a#", "- [ ] b#"),
    *("- [x] c#", "  - d#", "* ✅ e#", "- ~~f#~~", "1. g#", "2) h#", "-", "text #", "  more #"),
    *("    code", "\t- tab#", "> quote", "<!--", "-->", "<div>", "[r]: /url", "key: value", "\xa0"),
    *("**Why:** i#", "|a|b|\n|-|-|"),
]


@st.composite
def markdown(draw):
    lines = draw(st.lists(st.sampled_from(LINES), max_size=14))
    text = "\n".join(line[:-1] + str(n) if line.endswith("#") else line for n, line in enumerate(lines))
    return (text + draw(st.sampled_from(["\n", "\n", ""]))).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def check(document, *makers):
    """The changes that were refused. The others touch nothing else, and come out again after a hand edit."""
    made = changes(document, *makers)
    data, conflicts = splice(document, made, AT)
    assert_only_these(document, [change for change in made if change.n not in conflicts], data)
    written = FileEdit(document.path, document.data, data)
    assert revert(written, data) == document.data
    # A file that was emptied gives no order to the lines that come back.
    if data and not document.body and not read(data).body:
        with contextlib.suppress(ConflictError):
            left = revert(written, b"By hand.\n\n" + data)
            assert left.split() == (b"By hand.\n\n" + document.data).split()
    return [change for change in made if change.n in conflicts]


def edits_of(item):
    return [edit("complete", item), edit("revise", item, f"reworded {item.id}"), edit("retire", item)]


@given(markdown(), st.data())
def test_any_selection_leaves_the_rest_alone(text, data):
    document = read(text)
    assert splice(document, [], AT) == (document.data, {})
    choices = ADDITIONS + [maker for item in document.items for maker in edits_of(item)]
    check(document, *data.draw(st.lists(st.sampled_from(choices), min_size=1, max_size=5, unique=True)))


@given(markdown())
def test_additions_always_land_and_only_once(text):
    document = read(text)
    assert not check(document, *ADDITIONS)
    once = read(splice(document, changes(document, *ADDITIONS), AT)[0])
    assert splice(once, changes(once, *ADDITIONS), AT) == (once.data, {})


@given(st.lists(st.sampled_from([*"#>-*+_=`~[]:<!|\\ \n\r\x1b\x85\u20281.)ax", "[ ]", "```", "<!--"])).map("".join))
@example("[a\\]b]: c")
@example("x\n## Status\n- y")
def test_any_claim_is_one_plain_item(claim):
    document = read("## Decisions\n- old\n\n## Notes\n")
    data, conflicts = splice(document, changes(document, add("decisions", claim)), AT)
    if conflicts:
        assert conflicts == {1: "its text is empty"}
        return
    opened = [token.tag for token in PARSER.parse(data.decode()) if token.nesting > 0]
    assert opened == ["h2", "ul", "li", "p", "li", "p", "h2"]
    assert b"\x1b" not in data


def test_real_memory_files(corpus):
    paths = sorted((corpus / "memory").rglob("*.md"))
    assert paths
    for path in paths:
        document = read(path.read_bytes())
        assert not check(document, *ADDITIONS), path
        items = [item for item in document.items if not document.is_generated(item)]
        assert not check(document, *(edit("complete", item) for item in items)), path
        assert not check(document, *(edit("revise", item, f"reworded {item.id}") for item in items)), path
        assert not check(document, *(edit("retire", item) for item in items[::2] if not item.line.holds_verbatim)), path


@pytest.mark.parametrize("frame", ["{}", "# Shop\n\n## Backlog\n\n{}\n## Notes\n"])
def test_commonmark_examples(corpus, frame):
    refused = []
    for sample in json.loads((corpus / "commonmark-spec.json").read_bytes()):
        document = read(frame.format(sample["markdown"]))
        refused += check(document, *ADDITIONS)
        refused += [change for item in document.items for maker in edits_of(item) for change in check(document, maker)]
    assert {change.op for change in refused} <= {"retire"}
    assert len(refused) <= 15
