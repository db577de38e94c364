import subprocess
import time

import pytest

from session_close.git.branches import Branches, Merges
from session_close.git.repository import Repository
from session_close.model.project import Project
from tests.kit import commit, git


@pytest.fixture(params=["files", "reftable"])
def repo(request, home):
    folder = home / "shop"
    folder.mkdir()
    options = ["--ref-format=reftable"] if request.param == "reftable" else []
    try:
        git(folder, "init", *options)
    except subprocess.CalledProcessError:
        pytest.skip("reftable needs git 2.45")
    commit(folder, "Start")
    return folder


def merges(folder):
    return Merges(Branches(folder))


def work(folder, branch, message="Retry uploads"):
    """Commit on a new branch, and go back to main."""
    git(folder, "checkout", "-b", branch)
    tip = commit(folder, message, {f"{message}.py": ""})
    git(folder, "checkout", "main")
    return tip


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("how", ["--ff-only", "--no-ff"])
def test_a_merge_is_found_under_its_own_name_only(repo, how, deleted):
    git(repo, "branch", "fix/retry")
    tip = work(repo, "fix/retry-2")
    git(repo, "merge", how, "--no-edit", "fix/retry-2")
    if deleted:
        git(repo, "branch", "-d", "fix/retry-2", "fix/retry")
    assert list(merges(repo).all()) == ["fix/retry-2"]
    assert merges(repo).includes("fix/retry-2", tip)


def test_a_branch_that_was_rebased_and_pushed_onto_main_is_merged(repo):
    tip = work(repo, "fix/retry")
    commit(repo, "Other work")
    git(repo, "rebase", "main", "fix/retry")
    git(repo, "push", ".", "fix/retry:main")
    assert merges(repo).includes("fix/retry", tip)


@pytest.mark.parametrize("catch_up", [["status"], ["merge", "main"], ["rebase", "main"], ["reset", "--hard", "main"]])
def test_a_branch_without_commits_is_open_however_it_caught_up(repo, catch_up):
    git(repo, "branch", "fix/retry")
    commit(repo, "Other work")
    git(repo, "checkout", "fix/retry")
    git(repo, *catch_up)
    assert merges(repo).all() == {}
    assert Repository(Project("", "", str(repo), "", "")).facts(0, 0).open_branches == ("fix/retry",)


def test_work_that_was_thrown_away_is_not_merged(repo):
    work(repo, "fix/retry")
    git(repo, "branch", "-f", "fix/retry", "main")
    assert merges(repo).all() == {}


@pytest.mark.parametrize("undo", [["reset", "--hard", "HEAD^"], ["revert", "--no-edit", "HEAD"]])
def test_a_merge_that_was_taken_back_does_not_count(repo, undo):
    work(repo, "fix/retry", "Retry uploads (#54)")
    git(repo, "merge", "fix/retry")
    git(repo, "branch", "-d", "fix/retry")
    git(repo, *undo)
    assert merges(repo).all() == {}


def test_a_pull_is_no_merge(repo, home):
    work(repo, "fix/retry")
    git(home, "clone", repo, "clone")
    clone = home / "clone"
    git(clone, "checkout", "fix/retry")
    tip = commit(clone, "Mine")
    git(repo, "checkout", "fix/retry")
    commit(repo, "Theirs")
    git(clone, "pull", "--no-rebase", "--no-edit")
    assert merges(clone).all() == {}
    assert not merges(clone).includes("fix/retry", tip)


@pytest.mark.parametrize("with_commit", [False, True])
def test_an_old_merge_says_nothing_of_a_new_branch_with_that_name(repo, with_commit):
    work(repo, "fix/retry")
    git(repo, "merge", "--no-ff", "--no-edit", "fix/retry")
    git(repo, "checkout", "-B", "fix/retry")
    if with_commit:
        commit(repo, "Second attempt")
    tip = git(repo, "rev-parse", "HEAD")
    assert merges(repo).all() == {}
    git(repo, "checkout", "main")
    git(repo, "branch", "-D", "fix/retry")
    assert not merges(repo).includes("fix/retry", tip)


def test_a_fetched_merge_counts_under_the_default_branch_that_origin_names(repo, home):
    work(repo, "fix/retry")
    git(repo, "checkout", "-b", "production")
    git(home, "clone", repo, "clone")
    git(repo, "merge", "--no-ff", "-m", "Merge pull request #54 from dev/fix/retry", "fix/retry")
    git(home / "clone", "fetch")
    assert Branches(home / "clone").default == "production"
    assert set(merges(home / "clone").all()) == {"#54", "fix/retry"}


def test_no_default_branch_is_guessed(repo):
    work(repo, "alpha")
    git(repo, "branch", "-m", "main", "production")
    assert Branches(repo).default == ""
    assert merges(repo).all() == {}


def test_a_session_that_makes_the_root_commit_has_its_files_and_dependencies(home):
    git(home, "init", "shop")
    commit(home / "shop", "Start", {"requirements.txt": "flask==3.1\n"})
    facts = Repository(Project("", "", str(home / "shop"), "", "")).facts(time.time(), time.time())
    assert [file.path for file in facts.changed] == ["requirements.txt"]
    assert [str(found) for found in facts.dependencies] == ["requirements.txt: added flask 3.1"]


def test_a_branch_whose_merge_commit_was_reverted_is_not_merged(repo):
    work(repo, "fix/retry")
    git(repo, "merge", "--no-ff", "--no-edit", "fix/retry")
    git(repo, "revert", "--no-edit", "-m", "1", "HEAD")
    assert merges(repo).all() == {}


def test_a_new_branch_at_the_tip_of_an_old_one_of_its_name_is_open(repo):
    work(repo, "fix/retry")
    git(repo, "merge", "fix/retry")
    git(repo, "branch", "-d", "fix/retry")
    git(repo, "switch", "-c", "fix/retry")
    assert merges(repo).all() == {}
