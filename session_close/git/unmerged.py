"""The versions of the files that git merged, or could not: from the index or, once committed, from history."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from session_close.base import fs
from session_close.git import ask
from session_close.git.checkout import Checkout
from session_close.git.run import PATIENT, git_output, git_rows, run_git
from session_close.git.snapshots import blame

# A rebase or cherry-pick names the commit that it was applying.
_APPLIED_COMMIT = r">{7,} ([0-9a-f]{7,64}) \("
_REBASED_ONTO = r"\(finish\): \S+ onto ([0-9a-f]+)$"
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
    applied = re.match(_APPLIED_COMMIT, marker)
    ancestor = ""
    if len(parents) > 1:
        ancestor = ask.merge_base(path.parent, *parents)
    elif applied:
        ancestor = ask.commit(path.parent, f"{applied[1]}^")
    elif parents:
        return _base_of_squash(path, parents[0], marker.lstrip(">").strip())
    if not ancestor:
        return None
    return _content(path, ancestor) or b""


def _base_of_squash(path: Path, parent: str, branch: str) -> bytes | None:
    """A squash leaves only its branch's name, in the marker."""
    ancestor = ask.merge_base(path.parent, parent, branch)
    base = _content(path, ancestor) if ancestor else None
    # If our side has changed nothing since, the branch has moved on, and this is not the ancestor that conflicted.
    return None if base == _content(path, parent) else base


def joins(repository: Checkout, paths: Sequence[str]) -> Iterator[Join]:
    """Find the merge that is under way, and the latest merges of these paths and rebases that led to the checkout."""
    top = repository.top
    is_rebasing = any((repository.own / name).is_dir() for name in ("rebase-merge", "rebase-apply"))
    picked = ask.commit(top, "REBASE_HEAD" if is_rebasing else "CHERRY_PICK_HEAD")
    if picked:
        yield Join(f"{picked}^", "HEAD", picked, "")

    sides = []
    squashed = re.search(rb"(?m)^commit ([0-9a-f]+)", fs.read_bytes(repository.own / "SQUASH_MSG") or b"")
    merging = squashed[1].decode() if squashed else ask.commit(top, "MERGE_HEAD")
    if merging:
        sides.append(("HEAD", merging, ""))
    merges = ("log", "--merges", "--full-history", _LATEST_JOINS, "--format=%H%x00%P", "--", *paths)
    for result, parents in git_rows(top, *merges, timeout=PATIENT):
        ours, theirs, *_ = parents.split()
        sides.append((ours, theirs, result))
    for ours, theirs, result in (*sides, *_rebases(top)):
        base = ask.merge_base(top, ours, theirs)
        if base:
            yield Join(base, ours, theirs, result)


def _rebases(top: Path) -> Iterator[tuple[str, str, str]]:
    """A rebase rewrites or drops its side's commits, so only this clone's reflog still knows them."""
    finished = ("--walk-reflogs", "--branches", "--fixed-strings", "--grep-reflog=(finish): ", _LATEST_JOINS)
    for result, entry, subject in git_rows(top, "log", *finished, "--format=%H%x00%gD%x00%gs", timeout=PATIENT):
        onto = re.search(_REBASED_ONTO, subject)
        branch, _, number = entry.removesuffix("}").rpartition("@{")
        if onto and number.isdigit() and ask.is_ancestor(top, result, "HEAD"):
            yield onto[1], f"{branch}@{{{int(number) + 1}}}", result


def _content(path: Path, revision: str) -> bytes | None:
    # --filters gives it the line ends that a checkout would.
    result = run_git(path.parent, "cat-file", "--filters", f"{revision}:./{path.name}", timeout=PATIENT)
    return result.stdout if result.ok else None
