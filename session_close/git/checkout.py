"""Which repository a folder belongs to, read from its .git files, and what in it came with the clone."""

import os
import re
from pathlib import Path

from msgspec import Struct

from session_close.base.errors import SessionCloseError
from session_close.git import ask
from session_close.git.run import git_output, run_git
from session_close.model.project import Project

_BRANCH_HEAD = "ref: refs/heads/"
_REFTABLE_HEAD = "ref: refs/heads/.invalid"  # a placeholder: the real HEAD is in a binary table
_LONGEST_FILE = 1_000_000


class Checkout(Struct, frozen=True):
    root: Path  # the main checkout, which all of its worktrees share; for a bare repository, its folder
    top: Path  # this worktree
    common: Path  # the shared git folder
    own: Path  # this worktree's git folder

    def remote(self) -> str:
        """Return where it was cloned from: host and path without scheme or credentials, or a local path."""
        url = _setting(self.common, 'remote "origin"', "url")
        return self._address(url)

    def branch(self) -> str:
        """Return the branch that is checked out here. It is empty on a detached HEAD."""
        head = _text(self.own / "HEAD")
        if head == _REFTABLE_HEAD:
            head = "ref: " + git_output(self.top, "symbolic-ref", "--quiet", "HEAD")
        if head.startswith(_BRANCH_HEAD):
            return head.removeprefix(_BRANCH_HEAD)
        return ""

    def worktrees(self) -> list[Path]:
        """List the main checkout and the linked worktrees, also those that were deleted and not yet pruned."""
        found = [self.root]
        for pointer in sorted((self.common / "worktrees").glob("*/gitdir")):
            marker = _text(pointer)
            if marker:
                # With --relative-paths, the path starts from the pointer's own folder.
                found.append(_real(pointer.parent / marker).parent)
        return found

    def superproject(self) -> "Checkout | None":
        """Find the checkout that has this one as a submodule."""
        outer = find(self.root.parent)
        if outer is None or outer.top == self.top:
            return None
        for path in re.findall(r"(?m)^\s*path\s*=\s*(.+)", _text(outer.top / ".gitmodules")):
            if outer.top / path.strip().strip('"') == self.root:
                return outer
        return None

    def fingerprint(self) -> str:
        """Tell this clone from any other, also after a move on its disk. It is empty if there is no way to."""
        try:
            # Git writes this file when it makes the repository, and never again.
            made = os.stat(self.common / "description")
        except OSError:
            return ""
        return f"{made.st_ino}:{made.st_mtime_ns}"

    def is_bare(self) -> bool:
        """Whether the repository has no main checkout, only worktrees."""
        return _is_bare(self.common)

    def is_shallow(self) -> bool:
        return os.path.exists(self.common / "shallow")

    def _address(self, url: str) -> str:
        url = url.removesuffix("/").removesuffix(".git").removesuffix("/")
        url = url.removeprefix("file://")
        if not url:
            return ""
        if os.path.isabs(url) or url.startswith("."):
            return str(_real(self.root / url))
        without_scheme = url.split("://")[-1]
        without_credentials = without_scheme.rpartition("@")[2]
        without_query = without_credentials.partition("?")[0]
        return without_query.replace(":", "/").lower()


def find(path: Path) -> Checkout | None:
    """Find the checkout that holds a path, which need not exist."""
    start = _real(path)
    home = _real(Path.home())
    for folder in (start, *start.parents):
        # A repository at the home folder holds dotfiles, and does not own everything below it.
        if folder == home and folder != start:
            return None
        found = _checkout_at(folder)
        if found:
            return found
    return None


def of(project: Project) -> Checkout | None:
    return find(Path(project.checkout)) if project.checkout else None


def first_commit(root: Path | str) -> str:
    commits = git_output(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
    return commits[:40]


def _checkout_at(top: Path) -> Checkout | None:
    marker = top / ".git"
    if os.path.isfile(marker / "HEAD"):
        return Checkout(top, top, marker, marker)
    link = _text(marker)
    if link.startswith("gitdir:"):
        own = _real(top / link.removeprefix("gitdir:").strip())
        return _linked_checkout(top, own)
    if top.name.endswith((".git", ".bare")) and top.name != ".git" and _is_bare(top):
        return Checkout(top, top, top, top)
    return None


def _linked_checkout(top: Path, own: Path) -> Checkout:
    """Describe a folder whose .git is a file: a worktree, a submodule, or the hub around a bare repository."""
    shared = _text(own / "commondir")
    if shared:
        common = _real(own / shared)
        return Checkout(_main_checkout(common), top, common, own)
    if _is_bare(own):
        return Checkout(_main_checkout(own), top, own, own)
    return Checkout(top, top, own, own)


def _main_checkout(common: Path) -> Path:
    if common.name == ".git":
        return common.parent
    # A submodule's git folder lies in its superproject's, and points back to the files.
    worktree = _setting(common, "core", "worktree")
    if worktree:
        return _real(common / worktree)
    return common


def _is_bare(git_folder: Path) -> bool:
    return _setting(git_folder, "core", "bare") == "true"


def _setting(git_folder: Path, section: str, key: str) -> str:
    config = _text(git_folder / "config")
    found = re.search(rf"\[{section}\][^\[]*?^\s*{key}\s*=\s*(.+)", config, re.MULTILINE)
    if not found:
        return ""
    return found[1].strip().strip('"')


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _text(path: Path) -> str:
    # A clone can make .gitmodules a link to a pipe or a device, which would never end.
    if not os.path.isfile(path):
        return ""
    try:
        with path.open("rb") as file:
            data = file.read(_LONGEST_FILE)
    except OSError:
        return ""
    return os.fsdecode(data).replace("\0", "").strip()


def is_inside(path: Path, folder: Path) -> bool:
    """Whether a path, with its links followed, is among a folder's files. Git's own files do not count."""
    real_path = _real(path)
    real_folder = os.path.realpath(folder)
    if not real_path.is_relative_to(real_folder):
        return False
    parts = real_path.relative_to(real_folder).parts
    return ".git" not in [part.lower() for part in parts]


def may_be_cloned(path: Path) -> bool:
    """Whether git tracks a file or link, or cannot say that it does not."""
    if find(path.parent) is None:
        return False
    # Where the disk ignores letter case, a clone's file can be spelt otherwise than we ask for it.
    listed = run_git(path.parent, "ls-files", "--", f":(literal,icase){path.name}")
    return not listed.ok or bool(listed.stdout)


def may_be_committed(project: Project, path: str) -> bool:
    """Whether git tracks a file or, in the project's own repository, would once it is added."""
    file = _real(Path(path))
    repository = find(file.parent)
    if repository is None:
        return False
    if project.is_in_repository(str(file)):
        return not ask.ignores(repository.top, file)
    return file.is_file() and may_be_cloned(file)


def check_links(project: Project, path: str) -> None:
    """Refuse a file that a tracked link leads out of the repository. A link that the user made is followed.

    The team's files never leave the repository, whoever made the link.
    """
    file = Path(path)
    folders = [Path(folder) for folder in (project.checkout, project.root) if folder and file.is_relative_to(folder)]
    if not folders or is_inside(file, folders[0]):
        return
    step = folders[0]
    for name in file.relative_to(step).parts:
        step = step / name
        if step.is_symlink() and (project.is_shared(path) or may_be_cloned(step)):
            raise SessionCloseError(
                f"{step} is a link in the repository that leads out of it, to {os.path.realpath(step)}.",
                "If that is where your memory belongs, name the file there by its own path.",
            )
