"""Which known project a folder holds. A repository is recognised by what it is, since a path can change hands."""

import os
from collections.abc import Sequence
from pathlib import Path

from session_close.git import checkout
from session_close.git.checkout import Checkout
from session_close.git.run import run_git
from session_close.store.projects import KnownProject
from session_close.text import digest, one_line, slug

_NO_SUCH_OBJECT = 1  # the status of `cat-file -e`; a higher one is an error


def name_of(root: Path) -> str:
    """Name a project after its folder. A bare repository is called shop.git or shop/.bare."""
    name = root.parent.name if root.name == ".bare" else root.name.removesuffix(".git")
    readable = name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    return one_line(readable) or "root"


def new_key(projects: Sequence[KnownProject], root: Path, repository: Checkout | None) -> str:
    """Make the key of a project that was not recognised."""
    remote = repository.remote() if repository else ""
    name = slug(name_of(root))
    taken = {known.key for known in projects}
    key = f"{name}-{digest(remote or str(root), size=8)}"
    # The project that stood at this path before has that key.
    while key in taken:
        key = f"{name}-{digest(key, size=8)}"
    return key


def recognise(projects: Sequence[KnownProject], root: Path, repository: Checkout | None) -> KnownProject | None:
    """Find the project whose main checkout is `root`. Git is started only if its files leave a doubt."""
    if repository is None:
        return _plain_folder(projects, root)

    fingerprint = repository.fingerprint()
    for known in projects:
        if fingerprint in known.fingerprints:
            return known

    remote = repository.remote()
    for known in projects:
        # A bare repository's hub was once registered under its own folder.
        stood_here = str(root) in known.roots or str(repository.top) in known.roots
        if stood_here and _may_be_same(known, repository):
            return known

    if remote:
        return _cloned_from(projects, remote)
    return _copied_here(projects, repository)


def folder_of(projects: Sequence[KnownProject], known: KnownProject) -> Path | None:
    """Find the latest of a project's folders that still holds it."""
    for written in reversed(known.roots):
        if not os.path.isdir(written):
            continue
        folder = Path(written)
        repository = checkout.find(folder)
        root = repository.root if repository else folder
        if recognise(projects, root, repository) == known:
            return folder
    return None


def former_folders(known: KnownProject) -> tuple[str, ...]:
    """List a project's checkouts that no longer exist."""
    folders = dict.fromkeys([*known.roots, *known.worktrees])
    return tuple(folder for folder in folders if not os.path.isdir(folder))


def _plain_folder(projects: Sequence[KnownProject], root: Path) -> KnownProject | None:
    for known in projects:
        # A folder without git is not the repository that stood in its place.
        if str(root) in known.roots and not (known.first_commit and os.path.isdir(root)):
            return known
    return None


def _may_be_same(known: KnownProject, repository: Checkout) -> bool:
    """Whether the repository at a known project's path can be that project, perhaps cloned afresh."""
    remote = repository.remote()
    if remote and remote == known.remote:
        return True
    if known.first_commit:
        found = run_git(repository.top, "cat-file", "-e", "--end-of-options", known.first_commit)
        if found.ok or found.status == _NO_SUCH_OBJECT:
            return found.ok
    return not (remote and known.remote)


def _cloned_from(projects: Sequence[KnownProject], remote: str) -> KnownProject | None:
    for known in projects:
        if remote == known.remote or remote in known.roots:
            return known
    return None


def _copied_here(projects: Sequence[KnownProject], repository: Checkout) -> KnownProject | None:
    """Find a project without a remote that was moved to another disk, which changes its fingerprint.

    Two projects can begin with the same commit, from a template. So the known one must be gone from its old place.
    """
    gone = [known for known in projects if known.first_commit and not known.remote and _has_left(known)]
    if not gone:
        return None
    first_commit = checkout.first_commit(repository.top)
    for known in gone:
        if known.first_commit == first_commit:
            return known
    return None


def _has_left(known: KnownProject) -> bool:
    for root in known.roots:
        there = checkout.find(Path(root)) if os.path.isdir(root) else None
        if there and (there.fingerprint() in known.fingerprints or _may_be_same(known, there)):
            return False
    return True
