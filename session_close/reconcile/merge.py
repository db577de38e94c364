"""Events in, changes out: MERGE-LIST and PRESERVE, and what REPLACE shares with them."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from session_close.memory import bullet, sections
from session_close.memory.document import Document, Item
from session_close.model.event import Event
from session_close.model.proposal import Change, Dropped, Source
from session_close.reconcile import contradictions, gates, match, status
from session_close.reconcile.evidence import QuoteFinder
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import iso_date, shorten

_HOME = {"DECISION": "decisions", "STATUS_CHANGE": "status", "IMPLEMENTATION": "features"}
_SAME_SUBJECT, _NEAR_DUPLICATE = 0.6, 0.85
_Found = tuple[Document, Item]


class Merged(NamedTuple):
    changes: list[Change]
    dropped: list[Dropped]
    kept: list[Item]  # Status lines that were confirmed


def unfit(event: Event, memory: ProjectMemory) -> str:
    """What is wrong with an event's target or section, in words that let a model correct it."""
    if event.op == "add":
        if not event.section or memory.main.section(event.section) or sections.role_of(event.section, {}):
            return ""
        names = dict.fromkeys([*sections.NAMES, *(s.name for s in memory.main.sections if s.name and not s.role)])
        return f'"section" is {event.section!r}; allowed: {", ".join(names)}'
    found = memory.by_id.get(event.target)
    if not found and not memory.history.knows_target(event.target):
        return f'"target" is {event.target!r}; allowed: an item id from the brief (run it again if memory has changed)'
    if found and event.op == "retire" and not event.quote and found[1].section.role != "status":
        return '"quote" is missing; only keep, and retire in Status, need none'
    return ""


def merge(events: Sequence[Event], memory: ProjectMemory, quote_finder: QuoteFinder | None, source: Source) -> Merged:
    merger = _Merger(memory, quote_finder, source)
    # Verdicts on old lines come first, so that an addition is compared with what memory is about to say.
    for event in sorted(events, key=lambda event: event.op == "add"):
        merger.take(event)
    return Merged(merger.changes, merger.dropped, merger.kept)


def doubted(change: Change, reason: str) -> Change:
    return replace(change, selected=False, warnings=(*change.warnings, reason))


class _Merger:
    def __init__(self, memory: ProjectMemory, quote_finder: QuoteFinder | None, source: Source) -> None:
        self.memory, self.quote_finder, self.source = memory, quote_finder, source
        self.changes: list[Change] = []
        self.dropped: list[Dropped] = []
        self.kept: list[Item] = []

    def take(self, event: Event) -> None:
        found = self.memory.by_id.get(event.target) if event.op != "add" else None
        label = event.claim or (found[1].text if found else event.target)
        if event.op == "keep":
            self._confirm(found[1] if found else None)
            return
        if reason := unfit(event, self.memory) or self._closed_to(event, found):
            self.dropped.append(Dropped(label, reason))
            return
        verdict = gates.judge(event, self.quote_finder, found[1].text if found else "")
        change = replace(
            self._edit(event, *found) if found else self._addition(event),
            type=event.type,
            failed_gates=event.failed_gates,
            evidence=verdict.evidence,
            warnings=verdict.doubts + verdict.notes,
            selected=not verdict.doubts,
        )
        if held := self._already_held(event, change):
            self.dropped.append(Dropped(label, held))
        elif reason := verdict.veto or self.memory.history.settled(change):
            self.dropped.append(Dropped(label, reason, change))
        elif change.op == "add":
            self._offer_addition(change, event)
        else:
            self._offer_edit(change)

    def _confirm(self, item: Item | None) -> None:
        if item and item.section.role == "status" and item not in self.kept:
            self.kept.append(item)

    def _closed_to(self, event: Event, found: _Found | None) -> str:
        if found is None:
            return "" if event.op == "add" else "an earlier close already changed that line"
        document, item = found
        if not self.memory.editable(document):
            return f"{document.name} is not a project file, so it is never edited"
        if event.op == "retire" and item.line.holds_verbatim:
            return "the item holds code or a table; remove it by hand"
        return "already done" if event.op == "complete" and item.done else ""

    def _addition(self, event: Event) -> Change:
        same = self.memory.holding(event.claim)
        if same and event.type == "IMPLEMENTATION" and same[1].section.role == "backlog" and not same[1].done:
            return self.memory.change("complete", *same)
        section = event.section or _HOME.get(event.type, "gotchas")
        return self.memory.addition(section, bullet.compose(event.claim, event.why))

    def _edit(self, event: Event, document: Document, item: Item) -> Change:
        if event.op == "retire":
            return self.memory.change("retire", document, item)
        if event.op == "complete" and (item.section.role != "status" or item.line.box):
            return self.memory.change("complete", document, item)
        text = bullet.compose(event.claim, event.why)
        # In prose, "**Why:**" and the like are the file's structure rather than part of the fact.
        label = None if item.line.marker else bullet.LEADING_LABEL.match(item.text)
        if label and not bullet.key(text).startswith(bullet.key(label[0])):
            text = label[0] + text
        return self.memory.change("revise", document, item, text)

    def _already_held(self, event: Event, change: Change) -> str:
        if change.op == "revise" and bullet.key(change.after or "") == bullet.key(change.before or ""):
            self._confirm(self.memory.by_id[change.target][1])
            return "already in memory"
        if change.op != "add":
            return ""
        held = self.memory.holding(event.claim, change.after or "")
        if held and not any(other.target == held[1].id and other.op == "retire" for other in self.changes):
            self._confirm(held[1])
            return f"already in memory ({held[0].name})"
        said = {bullet.key(event.claim), bullet.key(change.after or "")}
        twins = (other for other in self.changes if other.op != "retire" and bullet.keys(other.after or "") & said)
        return "the same as another change" if any(twin.selected or not change.selected for twin in twins) else ""

    def _offer_edit(self, change: Change) -> None:
        item = self.memory.by_id[change.target][1]
        if (newer := self.memory.time_of(item)) > self.source.at:
            change = doubted(change, f"memory has a newer fact, from {iso_date(newer)}")
        elif branch := status.other_branch(item, self.memory, self.source):
            change = doubted(change, f"this line is about {branch}, which is still open")
        for other in [other for other in self.changes if other.target == change.target]:
            first, change = sorted([other, change], key=lambda rival: (rival.origin == "event", rival.evidence.at))
            self.changes.remove(other)
            if first.origin == "event":
                self.dropped.append(Dropped(first.after or first.before or "", "a later event edits the same line"))
        self.changes.append(change)

    def _offer_addition(self, change: Change, event: Event) -> None:
        if self._reversed_in_session(change, event):
            return
        claim = event.claim
        busy = {other.target for other in self.changes if other.origin == "event"}
        words = match.words(claim)
        near = (found for found in self.memory.items if not words.isdisjoint(match.words(found[1].text)))
        live = [(d, item) for d, item in near if item.id not in busy and not item.done]
        if self.memory.history.replaced_after(change.after or "", self.source.at):
            change = doubted(change, "a newer session already replaced this")
        elif change.strategy == "REPLACE" and status.is_late(self.memory, self.source):
            change = doubted(change, "Status is from a newer session")
        elif old := self._predecessor(change, event, live):
            revision = self.memory.change("revise", *old, change.after)
            placed = {name: getattr(revision, name) for name in ("op", "before", "target", "nested")}
            warnings = (*change.warnings, "another choice for the same thing, so it replaces the old line")
            self._offer_edit(replace(change, warnings=warnings, **placed))
            return
        else:
            change = self._compared(change, claim, live)
        self.changes.append(change)

    def _predecessor(self, change: Change, event: Event, live: list[_Found]) -> _Found | None:
        """The one old decision that an addition is plainly the new form of."""
        if event.type != "DECISION" or change.strategy != "MERGE-LIST":
            return None
        said = f"{event.claim}. {event.why}. {event.quote}"
        own = (found for found in live if found[0] is self.memory.main and found[1].section.name == change.section)
        old = [
            found for found in own if contradictions.supersedes(event.claim, said, bullet.without_reason(found[1].text))
        ]
        return old[0] if len(old) == 1 else None

    def _compared(self, change: Change, claim: str, live: list[_Found]) -> Change:
        """Warn about the old line that an addition contradicts or repeats. Neither is ever merged unasked."""
        for document, item in live:
            old, shown = bullet.without_reason(item.text), shorten(item.text, 80)
            clash, alike = contradictions.conflict(claim, old), match.likeness(claim, old)
            if (clash or alike >= _SAME_SUBJECT) and self.memory.time_of(item) > self.source.at:
                return doubted(change, f"memory has a newer fact: {shown}")
            if clash:
                spoken_for = item in self.kept or any(other.target == item.id for other in self.changes)
                if self.memory.editable(document) and not (
                    spoken_for or status.other_branch(item, self.memory, self.source)
                ):
                    removal = self.memory.change("retire", document, item, origin="passed-over")
                    self.changes.append(doubted(removal, f"may be outdated by: {shorten(claim, 80)}"))
                return replace(change, warnings=(*change.warnings, f"may conflict with: {shown}"))
            if alike >= _NEAR_DUPLICATE:
                # Symbols and order can carry the whole difference: "C" and "C++", "A calls B" and "B calls A".
                same = match.sequence(claim) == match.sequence(old) and _symbols(claim) == _symbols(old)
                warned = replace(change, warnings=(*change.warnings, f"memory may hold this already: {shown}"))
                return replace(warned, selected=False) if same else warned
        return change

    def _reversed_in_session(self, change: Change, event: Event) -> bool:
        """Of two rival decisions, with a change of mind between them, the later stays. True if that is not this one."""
        words = match.words(change.after or "")
        decided = (o for o in self.changes if o.op in ("add", "revise") and o.type == "DECISION" == event.type)
        for other in [o for o in decided if not words.isdisjoint(match.words(o.after or ""))]:
            first, last = sorted([other, change], key=lambda rival: rival.evidence.at)
            old, new = (bullet.without_reason(rival.after or "") for rival in (first, last))
            said = " ".join([new, *(excerpt.text for excerpt in last.evidence.context if excerpt.quoted)])
            later = last.selected and first.evidence.turn != last.evidence.turn
            if later and contradictions.supersedes(new, said, old) and contradictions.changes_mind(said):
                self.dropped.append(Dropped(old, "reversed later in the session", first))
                if first is change:
                    return True
                self.changes.remove(first)
        return False


def _symbols(text: str) -> list[str]:
    return [char for char in text if char in "+#<>=!"]
