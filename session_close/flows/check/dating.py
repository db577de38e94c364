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


class _Close(NamedTuple):
    at: float
    head: str = ""  # the commit that was checked out, if that is known
    had_uncommitted: bool = False


class LineDates:
    """Without a `history`, as where there is no store, only tracked files can be dated."""

    def __init__(self, snapshots: Snapshots, project_key: str, history: WriteHistory | None) -> None:
        self._snapshots = snapshots
        self._closes = _closes_by_line(project_key, history) if history else {}
        self._commits: dict[_Close, list[str]] = {}
        self._blames: dict[str, dict[int, str]] = {}

    def commits_of(self, document: Document, text: str, number: int) -> list[str]:
        """List the commits that show the code as a statement, or else line `number` (from 0) of its file, knew it."""
        close = self._closes.get(bullet.key(text))
        if close and close not in self._commits:
            self._commits[close] = self._commits_of_close(close)
        if close and self._commits[close]:
            return self._commits[close]
        if document.path not in self._blames:
            self._blames[document.path] = self._blame(document.path)
        blamed = self._blames[document.path]
        return [blamed[number]] if number in blamed else []

    def _commits_of_close(self, close: _Close) -> list[str]:
        git = self._snapshots.git
        if _COMMIT_ID.fullmatch(close.head) and git("rev-parse", "-q", "--verify", f"{close.head}^{{commit}}"):
            commits = [close.head]
        else:
            # A commit can be lost to a rebase, or be on another machine. Then the one of that time stands for it.
            commits = git("rev-list", "-1", "--first-parent", f"--before=@{close.at:.0f} +0000", "HEAD").split()
        if commits and close.had_uncommitted:
            commits += git("rev-list", "--ancestry-path", "--topo-order", f"{commits[0]}..HEAD").split()[-1:]
        return commits

    def _blame(self, path: str) -> dict[int, str]:
        real_path = Path(os.path.realpath(path))
        if not real_path.is_relative_to(self._snapshots.folder):
            return {}
        relative = real_path.relative_to(self._snapshots.folder).as_posix()
        if relative not in self._snapshots.paths_ending(relative, "HEAD"):
            return {}
        # A line that was only moved or indented keeps its age. The user's list of commits to skip may not exist here.
        options = ("-w", "-M", "-C", "--no-textconv", "--no-ignore-revs-file")
        output = self._snapshots.git("blame", "--porcelain", *options, "--", relative)
        commits = {}
        for commit, number in _BLAMED_LINE.findall(output):
            commits[int(number) - 1] = commit if commit.strip("0") else NOW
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
                close = _Close(write.at, closed.heads.get(project_key, write.head), closed.had_uncommitted)
        closes[bullet.key(change.after)] = close
    return closes
