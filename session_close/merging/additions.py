"""Comparing a new line with the owner's headings, the instruction files and memory. It never replaces a line."""

from collections.abc import Iterator, Sequence
from itertools import filterfalse

from session_close.base import words
from session_close.base.text import clauses, shorten
from session_close.hook import guards
from session_close.markdown import bullet, sections
from session_close.markdown.document import Document
from session_close.memory import status
from session_close.memory.likeness import conflict, coverage, likeness
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging.pending import PendingChanges, doubted, warned
from session_close.model.proposal import Change
from session_close.review.proposals import targets_of

# A claim whose words a statement has to this share may say nothing new.
_COVERED_SHARE = 0.85


# How alike two claims are when they have one subject, and when one nearly repeats the other.
_SAME_SUBJECT = 0.6
_NEAR_DUPLICATE = 0.85
_SHOWN_CHARACTERS = 80


def names(document: Document) -> list[str]:
    """List the headings without a role that an event can name as its section."""
    found = []
    for section in document.sections:
        if section.name and not section.role and not section.closed:
            found.append(section.name)
    return found


def is_closed(document: Document, name: str) -> bool:
    """Whether a heading without a role exists only where no line is added, as in an old log entry."""
    if not name or document.section(name) or sections.role_of(name, document.headings):
        return False
    key = sections.name_key(name)
    return any(sections.name_key(section.name) == key for section in document.sections)


def repeated(memory: ProjectMemory, change: Change) -> tuple[str, ...]:
    """Warn that an addition joins one of several sections with its heading, where it may belong to none."""
    for document in memory.documents:
        section = document.section(change.section) if document.place == change.file else None
        if change.op == "add" and section and len(document.namesakes(section)) > 1:
            return (f'"{section.name}" is in the file more than once, so the line joins the latest',)
    return ()


def warnings(memory: ProjectMemory, changes: Sequence[Change]) -> list[str]:
    """Point to the `headings` setting when a section is added beside headings whose role we cannot tell."""
    main = memory.main
    has_known_heading = any(section.role for section in main.sections)
    is_owners_layout = memory.project.chosen or not has_known_heading
    own_names = names(main)
    has_unknown_heading = any(section.level > 1 and section.name in own_names for section in main.sections)
    if not is_owners_layout or not has_unknown_heading:
        return []
    for change in changes:
        is_ours = change.project == memory.project.key and change.file == main.place
        if not is_ours or change.op != "add":
            continue
        role = sections.role_of(change.section, main.headings)
        if role and not main.section(role):
            return [
                f'{main.name} gets a new "{change.section}" section. If it has one under another name, '
                f'say so in the `headings` setting: {role} = ["Your heading"].'
            ]
    return []


def file_that_says(memory: ProjectMemory, change: Change) -> str:
    """Name the instruction file that says exactly what a change adds."""
    if _is_guard(memory, change):
        return ""
    keys = bullet.keys(change.text)
    for name, statement in _statements(memory, change):
        if keys & bullet.keys(statement):
            return name
    return ""


def compared(memory: ProjectMemory, change: Change) -> Change:
    """Warn if an instruction file contradicts a change, and untick an addition that one nearly repeats."""
    claim = bullet.without_reason(change.text)
    may_repeat = change.op == "add" and not _is_guard(memory, change)
    for name, statement in _statements(memory, change):
        if not coverage(claim, statement):
            continue
        shown = shorten(statement, 80)
        if conflict(claim, bullet.without_reason(statement)):
            return warned(change, f"may conflict with {name}: {shown}")
        if may_repeat and coverage(claim, statement) >= _COVERED_SHARE:
            return doubted(change, f"{name} may say this already: {shown}")
    return change


def _is_guard(memory: ProjectMemory, change: Change) -> bool:
    """A guard stops a call, which the same words in an instruction file do not, so it repeats nothing."""
    role, _ = memory.section_in(memory.lasting, change.section)
    return role == "rules" and bool(guards.guards_of(change.text))


def does_more(memory: ProjectMemory, change: Change, fact: Fact) -> bool:
    """Whether an addition is new even in a fact's own words: it holds in every project, or is now a guard."""
    if change.file == memory.personal.place and not memory.is_personal(fact.document):
        return True
    return memory.is_hosts(fact.document) and _is_guard(memory, change)


def _statements(memory: ProjectMemory, change: Change) -> Iterator[tuple[str, str]]:
    """Yield each item of the instruction files, and each sentence of one that has several, with its file's name."""
    is_for_every_project = change.file == memory.personal.place
    for document in memory.instructions():
        if is_for_every_project and not memory.is_from_host_folder(document):
            continue
        for item in filterfalse(document.is_over, document.items):
            for statement in dict.fromkeys([*clauses(item.text), item.text]):
                yield document.name, statement


def add(pending: PendingChanges, change: Change, claim: str) -> None:
    """Take in a change that adds a line."""
    memory = pending.memory
    if memory.history.replaced_after(change.text, pending.source.at):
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
    edited = targets_of(change for change in pending.stated if change.op != "move")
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
        is_wider = does_more(memory, change, fact)
        if _is_sentence_of(fact.item.text, claim) and not is_wider:
            return doubted(change, already_held)

        conflicts = conflict(claim, old_claim)
        how_alike = likeness(claim, old_claim)
        has_same_subject = conflicts or how_alike >= _SAME_SUBJECT
        if has_same_subject and memory.is_newer(fact.item, pending.source, change.evidence):
            return doubted(change, f"memory has a newer fact: {shown}")
        if conflicts:
            _offer_removal(pending, fact, claim)
            return warned(change, f"may conflict with: {shown}")
        if how_alike >= _NEAR_DUPLICATE and not is_wider:
            if _same_words_in_same_order(claim, old_claim):
                return doubted(change, already_held)
            return warned(change, already_held)
    return change


def _offer_removal(pending: PendingChanges, fact: Fact, claim: str) -> None:
    memory = pending.memory
    has_verdict = fact.item in pending.kept or pending.change_to(fact.item.id)
    # One project's exception does not end a rule for all the others.
    if memory.is_personal(fact.document) or fact.document.is_generated(fact.item):
        return
    if has_verdict or status.other_branch(fact.item, memory, pending.source):
        return
    removal = memory.change("retire", fact.document, fact.item, origin="passed-over")
    shown = shorten(claim, _SHOWN_CHARACTERS)
    pending.changes.append(doubted(removal, f"may be outdated by: {shown}"))


def _is_sentence_of(line: str, claim: str) -> bool:
    """Tell whether a claim is one of the sentences of a longer line."""
    wanted = bullet.key(claim)
    return any(wanted in bullet.keys(sentence) for sentence in clauses(line))


def _same_words_in_same_order(one: str, other: str) -> bool:
    """Symbols and order can carry the whole difference: "C" and "C++", "A calls B" and "B calls A"."""
    return words.sequence(one) == words.sequence(other) and _symbols(one) == _symbols(other)


def _symbols(text: str) -> list[str]:
    return [char for char in text if char in "+#<>=!"] + bullet.signs(text)
