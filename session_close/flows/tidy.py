"""`tidy`: CLEANUP by itself, and more thorough than in a close. Every change starts unticked."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from session_close.context import Context
from session_close.flows import memory_files, saving, search
from session_close.flows.check import fixes
from session_close.flows.close import cleanup, index, present
from session_close.git.repository import Repository
from session_close.model.project import Project
from session_close.model.proposal import Change, Dropped, Proposal
from session_close.reconcile import budget, consolidate, offers, recheck
from session_close.reconcile.project_memory import ProjectMemory


def tidy(context: Context, project: Project) -> Proposal:
    """Save a proposal of all that can go from a project's memory."""
    return save_with_offers(context, read(context, project), [], [])


def read(context: Context, project: Project) -> ProjectMemory:
    memory = memory_files.read_memory(context, project, context.store.journal.writes())
    memory.merges = Repository(project).merges()
    memory.fixes = fixes.offers(memory)
    return memory


def save_with_offers(
    context: Context, memory: ProjectMemory, verdicts: list[Change], dropped: Sequence[Dropped]
) -> Proposal:
    """Save a proposal of an audit's verdicts, if there are any, and of what code offers for the other lines."""
    project = memory.project
    changes = verdicts + offers.new_offers(memory, verdicts, _candidates(context, memory), tidying=True)
    changes = budget.within_budget(memory, changes, context.config_for(project), ticked=False)
    proposal = present.of_command(
        "tidy",
        project,
        changes,
        created=context.now(),
        dropped=tuple(dropped),
        warnings=tuple(cleanup.warnings(context, memory, changes)),
    )
    proposal = index.index(proposal, [memory])
    saving.save_proposal(context, proposal)
    return proposal


def _candidates(context: Context, memory: ProjectMemory) -> list[Change]:
    def exists(link_target: str) -> bool:
        return os.path.exists(os.path.join(memory.project.memory_dir, link_target))

    config = context.config_for(memory.project)
    now = context.now()
    found = [replace(change, selected=False) for change in recheck.recheck(memory) + memory.fixes]
    found += consolidate.overlaps(memory, config, search.paraphrases(context.store, context.report))
    found += consolidate.stale_status(memory, config, now)
    found += consolidate.finished(memory, config, now, undated=True)
    found += consolidate.dead_links(memory, exists)
    found += cleanup.finished_work(context, memory, None)
    return found
