"""`move` and `merge`: events that put old lines elsewhere, or make one of several. They need no quote."""

from msgspec.structs import replace

from session_close import words
from session_close.memory import bullet
from session_close.model.event import Event
from session_close.model.proposal import Change, Dropped, MergedLine
from session_close.reconcile import gates, match, names, topics
from session_close.reconcile.pending import PendingChanges, doubted
from session_close.reconcile.project_memory import Fact, ProjectMemory
from session_close.redact import MARK

# A merged line must take at least this share of its words from the lines that it replaces.
_LEAST_OLD_WORDS = 0.5


def rearrange(pending: PendingChanges, event: Event) -> None:
    memory = pending.memory
    facts = [memory.by_id[target] for target in event.all_targets if target in memory.by_id]
    label = event.claim or (facts[0].item.text if facts else event.target)
    refusal = _refusal(pending, event, facts)
    if refusal:
        pending.dropped.append(Dropped(label, refusal))
        return

    if event.op == "move":
        change = memory.change("move", facts[0].document, facts[0].item, facts[0].item.text)
    else:
        change = _merge(memory, event, facts)
    change = _with_destination(memory, change, event, facts[0])
    if event.op == "move" and not change.to_file:
        pending.dropped.append(Dropped(label, "it is there already"))
    elif memory.history.is_rejected(change):
        pending.dropped.append(Dropped(label, "you rejected this for good", rescue=change))
    else:
        pending.changes.append(change)


def why_it_cannot_move(fact: Fact) -> str:
    if fact.item.line.holds_verbatim:
        return "the item holds code or a table; move it by hand"
    # Writing the line anew would put the redaction mark in place of a secret that the user keeps there.
    if MARK in fact.item.text:
        return "the line holds a secret; move it by hand"
    return ""


def _refusal(pending: PendingChanges, event: Event, facts: list[Fact]) -> str:
    memory = pending.memory
    if len(facts) < len(event.all_targets):
        return "an earlier close already changed that line"
    for fact in facts:
        family = [fact.item, *fact.document.nested(fact.item)]
        if not memory.editable(fact.document):
            return f"{fact.document.name} is not a project file, so it is never edited"
        if any(pending.change_to(member.id) for member in family):
            return "another event changes the same line"
        if event.topic and not topics.can_leave_main_file(fact.item):
            return "rules, Status and open backlog stay in the main file"
        if event.op == "merge" and len(family) > 1:
            return "a line with lines below it cannot be merged"
        if why_it_cannot_move(fact):
            return why_it_cannot_move(fact)
    if len({memory.is_personal(fact.document) for fact in facts}) > 1:
        return "a personal line cannot be merged with a project's"
    if len({memory.is_shared(fact.document) for fact in facts}) > 1:
        return "a private line cannot be merged with a shared one"
    if len({fact.item.done for fact in facts}) > 1:
        return "a finished line cannot be merged with an open one"
    return ""


def _merge(memory: ProjectMemory, event: Event, facts: list[Fact]) -> Change:
    """The merged line takes the place of the first of its lines."""
    first, *others = facts
    text = bullet.compose(event.claim, event.why)
    merged = tuple(MergedLine(fact.document.place, fact.item.id, fact.item.text) for fact in others)
    change = memory.change("merge", first.document, first.item, text, merged=merged)
    for doubt in _doubts(text, [fact.item.text for fact in facts]):
        change = doubted(change, doubt)
    roles = {fact.item.section.role for fact in facts}
    if "rules" in roles and len(roles) > 1:
        change = doubted(change, "it merges a rule with a line that is none")
    return change


def _doubts(text: str, old_texts: list[str]) -> list[str]:
    all_old = " ".join(old_texts)
    lost = [name for old_text in old_texts for name in names.missing_names(old_text, text)]
    new = names.missing_names(text, all_old)
    doubts = []
    if lost:
        doubts.append(f"the merged line loses: {', '.join(dict.fromkeys(lost))}")
    if new:
        doubts.append(f"none of the lines has: {', '.join(new)}")
    if bool(words.terms(all_old) & words.NEGATIONS) != bool(words.terms(text) & words.NEGATIONS):
        doubts.append("a negation is lost or new")
    if not new and match.coverage(text, all_old) < _LEAST_OLD_WORDS:
        doubts.append("it says much that the lines did not")
    if len(text) > gates.LONG_CLAIM:
        doubts.append("too long for one fact")
    return doubts


def _with_destination(memory: ProjectMemory, change: Change, event: Event, fact: Fact) -> Change:
    if not event.topic and not event.section:
        return change
    # A line stays shared or private. Only Status, which is never shared, takes one out of the team's file.
    parent = memory.main
    if memory.is_shared(fact.document) and memory.section_in(memory.lasting, event.section)[0] != "status":
        parent = memory.lasting
    if memory.is_personal(fact.document):
        document = fact.document
    else:
        document = memory.topic_document(event.topic, parent) if event.topic else parent
    if event.section:
        role, section = memory.section_in(document, event.section)
        if topics.stays_in_main_file(role) and not memory.is_personal(document):
            document = parent
            role, section = memory.section_in(document, event.section)
    else:
        role, section = fact.item.section.role, memory.section_for(document, fact.item)
    if (document.place, section) == (change.file, change.section):
        return change

    change = replace(change, to_file=document.place, to_section=section)
    if role == "rules" and fact.item.section.role != "rules":
        origin = memory.history.origin(fact.item.text)
        if origin and origin.evidence.speaker != "user":
            return doubted(change, "it would become a rule, and the words were not the user's")
    if event.topic and memory.project.chosen and parent is memory.main:
        return doubted(change, f"you named {memory.main.name}, so its lines move only if you tick this")
    return change
