"""The commit at which a line was written: by the journal, or else by `git blame`."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from session_close.flows.check.snapshots import NOW, Snapshots
from session_close.memory import bullet
from session_close.memory.document import Document
from session_close.reconcile.write_history import WriteHistory

_COMMIT_ID = re.compile(r"[0-9a-f]{40,64}")
_BLAMED_LINE = re.compile(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+)")
_LATE_AFTER_SECONDS = 3600


class _Close(NamedTuple):
    at: float
    head: str = ""  # the commit that was checked out, if that is known
    had_uncommitted: bool = False
    session_end: float = 0.0


class LineDates:
    """Finds the commits at which lines were written. Without a `history`, only tracked files can be dated."""

    def __init__(self, snapshots: Snapshots, project_key: str, history: WriteHistory | None) -> None:
        self._snapshots = snapshots
        self._closes = _closes_by_line(project_key, history) if history else {}
        self._commits: dict[_Close, list[str]] = {}
        self._blames: dict[str, dict[int, str]] = {}

    def commits_of(self, document: Document, text: str, number: int) -> list[str]:
        """List the commits that show the code as a statement, or else line `number` (from 0) of its file, knew it."""
        close = self._closes.get(bullet.key(text))
        if close:
            if close not in self._commits:
                self._commits[close] = self._commits_of_close(close)
            if self._commits[close]:
                return self._commits[close]

        if document.path not in self._blames:
            self._blames[document.path] = _by_our_lines(document, self._blame(document.path))
        blamed = self._blames[document.path]
        return [blamed[number]] if number in blamed else []

    def _commits_of_close(self, close: _Close) -> list[str]:
        git = self._snapshots.git
        if self._has_commit(close.head):
            commits = [close.head]
        else:
            # A commit can be lost to a rebase, or be on another machine. Then the one of that time stands for it.
            commits = self._commit_at(close.at, "HEAD")
        if commits and close.had_uncommitted:
            # The work that was uncommitted at the close is in the next commit, which git lists last.
            later = git("rev-list", "--ancestry-path", "--topo-order", f"{commits[0]}..HEAD").split()
            commits += later[-1:]
        # A session that is closed late, as in a catch-up, speaks of the code as it was then.
        is_late = close.session_end and close.at - close.session_end > _LATE_AFTER_SECONDS
        if commits and is_late:
            commits += self._commit_at(close.session_end, commits[0])
        return list(dict.fromkeys(commits))

    def _has_commit(self, commit: str) -> bool:
        if not _COMMIT_ID.fullmatch(commit):
            return False
        found = self._snapshots.git("rev-parse", "-q", "--verify", f"{commit}^{{commit}}")
        return bool(found)

    def _commit_at(self, time: float, start: str) -> list[str]:
        """Find the last commit up to `start` that was made by `time`. The list is empty if there is none."""
        output = self._snapshots.git("rev-list", "-1", "--first-parent", f"--before=@{time:.0f} +0000", start)
        return output.split()

    def _blame(self, path: str) -> dict[int, str]:
        real_path = Path(os.path.realpath(path))
        if not real_path.is_relative_to(self._snapshots.folder):
            return {}
        commits = self._blame_as(real_path, real_path)
        if commits and NOW not in commits.values():
            return commits
        # Git follows a line to a topic file, `<stem>/<topic>.md`, only once the move is committed.
        main_file = Path(f"{real_path.parent}.md")
        for number, commit in self._blame_as(real_path, main_file).items():
            if commits.get(number, NOW) == NOW:
                commits[number] = commit
        return commits

    def _blame_as(self, path: Path, tracked: Path) -> dict[int, str]:
        """Blame a file's lines as if they stood in `tracked`."""
        if not tracked.is_relative_to(self._snapshots.folder):
            return {}
        relative = tracked.relative_to(self._snapshots.folder).as_posix()
        if relative not in self._snapshots.paths_ending(relative, "HEAD"):
            return {}
        # A line that was only moved or indented keeps its age. The user's list of commits to skip may not exist here.
        options = ["-w", "-M", "-C", "--no-textconv", "--no-ignore-revs-file"]
        if path != tracked:
            options += ["--contents", str(path)]
        output = self._snapshots.git("blame", "--porcelain", *options, "--", relative)
        commits = {}
        for commit, number in _BLAMED_LINE.findall(output):
            is_uncommitted = not commit.strip("0")
            commits[int(number) - 1] = NOW if is_uncommitted else commit
        return commits


def _by_our_lines(document: Document, by_git_line: dict[int, str]) -> dict[int, str]:
    """Renumber git's lines as ours. For git, a carriage return alone does not end a line."""
    commits = {}
    git_line = 0
    for number, line in enumerate(document.lines):
        if git_line in by_git_line:
            commits[number] = by_git_line[git_line]
        if line.endswith("\n"):
            git_line += 1
    return commits


def _closes_by_line(project_key: str, history: WriteHistory) -> dict[str, _Close]:
    """Map the key of each line that we wrote to the close that wrote it."""
    closes = {}
    for write, change in history.applied:
        if change.op not in ("add", "revise", "merge") or not change.after or change.is_verbatim:
            continue
        close = _Close(write.at, write.head)
        for closed in write.sessions:
            if closed.source == change.source:
                head = closed.heads.get(project_key, write.head)
                close = _Close(write.at, head, closed.had_uncommitted, session_end=closed.source.at)
        closes[bullet.key(change.after)] = close
    return closes
