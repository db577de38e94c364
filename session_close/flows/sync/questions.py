"""The proposal in which a sync's conflicts wait, and what the review answered."""

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.flows.sync.plan import Plan
from session_close.model.proposal import Change, Proposal
from session_close.reconcile.offers import numbered
from session_close.store import files, typed
from session_close.store.proposals import new_id
from session_close.store.root import Store
from session_close.store.sync_state import SyncFolder, SyncState

_HOW_TO_ANSWER = (
    "Tick a change to take the other machine's version. One that you leave out when you write keeps this machine's. "
    "The next sync sends your answer."
)


def answered(store: Store, state: SyncState) -> set[str]:
    """List the conflicts whose proposal was written. Whatever the file says of them now is the answer."""
    return {conflict for conflict, proposal_id in state.conflicts.items() if _is_written(store, proposal_id)}


def save(context: Context, folder: SyncFolder, state: SyncState, plan: Plan) -> str:
    """Keep the open conflicts in one waiting proposal, and return its id. It is empty if there are none."""
    store = context.store
    proposal = _proposal(context, plan)
    is_new = bool(proposal.changes)
    for old_id in set(state.conflicts.values()):
        if _is_written(store, old_id):
            continue
        if is_new and _asks_the_same(store, old_id, proposal):
            proposal = replace(proposal, id=old_id)
            is_new = False
        else:
            fs.remove(store.proposals.folder / f"{old_id}.json")

    state.conflicts = {conflict: state.conflicts[conflict] for conflict in plan.answered}
    state.conflicts |= {question.id: proposal.id for question in plan.questions}
    if is_new:
        folder.save(state)  # first, so that a kill leaves no proposal that sync does not know of
        store.proposals.save(proposal)
    return proposal.id


def _proposal(context: Context, plan: Plan) -> Proposal:
    changes = [question.change for question in plan.questions]
    projects = {question.project.key: question.project for question in plan.questions}
    return Proposal(
        id=new_id() if changes else "",
        created=context.now(),
        origin="sync",
        extractor="sync",
        projects=tuple(projects.values()),
        changes=numbered(_with_evidence(context.store, changes)),
        warnings=(_HOW_TO_ANSWER,),
    )


def _with_evidence(store: Store, changes: list[Change]) -> list[Change]:
    """Give the other machine's version the quote and the session that it came from, for the review and for `why`."""
    if not changes:
        return []
    origins = {}
    for write in store.journal.writes():
        for change in write.applied:
            if write.elsewhere and change.after:
                origins[change.after] = change

    completed = []
    for change in changes:
        origin = origins.get(change.after or "", change)
        completed.append(replace(change, source=origin.source, evidence=origin.evidence))
    return completed


def _is_written(store: Store, proposal_id: str) -> bool:
    write = store.journal.get(proposal_id)
    return write is not None and not write.undone


def _asks_the_same(store: Store, old_id: str, new: Proposal) -> bool:
    try:
        old = typed.load(store.proposals.folder / f"{old_id}.json", Proposal)
    except files.DamagedError:
        return False
    return old is not None and _subjects(old) == _subjects(new)


def _subjects(proposal: Proposal) -> list[tuple[str | None, ...]]:
    """List what a proposal asks, whatever the reviewer has made of it since."""
    subjects: list[tuple[str | None, ...]] = []
    for change in proposal.changes:
        offered = change.proposed or change.after
        subjects.append((proposal.path_of(change), change.target, change.before, offered))
    return subjects
