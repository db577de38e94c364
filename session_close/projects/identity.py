"""Which known project a folder holds. A repository is recognised by what it is, since a path can change hands."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

from session_close.base.text import digest, one_line, slug
from session_close.git import ask, checkout
from session_close.git.checkout import Checkout
from session_close.model.project import KnownProject

_URL = r"(?:[\w+]+://(?:.*@)?([^/:]+)(?::\d*)?/|(?:[^/]*@)?([^/:]+):(?!//))(.+?)(?:\.git)?/*(?:\?.*)?"
_SSH_SETTING = r"(?m)^[ \t]*(\w+)[ \t=]+([^#\n]*)"
_DEEPEST_INCLUDE = 3


def name_of(root: Path) -> str:
    """Name a project after its folder. A bare repository is called shop.git or shop/.bare."""
    name = root.parent.name if root.name == ".bare" else root.name.removesuffix(".git")
    readable = name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    return one_line(readable) or "root"


def folded(name: str) -> str:
    """Spell a name or a path in one way. To macOS and Windows its letter case, and to macOS its accents, are one."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def is_same_name(one: str, other: str) -> bool:
    return folded(one) == folded(other)


def address_of(remote: str, folders: Collection[str]) -> str:
    """Return a remote's host and path, without an alias or a port. `folders` may hold a clone. No host is asked."""
    host, _, path = remote.partition("/")
    if not host or not path or os.path.isabs(remote):
        return remote
    # Only the URL tells a port from a folder's name, and only git knows its own aliases.
    if "." not in host or path.partition("/")[0].isdigit():
        clones = [folder for folder in folders if (found := checkout.find(Path(folder))) and found.remote() == remote]
        url = re.fullmatch(_URL, ask.origin_url(clones[-1]).lower()) if clones else None
        if url:
            host, path = url[1] or url[2], url[3]
    host = _ssh_host(host, Path.home() / ".ssh" / "config") or host
    # GitHub and GitLab take ssh on port 443 under such a name.
    host = re.sub(r"^(?:alt)?ssh\.(?=.+\.)", "", host)
    return f"{host}/{path.lstrip('/')}"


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


def recognise(projects: Sequence[KnownProject], folder: Path, repository: Checkout | None) -> KnownProject | None:
    """Find the project of a folder, which lies in `repository`. Git is started only if its files leave a doubt."""
    if repository is None:
        return _plain_folder(projects, folder)

    fingerprint = repository.fingerprint()
    for known in projects:
        if fingerprint in known.fingerprints:
            return known

    remote = repository.remote()
    for known in projects:
        # A bare repository's hub was once registered under its own folder.
        stood_here = str(repository.root) in known.roots or str(repository.top) in known.roots
        if stood_here and _may_be_same(known, repository):
            return known

    if remote:
        return _cloned_from(projects, repository)
    return _copied_here(projects, repository)


def folder_of(projects: Sequence[KnownProject], known: KnownProject) -> tuple[Path, Checkout | None] | None:
    """Find the latest of a project's folders that still holds it, and that folder's repository."""
    for folder in map(Path, filter(os.path.isdir, reversed(known.roots))):
        repository = checkout.find(folder)
        if recognise(projects, folder, repository) == known:
            return folder, repository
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
    if _has_same_remote(known, repository):
        return True
    # A clone whose remote was changed is known by its fingerprint. A new one may only share a template.
    if remote and known.remote and known.fingerprints and repository.fingerprint():
        return False
    has_its_commit = ask.has_object(repository.top, known.first_commit) if known.first_commit else None
    return not (remote and known.remote) if has_its_commit is None else has_its_commit


def _has_same_remote(known: KnownProject, repository: Checkout) -> bool:
    remote = repository.remote()
    if not remote or remote.rpartition("/")[2] != known.remote.rpartition("/")[2]:
        return False
    return remote == known.remote or address_of(remote, [str(repository.top)]) == address_of(known.remote, known.roots)


def _cloned_from(projects: Sequence[KnownProject], repository: Checkout) -> KnownProject | None:
    remote = repository.remote()
    for known in projects:
        if remote == known.remote or remote in known.roots:
            return known
    return next((known for known in projects if _has_same_remote(known, repository)), None)


def _copied_here(projects: Sequence[KnownProject], repository: Checkout) -> KnownProject | None:
    """Find a project without a remote that was moved to another disk, which changes its fingerprint.

    Two projects can begin with the same commit, from a template. So the known one must be like it in another way too,
    and be gone from its old place.
    """
    alike = [known for known in projects if known.first_commit and not known.remote and _is_like(known, repository)]
    gone = [known for known in alike if _has_left(known)]
    if not gone:
        return None
    first_commit = checkout.first_commit(repository.top)
    for known in gone:
        if known.first_commit == first_commit:
            return known
    return None


def _is_like(known: KnownProject, repository: Checkout) -> bool:
    """Whether a clone has a project's folder name, or was made in the very instant that one of its clones was."""
    names = (known.name, *(name_of(Path(root)) for root in known.roots))
    made_at = {fingerprint.partition(":")[2] for fingerprint in known.fingerprints}
    has_its_name = any(is_same_name(name, name_of(repository.root)) for name in names)
    return has_its_name or repository.fingerprint().partition(":")[2] in made_at


def _has_left(known: KnownProject) -> bool:
    for root in known.roots:
        there = checkout.find(Path(root)) if os.path.isdir(root) else None
        if there and (there.fingerprint() in known.fingerprints or _may_be_same(known, there)):
            return False
    return True


def _ssh_host(alias: str, file: Path, depth: int = 0) -> str:
    """Look an alias up in ssh's settings. `ssh -G` would run their commands, and can ask a name server."""
    try:
        text = file.read_text("utf-8", "replace") if file.is_file() and depth <= _DEEPEST_INCLUDE else ""
    except OSError:
        return ""
    applies = True
    for keyword, written in re.findall(_SSH_SETTING, text):
        values = written.replace('"', "").split()
        if keyword.lower() in ("host", "match"):
            fitting = [value for value in values if fnmatchcase(alias, value.lstrip("!").lower())]
            applies = keyword.lower() == "host" and bool(fitting) and not any(value[0] == "!" for value in fitting)
        elif applies and keyword.lower() == "hostname" and values:
            return str(values[0]).lower().replace("%h", alias)
        elif applies and keyword.lower() == "include":
            patterns = [str(Path.home() / ".ssh" / os.path.expanduser(value)) for value in values]
            for included in (name for pattern in patterns for name in sorted(glob(pattern))):
                if host := _ssh_host(alias, Path(included), depth + 1):
                    return host
    return ""
