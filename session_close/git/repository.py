"""What git says about a session's own time span, plus uncommitted work. Local only: nothing is fetched."""

import os
import re
from functools import cached_property
from pathlib import Path

from session_close.git import checkout, dependencies
from session_close.git.run import GIT_ENVIRONMENT, GIT_OPTIONS
from session_close.model.project import Commit, FileChange, GitFacts, Project
from session_close.redact import redact
from session_close.text import printable

# Clocks differ a little, and the last commit often comes just after the last message.
_BEFORE, _AFTER = 60, 300
_MOST_COMMITS, _MOST_MERGES = 100, 2000
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
_MERGED_NUMBER = re.compile(r"^Merged? (?:pull request|PR) #?(\d+)|^Merge #(\d+)|\(#(\d+)\)$", re.IGNORECASE)
_MERGED_BRANCH = re.compile(r"^Merge (?:pull request #\d+ from [^/\s]+/(\S+)|branch '([^']+)'(?! of ))")


class Repository:
    """Every answer is empty for a folder without git, or a machine without it."""

    def __init__(self, project: Project) -> None:
        self.folder = project.checkout or project.root
        self.found = checkout.find(Path(self.folder)) if self.folder else None

    def facts(self, started: float, ended: float, branch: str = "") -> GitFacts:
        """`branch` is the session's, which the checkout may have left since."""
        head = self._run("rev-parse", "--verify", "--quiet", "HEAD")
        uncommitted = self._uncommitted()
        if not head:
            return GitFacts(uncommitted=uncommitted)
        tips = ["HEAD", *([f"refs/heads/{branch}"] if branch in self._branches else [])]
        commits = self._commits(tips, started, ended) if started else ()
        spans: list[tuple[str, ...]] = [("HEAD",)] if uncommitted else []
        if commits and (base := self._run("rev-parse", "--verify", "--quiet", f"{commits[0].sha}^")):
            spans.insert(0, (base, commits[-1].sha))
        changed = [(span, change) for span in spans for change in self._changed(span)]
        patches = []
        for span in spans:
            if manifests := [c.path for own, c in changed if own == span and dependencies.is_manifest(c.path)]:
                prefixes = ("--src-prefix=a/", "--dst-prefix=b/")
                patches.append(self._run(*_DIFF, *prefixes, "-U40", *span, "--", *manifests[:20]))
        return GitFacts(
            branch=next((name for name, (current, _) in self._branches.items() if current), ""),
            head=head,
            default_branch=self._default,
            open_branches=self._open_branches(),
            commits=commits,
            tags=tuple(
                name
                for kind, name, at, *_ in self._refs
                if kind == "tags" and started and started - _BEFORE <= at <= ended + _AFTER
            ),
            uncommitted=uncommitted,
            changed=tuple(change for _, change in changed),
            dependencies=tuple(found for patch in patches for found in dependencies.changes(redact(patch))),
        )

    def merges(self) -> dict[str, str]:
        """Each merged pull request ("#54") and branch, with the line of history that shows it."""
        found: dict[str, str] = {}
        for line in self._run("log", f"-{_MOST_MERGES}", "--format=%h %s", *self._mainline, "--").split("\n"):
            subject = line.partition(" ")[2]
            if not subject.startswith("Revert") and (number := _MERGED_NUMBER.search(subject)):
                found.setdefault("#" + "".join(number.groups("")), _clean(line))
            if named := _MERGED_BRANCH.match(subject):
                found.setdefault("".join(named.groups("")), _clean(line))
        for name in self._branches:
            if name in self._unmerged or name == self._default:
                found.pop(name, None)
            elif name not in found and self.found and not self.found.is_unused(name):
                found[name] = f"{name} is merged into {self._default}"
        return found

    def _run(self, *arguments: str) -> str:
        if not self.found:
            return ""
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # or GitPython fails at import where git is missing
        import git

        command = ["git", *GIT_OPTIONS, *arguments]
        try:
            output = git.Git(self.folder).execute(command, env=GIT_ENVIRONMENT, stdout_as_string=False)
        except (git.GitError, OSError):
            return ""
        return bytes(output).decode("utf-8", "replace")

    @cached_property
    def _refs(self) -> list[tuple[str, str, int, bool, str, str]]:
        """Kind, name, time, whether it is checked out here, its worktree, and what it points at if symbolic."""
        fields = "%(refname)%00%(creatordate:unix)%00%(HEAD)%00%(worktreepath)%00%(symref)"
        places = ("refs/heads", "refs/tags", *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")))
        refs = []
        for line in filter(None, self._run("for-each-ref", f"--format={fields}", *places).split("\n")):
            ref, at, current, worktree, target = line.split("\0")
            _, kind, name = ref.split("/", 2)
            refs.append((kind, _clean(name), int(at or 0), current == "*", worktree, target))
        return refs

    @cached_property
    def _branches(self) -> dict[str, tuple[bool, str]]:
        return {name: (current, worktree) for kind, name, _, current, worktree, _ in self._refs if kind == "heads"}

    @cached_property
    def _default(self) -> str:
        announced = [target.removeprefix("refs/remotes/origin/") for *_, target in self._refs if target]
        names = (*announced, "main", "master", "trunk", "develop", *self._branches)
        return next((name for name in names if name in self._branches), "")

    @cached_property
    def _mainline(self) -> list[str]:
        """A merge counts once it has been fetched, even if the local default branch is behind."""
        fetched = any(kind == "remotes" and name == f"origin/{self._default}" for kind, name, *_ in self._refs)
        local = f"refs/heads/{self._default}" if self._default else "HEAD"
        return [local, *([f"refs/remotes/origin/{self._default}"] if fetched else [])]

    @cached_property
    def _unmerged(self) -> list[str]:
        if len(self._branches) < 2:
            return []
        filters = (f"--no-merged={ref}" for ref in self._mainline)
        listed = self._run(
            "for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", *filters, "refs/heads"
        )
        return _clean(listed).split()

    def _open_branches(self) -> tuple[str, ...]:
        """A branch that is checked out and has no commit yet is open too, though git calls it merged."""
        others = (name for name, (_, worktree) in self._branches.items() if worktree and name != self._default)
        return (
            *self._unmerged,
            *(name for name in others if name not in self._unmerged and self.found and self.found.is_unused(name)),
        )

    def _commits(self, tips: list[str], started: float, ended: float) -> tuple[Commit, ...]:
        span = (f"--since=@{int(started - _BEFORE)} +0000", f"--until=@{int(ended + _AFTER)} +0000")
        log = self._run("log", "-z", f"-{_MOST_COMMITS}", "--format=%H %ct %B", *span, *tips, "--")
        entries = (entry.split(" ", 2) for entry in log.split("\0") if entry)
        return tuple(Commit(sha, float(at), _clean(message).strip()[:1500]) for sha, at, message in entries)[::-1]

    def _uncommitted(self) -> tuple[str, ...]:
        entries = self._run("status", "--porcelain", "-z", "--no-renames").split("\0")
        return tuple(_clean(entry[3:]) for entry in entries if entry)

    def _changed(self, span: tuple[str, ...]) -> list[FileChange]:
        rows = (row.split("\t", 2) for row in self._run(*_DIFF, "--numstat", "-z", *span, "--").split("\0") if row)
        return [
            FileChange(_clean(path), int(plus.strip("-") or 0), int(minus.strip("-") or 0))
            for plus, minus, path in rows
        ]


def _clean(text: str) -> str:
    return printable(redact(text))
