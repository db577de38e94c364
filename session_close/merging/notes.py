"""Waiting notes as changes to memory as it is now, and what a close's events make of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.base import words
from session_close.memory import likeness
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging import merge
from session_close.merging.evidence import FigureFinder, QuoteFinder
from session_close.merging.pending import PendingChanges
from session_close.model.event import Event
from session_close.model.note import Note
from session_close.model.proposal import Change, Dropped, Source


def merged(memory: ProjectMemory, changes: Sequence[Change] = ()) -> tuple[list[Change], list[Dropped]]:
    """Add the changes of the notes that wait to those of a close. Each keeps its own source."""
    pending = PendingChanges(memory, Source())
    pending.changes = list(changes)
    lines = _standing(memory)
    for note in memory.notes:
        if note.event and note.id not in lines:
            pending.dropped.append(Dropped(note.event.claim, "a later note replaces it"))
        elif note.event:
            pending.source = note.source
            merge.merge_judged(pending, _aimed(note.event, lines[note.id], memory), note.verdict, note.id)
    return pending.changes, pending.dropped


def _standing(memory: ProjectMemory) -> dict[str, Fact | None]:
    """Find the notes that no later one replaces, by id, each with the line of memory that it replaces."""
    lines: dict[str, Fact | None] = {}
    for note in memory.notes:
        line = _named_line(note.replaces, memory)
        for earlier in memory.notes:
            if earlier.id in lines and _replaces(note, line, earlier, lines[earlier.id]):
                its_line = lines.pop(earlier.id)
                line = line or its_line
        lines[note.id] = line
    return lines


def _named_line(first_words: str, memory: ProjectMemory) -> Fact | None:
    """Find the one line that a note names. One project's exception does not end a rule for all the others."""
    own = (fact for fact in memory.by_id.values() if first_words and not memory.is_personal(fact.document))
    named = [fact for fact in own if _is_named_by(fact.item.text, first_words)]
    # The index often repeats the first words of a file.
    facts = [fact for fact in named if fact.item.id not in memory.links] or named
    return facts[0] if len(facts) == 1 else None


def _replaces(note: Note, line: Fact | None, earlier: Note, its_line: Fact | None) -> bool:
    """Words that name a line of memory do not also name every note that has them somewhere."""
    texts = (earlier.event.claim, earlier.told) if earlier.event and not note.verdict.veto else ()
    return any(_is_named_by(text, note.replaces, at_start=line not in (None, its_line)) for text in texts)


def _aimed(event: Event, line: Fact | None, memory: ProjectMemory) -> Event:
    """Make a note a revision of the line that it replaces. A rule must end as a rule, and only a to-do as a to-do."""
    if line is None or event.op != "add" or event.scope == "user" or line.document.is_over(line.item):
        return event
    is_to_do = line.item.section.role == "backlog"
    if event.section == "backlog" and not is_to_do:
        return event
    # A note about the user stays where `share` leaves it unticked.
    moves = (is_to_do or event.section == "rules") and not memory.is_users_note(line)
    section = event.section if moves else ""
    return replace(event, op="revise", target=line.item.id, section=section)


def _is_named_by(line: str, first_words: str, *, at_start: bool = False) -> bool:
    """An agent may have been told the line under a label, and may name any part of it."""
    wanted = likeness.plain(first_words).removeprefix("rule: ").strip(" .…\"'")
    if len(wanted) <= 3:
        return False
    plain = likeness.plain(line)
    return plain.startswith(wanted) if at_start else wanted in plain


def without_verdicts_on_notes(
    events: Sequence[Event], memories: Sequence[ProjectMemory], finder: QuoteFinder | None, *, is_a_guess: bool
) -> list[Event]:
    """Let a model's events improve on notes, or doubt them, and return the others. A guess gives way to a note."""
    others = []
    for event in events:
        found = [
            (likeness.likeness(event.claim, note.event.claim), memory, position)
            for memory in memories
            for position, note in enumerate(memory.notes)
            if note.event and (note.id == event.target or _has_quote_of(event, note.event))
            if note.id == event.target or is_a_guess or not _is_another_fact(event.claim, note.event.claim)
        ]
        if not found:
            others.append(event)
        elif not is_a_guess:
            _, memory, position = max(found, key=lambda one: one[0])
            note = memory.notes[position]
            if note.event and note.id == event.target and event.op == "revise":
                event = replace(event, op="add", target="", section=event.section or note.event.section)
            lines = _standing(memory)
            if event.op in ("add", "revise") and note.id in lines and finder and finder.find(event.quote):
                memory.notes[position] = replace(note, event=None)  # the event stands on its own evidence
                others.append(_aimed(event, lines[note.id], memory))
            else:
                memory.notes[position] = _with_verdict_of(event, note, finder)
    return others


def _has_quote_of(event: Event, noted: Event) -> bool:
    own, other = (likeness.plain_quote(one.quote) for one in (event, noted))
    is_same_passage = bool(own and other) and (own in other or other in own)
    return is_same_passage and event.op in ("add", "revise") and likeness.likeness(event.claim, noted.claim) > 0


def _is_another_fact(claim: str, noted: str) -> bool:
    """One sentence can state two things. A rewording may drop some of a note's names, but puts none in their place."""
    own, notes = (words.terms(" ".join(likeness.names(text))) for text in (claim, noted))
    dropped = notes - words.terms(claim)
    return bool(dropped) and (dropped == notes or not own <= words.terms(noted))


def _with_verdict_of(event: Event, note: Note, finder: QuoteFinder | None) -> Note:
    doubts = note.verdict.doubts
    if event.op == "retire":
        doubts += ("the model that read the session would leave it out",)
    elif event.op == "complete":
        doubts += ("the model that read the session found it done",)
    elif event.op in ("add", "revise"):
        said = " ".join(excerpt.text for excerpt in note.verdict.evidence.context)
        unseen = FigureFinder(f"{note.written} {said}").missing(f"{event.claim} {event.why}")
        if unseen:
            doubts += (f"not found in the session: {', '.join(unseen)}",)
        if finder and finder.planted_check.planted(event.claim):
            doubts += ("this instruction came from tool output, never from the user",)
        note = replace(note, event=event)
    return replace(note, verdict=replace(note.verdict, doubts=doubts))
