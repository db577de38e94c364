import codecs

import pytest

from session_close.base.errors import SessionCloseError
from session_close.markdown.splice import splice
from tests.memory.edits import AT, add, changes, edit, read, spliced

TODO, DECISION, STATUS = add("backlog", "new"), add("decisions", "D"), add("status", "S")
DATED = "Status (Apr 13, 2026)"


@pytest.mark.parametrize(
    ("items", "added"),
    [
        ("* a\n", "* new\n"),
        ("  +   a\n", "  +   new\n"),
        ("- [x] a\n  - [ ] b\n", "- [ ] new\n"),
        ("9) a\n", "10) new\n"),
        ("1. a\n1. b\n", "1. new\n"),
        ("- a\n\n- b\n", "\n- new\n"),
        ("- ✅ a\n- ⬜ b\n", "- ⬜ new\n"),
        ("- DONE: a\n- TODO: b\n", "- TODO: new\n"),
        ("- ~~a~~\n", "- new\n"),
        ("- a\n  ```\n  code\n  ```\n", "- new\n"),
    ],
)
def test_a_new_item_copies_its_list(items, added):
    assert spliced(f"## Backlog\n\n{items}\n## Notes\n", TODO) == f"## Backlog\n\n{items}{added}\n## Notes\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- [ ] job", "- [x] job"),
        ("- [X] a\n- [ ] job", "- [X] a\n- [X] job"),
        ("- [x] ~~a~~\n- [ ] job", "- [x] ~~a~~\n- [x] ~~job~~"),
        ("- ✅ a\n- 🚧 job", "- ✅ a\n- ✅ job"),
        ("- a ✅\n- job", "- a ✅\n- job ✅"),
        ("- ~~a~~ ✔️\n- job\n  wrapped", "- ~~a~~ ✔️\n- ~~job\n  wrapped~~ ✔️"),
        ("- ⬜ job", "- ✅ job"),
        ("- TODO: job", "- DONE: job"),
        ("- job", "- [x] job"),
        ("job", "~~job~~"),
    ],
)
def test_a_tick_copies_its_list(before, after):
    assert spliced(f"## Backlog\n{before}\n", edit("complete", "job")) == f"## Backlog\n{after}\n"


@pytest.mark.parametrize("head", ["- [x] ", "3. ", "- ⬜ ", "- ✅ ", "- TODO: "])
def test_a_revision_keeps_the_state_and_the_children(head):
    assert spliced(f"{head}old\n   - child\n", edit("revise", "old", "new")) == f"{head}new\n   - child\n"


CASES = {
    "no headings": ("Notes.\n", [STATUS, TODO], f"Notes.\n\n## {DATED}\n\n- S\n\n## Backlog\n\n- [ ] new\n"),
    "plain labels": ("TODO:\n- a\n", [TODO, DECISION], "TODO:\n- a\n- new\n\nDecisions:\n- D\n"),
    "bold labels": ("**TODO**\n* a\n", [STATUS], f"**{DATED}**\n* S\n\n**TODO**\n* a\n"),
    "packed labels": ("**Status:**\n- a\n**TODO:**\n- b\n", [TODO], "**Status:**\n- a\n**TODO:**\n- b\n- new\n"),
    "setext": ("Stack\n-----\n\n- a\n", [DECISION], "Stack\n-----\n\n- a\n\nDecisions\n---------\n\n- D\n"),
    "other language": ("# 店\n\n## 概要\n- a\n", [DECISION], "# 店\n\n## 概要\n- a\n\n## 决策\n- D\n"),
    "all at the top": ("# One\n- a\n\n# Two\n- b\n", [DECISION], "# One\n- a\n\n# Two\n- b\n\n# Decisions\n- D\n"),
    "nested memory": (
        "## Memory\n### TODO\n- a\n\n## Build\n- b\n",
        [DECISION],
        "## Memory\n### TODO\n- a\n\n### Decisions\n- D\n\n## Build\n- b\n",
    ),
    "item and section at one place": (
        "## TODO\n- a\n## Gotchas\n- g\n",
        [DECISION, TODO],
        "## TODO\n- a\n- new\n\n## Decisions\n- D\n\n## Gotchas\n- g\n",
    ),
    "empty section and new one": ("## TODO\n", [TODO, DECISION], "## TODO\n\n- [ ] new\n\n## Decisions\n\n- D\n"),
    "removal and section at one place": ("a\n\nb\n", [edit("retire", "b"), DECISION], "a\n\n## Decisions\n\n- D\n"),
    "prose status": ("## Status:\n\nFine.\n", [STATUS], "## Status:\n\nFine.\n\n- S\n"),
    "table status": ("## Status\n|a|\n|-|\n|b|\n## N\n", [STATUS], "## Status\n|a|\n|-|\n|b|\n\n- S\n\n## N\n"),
    "child sections": ("## Status\n- a\n### Old\n- b\n", [STATUS], "## Status\n- a\n- S\n### Old\n- b\n"),
    "above a rule": ("## TODO\n- a\n---\nEnd\n", [TODO], "## TODO\n- a\n- new\n\n---\nEnd\n"),
    "not among the done": (
        "## TODO\n**Open**\n- [ ] a\n\n**Done**\n- [x] b\n",
        [TODO],
        "## TODO\n**Open**\n- [ ] a\n- [ ] new\n\n**Done**\n- [x] b\n",
    ),
    "unclosed fence": ("a\n\n```\nb\n", [DECISION], "a\n\n## Decisions\n\n- D\n\n```\nb\n"),
    "below a deep list": (
        (deep := "".join("  " * n + f"- {n}\n" for n in range(15)) + "## TODO\n- a\n"),
        [TODO],
        deep + "- new\n",
    ),
    "invalid frontmatter": (
        (head := "---\ndescription: fix: #54 [\n---\n## TODO\n- a\n"),
        [TODO],
        head + "- new\n",
    ),
    "paragraph removed": ("a\n\nb\n\nc\n", [edit("retire", "b")], "a\n\nc\n"),
    "last line removed": ("- a\n- b", [edit("retire", "b")], "- a\n"),
    "indented prose ticked": ("  job\n", [edit("complete", "job")], "  ~~job~~\n"),
    "labelled prose ticked": ("a\n**Next:** job\n", [edit("complete", "job")], "a\n**Next:** ~~job~~\n"),
    "bold line in an item": ("- a\n**TODO:**\n===\n", [DECISION], "- a\n**TODO:**\n===\n\n## Decisions\n\n- D\n"),
    "empty last label": ("**TODO**\n- a\n**Decisions**\n", [DECISION], "**TODO**\n- a\n**Decisions**\n- D\n"),
    "no-break spaces": (
        "##\xa0TODO\n- a\n-\xa0[\xa0]\xa0b\n",
        [edit("revise", "a", "c"), TODO],
        "##\xa0TODO\n- c\n-\xa0[\xa0]\xa0b\n- [ ] new\n",
    ),
    "list removed": ("## A\n\n- x\n- y\n\n## B\n", [edit("retire", "x"), edit("retire", "y")], "## A\n\n## B\n"),
    "removed above a rule": ("Text\n- b\n---\n", [edit("retire", "b")], "Text\n\n---\n"),
    "removed above a comment": ("- a\n- b\n<!-- end -->\n", [edit("retire", "b")], "- a\n<!-- end -->\n"),
    "first number removed": ("Text\n1. a\n2. b\n", [edit("retire", "a")], "Text\n\n2. b\n"),
    "parent and child removed": ("- a\n  - b\n- c\n", [edit("retire", "b"), edit("retire", "a")], "- c\n"),
    "moved": (
        "## TODO\n- a\n## Gotchas\n- g\n",
        [edit("revise", "a", "b", section="Gotchas")],
        "## TODO\n## Gotchas\n- g\n- b\n",
    ),
    "heading in other case": ("## TODO\n- a\n- z\n", [edit("revise", "a", "b", section="Todo")], "## TODO\n- b\n- z\n"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_edit_reads_as_if_made_by_hand(name):
    before, makers, after = CASES[name]
    assert spliced(before, *makers) == after


@pytest.mark.parametrize(
    ("text", "change", "reason"),
    [
        ("- a\n  ```\n  x\n  ```\n", edit("retire", "a"), "holds code"),
        ("## TODO\n- a\n  - b\n", edit("revise", "a", "c", section="Gotchas"), "cannot move"),
        ("    x\n\na\n\n    y\n", edit("retire", "a"), "meaning"),
    ],
)
def test_a_change_that_would_lose_something_is_refused_alone(text, change, reason):
    document = read(text)
    data, conflicts = splice(document, changes(document, DECISION, change, STATUS), AT)
    assert list(conflicts) == [2]
    assert reason in conflicts[2]
    assert data.decode() == spliced(text, DECISION, STATUS)


SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "crlf, no final newline": lambda text: text.rstrip("\n").replace("\n", "\r\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_stays_as_it_was_saved(form):
    text = "---\ntype: project\n---\n## Status\n- café\n\n## TODO\n- [ ] 日本\n- [ ] z\n"
    makers = edit("revise", "café", "→ bar"), edit("complete", "日本"), TODO, add("stack", "Go")
    assert spliced(SAVED[form](text), *makers) == SAVED[form](spliced(text, *makers))


def test_mixed_line_ends_stay_mixed():
    assert spliced("## TODO\n- a\r\n\n## N\r\n", TODO) == "## TODO\n- a\r\n- new\r\n\n## N\r\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a\ncafé\n".encode("latin-1"), "line 2.*Latin-1"),
        ("a\nb\nc".encode("utf-16")[:-1], "UTF-16-LE at line 3"),
        ("中 note\n".encode("utf-16-le"), "NUL"),
    ],
)
def test_an_encoding_is_named_rather_than_guessed(data, cause):
    with pytest.raises(SessionCloseError, match=cause):
        read(data)
