"""Putting changes together into one numbered proposal, and what a reviewer can do to it. Each returns a new one."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from session_close.base.errors import SessionCloseError
from session_close.markdown import bullet, sections
from session_close.memory import status
from session_close.memory.project_memory import ProjectMemory
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import FIRES_TOO_OFTEN, Change, Dropped, Proposal, ProposalOrigin, Strategy
from session_close.store.proposals import new_id


def targets_of(changes: Iterable[Change]) -> set[str]:
    """Collect the ids of the items that the changes edit."""
    return {target for change in changes for target in change.all_targets}


def new_offers(
    memory: ProjectMemory, changes: Sequence[Change], offers: Iterable[Change], *, tidying: bool = False
) -> list[Change]:
    """Keep the offers that are about something which no change is about, and were not turned down before."""
    taken_items = targets_of(changes)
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


def select(proposal: Proposal, numbers: Collection[int], selected: bool) -> Proposal:
    changes = []
    for change in proposal.changes:
        if change.n in numbers:
            change = replace(change, selected=selected, rejected=False)
        changes.append(change)
    return replace(proposal, changes=tuple(changes))


def choose(
    proposal: Proposal, *, only: Collection[int] | None = None, skip: Collection[int] = (), everything: bool = False
) -> Proposal:
    """Make the selection that `apply` takes: just these numbers, the ticked ones but these, or all."""
    _check_numbers(proposal, [*(only or ()), *skip])
    changes = []
    for change in proposal.changes:
        if change.n in skip:
            selected = False
        elif only is not None:
            selected = change.n in only
        else:
            selected = change.selected or (everything and not change.rejected)
        changes.append(replace(change, selected=selected))
    return replace(proposal, changes=tuple(changes))


def _check_numbers(proposal: Proposal, numbers: list[int]) -> None:
    known = {change.n for change in proposal.changes}
    unknown = set(numbers) - known
    if unknown:
        raise SessionCloseError(
            f"Proposal {proposal.id} has no change {min(unknown)}.", f"Its changes are numbered 1 to {len(known)}."
        )


def reject(proposal: Proposal, n: int) -> Proposal:
    """Reject a change for good, or take that back."""
    change = _find(proposal, n)
    return _put(proposal, replace(change, selected=False, rejected=not change.rejected))


def edit(proposal: Proposal, n: int, text: str) -> Proposal:
    change = _find(proposal, n)
    wording = bullet.clean(text)
    if not wording:
        raise SessionCloseError("The wording cannot be empty.", "To leave the change out, untick it.")
    proposed = change.proposed or change.after or ""
    if wording != change.after:
        change = _untried(change)
    return _put(proposal, replace(change, after=wording, proposed=proposed, selected=True, rejected=False))


def move(proposal: Proposal, n: int, section: str, strategy: Strategy) -> Proposal:
    change = _find(proposal, n)
    if strategy == "REPLACE" and proposal.is_shared(change):
        proposal = switch(proposal, n, to_status=True)
        change = _find(proposal, n)
    if section != (change.to_section or change.section):
        change = _untried(change)
    return _put(proposal, replace(change.sent_to(change.final_file, section), strategy=strategy))


def _untried(change: Change) -> Change:
    """A trial on history holds only for the words that were tried, and only under Rules."""
    return replace(change, guard=None, warnings=tuple(one for one in change.warnings if one != FIRES_TOO_OFTEN))


def why_it_cannot_switch(proposal: Proposal, change: Change) -> str:
    """Say why a change cannot go from the shared file to the private one, or back. It is empty if it can."""
    if not proposal.project_of(change).shared_file:
        return "This project is not shared. `session-close share` starts that."
    if not change.has_wording:
        return "Only a new or revised line can be made shared or private."
    if places.anchor_of(change.file) == places.PERSONAL:
        return "A personal line is never shared."
    in_status = change.strategy == "REPLACE" or sections.role_of(change.to_section, {}) == "status"
    if not proposal.is_shared(change) and (in_status or status.is_about_checkout(change)):
        return "Status is never shared."
    return ""


def switch(proposal: Proposal, n: int, *, to_status: bool = False) -> Proposal:
    """Send a change's line to the private file if it would be shared, and else to the shared file."""
    change = _find(proposal, n)
    refusal = why_it_cannot_switch(proposal, change)
    if refusal:
        raise SessionCloseError(refusal)
    project = proposal.project_of(change)
    becomes_private = proposal.is_shared(change)
    path = project.private_file if becomes_private else project.shared_file
    if to_status and not project.is_in_repository(project.memory_file):
        path = project.memory_file
    goes_back = change.op != "add" and becomes_private != places.is_shared(project, change.file)
    place = change.file if goes_back else places.place_of(project, path)
    change = change.sent_to(place, change.to_section or change.section)
    return _put(proposal, replace(change, private=becomes_private))


def rescue(proposal: Proposal, position: int) -> Proposal:
    """Turn the dropped event at `position` into a ticked change with the next number."""
    dropped = proposal.dropped[position]
    if dropped.rescue is None:
        raise SessionCloseError(f"There is nothing to rescue: {dropped.reason}.")
    warnings = (f"rescued: {dropped.reason}", *dropped.rescue.warnings)
    change = replace(dropped.rescue, n=len(proposal.changes) + 1, selected=True, warnings=warnings)
    rest = proposal.dropped[:position] + proposal.dropped[position + 1 :]
    return replace(proposal, changes=(*proposal.changes, change), dropped=rest)


def _find(proposal: Proposal, n: int) -> Change:
    return next(change for change in proposal.changes if change.n == n)


def _put(proposal: Proposal, new: Change) -> Proposal:
    return replace(proposal, changes=tuple(new if change.n == new.n else change for change in proposal.changes))


def of_command(
    command: ProposalOrigin,
    project: Project,
    changes: list[Change],
    *,
    created: float,
    dropped: tuple[Dropped, ...] = (),
    warnings: tuple[str, ...] = (),
) -> Proposal:
    """Make the proposal of a command that closes no session, such as `tidy`. One without changes has no id."""
    return Proposal(
        id=new_id() if changes else "",
        created=created,
        origin=command,
        extractor=command,
        projects=(project,),
        changes=numbered(changes),
        dropped=dropped,
        warnings=warnings,
    )
