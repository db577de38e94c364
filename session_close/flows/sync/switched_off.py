"""Which projects a sync leaves alone, in both directions. Without its folder, a project's own setting is unknown."""

import contextlib
import os
from pathlib import Path

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.sync import folders, matching, secrets
from session_close.flows.sync.matching import Identity, Link
from session_close.flows.sync.plan import Doubt, Plan
from session_close.git import checkout
from session_close.git.sync_clone import blob_id
from session_close.projects import identity, settings
from session_close.projects.finder import repositories_in
from session_close.redact import redact
from session_close.store.sync_state import Bases, SyncState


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
        found = secrets.in_name(link.project.root or link.project.memory_dir, name)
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
        if not settings.is_off_at(config, folder):
            continue
        repository = checkout.find(folder)
        root = repository.root if repository else folder
        remote = repository.remote() if repository else ""
        first_commit = checkout.first_commit(root) if repository else ""
        found.append((str(folder), matching.identity_of(identity.name_of(root), remote, first_commit, [str(root)])))
    return found
