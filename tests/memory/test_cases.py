"""Each folder of fixtures/cases: its transcript and events turn before.md into after.md."""

from pathlib import Path

import pytest

from tests import kit

CASES = sorted((Path(__file__).parents[2] / "fixtures" / "cases").iterdir())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_close_and_undo(case, home):
    project = home / "till"
    project.mkdir()
    file, before = project / "NOTES.md", (case / "before.md").read_bytes()
    file.write_bytes(before)
    given = ["--transcript", case / "transcript.jsonl", "--events", case / "events.json", "--memory-file", file]
    closed = kit.run("close", project, *given, "--yes", "--json", cwd=project).json
    assert closed["dropped"] == []
    assert file.read_bytes().decode() == (case / "after.md").read_bytes().decode()
    assert kit.run("undo", closed["id"]).code == 0
    assert file.read_bytes() == before
