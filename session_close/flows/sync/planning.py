"""Making the plan of a sync, from the state that the last one left."""

from typing import Literal

from session_close.context import Context
from session_close.flows.sync import matching, questions
from session_close.flows.sync.history import HistoryPlanner
from session_close.flows.sync.memory import MemoryPlanner
from session_close.flows.sync.plan import Plan
from session_close.flows.sync.remote import FORMAT_FILE, PROJECT_FILE, Remote, key_in
from session_close.git.sync_clone import SyncClone
from session_close.store import files
from session_close.store.root import Store
from session_close.store.sync_state import Bases, SyncState
from session_close.text import count

# What to do about a sync that was undone: take its changes in again, or remove them from the other machines too.
AfterUndo = Literal["restore", "spread"]
_MOST_NAMED = 5


def make_plan(
    context: Context, clone: SyncClone, remote: Remote, state: SyncState, after_undo: AfterUndo | None
) -> Plan:
    """Plan a sync. It brings `state` up to date, and saves nothing."""
    plan = Plan()
    _finish_step(context.store, clone, remote, state)
    _drop_lost_bases(clone, remote, state, plan)
    held = _settle_undos(context.store, state, after_undo)

    _load_changed(remote, state.bases)
    links = matching.link_projects(context, remote, state.keys, plan)
    answered = questions.answered(context.store, state)
    memory = MemoryPlanner(context, remote, plan, state.bases, held, answered)
    memory.add_personal_file()
    for link in links:
        if not link.project.why_off:
            memory.add_project(link)
    HistoryPlanner(context.store, remote, plan, state.bases, links).add_all()

    matching.send_identities(links, remote, plan)
    if plan.outgoing and not remote.commit:
        plan.outgoing[FORMAT_FILE] = files.encode({})
        plan.is_first_push = True
    if remote.ignored:
        named = ", ".join(remote.ignored[:_MOST_NAMED])
        plan.warnings.append(f"Ignored {count(len(remote.ignored), 'file')} that sync cannot have made: {named}")
    return plan


def advance(state: SyncState, bases: Bases) -> None:
    merged = state.bases | bases
    state.bases = {name: blob for name, blob in merged.items() if blob}


def _load_changed(remote: Remote, bases: Bases) -> None:
    """Read both versions of all that changed on the remote with one process."""
    blobs = []
    for name, blob in remote.blobs.items():
        base = bases.get(name, "")
        if blob != base:
            blobs += [blob, base]
    remote.load(blobs)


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


def _settle_undos(store: Store, state: SyncState, after_undo: AfterUndo | None) -> set[str]:
    """Apply the user's choice to the syncs that were undone. Without one, return the files that must wait for it."""
    held: set[str] = set()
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
        del state.earlier_bases[write_id]
    return held
