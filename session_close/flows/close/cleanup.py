"""CLEANUP: what can go, offered unticked, and warnings about a file that has grown or gone stale."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from session_close.context import Context
from session_close.flows import open_sessions
from session_close.model import places
from session_close.model.proposal import Change, Proposal
from session_close.model.session import Session
from session_close.reconcile import consolidate, offers, rivals
from session_close.reconcile.preview import over_budget
from session_close.reconcile.project_memory import ProjectMemory
from session_close.sources import finished_files
from session_close.text import DAY, age


def cleanup(
    context: Context, proposal: Proposal, memories: Sequence[ProjectMemory], session: Session | None
) -> Proposal:
    changes = list(proposal.changes)
    all_warnings = list(proposal.warnings)
    for memory in memories:
        own = [change for change in proposal.changes if change.project == memory.project.key]
        all_warnings += warnings(context, memory, own)
        edited = {target for change in own if change.selected and change.op != "move" for target in change.all_targets}
        removals: list[Change] = []
        for rivalry in rivals.find(memory):
            if edited.isdisjoint(removal.target for removal in rivalry.removals):
                all_warnings.append(rivalry.warning)
                removals += rivalry.removals
        # Cleanup alone never makes a proposal.
        if own:
            for offer in offers.new_offers(memory, own, removals + finished_work(context, memory, session)):
                changes.append(replace(offer, source=proposal.latest_source))
    return replace(proposal, changes=offers.numbered(changes), warnings=tuple(all_warnings))


def finished_work(context: Context, memory: ProjectMemory, session: Session | None) -> list[Change]:
    """Offer what every close can remove: old finished items, merged dumps, finished plans and task lists."""
    project = memory.project
    found = list(consolidate.finished(memory, context.config, context.now(), undated=False))
    found += consolidate.merged_dumps(memory)
    if project.root:
        session_ids = {closed.source.id for closed in memory.history.sessions}
        if session:
            session_ids.add(session.id)
        else:
            session_ids.update(transcript.id for transcript in open_sessions.on_disk(project))
        for file in (*finished_files.plans(project, session), *finished_files.task_lists(session_ids)):
            found.append(consolidate.deletion(memory, file.path, file.label, file.contents, file.reason))
    return [offer for offer in found if not _deletes_a_link(memory, offer)]


def warnings(context: Context, memory: ProjectMemory, changes: Sequence[Change]) -> list[str]:
    main = memory.main
    to_write = [change for change in changes if change.file == main.place and change.selected]
    # A file that is about to change is measured afterwards, in the preview.
    found = [] if to_write else over_budget(main, context.config_for(memory.project))

    if any(change.strategy == "REPLACE" for change in to_write):
        return found
    now = context.now()
    latest = max([main.status_date, *(memory.time_of(item) for item in main.items_in("status"))])
    if latest and now - latest > context.config.stale_status_days * DAY:
        found.append(f"The Status of {memory.project.name} is stale: {age(latest, now)}.")
    return found


def _deletes_a_link(memory: ProjectMemory, offer: Change) -> bool:
    return any(os.path.islink(places.path_of(memory.project, place)) for place, _ in offer.deletes)
