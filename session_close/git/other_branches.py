"""What the branches that are not checked out hold of a tracked file."""

from pathlib import Path

from session_close.git import checkout
from session_close.git.branches import LOCAL, Branches
from session_close.git.merges import Merges
from session_close.git.run import PATIENT, git_output


def has_its_own_copy(file: Path, branch: str) -> bool:
    """Whether a branch that is still open has committed a file otherwise than the one that is checked out."""
    repository = checkout.find(file)
    if repository is None or repository.branch() == branch:
        return False
    branches = Branches(repository.top, PATIENT)
    if branch not in branches.local:
        return False
    if branches.current == branches.default and Merges(branches).of_branch(branch):
        return False
    return bool(_ask(file, "diff-tree", "-r", "--name-only", LOCAL + branch, "HEAD"))


def that_changed(file: Path, line: str, *, since: float) -> str:
    """Name a branch on which a line was added or removed since a time, by a commit that the checkout lacks."""
    recent = f"--since=@{int(since) - 1} +0000"
    return _ask(file, "log", "-1", "--format=%S", f"-S{line}", recent, "--branches", "--not", "HEAD")


def head_ever_had(file: Path, line: str) -> bool:
    return bool(_ask(file, "log", "-1", "--format=%H", f"-S{line}", "HEAD"))


def _ask(file: Path, command: str, *arguments: str) -> str:
    repository = checkout.find(file)
    if repository is None:
        return ""
    path = f":(literal){file.relative_to(repository.top).as_posix()}"
    return git_output(repository.top, command, "--no-textconv", *arguments, "--", path, timeout=PATIENT)
