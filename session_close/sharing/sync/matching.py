"""Which project on the remote is which one here. Two are one only on proof, or on the user's word."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import product
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from session_close.base.text import digest, one_line, slug
from session_close.context import Context
from session_close.model.project import KnownProject, Project
from session_close.projects.identity import address_of, is_same_name
from session_close.sharing.sync.plan import Doubt, Plan
from session_close.sharing.sync.remote import PROJECT_FILE, Remote, encode, file_name, key_in
from session_close.store.sync_state import SyncState

_COMMIT = r"[0-9a-f]{40}"


class Identity(Struct, frozen=True):
    """The remote's project.json."""

    name: str
    remote: str = ""
    first_commit: str = ""
    has_folder: bool = True  # on any machine; a project can exist only by name
    address: str = ""  # what `remote` stands for, if it has an alias or a port
    former_addresses: list[str] = []  # before the repository was renamed
    same_as: str = ""  # the key of the project that the user joined this one to

    @property
    def origin(self) -> str:
        return self.address or self.remote


Identities = Mapping[str, Identity]  # by key


class Link(Struct, frozen=True):
    """A project of this machine, and what it is on the remote."""

    project: Project
    key: str
    identity: Identity
    copy: Project | None = None  # what stood for it here, until this machine met it under a key of its own

    @property
    def projects(self) -> list[Project]:
        """All that stand for it here. The project comes last."""
        return [self.copy, self.project] if self.copy else [self.project]


def link_projects(context: Context, remote: Remote, state: SyncState) -> list[Link]:
    """Link every project of either side. One that this machine has not met is linked to a copy in the store."""
    finder = context.projects
    theirs = _read_identities(remote)
    for old, new in state.joined.items():
        if old in theirs and new in theirs and not theirs[new].same_as:
            theirs[old] = replace(theirs[old], same_as=new)
    ours = {known.key: _identity_of(context, known) for known in finder.known}
    copies = {known.key for known in finder.known if ours[known.key].has_folder and not known.roots}
    keys = _remote_keys(ours, theirs, copies, state.keys)

    links: dict[str, Link] = {}
    copies_last = sorted(finder.known, key=lambda known: (known.key in copies, keys[known.key] != known.key))
    for known in copies_last:
        synced = keys[known.key]
        project = finder.restore(known)
        if synced in links:
            links[synced] = replace(links[synced], copy=project)
        elif synced not in theirs:
            links[synced] = Link(project, synced, ours[known.key])
        else:
            identity = theirs[synced] if known.key in copies else _completed(theirs[synced], ours[known.key])
            links[synced] = Link(project, synced, identity)

    for synced, identity in theirs.items():
        if synced not in links and identity.same_as not in theirs:
            project = finder.by_name_only(identity.name, _free_key(synced, keys))
            keys[project.key] = synced
            links[synced] = Link(project, synced, identity)
    return sorted(links.values(), key=lambda link: link.key)


def plan_projects(context: Context, links: list[Link], remote: Remote, state: SyncState, plan: Plan) -> None:
    """Plan a copy of each project that this machine has not met, and ask about those that look like one of its own."""
    links = [link for link in links if not link.project.why_off]
    unmet = [link for link in links if not link.project.root and remote.blobs.get(_project_file(link.key))]
    for link in unmet:
        _plan_copy(context, link, plan)

    for own in links:
        alike = [other for other in unmet if own.project.root and may_be_same(own.identity, other.identity)]
        if len(alike) > 1:  # their first commit is a template's
            alike = [other for other in alike if is_same_name(own.identity.name, other.identity.name)]
        doubts = [_join_doubt(own, other, remote) for other in alike]
        plan.doubts += [doubt for doubt in doubts if doubt.id not in state.answers]


def send_identities(links: list[Link], remote: Remote, state: SyncState, plan: Plan) -> None:
    """Describe the projects that something is sent about. The remote never learns of the others."""
    for link in links:
        if _project_file(link.key) not in remote.blobs and link.key not in plan.used_keys:
            continue
        plan.keys |= {project.key: link.key for project in link.projects}
        if link.project.why_off:
            continue
        _send_fields(link.key, msgspec.to_builtins(link.identity), remote, plan)
        for old, new in state.joined.items():
            if new == link.key and _project_file(old) in remote.blobs:
                _send_fields(old, {"same_as": new}, remote, plan)


def is_same(one: Identity, other: Identity) -> bool:
    return _same_remote(one, other) or _same_start_and_name(one, other)


def may_be_same(one: Identity, other: Identity) -> bool:
    """A template gives many projects one first commit, and many folders have one name."""
    if not one.has_folder or not other.has_folder:
        return False
    if one.first_commit and other.first_commit:
        return one.first_commit == other.first_commit
    return is_same_name(one.name, other.name)


def identity_of(name: str, remote: str, first_commit: str, folders: Collection[str]) -> Identity:
    address = address_of(remote, folders)
    return Identity(name, remote, first_commit, address="" if address == remote else address)


def _join_doubt(own: Link, other: Link, remote: Remote) -> Doubt:
    origin = f" from {one_line(other.identity.origin)}" if other.identity.origin else ""
    text = (
        f"{own.project.root} may be the project {other.identity.name}{origin} of another machine. "
        "Nothing proves it, so their memories are kept apart."
    )
    old_key = own.key if _project_file(own.key) in remote.blobs else ""
    join = (own.project.key, old_key, other.key)
    return Doubt(f"join {own.project.key} {other.key}", text, "Are they one project?", join)


def _project_file(key: str) -> str:
    return f"projects/{key}/{PROJECT_FILE}"


def _send_fields(key: str, fields: Mapping[str, object], remote: Remote, plan: Plan) -> None:
    stored = remote.json(_project_file(key)) or {}
    defaults = msgspec.to_builtins(Identity(""))
    content = defaults | stored | dict(fields)
    if content != defaults | stored:
        plan.outgoing[_project_file(key)] = encode(content)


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
        first_commit = identity.first_commit if re.fullmatch(_COMMIT, identity.first_commit) else ""
        identities[key_in(name)] = replace(identity, name=one_line(identity.name), first_commit=first_commit)
    return identities


def _identity_of(context: Context, known: KnownProject) -> Identity:
    if not known.roots and known.key == context.projects.by_name_only(known.name).key:
        return Identity(known.name, has_folder=False)
    return identity_of(known.name, known.remote, known.first_commit, known.roots)


def _remote_keys(
    ours: Identities, theirs: Identities, copies: Collection[str], remembered: Mapping[str, str]
) -> dict[str, str]:
    """Give each of our keys its key on the remote, by the surest sign first."""
    keys = {key: synced for key, synced in remembered.items() if key in ours and synced in theirs}
    for key in ours.keys() & theirs.keys():
        is_free = key not in keys and key not in keys.values()
        # A key can come from a path, which another machine may use for something else.
        if is_free and (key in copies or not ours[key].has_folder or is_same(ours[key], theirs[key])):
            keys[key] = key

    def taken() -> set[str]:
        """A copy gives way to the real project."""
        return {synced for key, synced in keys.items() if key not in copies}

    for proves in (_same_remote, _same_start_and_name):
        our_rest = _with_folders(ours, without={*keys, *copies})
        keys |= _sole_matches(our_rest, _with_folders(theirs, without=taken()), proves)

    for key, synced in keys.items():
        joined = _last_joined(synced, theirs)
        if key in copies or joined not in taken():
            keys[key] = joined
    for key in ours:
        if key not in keys:
            keys[key] = _free_key(key, {*theirs, *keys.values()})
    return keys


def _last_joined(key: str, theirs: Identities) -> str:
    seen = {key}
    while theirs[key].same_as in theirs.keys() - seen:
        key = theirs[key].same_as
        seen.add(key)
    return key


def _with_folders(identities: Identities, without: Collection[str]) -> Identities:
    """Keep the projects that have a folder. The others have the same key everywhere, and match by nothing else."""
    kept = {}
    for key, identity in identities.items():
        if identity.has_folder and key not in without:
            kept[key] = identity
    return kept


def _sole_matches(ours: Identities, theirs: Identities, proves: Callable[[Identity, Identity], bool]) -> dict[str, str]:
    """Pair the projects that match each other and nothing else."""
    pairs = []
    for key, synced in product(ours, theirs):
        if proves(ours[key], theirs[synced]):
            pairs.append((key, synced))
    our_uses = Counter(key for key, _ in pairs)
    their_uses = Counter(synced for _, synced in pairs)
    matches = {}
    for key, synced in pairs:
        if our_uses[key] == 1 and their_uses[synced] == 1:
            matches[key] = synced
    return matches


def _same_remote(one: Identity, other: Identity) -> bool:
    if _has_address(one, other):
        return True
    # An old address can also be that of a template, from which the project was cloned before it got its own.
    was_renamed = one.origin in other.former_addresses or other.origin in one.former_addresses
    return was_renamed and is_same_name(one.name, other.name)


def _has_address(one: Identity, other: Identity) -> bool:
    """Two machines can use one alias for different hosts."""
    if not one.remote or not other.remote:
        return False
    return one.origin == other.origin or (one.remote == other.remote and not (one.address and other.address))


def _same_start_and_name(one: Identity, other: Identity) -> bool:
    if not one.first_commit or (one.remote and other.remote):
        return False
    return one.first_commit == other.first_commit and is_same_name(one.name, other.name)


def _completed(theirs: Identity, ours: Identity) -> Identity:
    """Add what the remote does not know yet, such as the address of a project that was published or renamed since."""
    theirs = replace(theirs, first_commit=theirs.first_commit or ours.first_commit)
    if _has_address(ours, theirs):
        is_unresolved = theirs.remote == ours.remote and not theirs.address
        return replace(theirs, address=ours.address) if is_unresolved else theirs
    if not ours.remote or ours.origin in theirs.former_addresses:
        return theirs
    former = [*theirs.former_addresses, theirs.origin] if theirs.remote else []
    return replace(theirs, remote=ours.remote, address=ours.address, former_addresses=former)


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
    known = replace(known, remote=link.identity.origin, first_commit=link.identity.first_commit)
    if known != old:
        plan.new_projects.append(known)
