"""Which repository a folder belongs to, read from its .git files. Light enough for a hook."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from session_close.git.run import git_output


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


def first_commit(root: Path | str) -> str:
    return git_output(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD")[:40]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (OSError, ValueError):
        return ""
