"""The versions of the files that git merged, or could not: from the index or, once committed, from history."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from session_close.base import fs
from session_close.git.checkout import Checkout
from session_close.git.run import PATIENT, git_output, git_rows, run_git
from session_close.git.snapshots import blame

# A rebase or cherry-pick names the commit that it was applying.
_APPLIED_COMMIT = re.compile(r">{7,} ([0-9a-f]{7,64}) \(")
_REBASED_ONTO = re.compile(r"\(finish\): \S+ onto ([0-9a-f]+)$")
_LATEST_JOINS = "--max-count=20"


class Stages(NamedTuple):
    base: bytes  # empty if both sides added the file
    ours: bytes
    theirs: bytes


class Join(NamedTuple):
    """The commits of a merge, or of a rebase taken as one."""

    base: str
    ours: str
    theirs: str
    result: str  # empty while it is under way


def stages(path: Path) -> Stages | None:
    """Read a file's versions while a merge, rebase or cherry-pick has stopped at it."""
    ours = _content(path, ":2")
    theirs = _content(path, ":3")
    if ours is None or theirs is None:
        return None
    return Stages(_content(path, ":1") or b"", ours, theirs)


def as_git_left_it(path: Path) -> bytes | None:
    """Read a file as it was when git stopped, markers and all. None if git, as before 2.34, has not kept that."""
    return _content(path, "AUTO_MERGE")


def committed_base(path: Path, closing_markers: dict[int, str]) -> bytes | None:
    """Find the ancestor of the merge that left these markers, given by line number. None if git cannot tell."""
    authorship = blame(path)
    commits = {authorship[number].commit if number in authorship else "" for number in closing_markers}
    if len(commits) != 1 or "" in commits:
        return None
    parents = git_output(path.parent, "rev-parse", f"{commits.pop()}^@").split()
    marker = next(iter(closing_markers.values()))
    applied = _APPLIED_COMMIT.match(marker)
    ancestor = ""
    if len(parents) > 1:
        ancestor = git_output(path.parent, "merge-base", *parents, timeout=PATIENT)
    elif applied:
        ancestor = git_output(path.parent, "rev-parse", "--verify", "--quiet", f"{applied[1]}^")
    elif parents:
        return _base_of_squash(path, parents[0], marker.lstrip(">").strip())
    if not ancestor:
        return None
    return _content(path, ancestor) or b""


def _base_of_squash(path: Path, parent: str, branch: str) -> bytes | None:
    """A squash leaves only its branch's name, in the marker."""
    ancestor = git_output(path.parent, "merge-base", "--end-of-options", parent, branch, timeout=PATIENT)
    base = _content(path, ancestor) if ancestor else None
    # If our side has changed nothing since, the branch has moved on, and this is not the ancestor that conflicted.
    return None if base == _content(path, parent) else base


def joins(repository: Checkout, paths: Sequence[str]) -> Iterator[Join]:
    """Find the merge that is under way, and the latest merges of these paths and rebases that led to the checkout."""
    top = repository.top
    is_rebasing = any((repository.own / name).is_dir() for name in ("rebase-merge", "rebase-apply"))
    picked = git_output(top, "rev-parse", "-q", "--verify", "REBASE_HEAD" if is_rebasing else "CHERRY_PICK_HEAD")
    if picked:
        yield Join(f"{picked}^", "HEAD", picked, "")

    sides = []
    squashed = re.search(rb"(?m)^commit ([0-9a-f]+)", fs.read_bytes(repository.own / "SQUASH_MSG") or b"")
    merging = squashed[1].decode() if squashed else git_output(top, "rev-parse", "-q", "--verify", "MERGE_HEAD")
    if merging:
        sides.append(("HEAD", merging, ""))
    merges = ("log", "--merges", "--full-history", _LATEST_JOINS, "--format=%H%x00%P", "--", *paths)
    for result, parents in git_rows(top, *merges, timeout=PATIENT):
        ours, theirs, *_ = parents.split()
        sides.append((ours, theirs, result))
    for ours, theirs, result in (*sides, *_rebases(top)):
        base = git_output(top, "merge-base", ours, theirs, timeout=PATIENT)
        if base:
            yield Join(base, ours, theirs, result)


def _rebases(top: Path) -> Iterator[tuple[str, str, str]]:
    """A rebase rewrites or drops its side's commits, so only this clone's reflog still knows them."""
    finished = ("--walk-reflogs", "--branches", "--fixed-strings", "--grep-reflog=(finish): ", _LATEST_JOINS)
    for result, entry, subject in git_rows(top, "log", *finished, "--format=%H%x00%gD%x00%gs", timeout=PATIENT):
        onto = _REBASED_ONTO.search(subject)
        branch, _, number = entry.removesuffix("}").rpartition("@{")
        if onto and number.isdigit() and run_git(top, "merge-base", "--is-ancestor", result, "HEAD").ok:
            yield onto[1], f"{branch}@{{{int(number) + 1}}}", result


def blobs(top: Path, commit: str, paths: Sequence[str], limit: int) -> dict[str, str]:
    """List the id of each file that a commit has at or below these paths, unless it has over `limit` bytes."""
    found = {}
    for entry in run_git(top, "ls-tree", "-r", "-l", "-z", commit, "--", *paths, timeout=PATIENT).output.split("\0"):
        fields, _, name = entry.partition("\t")
        if name and fields.split()[3].isdigit() and int(fields.split()[3]) <= limit:
            found[name] = fields.split()[2]
    return found


def blob(top: Path, blob_id: str) -> bytes | None:
    result = run_git(top, "cat-file", "blob", blob_id, timeout=PATIENT)
    return result.stdout if result.ok else None


def was_touched_since(path: Path, line: str, commit: str) -> bool:
    """Whether a later commit removed a line from a file, or put it back."""
    search = ("log", "-1", "--format=%H", "--no-textconv", f"-S{line}", f"{commit}..HEAD")
    return bool(git_output(path.parent, *search, "--", f":(literal){path.name}", timeout=PATIENT))


def _content(path: Path, revision: str) -> bytes | None:
    # --filters gives it the line ends that a checkout would.
    result = run_git(path.parent, "cat-file", "--filters", f"{revision}:./{path.name}", timeout=PATIENT)
    return result.stdout if result.ok else None
