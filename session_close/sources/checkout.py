"""Which repository a folder belongs to, read from its .git files. Light enough for a hook."""

import os
import re
from pathlib import Path
from typing import NamedTuple

# Reading a repository must not take its locks, prompt, fetch or start its file monitor.
GIT_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
GIT_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "log.showSignature=false")


class Checkout(NamedTuple):
    root: Path  # the main checkout, which all of its worktrees share
    top: Path  # this worktree
    common: Path  # the shared git folder

    def remote(self) -> str:
        """Where it was cloned from: host and path without scheme or credentials, or a local path."""
        found = re.search(r'\[remote "origin"\][^\[]*?\burl\s*=\s*(.+)', _text(self.common / "config"))
        url = found[1].strip().removesuffix("/").removesuffix(".git").removesuffix("/") if found else ""
        if not url or os.path.isabs(url := url.removeprefix("file://")):
            return url and os.path.realpath(url)
        if url.startswith("."):
            return os.path.realpath(self.root / url)
        return url.split("://")[-1].rpartition("@")[2].split("?")[0].replace(":", "/").lower()

    def is_unused(self, branch: str) -> bool:
        """Whether a branch was created and never moved. Git calls such a branch merged."""
        return len(_text(self.common / "logs" / "refs" / "heads" / branch).splitlines()) == 1

    def worktrees(self) -> list[Path]:
        linked = (_text(file) for file in (self.common / "worktrees").glob("*/gitdir"))
        return [self.root, *(Path(path).parent for path in linked if path)]


def find(path: Path) -> Checkout | None:
    """A repository at the home folder holds dotfiles, and does not own everything below it."""
    start, home = Path(os.path.realpath(path)), Path(os.path.realpath(Path.home()))
    for top in (start, *start.parents):
        marker = top / ".git"
        if top == home and top != start:
            return None
        if os.path.isfile(marker / "HEAD"):
            return Checkout(top, top, marker)
        if (link := _text(marker)).startswith("gitdir:"):
            own = Path(os.path.realpath(top / link.removeprefix("gitdir:").strip()))
            if not (shared := _text(own / "commondir")):
                return Checkout(top, top, own)  # a submodule
            common = Path(os.path.realpath(own / shared))
            return Checkout(common.parent if common.name == ".git" else common, top, common)
    return None


def git(folder: Path | str, *arguments: str, timeout: float = 2.0) -> str:
    """Git's output; empty if git is missing, fails or is too slow."""
    import subprocess

    try:
        done = subprocess.run(
            ["git", *GIT_OPTIONS, *arguments],
            cwd=folder,
            env=os.environ | GIT_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode("utf-8", "replace").strip() if done.returncode == 0 else ""


def first_commit(root: Path | str) -> str:
    return git(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD")[:40]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (OSError, ValueError):
        return ""
