import os

import pytest

from session_close.git import ask, checkout
from session_close.git.run import NOT_RUN, git_output, run_git
from tests.kit import commit, git, repository


def test_a_result_has_the_status_and_both_streams(shop):
    failed = run_git(shop, "rev-parse", "--verify", "nothing")
    assert (failed.status, failed.output) == (128, "")
    assert "Needed a single revision" in failed.stderr
    assert run_git(shop, "stripspace", stdin=b"  caf\xe9  \n\n\n").stdout == b"  caf\xe9\n"


def test_a_slow_or_missing_git_is_a_result(shop, home, monkeypatch):
    slow = run_git(shop, "-c", "alias.wait=!sleep 1", "wait", timeout=0.1)
    assert (slow.status, slow.stderr) == (NOT_RUN, "git gave no answer within 0.1 seconds")
    monkeypatch.setenv("PATH", str(home))
    assert run_git(shop, "status").status == NOT_RUN


def test_the_callers_repository_is_not_inherited(shop, home, monkeypatch):
    other = repository(home / "other")
    commit(other, "Elsewhere", {"other.py": ""})
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(other))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other / ".git" / "index"))
    assert git_output(shop, "log", "--format=%s") == "Start"
    assert git_output(shop, "ls-files") == "README.md"


def test_a_refusal_names_its_way_out(shop, monkeypatch):
    assert ask.why_refused(shop) == ""
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert ask.why_refused(shop).endswith(f"safe.directory {shop}")


def test_worktrees_with_relative_paths_are_found(shop, home):
    git(shop, "worktree", "add", "-b", "fix/retry", home / "retry")
    # What `git worktree add --relative-paths` writes.
    (home / "retry" / ".git").write_text("gitdir: ../shop/.git/worktrees/retry\n")
    (shop / ".git/worktrees/retry/gitdir").write_text("../../../../retry/.git\n")
    found = checkout.find(home / "retry" / "src")
    assert (found.root, found.branch()) == (shop, "fix/retry")
    assert found.worktrees() == [shop, home / "retry"]


def test_a_submodule_and_its_worktree_share_a_root_below_the_superproject(shop, home):
    library = repository(home / "library")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/library")
    git(shop / "vendor/library", "worktree", "add", home / "patch")
    found = checkout.find(home / "patch")
    assert found.root == shop / "vendor/library"
    assert found.superproject().root == shop
    assert checkout.find(repository(shop / "nested")).superproject() is None


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_place_of_a_git_file_is_not_read(home):
    (home / "notes").mkdir()
    os.mkfifo(home / "notes" / ".git")
    assert checkout.find(home / "notes") is None
