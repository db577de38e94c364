from pathlib import Path

import pytest
from msgspec.structs import replace

from session_close.base.config import Config
from session_close.base.text import digest
from session_close.model.proposal import Change
from session_close.review.preview import preview
from tests.memory.edits import add, changes, place, proposal, read

FOLDER = Path("/memory")
MAIN, INDEX = str(FOLDER / "project_shop.md"), str(FOLDER / "MEMORY.md")
HOOK = "status, backlog, decisions and gotchas; read before working on it"
LINE = f"[shop](project_shop.md) — {HOOK}"


def closed(index, main=None):
    made = changes(read("", MAIN), add("decisions", "JWT"), add("status", "Live"))
    shown = preview({MAIN: main, INDEX: index and index.encode()}, proposal(FOLDER, made), Config())
    return {edit.path: edit.after.decode() for edit in shown.edits}, shown.warnings


@pytest.mark.parametrize("main", [None, b""])
def test_a_new_file_has_frontmatter_and_only_sections_with_content(main):
    assert closed(None, main)[0] == {
        MAIN: '---\nname: project-shop\ndescription: "Status, backlog, decisions and gotchas of shop"\nmetadata:\n'
        "  type: project\n---\n\n# shop\n\n## Status (Apr 13, 2026)\n\n- Live\n\n## Decisions\n\n- JWT\n",
        INDEX: f"- {LINE}\n",
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("* [A](a.md): x\r\n", f"* [A](a.md): x\r\n* [shop](project_shop.md): {HOOK}\r\n"),
        ("1. [a.md](a.md) - x", f"1. [a.md](a.md) - x\n2. [project_shop.md](project_shop.md) - {HOOK}"),
        ("- [A](a.md)\n\n- [B](b.md)\n", f"- [A](a.md)\n\n- [B](b.md)\n\n- {LINE}\n"),
        ("- [A](project_a.md)\n## F\n- [B](b.md)\n", f"- [A](project_a.md)\n- {LINE}\n## F\n- [B](b.md)\n"),
        ("# Memory\n## Notes\n- x\n", f"# Memory\n\n- {LINE}\n\n## Notes\n- x\n"),
        ("# Memory\n\n- x\n", f"# Memory\n\n- {LINE}\n- x\n"),
        ("- [Old](old/project_shop.md)\n", f"- [Old](old/project_shop.md)\n- {LINE}\n"),
    ],
)
def test_the_line_takes_the_style_of_the_index(before, after):
    assert closed(before)[0][INDEX] == after


@pytest.mark.parametrize("line", ["- [S](./project_shop.md)", "| `project_shop.md` |", "See [[project_shop|shop]]."])
def test_any_pointer_counts(line):
    assert INDEX not in closed(line)[0]


@pytest.mark.parametrize("item", ["- [N{0}](n{0}.md) — x", "- note {0} x"])
@pytest.mark.parametrize(("lines", "width"), [(179, 0), (199, 0), (200, 0), (238, 0), (100, 300)])
def test_our_line_loads_and_a_warning_names_what_does_not(item, lines, width):
    before = [item.format(n).ljust(width, "x") + "\n" for n in range(lines)]
    files, (warning,) = closed("".join(before))
    after = files[INDEX].splitlines(keepends=True)
    loads = "".join(after[:200])[:25_000]
    assert f"- {LINE}\n" in loads
    assert [line for line in after if LINE not in line] == before
    lost = after[loads.count("\n") :]
    assert (lost[0][:12].strip() if lost else f"has {lines + 1} lines") in warning


def test_a_deleted_file_takes_only_its_own_line():
    dump = str(FOLDER / "dump.md")
    change = Change(project="p", file=place(dump), section="", op="delete", deletes=((place(dump), digest(b"x")),))
    shared = b"- [A](a.md), from [Dump](dump.md)\n"
    files = {dump: b"x", INDEX: b"- [Dump](dump.md)\n" + shared}
    edits = preview(files, proposal(FOLDER, [replace(change, n=1)]), Config()).edits
    assert {edit.path: edit.after for edit in edits} == {dump: None, INDEX: shared}
