"""Comparing a new line with what memory says: it may contradict a line or repeat one, and never replaces one."""

import re

from session_close import words
from session_close.memory import bullet
from session_close.model.proposal import Change
from session_close.reconcile import contradictions, match, status
from session_close.reconcile.pending import PendingChanges, doubted, warned
from session_close.reconcile.project_memory import Fact
from session_close.text import shorten

# How alike two claims are when they have one subject, and when one nearly repeats the other.
_SAME_SUBJECT = 0.6
_NEAR_DUPLICATE = 0.85
_SHOWN_CHARACTERS = 80
_SENTENCE_END = re.compile(r"(?<=[.!?;])[*_]*\s+|[。；]")


def add(pending: PendingChanges, change: Change, claim: str) -> None:
    """Take in a change that adds a line."""
    memory = pending.memory
    if memory.history.replaced_after(change.after or "", pending.source.at):
        change = doubted(change, "a newer session already replaced this")
    elif change.strategy == "REPLACE" and status.is_late(memory, pending.source):
        change = doubted(change, "Status is from a newer session")
    else:
        change = _with_warning_about_old_line(pending, change, claim)
    pending.changes.append(change)
    for fact in memory.items:
        is_beside = fact.document.place == change.file and fact.item.section is fact.document.section(change.section)
        if is_beside and fact.item.is_placeholder:
            _offer_removal(pending, fact, claim)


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
        if not fact.document.is_over(item) and item.id not in edited:
            related.append(fact)
    return related


def _with_warning_about_old_line(pending: PendingChanges, change: Change, claim: str) -> Change:
    """Warn about the old line that an addition contradicts or repeats. The two are never merged unasked."""
    memory = pending.memory
    for fact in _related_facts(pending, claim):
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
