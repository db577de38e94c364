"""Making the plan of a sync, from the state that the last one left, without the projects that are switched off."""

import contextlib
import os
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import count
from session_close.context import Context
from session_close.git import checkout
from session_close.projects import identity, settings
from session_close.projects.finder import repositories_in
from session_close.redact import redact
from session_close.sharing.sync import conflicts, folders, matching
from session_close.sharing.sync.clone import SyncClone, blob_id
from session_close.sharing.sync.history import HistoryPlanner
from session_close.sharing.sync.matching import Identity, Link
from session_close.sharing.sync.memory import MemoryPlanner
from session_close.sharing.sync.plan import Doubt, Plan, in_name
from session_close.sharing.sync.remote import FORMAT_FILE, PROJECT_FILE, Remote, encode, key_in
from session_close.store.database import FORMAT
from session_close.store.root import Store
from session_close.store.sync_state import Bases, SyncState

# What to do about a sync that was undone: take its changes in again, or remove them from the other machines too.
AfterUndo = Literal["restore", "spread"]
_MOST_NAMED = 5


def make_plan(
    context: Context, clone: SyncClone, remote: Remote, state: SyncState, after_undo: AfterUndo | None
) -> Plan:
    """Plan a sync. It brings `state` up to date, and saves nothing."""
    plan = Plan()
    _finish_step(context.store, clone, remote, state)
    if remote.commit and not state.commit and context.store.database.has_lost_history():
        plan.warnings.append("What was last synced is not known, so the remote's lines and this machine's are joined.")
    _drop_lost_bases(clone, remote, state, plan)
    held, spread = _settle_undos(context.store, state, after_undo)

    links = matching.link_projects(context, remote, state)
    links = marked(context, links, state, plan)
    matching.plan_projects(context, links, remote, state, plan)
    HistoryPlanner(context.store, remote, plan, state.bases, links).add_all()
    answered = conflicts.answered(context.store, state)
    memory = MemoryPlanner(context, remote, plan, state.bases, held, spread, answered)
    memory.add_personal_file()
    for link in links:
        if not link.project.why_off:
            memory.add_project(link)
    _plan_conflict_bases(clone, remote, plan)

    matching.send_identities(links, remote, state, plan)
    # An older release would share private lines and take a missing file for deleted, so it is stopped here.
    if plan.outgoing and remote.data(FORMAT_FILE) != encode({}, FORMAT):
        plan.outgoing[FORMAT_FILE] = encode({}, FORMAT)
        plan.is_first_push = not remote.commit
    if remote.ignored:
        named = ", ".join(remote.ignored[:_MOST_NAMED])
        plan.warnings.append(f"Ignored {count(len(remote.ignored), 'file')} that sync cannot have made: {named}")
    return plan


def advance(state: SyncState, bases: Bases) -> None:
    merged = state.bases | bases
    state.bases = {name: blob for name, blob in merged.items() if blob}


def _plan_conflict_bases(clone: SyncClone, remote: Remote, plan: Plan) -> None:
    """Send the bases of open conflicts that no commit has. Only this clone would have them, and `forget` deletes it."""
    known = clone.names_in_history(remote.commit) if plan.conflict_bases else {}
    plan.conflict_bases = {name: data for name, data in plan.conflict_bases.items() if blob_id(data) not in known}
    for name in plan.conflict_bases:
        plan.outgoing.setdefault(name, remote.data(name))


def _finish_step(store: Store, clone: SyncClone, remote: Remote, state: SyncState) -> None:
    """Take account of a write or a push that was made just before a sync was killed."""
    step = state.step
    state.step = None
    if step is None:
        return
    if step.write and store.journal.get(step.write):
        advance(state, step.bases)
    elif clone.includes(remote.commit, step.commit):
        advance(state, step.bases)
        state.commit = step.commit


def _drop_lost_bases(clone: SyncClone, remote: Remote, state: SyncState, plan: Plan) -> None:
    """Without a base, the two sides are joined. So nothing counts as removed just because the remote has lost it."""
    if state.commit and not clone.includes(remote.commit, state.commit):
        plan.warnings.append("The remote does not have the last sync, so its lines and this machine's are joined.")
        state.bases = {}
        for write_id, bases in state.earlier_bases.items():
            state.earlier_bases[write_id] = dict.fromkeys(bases, "")
    state.commit = remote.commit

    for name in list(state.bases):
        is_unusable = remote.blobs.get(name) == ""
        has_no_project = key_in(name) and not remote.blobs.get(f"projects/{key_in(name)}/{PROJECT_FILE}")
        if is_unusable or has_no_project:
            del state.bases[name]


def _settle_undos(store: Store, state: SyncState, after_undo: AfterUndo | None) -> tuple[set[str], set[str]]:
    """Apply the user's choice to the syncs that were undone. Return the files that wait for it, and those to spread."""
    held: set[str] = set()
    spread: set[str] = set()
    for write_id, bases in reversed(list(state.earlier_bases.items())):
        write = store.journal.get(write_id)
        if write and not write.undone:
            continue
        if write and after_undo is None:
            held.update(bases)
            continue
        # From the base that the sync started with, its changes are new again. From today's, the undo is an edit.
        if write and after_undo == "restore":
            advance(state, bases)
        elif write:
            spread.update(bases)
        del state.earlier_bases[write_id]
    return held, spread


def marked(context: Context, links: list[Link], state: SyncState, plan: Plan) -> list[Link]:
    """Give a reason, in `why_off`, to each further project that must not be synced."""
    unknown = _unknown_and_off(context, state) if any(not link.project.root for link in links) else []
    result = []
    for link in links:
        if link.project.root:
            why = _why_own_is_off(context, link, state, plan)
        else:
            why = _why_unmet_is_off(context, link, unknown, state)
        why = why or _why_secret(link, plan)
        result.append(replace(link, project=replace(link.project, why_off=why)))
    return result


def _why_secret(link: Link, plan: Plan) -> str:
    """Its names and addresses would be sent with its files and in its history."""
    names = [link.project.name, link.identity.name, link.identity.remote, link.identity.address]
    for name in dict.fromkeys(names):
        found = in_name(link.project.root or link.project.memory_dir, name)
        if found:
            plan.secrets += found
            return "its name or origin holds a secret."
    return ""


def _why_own_is_off(context: Context, link: Link, state: SyncState, plan: Plan) -> str:
    project = link.project
    known = context.projects.known_as(project.key)
    doubt_id = f"send {project.key}"
    if project.git_config or not known or identity.folder_of(context.projects.known, known):
        state.answers.pop(doubt_id, None)
        return project.why_off
    if project.why_off:
        return project.why_off
    if doubt_id not in state.answers and _has_unsent_memory(context, link, state.bases):
        text = f"{project.name} is not synced. It is no longer in {project.root}, where it may have been switched off."
        plan.doubts.append(Doubt(doubt_id, redact(text), "Sync it anyway?"))
    return "" if state.answers.get(doubt_id) else "its folder is gone."


def _has_unsent_memory(context: Context, link: Link, bases: Bases) -> bool:
    folder, _ = folders.of_project(context, link)
    for local_name in fs.names_in(folder.path, ".md"):
        name = f"projects/{link.key}/memory/{folder.renaming.name(local_name)}"
        with contextlib.suppress(SessionCloseError):
            if blob_id(folder.as_sent(name, folder.read(name))) != bases.get(name, ""):
                return True
    return False


def _why_unmet_is_off(context: Context, link: Link, unknown: list[tuple[str, Identity]], state: SyncState) -> str:
    """Judge a project that has no folder here by its name, and by the folders that it may be."""
    for folder, off in unknown:
        is_named_so = not off.first_commit and matching.may_be_same(off, link.identity)
        if is_named_so or matching.is_same(off, link.identity):
            state.off_at[link.key] = folder
            return f"it is switched off in {folder}."
    return settings.why_off(context.store.config, link.project.name, Path(context.store.home.anchor), None)


def _unknown_and_off(context: Context, state: SyncState) -> list[tuple[str, Identity]]:
    """Find folders that are switched off. The store does not know them, since nothing is saved for such a project."""
    config = context.store.config
    here = context.project_if_any()
    candidates = [Path(folder) for folder in (*state.off_at.values(), here.root if here else "") if folder]
    for entry in config.disabled_projects:
        path = Path(os.path.expanduser(entry))
        if path.is_absolute():
            candidates += [path, *repositories_in(path)]

    found = []
    for folder in dict.fromkeys(candidates):
        if not settings.switch_at(config, folder).why_off:
            continue
        repository = checkout.find(folder)
        root = repository.root if repository else folder
        remote = repository.remote() if repository else ""
        first_commit = checkout.first_commit(root) if repository else ""
        found.append((str(folder), matching.identity_of(identity.name_of(root), remote, first_commit, [str(root)])))
    return found
