"""Putting changes together into one proposal: no line twice, nothing that was turned down, and in reading order."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from session_close.model.proposal import Change
from session_close.reconcile.project_memory import ProjectMemory


def new_offers(
    memory: ProjectMemory, changes: Sequence[Change], offers: Iterable[Change], *, tidying: bool = False
) -> list[Change]:
    """Keep the offers that are about something which no change is about, and were not turned down before."""
    taken_items: set[str] = set()
    for change in changes:
        taken_items.update(change.all_targets)
    taken_files = {change.file for change in changes}
    kept = []
    for offer in offers:
        if offer.target in taken_items or (offer.op == "delete" and offer.file in taken_files):
            continue
        if memory.history.settled(offer, tidying=tidying):
            continue
        kept.append(offer)
        if offer.target:
            taken_items.add(offer.target)
        else:
            taken_files.add(offer.file)
    return kept


def numbered(changes: Sequence[Change]) -> tuple[Change, ...]:
    """Number the changes by project, file and section, each in order of first appearance, with Status first."""
    first_seen: dict[tuple[str, ...], int] = {}
    for change in changes:
        for group in _groups(change):
            first_seen.setdefault(group, len(first_seen))

    def order(change: Change) -> tuple[int, int, bool, int]:
        project, file, section = _groups(change)
        return first_seen[project], first_seen[file], change.strategy != "REPLACE", first_seen[section]

    ordered = sorted(changes, key=order)
    return tuple(replace(change, n=n) for n, change in enumerate(ordered, 1))


def _groups(change: Change) -> tuple[tuple[str, ...], ...]:
    """Return the keys of a change's project, file and section."""
    project = (change.project,)
    file = (change.project, change.file)
    section = (change.project, change.file, change.section)
    return project, file, section
