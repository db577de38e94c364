"""The changes that a merge has made so far, the rules for letting one more in, and the lines that they dispute."""

import re

from msgspec.structs import replace

from session_close.base.text import iso_date, one_line, sentences
from session_close.markdown.document import Item
from session_close.memory import status
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import gates
from session_close.model.proposal import NOT_FOUND, Change, DisputeUpdate, Dropped, Evidence, Source

_UNPROVEN = (NOT_FOUND, gates.NOT_IN_FILE)
_PASSING = (
    r"(?i)\b(?:for now|for the moment|for the time being|for today|just this once|just for this|this time only"
    r"|(?:for|in|during) this session|temporarily)\b"
)


def warned(change: Change, *warnings: str) -> Change:
    return replace(change, warnings=change.warnings + warnings)


def doubted(change: Change, *reasons: str) -> Change:
    """Untick a change if there is a reason to, and say why."""
    return replace(warned(change, *reasons), selected=change.selected and not reasons)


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

    @property
    def stated(self) -> list[Change]:
        """The events' own changes, without the removals that code offers beside them."""
        return [change for change in self.changes if change.origin == "event"]

    def change_to(self, item_id: str) -> Change | None:
        return next((change for change in self.changes if item_id in change.all_targets), None)

    def add_edit(self, change: Change) -> None:
        """Take in a change to an existing item. Of two changes to one item, the later event's stays."""
        item = self.memory.by_id[change.target].item
        stated_at = self.memory.time_of(item)
        other_branch = status.other_branch(item, self.memory, self.source)
        # A file is quoted as it is now, however old the session.
        if self.memory.is_newer(item, self.source, change.evidence) and not change.evidence.file:
            whence = f"from {iso_date(stated_at)}" if stated_at > self.source.at else "edited since"
            change = doubted(change, f"memory has a newer fact, {whence}")
        elif other_branch:
            change = doubted(change, f"this line is about {other_branch}, which is still open")

        if any(
            one.selected and (self._takes_away(one, change) or self._takes_away(change, one)) for one in self.changes
        ):
            change = doubted(change, "it cannot be made together with the change to a line above or below it")

        earlier = self.change_to(change.target)
        if earlier and earlier in self.stated:
            loser, change = sorted([earlier, change], key=lambda one: one.evidence.at)
            self.dropped.append(Dropped(loser.text, "a later event edits the same line"))
        if earlier:
            self.changes.remove(earlier)
        self.changes.append(change)

    def _takes_away(self, outer: Change, inner: Change) -> bool:
        """Whether one change removes or moves a line with those below it, of which the other edits one."""
        if not outer.nested or not (outer.to_file or (outer.op == "retire" and inner.op != "retire")):
            return False
        document, item = self.memory.by_id[outer.target]
        return any(child.id == inner.target for child in document.nested(item))


def doubts(memory: ProjectMemory, change: Change) -> list[str]:
    """Say why a change to a rule, a personal line or a note on the user starts unticked."""
    is_personal = change.file == memory.personal.place and memory.is_personal(memory.personal)
    fact = memory.by_id.get(change.target)
    is_rule = _is_rule(memory, change)
    if is_rule:
        subject = "a rule"
    elif is_personal:
        subject = "a line for every project"
    elif fact and memory.is_users_note(fact):
        subject = "a feedback or user note"
    else:
        return []
    if change.evidence.speaker != "user":
        return [f"{subject} needs the user's own words"]
    if is_rule and change.op != "retire" and re.search(_PASSING, _sentence_around(change)):
        return ["it was said for now, which makes no rule"]
    return []


def _is_rule(memory: ProjectMemory, change: Change) -> bool:
    """Whether a change's line is a rule, or becomes one."""
    if change.target and memory.by_id[change.target].item.section.role == "rules":
        return True
    document = memory.personal if change.file == memory.personal.place else memory.lasting
    section = change.to_section if change.target else change.section
    return bool(section) and memory.section_in(document, section)[0] == "rules"


def _sentence_around(change: Change) -> str:
    """Return the claim, and the sentence that the quote is in: a quote can stop just short of a "for now"."""
    quote = change.evidence.quote
    said = [change.after or "", quote]
    for excerpt in change.evidence.context:
        if excerpt.quoted:
            around = sentences(one_line(excerpt.text))
            said += [sentence for sentence in around if quote.casefold() in sentence.casefold()]
    return " ".join(said)


def disputes(pending: PendingChanges) -> list[DisputeUpdate]:
    """Work out which disputes the events settle, and which lines a doubted correction marks, so that it is not lost."""
    memory = pending.memory
    settled = _settled_lines(pending)
    found = [DisputeUpdate(key) for key in sorted(settled)]
    for change in _doubted(pending):
        key = memory.line_key(change.file, change.before or "")
        if not _is_correction(pending, change) or key in settled or memory.history.is_rejected(change):
            continue
        dispute = replace(change, source=pending.source, evidence=Evidence())
        found.append(DisputeUpdate(key, dispute))
    return found


def _settled_lines(pending: PendingChanges) -> set[str]:
    """List the keys of the lines that a found quote keeps, and of those in a change that nothing doubts."""
    memory = pending.memory
    keys = set()
    for item_id in pending.shown_true:
        document, item = memory.by_id[item_id]
        keys.add(memory.line_key(document.place, item.text))
    for change in pending.stated:
        if change.selected and change.op not in ("move", "merge"):
            for text in (change.before, change.after):
                if text:
                    keys.add(memory.line_key(change.file, text))
    return keys


def _doubted(pending: PendingChanges) -> list[Change]:
    changes = [change for change in pending.stated if not change.selected]
    for dropped in pending.dropped:
        if dropped.rescue and dropped.reason in _UNPROVEN:
            changes.append(warned(dropped.rescue, dropped.reason))
    return changes


def _is_correction(pending: PendingChanges, change: Change) -> bool:
    """Whether a change says that its line is false. One from an older session or another branch does not."""
    if change.op not in ("revise", "retire") or gates.DERIVABLE in change.warnings:
        return False
    memory = pending.memory
    item = memory.by_id[change.target].item
    if memory.is_newer(item, pending.source, change.evidence):
        return False
    return not status.other_branch(item, memory, pending.source)
