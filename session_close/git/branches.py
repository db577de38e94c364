"""A repository's branches: the default one, what is merged into it, and what the open ones hold of a file."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from session_close.git import ask, checkout
from session_close.git.run import PATIENT, QUICK, git_entries, git_output, git_rows, run_git
from session_close.model.project import TRUNKS

LOCAL = "refs/heads/"
REMOTE = "refs/remotes/origin/"
_MOST_COMMITS = 2000
_MOST_REFLOG_ENTRIES = 500
_MOST_PATHS = 200

_PULL_REQUEST_SUBJECTS = (
    r"(?i)^Merged? (?:pull request|PR) #?(\d+)",
    r"(?i)^Merge #(\d+)",
    r"\(#(\d+)\)$",
)
# A pull writes "Merge branch 'x' of URL", which is none of these.
_BRANCH_SUBJECTS = (
    r"^Merge pull request #\d+ from [^/\s]+/(?P<name>\S+)",
    r"^Merge branch '(?P<name>\S+)'(?: into '?(?P<into>[^\s']+)'?)?$",
    r"^Merge remote-tracking branch 'origin/(?P<name>\S+)'(?: into (?P<into>\S+))?$",
    r"^Merged in (?P<name>\S+) \(pull request #\d+\)",
)
_REVERT_SUBJECT = r'^Revert "(.+)"'
_FAST_FORWARD_ENTRY = r"^merge (?:origin/)?(\S+): Fast-forward"
_COMMIT_ENTRY = r"^(?:commit(?: \(amend\))?|cherry-pick|revert|am): "
_RENAME_ENTRY = r"^Branch: (?:renamed|copied) refs/heads/(\S+) to "


class Branch(Struct, frozen=True):
    ref: str
    worktree: str  # where it is checked out, if anywhere


class Branches:
    """The local branches and those fetched from origin, by name, the most recently changed first."""

    def __init__(self, folder: Path | str, timeout: float = QUICK) -> None:
        self.folder = folder
        self.timeout = timeout
        self.local: dict[str, Branch] = {}
        self.remote: dict[str, Branch] = {}
        self._announced = ""  # what origin calls its default branch

        fields = "--format=%(refname)%00%(symref)%00%(worktreepath)"
        rows = git_rows(folder, "for-each-ref", "--sort=-committerdate", fields, LOCAL, REMOTE, timeout=timeout)
        for row in rows:
            if len(row) == 3:  # a line break in a worktree's path makes a short row
                self._add(*row)

    def _add(self, ref: str, target: str, worktree: str) -> None:
        branch = Branch(ref, worktree)
        if ref == REMOTE + "HEAD":
            self._announced = target.removeprefix(REMOTE)
        elif ref.startswith(LOCAL):
            self.local[ref.removeprefix(LOCAL)] = branch
        else:
            self.remote[ref.removeprefix(REMOTE)] = branch

    def get(self, name: str) -> Branch | None:
        return self.local.get(name) or self.remote.get(name)

    @cached_property
    def default(self) -> str:
        """The branch that work is merged into. It is empty when nothing says which one that is."""
        for name in (self._announced, *TRUNKS):
            if self.get(name):
                return name
        configured = git_output(self.folder, "config", "init.defaultBranch", timeout=self.timeout)
        if self.get(configured):
            return configured
        if len(self.local) == 1:
            return next(iter(self.local))
        return ""

    @property
    def mainline(self) -> list[str]:
        """The default branch's refs. A merge counts once it is fetched, even if the local branch is behind."""
        copies = (self.local.get(self.default), self.remote.get(self.default))
        return [branch.ref for branch in copies if branch]

    def is_trunk(self, name: str) -> bool:
        return name == self.default or name in TRUNKS

    def is_in_a_trunk(self, commit: str) -> bool:
        refs = [one.ref for name, one in (*self.local.items(), *self.remote.items()) if self.is_trunk(name)]
        return any(ask.is_ancestor(self.folder, commit, ref, self.timeout) for ref in refs)

    def is_in_mainline(self, branch: Branch) -> bool:
        """Whether the default branch has all of its commits. That is also true of a branch that never had any."""
        return branch.ref in self._refs_in_mainline

    @cached_property
    def _refs_in_mainline(self) -> set[str]:
        if not self.mainline:
            return set()
        filters = [f"--merged={ref}" for ref in self.mainline]
        arguments = ("for-each-ref", "--format=%(refname)", *filters, LOCAL, REMOTE)
        listed = git_output(self.folder, *arguments, timeout=self.timeout)
        return set(listed.split("\n"))


class Merge(Struct, frozen=True):
    evidence: str  # the line of history that shows it; not redacted
    tip: str  # the newest commit that it brought in


class _Commit(Struct, frozen=True):
    sha: str
    short_sha: str
    parents: str
    authored: str  # with the subject, this identifies a commit through a rebase
    subject: str


class Merges:
    def __init__(self, branches: Branches) -> None:
        self.branches = branches

    def all(self) -> dict[str, str]:
        """Map each merged pull request ("#54") and branch to the line of history that shows it."""
        found = dict(self.pull_requests)
        for name in dict.fromkeys([*self._recorded, *self.branches.local]):
            merge = self.of_branch(name)
            if merge:
                found[name] = merge.evidence
        return found

    def of_branch(self, name: str) -> Merge | None:
        """Find the merge of a branch, which may have been deleted since. One that has moved on is open again."""
        if self.branches.is_trunk(name):
            return None
        branch = self.branches.get(name)
        if branch is None:
            return self._recorded.get(name)
        if not self.branches.is_in_mainline(branch):
            return None

        recorded = self._recorded.get(name)
        # A branch that goes beyond the recorded merge may be a new one with an old name.
        if recorded and self._is_ancestor(branch.ref, recorded.tip) and not self._is_just_begun(branch):
            return recorded
        # Reverting a merge leaves the branch's own commits in the history.
        was_taken_back = name in map(_merged_branch, self._reverted)
        if not was_taken_back and self._has_landed_commit(branch):
            return Merge(f"{name} is merged into {self.branches.default}", branch.ref)
        return None

    def squash_of(self, name: str, last_known: str) -> str:
        """Find the default branch's commit with a branch's whole patch, or with the last of its commits' patches."""
        folder = self.branches.folder
        branch = self.branches.get(name)
        tip = branch.ref if branch else last_known
        base = ask.merge_base(folder, tip, *self.branches.mainline) if tip and self.branches.mainline else ""
        paths = git_entries(folder, "diff", "-z", "--name-only", "--no-renames", base, tip, "--") if base else []
        if not paths:
            return ""

        def patch_ids(*arguments: str) -> dict[str, str]:
            options = ("-U0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--format=medium")
            literal = [f":(literal){path}" for path in paths[:_MOST_PATHS]]
            patches = run_git(folder, *arguments, *options, "--", *literal, timeout=PATIENT).stdout
            return dict(map(str.split, run_git(folder, "patch-id", stdin=patches, timeout=PATIENT).output.splitlines()))

        landed = patch_ids("log", f"-{_MOST_PATHS}", *self.branches.mainline, f"^{base}")
        standing = {commit.sha: f"{commit.short_sha} {commit.subject}" for commit in self._standing}
        for own in (patch_ids("diff", base, tip), patch_ids("log", f"{base}..{tip}")) if landed else ():
            evidence = [standing.get(landed.get(patch_id, ""), "") for patch_id in own]
            if evidence and all(evidence):
                return evidence[0]
        return ""

    def includes(self, name: str, commit: str) -> bool:
        """Whether a branch that once stood at `commit` has been merged with that work, or a later form of it."""
        merge = self.of_branch(name)
        if merge is None:
            return False
        if self._is_ancestor(commit, merge.tip):
            return True
        # If the commit is newer than the merge, the merge was of earlier work. If neither is, it was rebased.
        return self._is_ancestor(merge.tip, commit) is False

    @cached_property
    def pull_requests(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for commit in self._standing:
            if number := pull_request_of(commit.subject):
                found.setdefault(number, f"{commit.short_sha} {commit.subject}")
        return found

    @cached_property
    def _recorded(self) -> dict[str, Merge]:
        """The latest merge of each branch that a commit subject or the default branch's reflog names."""
        found: dict[str, Merge] = {}
        for commit in self._standing:
            name = _merged_branch(commit.subject)
            if name:
                tip = commit.parents.partition(" ")[2] or commit.sha
                found.setdefault(name, Merge(f"{commit.short_sha} {commit.subject}", tip))
        for name, merge in self._fast_forwards():
            found.setdefault(name, merge)
        return found

    def _fast_forwards(self) -> Iterator[tuple[str, Merge]]:
        default = self.branches.default
        if default not in self.branches.local:
            return
        # A reset can have taken the merge back.
        kept = {commit.sha for commit in self._standing}
        for entry, commit in self._reflog(LOCAL + default):
            merged = re.match(_FAST_FORWARD_ENTRY, entry)
            if merged and commit.sha in kept:
                yield merged[1], Merge(f"{merged[1]} is merged into {default}", commit.sha)

    def _is_just_begun(self, branch: Branch) -> bool:
        entries = [entry for entry, _ in self._reflog(branch.ref)]
        return entries in ([f"branch: Created from {start}"] for start in ("HEAD", self.branches.default))

    def _has_landed_commit(self, branch: Branch) -> bool:
        """Whether a commit that was made on the branch is now in the default branch."""
        landed = {(commit.authored, commit.subject) for commit in self._standing}
        for entry, commit in self._reflog(branch.ref):
            if entry.startswith("branch: Reset to "):
                return False  # it was started afresh, as by `git checkout -B`
            renamed = re.match(_RENAME_ENTRY, entry)
            if renamed and self.branches.is_trunk(renamed[1]):
                return False  # the older entries are the trunk's
            if re.match(_COMMIT_ENTRY, entry) and (commit.authored, commit.subject) in landed:
                return True
        return False

    @cached_property
    def _standing(self) -> list[_Commit]:
        """The default branch's latest commits, newest first, without reverts and what they took back."""
        commits = []
        reverted = set()
        for commit in self._latest:
            revert = re.match(_REVERT_SUBJECT, commit.subject)
            if revert:
                reverted.add(revert[1])
            # GitHub's revert quotes a pull request's title, which the squash has with its number.
            elif reverted.isdisjoint([commit.subject, re.sub(r" \(#\d+\)$", "", commit.subject)]):
                commits.append(commit)
        return commits

    @cached_property
    def _reverted(self) -> list[str]:
        """The subjects of the commits that were reverted."""
        reverts = [re.match(_REVERT_SUBJECT, commit.subject) for commit in self._latest]
        return [revert[1] for revert in reverts if revert]

    @cached_property
    def _latest(self) -> list[_Commit]:
        if not self.branches.mainline:
            return []
        return [commit for _, commit in self._log(f"-{_MOST_COMMITS}", *self.branches.mainline)]

    def _reflog(self, ref: str) -> list[tuple[str, _Commit]]:
        # Git is asked, because a reftable repository has no .git/logs to read.
        return self._log(f"-{_MOST_REFLOG_ENTRIES}", "--walk-reflogs", ref)

    def _log(self, *arguments: str) -> list[tuple[str, _Commit]]:
        """List commits, each with its reflog entry if it has one."""
        fields = "--format=%gs%x00%H%x00%h%x00%P%x00%at%x00%s"
        rows = git_rows(self.branches.folder, "log", fields, *arguments, "--", timeout=self.branches.timeout)
        return [(entry, _Commit(*rest)) for entry, *rest in rows]

    def _is_ancestor(self, older: str, newer: str) -> bool | None:
        return ask.is_ancestor(self.branches.folder, older, newer, self.branches.timeout)


def pull_request_of(subject: str) -> str:
    """Name the pull request, as "#54", that a commit of this subject merged."""
    return next((f"#{found[1]}" for pattern in _PULL_REQUEST_SUBJECTS if (found := re.search(pattern, subject))), "")


def _merged_branch(subject: str) -> str:
    for pattern in _BRANCH_SUBJECTS:
        found = re.match(pattern, subject)
        # Merging a branch's remote copy into the branch is a pull by hand.
        if found and found["name"] != found.groupdict().get("into"):
            return found["name"]
    return ""


def has_its_own_copy(file: Path, branch: str) -> bool:
    """Whether a branch that is still open has committed a file otherwise than the one that is checked out."""
    repository = checkout.find(file)
    if repository is None or repository.branch() == branch:
        return False
    branches = Branches(repository.top, PATIENT)
    if branch not in branches.local:
        return False
    if repository.branch() == branches.default and Merges(branches).of_branch(branch):
        return False
    return bool(_ask(file, "diff-tree", "-r", "--name-only", LOCAL + branch, "HEAD"))


def that_changed(file: Path, line: str, *, since: float) -> str:
    """Name a branch on which a line was added or removed since a time, by a commit that the checkout lacks."""
    recent = f"--since=@{int(since) - 1} +0000"
    return _ask(file, "log", "-1", "--format=%S", f"-S{line}", recent, "--branches", "--not", "HEAD")


def changed_here(file: Path, line: str, after: str = "") -> bool:
    """Whether one of the checkout's commits, or of those after a commit, added a line to a file or removed it."""
    return bool(_ask(file, "log", "-1", "--format=%H", f"-S{line}", f"{after}..HEAD" if after else "HEAD"))


def _ask(file: Path, command: str, *arguments: str) -> str:
    file = Path(os.path.realpath(file))
    repository = checkout.find(file)
    if repository is None:
        return ""
    path = f":(literal){file.relative_to(repository.top).as_posix()}"
    return git_output(repository.top, command, "--no-textconv", *arguments, "--", path, timeout=PATIENT)
