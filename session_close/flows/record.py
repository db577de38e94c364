"""The session records that a close and its undo leave. Those made without a review come from `capture`."""

from collections.abc import Sequence

from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.proposal import Proposal, Source, Write
from session_close.reconcile import match
from session_close.store.records import Record, Via
from session_close.store.root import Store
from session_close.text import count


def write(store: Store, project: Project, source: Source, handoff: Handoff, via: Via) -> Record | None:
    if not any(handoff) or not source.id:
        return None
    return store.records.add(
        Record(project.name, project.key, source.agent, source.id, source.at, via, handoff, source.branch)
    )


def of_close(store: Store, proposal: Proposal) -> None:
    """The record of a reviewed close: what was approved, and nothing like what was left out."""
    refused = [change.after for change in proposal.changes if change.after and not change.selected]
    refused += [dropped.rescue.after for dropped in proposal.dropped if dropped.rescue and dropped.rescue.after]
    for project in proposal.projects:
        approved = [change for change in proposal.selected if change.project == project.key and change.after]
        decided = [change.after or "" for change in approved if change.type == "DECISION"]
        earlier = None if any(proposal.handoff) else _last_record(store, project, proposal.source.id)
        given = earlier.handoff._replace(decisions=()) if earlier else proposal.handoff
        if not (approved or any(given)):
            continue
        task = given.last_task or f"Saved {count(len(approved), 'fact')} to memory"
        decisions = (*decided, *_unlike(given.decisions, refused + decided))
        action = "".join(_unlike([given.next_action], refused))
        handoff = Handoff(task, decisions, _unlike(given.open_threads, refused), action)
        # What the offline rules put in a handoff was not shown in the review.
        unseen = proposal.extractor == "rules" or (earlier and not earlier.reviewed)
        write(store, project, proposal.source, handoff, "model" if unseen else "close")


def of_undo(store: Store, undone: Write) -> None:
    """Records are never changed, so a new one takes back the decisions that an undone close recorded."""
    for project in undone.projects:
        last = _last_record(store, project, undone.source.id)
        if last and last.via in ("close", "model"):
            store.records.add(last._replace(via="undo", handoff=last.handoff._replace(decisions=())))


def _last_record(store: Store, project: Project, session_id: str) -> Record | None:
    return next((found for found in store.records.latest(project) if found.session == session_id), None)


def _unlike(lines: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    return tuple(line for line in lines if all(match.coverage(line, other) < 0.6 for other in others))
