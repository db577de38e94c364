"""The versions of a file that git could not merge: from the index or, once markers are committed, from history."""

import re
from pathlib import Path
from typing import NamedTuple

from session_close.git.blame import blame
from session_close.git.run import PATIENT, git_output, run_git

# A rebase or cherry-pick names the commit that it was applying.
_APPLIED_COMMIT = re.compile(r">{7,} ([0-9a-f]{7,64}) \(")


class Stages(NamedTuple):
    base: bytes  # empty if both sides added the file
    ours: bytes
    theirs: bytes


def stages(path: Path) -> Stages | None:
    """Read a file's versions while a merge, rebase or cherry-pick has stopped at it."""
    ours = _content(path, ":2")
    theirs = _content(path, ":3")
    if ours is None or theirs is None:
        return None
    return Stages(_content(path, ":1") or b"", ours, theirs)


def committed_base(path: Path, closing_markers: dict[int, str]) -> bytes | None:
    """Find the ancestor of the merge that left these markers, given by line number. None if git cannot tell."""
    authorship = blame(path)
    commits = {authorship[number].commit if number in authorship else "" for number in closing_markers}
    if len(commits) != 1 or "" in commits:
        return None
    parents = git_output(path.parent, "rev-parse", f"{commits.pop()}^@").split()
    applied = _APPLIED_COMMIT.match(next(iter(closing_markers.values())))
    ancestor = ""
    if len(parents) > 1:
        ancestor = git_output(path.parent, "merge-base", *parents, timeout=PATIENT)
    elif applied:
        ancestor = git_output(path.parent, "rev-parse", "--verify", "--quiet", f"{applied[1]}^")
    if not ancestor:
        return None
    return _content(path, ancestor) or b""


def _content(path: Path, revision: str) -> bytes | None:
    # --filters gives it the line ends that a checkout would.
    result = run_git(path.parent, "cat-file", "--filters", f"{revision}:./{path.name}", timeout=PATIENT)
    return result.stdout if result.ok else None
