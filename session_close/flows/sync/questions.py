"""The proposal in which a sync's conflicts wait, and what the review answered."""

from session_close import fs
from session_close.context import Context
from session_close.flows.close.present import new_id
from session_close.flows.sync.plan import Plan
from session_close.model.proposal import Change, Proposal
from session_close.reconcile.offers import numbered
from session_close.store import files, typed
from session_close.store.root import Store
from session_close.store.sync_state import SyncState

_HOW_TO_ANSWER = (
    "Tick a change to take the other machine's version. One that you leave out when you write keeps this machine's. "
    "The next sync sends your answer."
)


def answered(store: Store, state: SyncState) -> set[str]:
    """List the conflicts whose proposal was written. Whatever the file says of them now is the answer."""
    return {conflict for conflict, proposal_id in state.conflicts.items() if _is_written(store, proposal_id)}


def save(context: Context, state: SyncState, plan: Plan) -> str:
    """Keep the open conflicts in one waiting proposal, and return its id. It is empty if there are none."""
    store = context.store
    changes = numbered([question.change for question in plan.questions])
    proposal_id = ""
    for old_id in set(state.conflicts.values()):
        if _is_written(store, old_id):
            continue
        if changes and _asked_in(store, old_id) == [_subject(change) for change in changes]:
            proposal_id = old_id
        else:
            fs.remove(store.proposals.folder / f"{old_id}.json")

    if changes and not proposal_id:
        proposal_id = new_id()
        projects = {question.project.key: question.project for question in plan.questions}
        proposal = Proposal(
            id=proposal_id,
            created=context.now(),
            origin="sync",
            extractor="sync",
            projects=tuple(projects.values()),
            changes=changes,
            warnings=(_HOW_TO_ANSWER,),
        )
        store.proposals.save(proposal)

    state.conflicts = {conflict: state.conflicts[conflict] for conflict in plan.answered}
    state.conflicts |= {question.id: proposal_id for question in plan.questions}
    return proposal_id


def _is_written(store: Store, proposal_id: str) -> bool:
    write = store.journal.get(proposal_id)
    return write is not None and not write.undone


def _asked_in(store: Store, proposal_id: str) -> list[tuple[str | None, ...]]:
    try:
        proposal = typed.load(store.proposals.folder / f"{proposal_id}.json", Proposal)
    except files.DamagedError:
        return []
    return [_subject(change) for change in proposal.changes] if proposal else []


def _subject(change: Change) -> tuple[str | None, ...]:
    """What a change asks, whatever the reviewer has made of it since."""
    return change.project, change.file, change.target, change.before, change.proposed or change.after
