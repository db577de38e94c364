"""`move` and `merge`: events that put old lines elsewhere, or make one of several. They need no quote."""

from msgspec.structs import replace

from session_close.base import words
from session_close.hook import guards
from session_close.markdown import bullet, sections
from session_close.markdown.document import Document
from session_close.memory import likeness, privacy, topics
from session_close.memory.project_memory import Fact, ProjectMemory, why_it_cannot_move
from session_close.merging import gates
from session_close.merging.pending import PendingChanges, doubted, warned
from session_close.model.event import Event
from session_close.model.proposal import Change, Dropped, MergedLine

# A merged line must take at least this share of its words from the lines that it replaces.
_LEAST_OLD_WORDS = 0.5


def rearrange(pending: PendingChanges, event: Event) -> None:
    memory = pending.memory
    facts = [memory.by_id[target] for target in event.all_targets if target in memory.by_id]
    label = _label(event, facts)
    refusal = _refusal(pending, event, facts)
    if refusal:
        pending.dropped.append(Dropped(label, refusal))
        return

    change = memory.change("move", *facts[0]) if event.op == "move" else _merge(memory, event, facts)
    change = _placed(memory, change, event, facts)
    if privacy.refusal(memory, change):
        pending.dropped.append(Dropped(label, privacy.refusal(memory, change)))
    elif event.op == "move" and not change.to_file:
        pending.dropped.append(Dropped(label, "it is there already"))
    elif memory.history.is_rejected(change):
        pending.dropped.append(Dropped(label, "you rejected this for good", rescue=change))
    else:
        pending.changes.append(change)


def moves_too(event: Event, fact: Fact) -> bool:
    """Whether a revision names a topic, or another section than its line's."""
    section = fact.item.section
    is_own = event.section in ("", section.name) or (sections.role_of(event.section, {}) or None) == section.role
    return event.op == "revise" and bool(event.topic or not is_own)


def revision_moved(pending: PendingChanges, change: Change, event: Event, fact: Fact) -> Change:
    """Make a revision also move its line. One that cannot move is still revised."""
    refusal = "the lines below explain it" if fact.explanations else _refusal_of_line(pending, event, fact)
    if refusal:
        return warned(change, f"it stays where it is: {refusal}")
    return _placed(pending.memory, change, event, [fact])


def _placed(memory: ProjectMemory, change: Change, event: Event, facts: list[Fact]) -> Change:
    is_private = event.scope == "private" or any(memory.is_private(fact.document) for fact in facts)
    is_private = is_private or any(fact.item.id in event.all_targets for fact in privacy.strays(memory))
    place = _kept_private if is_private else _with_destination
    return place(memory, change, event, facts[0])


def _label(event: Event, facts: list[Fact]) -> str:
    """Choose the text by which an event is listed if it is dropped."""
    if event.claim:
        return event.claim
    return facts[0].item.text if facts else event.target


def _refusal(pending: PendingChanges, event: Event, facts: list[Fact]) -> str:
    """Say why an event cannot be carried out; empty if it can."""
    if len(facts) < len(event.all_targets):
        return "an earlier close already changed that line"
    for fact in facts:
        refusal = _refusal_of_line(pending, event, fact)
        if refusal:
            return refusal

    memory = pending.memory
    if _is_mixed([memory.is_personal(fact.document) for fact in facts]):
        return "a personal line cannot be merged with a project's"
    if _is_mixed([memory.is_shared(fact.document) for fact in facts]):
        return "a private line cannot be merged with a shared one"
    if event.scope == "private" and event.op == "merge" and any(memory.is_teams(fact.document) for fact in facts):
        return "the team's lines cannot be merged into a private one; add that as a line of its own"
    if _is_mixed([fact.item.done for fact in facts]):
        return "a finished line cannot be merged with an open one"
    return ""


def _refusal_of_line(pending: PendingChanges, event: Event, fact: Fact) -> str:
    nested = fact.document.nested(fact.item)
    if fact.item.id in pending.memory.links:
        return "a link of the index can only be revised or retired"
    for item in (fact.item, *nested):
        if pending.change_to(item.id):
            return "another event changes the same line"
    if event.topic and not topics.can_leave_main_file(fact.item):
        return "rules, Status and open backlog stay in the main file"
    if event.op == "merge" and nested:
        return "a line with lines below it cannot be merged"
    return why_it_cannot_move(fact)


def _is_mixed(answers: list[bool]) -> bool:
    return any(answers) and not all(answers)


def _merge(memory: ProjectMemory, event: Event, facts: list[Fact]) -> Change:
    """Make the change that merges lines. The new line takes the place of the first of them."""
    first, *others = facts
    text = bullet.compose(event.claim, event.why)
    merged = tuple(MergedLine(fact.document.place, fact.item.id, fact.item.text) for fact in others)
    change = memory.change("merge", first.document, first.item, text, merged=merged)
    old_texts = [fact.item.text for fact in facts]
    change = doubted(change, *_doubts(text, old_texts))
    if len({fact.label for fact in facts}) > 1:
        change = doubted(change, "the lines stand under different labels")
    are_rules = [_is_rule(memory, fact) for fact in facts]
    if _is_mixed(are_rules):
        return doubted(change, "it merges a rule with a line that is none")
    if not any(are_rules):
        return change
    if _is_mixed([memory.is_hosts(fact.document) for fact in facts]):
        return doubted(change, "it merges a rule with the host's note of one, which is no guard")
    return doubted(change, *_doubts_about_rules(text, old_texts))


def _is_rule(memory: ProjectMemory, fact: Fact) -> bool:
    return memory.is_users_note(fact) or fact.item.section.role == "rules"


def _doubts_about_rules(text: str, old_texts: list[str]) -> list[str]:
    """List how a merge changes what the user's rules ask. It has no quote, so it may only join them."""
    doubts = []
    old_words = words.terms(" ".join(old_texts))
    new_words = words.terms(text) - old_words - words.NEGATIONS
    if new_words:
        doubts.append("it has words that the rules did not, and a rule needs the user's own")
    still_guarded = [guard.subject for guard in guards.guards_of(text)]
    for old_text in old_texts:
        for guard in guards.guards_of(old_text):
            if guard.subject not in still_guarded:
                doubts.append(f"`{guard.subject}` would no longer be guarded")
    return doubts


def _doubts(text: str, old_texts: list[str]) -> list[str]:
    all_old = " ".join(old_texts)
    lost = []
    for old_text in old_texts:
        lost += likeness.missing_names(old_text, text)
    new = likeness.missing_names(text, all_old)
    doubts = []
    if lost:
        doubts.append(f"the merged line loses: {', '.join(dict.fromkeys(lost))}")
    if new:
        doubts.append(f"none of the lines has: {', '.join(new)}")
    if _has_negation(all_old) != _has_negation(text):
        doubts.append("a negation is lost or new")
    if not new and likeness.coverage(text, all_old) < _LEAST_OLD_WORDS:
        doubts.append("it says much that the lines did not")
    if len(text) > gates.LONG_CLAIM:
        doubts.append("too long for one fact")
    return doubts


def _has_negation(text: str) -> bool:
    return not words.terms(text).isdisjoint(words.NEGATIONS)


def _kept_private(memory: ProjectMemory, change: Change, event: Event, fact: Fact) -> Change:
    """Send a line to the private file, which has no topics, or keep it there."""
    change = _with_destination(memory, change, replace(event, topic=""), fact)
    return change if memory.is_personal(fact.document) else privacy.to_private_file(memory, change, fact)


def _with_destination(memory: ProjectMemory, change: Change, event: Event, fact: Fact) -> Change:
    if not event.topic and not event.section:
        return change
    parent = _main_file_for(memory, event, fact)
    if memory.is_personal(fact.document):
        document = fact.document
    elif event.topic:
        document = memory.topic_document(event.topic, parent)
    else:
        document = parent

    if event.section:
        role, section = memory.section_in(document, event.section)
        if topics.stays_in_main_file(role) and not memory.is_personal(document):
            document = parent
            role, section = memory.section_in(document, event.section)
    else:
        role = fact.item.section.role
        section = memory.section_for(document, fact.item)
    change = change.sent_to(document.place, section)
    if not change.to_file:
        return change

    if role != "rules" and _is_rule(memory, fact):
        return doubted(change, "it would no longer be a rule, which needs the user's own words")
    # A revision has words of its own, and they are judged like those of a new rule.
    if role == "rules" and change.op != "revise":
        origin = memory.history.of(fact.item.text).origin
        is_agents = fact.item.section.role != "rules" and origin and origin.evidence.speaker != "user"
        if is_agents or memory.is_hosts(fact.document):
            return doubted(change, "it would become a rule, and the words were not the user's")
    if event.topic and memory.project.chosen and parent is memory.main:
        return doubted(change, f"you named {memory.main.name}, so its lines move only if you tick this")
    return change


def _main_file_for(memory: ProjectMemory, event: Event, fact: Fact) -> Document:
    """Choose the main file for a line. It stays shared or private, unless it goes to Status, which is private."""
    if not memory.is_shared(fact.document):
        return memory.main
    role, _ = memory.section_in(memory.lasting, event.section)
    return memory.main if role == "status" else memory.lasting
