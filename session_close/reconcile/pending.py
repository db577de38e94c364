"""The changes that a merge has made so far, and the rules for letting one more in."""

from msgspec.structs import replace

from session_close.memory.document import Item
from session_close.model.proposal import Change, Dropped, Source
from session_close.reconcile import status
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import iso_date


def warned(change: Change, warning: str) -> Change:
    return replace(change, warnings=(*change.warnings, warning))


def doubted(change: Change, reason: str) -> Change:
    """Untick a change, and say why."""
    return replace(warned(change, reason), selected=False)


class PendingChanges:
    """One session's changes to one project's memory."""

    def __init__(self, memory: ProjectMemory, source: Source) -> None:
        self.memory = memory
        self.source = source
        self.changes: list[Change] = []
        self.dropped: list[Dropped] = []
        self.kept: list[Item] = []  # Status lines that the session left standing
        self.shown_true: set[str] = set()  # the ids of those among them that it has evidence for

    def keep(self, item: Item, *, has_evidence: bool) -> None:
        if item.section.role == "status" and item not in self.kept:
            self.kept.append(item)
        if has_evidence:
            self.shown_true.add(item.id)

    def change_to(self, item_id: str) -> Change | None:
        return next((change for change in self.changes if item_id in change.all_targets), None)

    def add_edit(self, change: Change) -> None:
        """Take in a change to an existing item. Of two changes to one item, the later event's stays."""
        item = self.memory.by_id[change.target].item
        stated_at = self.memory.time_of(item)
        other_branch = status.other_branch(item, self.memory, self.source)
        if stated_at > self.source.at:
            change = doubted(change, f"memory has a newer fact, from {iso_date(stated_at)}")
        elif other_branch:
            change = doubted(change, f"this line is about {other_branch}, which is still open")

        earlier = self.change_to(change.target)
        if earlier:
            self.changes.remove(earlier)
            loser, change = sorted([earlier, change], key=_precedence)
            if loser.origin == "event":
                self.dropped.append(Dropped(loser.after or loser.before or "", "a later event edits the same line"))
        self.changes.append(change)


def _precedence(change: Change) -> tuple[bool, float]:
    return change.origin == "event", change.evidence.at
