"""CLEANUP: what can go, offered unticked, and warnings about a file that has grown or gone stale."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from session_close.context import Context
from session_close.flows import open_sessions
from session_close.model import places
from session_close.model.proposal import Change, Proposal
from session_close.model.session import Session
from session_close.reconcile import consolidate, offers, rivals, sharing
from session_close.reconcile.preview import over_budget
from session_close.reconcile.project_memory import ProjectMemory
from session_close.sources import finished_files
from session_close.text import DAY, age

_MOST_RIVAL_PAIRS = 3  # in one close, so that they do not bury its own changes


def cleanup(
    context: Context, proposal: Proposal, memories: Sequence[ProjectMemory], session: Session | None
) -> Proposal:
    changes = list(proposal.changes)
    all_warnings = list(proposal.warnings)
    for memory in memories:
        own = [change for change in proposal.changes if change.project == memory.project.key]
        all_warnings += warnings(context, memory, own)
        removals: list[Change] = []
        pairs = _unsettled_rivals(memory, own)
        for pair in pairs[:_MOST_RIVAL_PAIRS]:
            all_warnings.append(pair.warning)
            removals += pair.removals
        postponed = len(pairs) - _MOST_RIVAL_PAIRS
        if postponed > 0:
            all_warnings.append(f"Pairs of rival lines left for later closes: {postponed}.")
        # Cleanup alone never makes a proposal.
        if not own:
            continue
        removals += sharing.stray_private_lines(memory)
        removals += finished_work(context, memory, session)
        for offer in offers.new_offers(memory, own, removals):
            changes.append(replace(offer, source=proposal.latest_source))
    return replace(proposal, changes=offers.numbered(changes), warnings=tuple(all_warnings))


def _unsettled_rivals(memory: ProjectMemory, changes: Sequence[Change]) -> list[rivals.RivalPair]:
    """Find the lines at odds with each other that no ticked change edits already."""
    edited: set[str] = set()
    for change in changes:
        if change.selected and change.op != "move":
            edited.update(change.all_targets)

    unsettled = []
    for pair in rivals.find(memory):
        targets = [removal.target for removal in pair.removals]
        if edited.isdisjoint(targets):
            unsettled.append(pair)
    return unsettled


def finished_work(context: Context, memory: ProjectMemory, session: Session | None) -> list[Change]:
    """Offer what every close can remove: old finished items, merged dumps, finished plans and task lists."""
    project = memory.project
    found = list(consolidate.finished(memory, context.config, context.now(), undated=False))
    found += consolidate.merged_dumps(memory)
    if project.root:
        plans = finished_files.plans(project, session)
        task_lists = finished_files.task_lists(_session_ids(memory, session))
        for file in (*plans, *task_lists):
            found.append(consolidate.deletion(memory, file.path, file.label, file.contents, file.reason))
    return [offer for offer in found if not _deletes_a_link(memory, offer)]


def _session_ids(memory: ProjectMemory, session: Session | None) -> set[str]:
    """List the sessions whose task lists can go: the closed ones, and this one or, in `tidy`, all on disk."""
    ids = {closed.source.id for closed in memory.history.sessions}
    if session:
        ids.add(session.id)
    else:
        for transcript in open_sessions.on_disk(memory.project):
            ids.add(transcript.id)
    return ids


def warnings(context: Context, memory: ProjectMemory, changes: Sequence[Change]) -> list[str]:
    main = memory.main
    to_write = [change for change in changes if change.file == main.place and change.selected]
    # A file that is about to change is measured afterwards, in the preview.
    found = []
    if not to_write:
        found += over_budget(main, context.config_for(memory.project))
    changes_status = any(change.strategy == "REPLACE" for change in to_write)
    if not changes_status:
        found += _stale_status(context, memory)
    return found


def _stale_status(context: Context, memory: ProjectMemory) -> list[str]:
    latest = memory.main.status_date
    for item in memory.main.items_in("status"):
        latest = max(latest, memory.time_of(item))
    now = context.now()
    if latest and now - latest > context.config.stale_status_days * DAY:
        return [f"The Status of {memory.project.name} is stale: {age(latest, now)}."]
    return []


def _deletes_a_link(memory: ProjectMemory, offer: Change) -> bool:
    paths = [places.path_of(memory.project, place) for place, _ in offer.deletes]
    return any(os.path.islink(path) for path in paths)
