"""Comparing a new line with what memory says: it may replace an old decision, contradict a line or repeat one."""

import re

from msgspec.structs import replace

from session_close import words
from session_close.memory import bullet
from session_close.model import places
from session_close.model.event import Event
from session_close.model.proposal import Change, Dropped
from session_close.reconcile import contradictions, match, status, topics
from session_close.reconcile.pending import PendingChanges, doubted, warned
from session_close.reconcile.project_memory import Fact, ProjectMemory
from session_close.text import shorten

# How alike two claims are when they have one subject, and when one nearly repeats the other.
_SAME_SUBJECT = 0.6
_NEAR_DUPLICATE = 0.85
_SHOWN_CHARACTERS = 80
_SENTENCE_END = re.compile(r"(?<=[.!?;])[*_]*\s+|[。；]")


def add(pending: PendingChanges, change: Change, event: Event) -> None:
    """Take in a change that adds a line."""
    if _reversed_later_in_session(pending, change):
        return
    memory = pending.memory
    if memory.history.replaced_after(change.after or "", pending.source.at):
        pending.changes.append(doubted(change, "a newer session already replaced this"))
        return
    if change.strategy == "REPLACE" and status.is_late(memory, pending.source):
        pending.changes.append(doubted(change, "Status is from a newer session"))
        return

    related = _related_facts(pending, event.claim)
    replaced = _replaced_decision(memory, change, event, related)
    if replaced:
        revision = memory.change("revise", replaced.document, replaced.item, change.after)
        change = replace(
            change,
            op="revise",
            file=revision.file,
            target=revision.target,
            before=revision.before,
            nested=revision.nested,
        )
        pending.add_edit(warned(change, "another choice for the same thing, so it replaces the old line"))
    else:
        change = _with_warning_about_old_line(pending, change, event.claim, related)
        pending.changes.append(change)


def _related_facts(pending: PendingChanges, claim: str) -> list[Fact]:
    """List the open facts that share a word with a claim, and that no event has edited."""
    edited: set[str] = set()
    for change in pending.changes:
        if change.origin == "event" and change.op != "move":
            edited.update(change.all_targets)
    subject = words.terms(claim)
    related = []
    for fact in pending.memory.items:
        item = fact.item
        if subject.isdisjoint(words.terms(item.text)):
            continue
        if not item.done and item.id not in edited:
            related.append(fact)
    return related


def _replaced_decision(memory: ProjectMemory, change: Change, event: Event, related: list[Fact]) -> Fact | None:
    """Find the one old decision that an addition is plainly the new form of."""
    if event.type != "DECISION" or change.strategy != "MERGE-LIST":
        return None
    said = f"{event.claim}. {event.why}. {event.quote}"
    replaced = []
    for fact in related:
        if fact.item.section.name != change.section or fact.item.section.closed:
            continue
        old_claim = bullet.without_reason(fact.item.text)
        is_superseded = contradictions.supersedes(event.claim, said, old_claim)
        if is_superseded and _is_same_scope(memory, fact, change):
            replaced.append(fact)
    return replaced[0] if len(replaced) == 1 else None


def _is_same_scope(memory: ProjectMemory, fact: Fact, change: Change) -> bool:
    """Whether an old line is in a file where a new decision may replace it.

    A project's decision replaces one in its memory file or a topic file, but never a personal one.
    Nor do shared and private lines replace each other, which would put the new line on the wrong side.
    """
    if change.file == memory.personal.place:
        return memory.is_personal(fact.document)
    if places.is_shared(memory.project, change.file) != memory.is_shared(fact.document):
        return False
    if change.private and memory.private is not memory.main:
        return fact.document is memory.private
    if fact.document in memory.main_documents:
        return True
    return bool(topics.topic_of(memory.project, fact.document.place))


def _with_warning_about_old_line(pending: PendingChanges, change: Change, claim: str, related: list[Fact]) -> Change:
    """Warn about the old line that an addition contradicts or repeats. The two are never merged unasked."""
    memory = pending.memory
    for fact in related:
        old_claim = bullet.without_reason(fact.item.text)
        shown = shorten(fact.item.text, _SHOWN_CHARACTERS)
        already_held = f"memory may hold this already: {shown}"
        # A personal line holds in every project, so it does not repeat one project's.
        is_wider = change.file == memory.personal.place and not memory.is_personal(fact.document)
        if _is_sentence_of(fact.item.text, claim) and not is_wider:
            return doubted(change, already_held)

        conflicts = contradictions.conflict(claim, old_claim)
        likeness = match.likeness(claim, old_claim)
        has_same_subject = conflicts or likeness >= _SAME_SUBJECT
        if has_same_subject and memory.time_of(fact.item) > pending.source.at:
            return doubted(change, f"memory has a newer fact: {shown}")
        if conflicts:
            _offer_removal(pending, fact, claim)
            return warned(change, f"may conflict with: {shown}")
        if likeness >= _NEAR_DUPLICATE and not is_wider:
            if _same_words_in_same_order(claim, old_claim):
                return doubted(change, already_held)
            return warned(change, already_held)
    return change


def _offer_removal(pending: PendingChanges, fact: Fact, claim: str) -> None:
    memory = pending.memory
    has_verdict = fact.item in pending.kept or pending.change_to(fact.item.id)
    # One project's exception does not end a rule for all the others.
    if memory.is_personal(fact.document) or not memory.editable(fact.document):
        return
    if fact.document.is_generated(fact.item):
        return
    if has_verdict or status.other_branch(fact.item, memory, pending.source):
        return
    removal = memory.change("retire", fact.document, fact.item, origin="passed-over")
    shown = shorten(claim, _SHOWN_CHARACTERS)
    pending.changes.append(doubted(removal, f"may be outdated by: {shown}"))


def _is_sentence_of(line: str, claim: str) -> bool:
    """Tell whether a claim is one of the sentences of a longer line."""
    wanted = bullet.key(claim)
    return any(wanted in bullet.keys(sentence) for sentence in _SENTENCE_END.split(line))


def _same_words_in_same_order(one: str, other: str) -> bool:
    """Symbols and order can carry the whole difference: "C" and "C++", "A calls B" and "B calls A"."""
    return words.sequence(one) == words.sequence(other) and _symbols(one) == _symbols(other)


def _symbols(text: str) -> list[str]:
    return [char for char in text if char in "+#<>=!"]


def _reversed_later_in_session(pending: PendingChanges, change: Change) -> bool:
    """Drop the earlier of two decisions that have a change of mind between them. True if that is `change` itself."""
    if change.type != "DECISION":
        return False
    subject = words.terms(change.after or "")
    for other in list(pending.changes):
        is_decision = other.type == "DECISION" and other.op in ("add", "revise")
        if not is_decision or not subject & words.terms(other.after or ""):
            continue
        first, last = sorted([other, change], key=lambda decision: decision.evidence.at)
        if not _reverses(last, first):
            continue
        claim = bullet.without_reason(first.after or "")
        pending.dropped.append(Dropped(claim, "reversed later in the session", first))
        if first is change:
            return True
        pending.changes.remove(first)
    return False


def _reverses(last: Change, first: Change) -> bool:
    if not last.selected or first.evidence.turn == last.evidence.turn:
        return False
    old_claim = bullet.without_reason(first.after or "")
    new_claim = bullet.without_reason(last.after or "")
    quoted_turns = [excerpt.text for excerpt in last.evidence.context if excerpt.quoted]
    said = " ".join([new_claim, *quoted_turns])
    return contradictions.supersedes(new_claim, said, old_claim) and contradictions.changes_mind(said)
