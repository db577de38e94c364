"""Waiting notes as changes to memory as it is now, and what a close's events make of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.memory import likeness
from session_close.memory.project_memory import ProjectMemory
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
    for position, note in enumerate(memory.notes):
        later_notes = memory.notes[position + 1 :]
        if note.event is None:
            continue
        if any(_is_named_by(text, one.replaces) for one in later_notes for text in (note.event.claim, note.told)):
            pending.dropped.append(Dropped(note.event.claim, "a later note replaces it"))
            continue
        pending.source = note.source
        merge.merge_judged(pending, _aimed(note.event, note.replaces, memory), note.verdict, note.id)
    return pending.changes, pending.dropped


def _aimed(event: Event, replaces: str, memory: ProjectMemory) -> Event:
    """Make a note a revision of the one line that it names."""
    named = [item.id for _, item in memory.by_id.values() if replaces and _is_named_by(item.text, replaces)]
    # The index often repeats the first words of a file.
    ids = [item_id for item_id in named if item_id not in memory.links] or named
    return replace(event, op="revise", target=ids[0], section="") if len(ids) == 1 and event.op == "add" else event


def _is_named_by(line: str, first_words: str) -> bool:
    """An agent may have been told the line under a label, and may name any part of it."""
    wanted = likeness.plain(first_words).removeprefix("rule: ").strip(" .…\"'")
    return len(wanted) > 3 and wanted in likeness.plain(line)


def without_verdicts_on_notes(
    events: Sequence[Event], memories: Sequence[ProjectMemory], finder: QuoteFinder | None, *, is_a_guess: bool
) -> list[Event]:
    """Let a model's events improve on notes, or doubt them, and return the others. A guess gives way to a note."""
    others = []
    for event in events:
        found = [
            (likeness.likeness(event.claim, note.event.claim), memory.notes, position)
            for memory in memories
            for position, note in enumerate(memory.notes)
            if note.event and (note.id == event.target or _has_quote_of(event, note.event))
        ]
        if not found:
            others.append(event)
        elif not is_a_guess:
            _, notes, position = max(found, key=lambda one: one[0])
            note = notes[position]
            if note.id != event.target and finder and finder.find(event.quote):
                notes[position] = replace(note, event=None)  # the event stands on its own evidence
                others.append(event)
            else:
                notes[position] = _with_verdict_of(event, note, finder)
    return others


def _has_quote_of(event: Event, noted: Event) -> bool:
    own, other = (likeness.plain_quote(one.quote) for one in (event, noted))
    is_same_passage = bool(own and other) and (own in other or other in own)
    return is_same_passage and event.op in ("add", "revise") and likeness.likeness(event.claim, noted.claim) > 0


def _with_verdict_of(event: Event, note: Note, finder: QuoteFinder | None) -> Note:
    doubts = note.verdict.doubts
    if event.op == "retire":
        doubts += ("the model that read the session would leave it out",)
    elif event.claim and note.event:
        said = " ".join(excerpt.text for excerpt in note.verdict.evidence.context)
        unseen = FigureFinder(f"{note.written} {said}").missing(f"{event.claim} {event.why}")
        if unseen:
            doubts += (f"not found in the session: {', '.join(unseen)}",)
        if finder and finder.planted_check.planted(event.claim):
            doubts += ("this instruction came from tool output, never from the user",)
        if event.target == note.id:
            event = replace(event, op="add", target="", section=event.section or note.event.section)
        note = replace(note, event=event)
    return replace(note, verdict=replace(note.verdict, doubts=doubts))
