"""Which project on the remote is which one here. Keys and names can differ, since both come from a folder."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from session_close.context import Context
from session_close.flows.sync.plan import Plan
from session_close.flows.sync.remote import PROJECT_FILE, Remote, file_name, key_in
from session_close.model.project import Project
from session_close.store import files
from session_close.store.projects import KnownProject
from session_close.text import digest, one_line, slug

_COMMIT = re.compile(r"[0-9a-f]{40}")


class Identity(Struct, frozen=True):
    """The remote's project.json."""

    name: str
    remote: str = ""
    first_commit: str = ""
    has_folder: bool = True  # on any machine; a project can exist only by name


Identities = Mapping[str, Identity]  # by key


class Link(NamedTuple):
    """A project of this machine, and what it is on the remote."""

    project: Project
    key: str
    identity: Identity
    copy: Project | None = None  # what stood for it here, until this machine met it under a key of its own

    @property
    def projects(self) -> list[Project]:
        """All that stand for it here. The project comes last."""
        return [self.copy, self.project] if self.copy else [self.project]


def link_projects(context: Context, remote: Remote, remembered: Mapping[str, str], plan: Plan) -> list[Link]:
    """Link every project of either side. One that this machine has not met gets a copy in the store."""
    finder = context.projects
    theirs = _read_identities(remote)
    ours = {}
    copies = set()
    for known in finder.known:
        identity = _identity_of(context, known)
        ours[known.key] = identity
        if identity.has_folder and not known.roots:
            copies.add(known.key)
    keys = _remote_keys(ours, theirs, copies, remembered)

    links: dict[str, Link] = {}
    copies_last = sorted(finder.known, key=lambda known: known.key in copies)
    for known in copies_last:
        synced = keys[known.key]
        project = finder.restore(known)
        if synced in links:
            links[synced] = links[synced]._replace(copy=project)
        else:
            identity = _completed(theirs.get(synced), ours[known.key])
            links[synced] = Link(project, synced, identity)

    for synced, identity in theirs.items():
        if synced not in links:
            project = finder.by_name_only(identity.name, _free_key(synced, keys))
            keys[project.key] = synced
            links[synced] = Link(project, synced, identity)
        if not links[synced].project.root:
            _plan_copy(context, links[synced], plan)
    plan.keys = keys
    return sorted(links.values(), key=lambda link: link.key)


def send_identities(links: list[Link], remote: Remote, plan: Plan) -> None:
    """Describe the projects that something is sent about. The remote never learns of the others."""
    for link in links:
        name = f"projects/{link.key}/{PROJECT_FILE}"
        is_listed = name in remote.blobs
        if link.project.why_off or not (is_listed or link.key in plan.used_keys):
            continue
        stored = remote.json(name) or {}
        content = stored | msgspec.to_builtins(link.identity)
        if content != stored:
            plan.outgoing[name] = files.encode(content)


def _read_identities(remote: Remote) -> dict[str, Identity]:
    identities = {}
    for name, blob in remote.blobs.items():
        if not blob or not key_in(name) or file_name(name) != PROJECT_FILE:
            continue
        try:
            identity = msgspec.convert(remote.json(name), Identity)
        except msgspec.ValidationError:
            remote.ignore(name)
            continue
        # The commit becomes an argument of git.
        first_commit = identity.first_commit if _COMMIT.fullmatch(identity.first_commit) else ""
        identities[key_in(name)] = replace(identity, name=one_line(identity.name), first_commit=first_commit)
    return identities


def _identity_of(context: Context, known: KnownProject) -> Identity:
    is_name_only = not known.roots and known.key == context.projects.by_name_only(known.name).key
    return Identity(known.name, known.remote, known.first_commit, has_folder=not is_name_only)


def _remote_keys(
    ours: Identities, theirs: Identities, copies: Collection[str], remembered: Mapping[str, str]
) -> dict[str, str]:
    """Give each of our keys its key on the remote, by the surest sign first."""
    keys = {}
    for key, synced in remembered.items():
        if key in ours and synced in theirs:
            keys[key] = synced
    for key in ours.keys() & theirs.keys():
        is_free = key not in keys and key not in keys.values()
        if is_free and not _differ(ours[key], theirs[key]):
            keys[key] = key

    for is_same in (_same_remote, _same_start_and_name, _same_start):
        # A copy gives way to the real project.
        taken = {synced for key, synced in keys.items() if key not in copies}
        our_rest = _with_folders(ours, without={*keys, *copies})
        their_rest = _with_folders(theirs, without=taken)
        keys |= _sole_matches(our_rest, their_rest, is_same)

    for key in ours:
        if key not in keys:
            keys[key] = _free_key(key, {*theirs, *keys.values()})
    return keys


def _with_folders(identities: Identities, without: Collection[str]) -> Identities:
    """Keep the projects that have a folder. The others have the same key everywhere, and match by nothing else."""
    kept = {}
    for key, identity in identities.items():
        if identity.has_folder and key not in without:
            kept[key] = identity
    return kept


def _sole_matches(
    ours: Identities, theirs: Identities, is_same: Callable[[Identity, Identity], bool]
) -> dict[str, str]:
    """Pair the projects that match each other and nothing else."""
    pairs = []
    for key, synced in product(ours, theirs):
        if is_same(ours[key], theirs[synced]):
            pairs.append((key, synced))
    our_uses = Counter(key for key, _ in pairs)
    their_uses = Counter(synced for _, synced in pairs)
    matches = {}
    for key, synced in pairs:
        if our_uses[key] == 1 and their_uses[synced] == 1:
            matches[key] = synced
    return matches


def _differ(one: Identity, other: Identity) -> bool:
    if one.remote and other.remote:
        return one.remote != other.remote
    if one.first_commit and other.first_commit:
        return one.first_commit != other.first_commit
    return False


def _same_remote(one: Identity, other: Identity) -> bool:
    return bool(one.remote) and one.remote == other.remote


def _same_start_and_name(one: Identity, other: Identity) -> bool:
    """Folders outside git have no first commit, so they match by name."""
    same_name = slug(one.name) == slug(other.name)
    return same_name and one.first_commit == other.first_commit and not _differ(one, other)


def _same_start(one: Identity, other: Identity) -> bool:
    return bool(one.first_commit) and one.first_commit == other.first_commit and not _differ(one, other)


def _completed(theirs: Identity | None, ours: Identity) -> Identity:
    """Add what the remote does not know yet, such as the address of a project that was published since."""
    if theirs is None:
        return ours
    return replace(theirs, remote=theirs.remote or ours.remote, first_commit=theirs.first_commit or ours.first_commit)


def _free_key(key: str, taken: Collection[str]) -> str:
    while key in taken:
        name, _, _ = key.rpartition("-")
        key = f"{name}-{digest(key, size=8)}"
    return key


def _plan_copy(context: Context, link: Link, plan: Plan) -> None:
    """Make a project known without a folder, so that the finder recognises its first clone and reads the copy."""
    project = link.project
    old = context.projects.known_as(project.key)
    default_file = Path(project.memory_dir, f"project_{slug(project.name)}.md")
    known = old or KnownProject(project.key, project.name, [], str(default_file))
    known = known._replace(remote=link.identity.remote, first_commit=link.identity.first_commit)
    if known != old:
        plan.new_projects.append(known)
