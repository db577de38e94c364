"""CLEANUP: what can go, offered unticked, in a close or by itself."""

import os
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from session_close.flows import open_sessions, read
from session_close.git.repository import Repository
from session_close.model.project import Project
from session_close.model.proposal import Change, Proposal
from session_close.model.session import Session
from session_close.reconcile import consolidate, recheck
from session_close.reconcile.preview import over_budget
from session_close.reconcile.project_memory import ProjectMemory
from session_close.sources import finished_files
from session_close.sources.locate import Locator
from session_close.text import DAY, age


def tidy(
    locator: Locator, project: Project, now: float, paraphrases: consolidate.Paraphrases | None = None
) -> Proposal:
    store, config = locator.store, locator.store.config
    memory = read.memory(locator, project, store.journal.writes())
    offers = [
        *(replace(change, selected=False) for change in recheck.recheck(memory, Repository(project).merges())),
        *consolidate.overlaps(memory, config, paraphrases),
        *consolidate.stale_status(memory, config, now),
        *consolidate.finished(memory, config, now, undated=True),
        *consolidate.dead_links(memory, lambda target: os.path.exists(os.path.join(project.memory_dir, target))),
        *leftovers(locator, memory, None, now),
    ]
    fresh = joined(memory, [], offers, tidying=True)
    changes = numbered([*fresh, *consolidate.excess(memory, config, fresh)])
    proposal = Proposal(
        id=os.urandom(4).hex() if changes else "",
        created=now,
        extractor="tidy",
        projects=(project,),
        changes=changes,
        warnings=tuple(warnings(locator, memory, changes, now)),
    )
    if changes:
        locator.register(project)
        store.proposals.save(proposal)
    return proposal


def leftovers(locator: Locator, memory: ProjectMemory, session: Session | None, now: float) -> list[Change]:
    """The part of cleanup that every close offers."""
    store, project = locator.store, memory.project
    offers = [*consolidate.finished(memory, store.config, now, undated=False), *consolidate.merged_dumps(memory)]
    if project.root:
        sessions = {write.source.id for write in memory.history.writes}
        sessions |= {session.id} if session else {found.id for found in open_sessions.on_disk(project)}
        for scrap in (*finished_files.plans(project, session), *finished_files.task_lists(sessions)):
            offers.append(consolidate.deletion(memory, scrap.path, scrap.label, scrap.contents, scrap.reason))
    return [offer for offer in offers if not any(os.path.islink(path) for path, _ in offer.deletes)]


def joined(
    memory: ProjectMemory, changes: list[Change], offers: Iterable[Change], *, tidying: bool = False
) -> list[Change]:
    """`changes`, and each offer that is about another line and was not turned down before."""
    result = list(changes)
    busy = {subject for change in changes for subject in (change.target, change.file)}
    for offer in offers:
        subject = offer.target or (offer.file if offer.op == "delete" else None)
        if subject not in busy and not memory.history.settled(offer, tidying=tidying):
            result.append(offer)
            busy.add(subject or offer.file)
    return result


def numbered(changes: Sequence[Change]) -> tuple[Change, ...]:
    """Grouped by project, file and section, each in order of first appearance, with Status first."""
    first: dict[object, int] = {}
    for change in changes:
        for group in (change.project, change.file, (change.file, change.section)):
            first.setdefault(group, len(first))

    def place(change: Change) -> tuple[int, int, bool, int]:
        return (
            first[change.project],
            first[change.file],
            change.strategy != "REPLACE",
            first[change.file, change.section],
        )

    return tuple(replace(change, n=n) for n, change in enumerate(sorted(changes, key=place), 1))


def warnings(locator: Locator, memory: ProjectMemory, changes: Sequence[Change], now: float) -> list[str]:
    config, main = locator.store.config, memory.main
    written = [change for change in changes if change.file == main.path and change.selected]
    # A file that is about to change is measured afterwards, in the preview.
    found = [] if written else over_budget(main, config)
    latest = max([main.status_date, *map(memory.time_of, main.items_in("status"))])
    if latest and now - latest > config.stale_status_days * DAY and not any(c.strategy == "REPLACE" for c in written):
        found.append(f"The Status of {memory.project.name} is stale: {age(latest, now)}.")
    return found
