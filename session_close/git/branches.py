"""A repository's branches, and which of them is the default."""

from functools import cached_property
from pathlib import Path

from msgspec import Struct

from session_close.git.run import QUICK, git_output, git_rows
from session_close.model.project import TRUNKS

LOCAL = "refs/heads/"
REMOTE = "refs/remotes/origin/"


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
