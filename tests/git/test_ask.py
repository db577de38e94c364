import pytest

from session_close.git import ask
from tests.kit import commit, git


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_repository_answers_whatever_its_hash(home, object_format):
    git(home, "init", f"--object-format={object_format}", "cafe")
    cafe = home / "cafe"
    notes = {"notes.md": "main", "notes/menu.md": "topic", "notes/old/tea.md": "deeper", "notes/a.txt": "other"}
    first = commit(cafe, "Open", notes | {".gitignore": "*.log\n"})
    git(cafe, "commit", "--allow-empty", "-m", "Wait")
    last = commit(cafe, "Serve crêpes", {"crêpe [1].py": ""})
    (cafe / "draft.py").touch()
    (cafe / "till.log").touch()

    assert ask.commit(cafe) == last
    assert (ask.is_ancestor(cafe, first, last), ask.is_ancestor(cafe, last, first)) == (True, False)
    assert (ask.has_object(cafe, first), ask.has_object(cafe, first[::-1])) == (True, False)
    assert ask.subjects_since(cafe, first, 0) == ["Serve crêpes", "Wait"]
    assert ask.recently_changed(cafe)[:2] == ["crêpe [1].py", ".gitignore"]
    assert ask.uncommitted(cafe) == ["draft.py"]
    assert sorted(ask.files(cafe, ["*.py", "*.log"])) == ["crêpe [1].py", "draft.py"]
    assert [ask.tracks(cafe, name) for name in ("crêpe [1].py", "*.py", "notes")] == [True, False, False]
    assert (ask.ignores(cafe, "till.log"), ask.ignores(cafe, "draft.py")) == (True, False)
    assert ask.committed_files(cafe, first, "notes.md") == {"notes.md": b"main", "notes/menu.md": b"topic"}


def test_a_machine_without_git_knows_neither_yes_nor_no(shop, home, monkeypatch):
    head = ask.commit(shop)
    monkeypatch.setenv("PATH", str(home))
    assert not ask.is_installed()
    assert (ask.has_object(shop, head), ask.is_ancestor(shop, head, head)) == (None, None)
    assert (ask.commit(shop), ask.files(shop), ask.why_refused(shop)) == ("", [], "")
