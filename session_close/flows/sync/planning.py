"""Making the plan of a sync, from the state that the last one left."""

from typing import Literal

from session_close.context import Context
from session_close.flows.sync import matching, questions, switched_off
from session_close.flows.sync.history import HistoryPlanner
from session_close.flows.sync.memory import MemoryPlanner
from session_close.flows.sync.plan import Plan
from session_close.flows.sync.remote import FORMAT_FILE, PROJECT_FILE, Remote, key_in
from session_close.git.sync_clone import SyncClone, blob_id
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
    held, spread = _settle_undos(context.store, state, after_undo)

    links = matching.link_projects(context, remote, state)
    links = switched_off.marked(context, links, state, plan)
    matching.plan_projects(context, links, remote, state, plan)
    HistoryPlanner(context.store, remote, plan, state.bases, links).add_all()
    answered = questions.answered(context.store, state)
    memory = MemoryPlanner(context, remote, plan, state.bases, held, spread, answered)
    memory.add_personal_file()
    for link in links:
        if not link.project.why_off:
            memory.add_project(link)
    _plan_conflict_bases(clone, remote, plan)

    matching.send_identities(links, remote, state, plan)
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
