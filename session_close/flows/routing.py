"""Which project each event is for."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.extract import payload
from session_close.flows.close.identify import Subject
from session_close.memory import bullet
from session_close.model.event import Event
from session_close.model.project import Project
from session_close.model.proposal import Dropped
from session_close.projects import touched as touching
from session_close.reconcile import merge
from session_close.reconcile.evidence import QuoteFinder
from session_close.reconcile.project_memory import ProjectMemory

Memories = Sequence[ProjectMemory]


class Routed(Struct, frozen=True):
    events: list[list[Event]]  # for each project's memory
    strays: list[Dropped]  # for a project that this close is not about


def route(
    events: Sequence[Event], subject: Subject, memories: Memories, quote_finder: QuoteFinder | None, *, strict: bool
) -> Routed:
    """Give each event to a project. If `strict`, the caller can try again, so a wrong target or section is an error."""
    routed = Routed([[] for _ in memories], [])
    problems = []
    for number, event in enumerate(events, 1):
        event = with_target_ids(event, memories)
        candidates = _candidates(event, subject, memories, quote_finder)
        if not candidates:
            names = ", ".join(memory.project.name for memory in memories)
            reason = f"it is for project {event.project!r}, and this close is for {names}"
            routed.strays.append(Dropped(event.claim, reason))
            continue
        if len(candidates) > 1 and not _is_personal(event, candidates[0]):
            event = replace(event, doubt=event.doubt or "it names no project, and several were worked on")
        memory = candidates[0]
        problem = merge.problem_with(event, memory)
        if problem:
            problems.append(f"{payload.name_of(number, event.claim)}: {problem}")
            event = replace(event, section="")
        position = memories.index(memory)
        routed.events[position].append(event)
    if strict and problems:
        raise payload.malformed(problems)
    return routed


def with_target_ids(event: Event, memories: Memories) -> Event:
    if event.op == "add":
        return event
    if event.op == "merge":
        ids = tuple(_target_id(target, event, memories) for target in event.targets)
        return replace(event, targets=ids)
    return replace(event, target=_target_id(event.target, event, memories))


def _target_id(target: str, event: Event, memories: Memories) -> str:
    """Turn a target that is an item's whole text into that item's id."""
    if any(target in memory.by_id for memory in memories):
        return target
    named = [memory for memory in memories if _is_called(memory.project, event.project)] or memories
    for memory in named:
        fact = memory.holding(target)
        if fact:
            return fact.item.id
    return _former_id(target, named) or target


def _former_id(text: str, memories: Memories) -> str:
    """Find the id that a line had before an earlier close changed it; empty if none did."""
    key = bullet.key(text)
    for memory in memories:
        for _, change in memory.history.applied:
            for item_id, old_text in zip(change.all_targets, change.old_texts, strict=False):
                if bullet.key(old_text) == key:
                    return item_id
    return ""


def _candidates(event: Event, subject: Subject, memories: Memories, quote_finder: QuoteFinder | None) -> Memories:
    """Narrow the projects by the event's target, then by the project that it names, then by what it says."""
    if event.op != "add":
        # Two projects can have the same line in files of the same name, and then it has the same id in both.
        target = event.all_targets[0]
        owners = [one for one in memories if target in one.by_id or one.history.knows_target(target)]
        if len(owners) == 1:
            return owners
        memories = owners or memories
    if event.project and not _is_folder_on_another_machine(event.project, subject):
        memories = [memory for memory in memories if _is_called(memory.project, event.project)]
    if len(memories) < 2:
        return memories

    mentioned = [memory for memory in memories if _mentions(event, memory.project)]
    if len(mentioned) == 1:
        return mentioned
    likely = mentioned or memories
    keys = _projects_at_quote(event, subject, quote_finder)
    if keys is None:
        return likely
    worked_on = [memory for memory in likely if memory.project.key in keys]
    return worked_on or memories


def _is_personal(event: Event, memory: ProjectMemory) -> bool:
    """Whether an event is about the personal file, which is the same for every project."""
    if event.op == "add":
        return event.scope == "user"
    fact = memory.by_id.get(event.all_targets[0])
    return fact is not None and memory.is_personal(fact.document)


def _is_called(project: Project, name: str) -> bool:
    names = (project.name, project.key, project.root, project.checkout, os.path.basename(project.checkout))
    if not name:
        return False
    wanted = name.casefold().rstrip("/")
    return any(own.casefold() == wanted for own in names)


def _is_folder_on_another_machine(name: str, subject: Subject) -> bool:
    """Whether `name` is the folder, on another machine, of the project that the user named."""
    session = subject.session
    if not subject.named or session is None or os.path.isdir(session.cwd):
        return False
    folder_name = re.split(r"[\\/]", session.cwd)[-1]
    return name == folder_name


def _mentions(event: Event, project: Project) -> bool:
    whole_name = rf"(?<![\w-]){re.escape(project.name)}(?![\w-])"
    return bool(re.search(whole_name, f"{event.claim} {event.quote}"))


def _projects_at_quote(event: Event, subject: Subject, quote_finder: QuoteFinder | None) -> set[str] | None:
    """Find the keys of the projects that were being worked on when the quote was said. None if it is in no turn."""
    evidence = quote_finder.find(event.quote) if quote_finder else None
    if subject.session is None or evidence is None or not evidence.turn:
        return None
    turn_ids = [turn.id for turn in subject.session.turns]
    owners = touching.owners(subject.session, subject.touched)
    position = turn_ids.index(evidence.turn)
    return {project.key for project in owners[position]}
