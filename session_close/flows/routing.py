"""Which project each event is for."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from session_close.extract import payload
from session_close.flows.close.identify import Subject
from session_close.memory import bullet
from session_close.model.event import Event
from session_close.model.proposal import Dropped
from session_close.projects import touched as touching
from session_close.reconcile import merge
from session_close.reconcile.evidence import QuoteFinder
from session_close.reconcile.project_memory import ProjectMemory


class Routed(NamedTuple):
    events: list[list[Event]]  # for each memory
    strays: list[Dropped]


def route(
    events: Sequence[Event],
    subject: Subject,
    memories: Sequence[ProjectMemory],
    quote_finder: QuoteFinder | None,
    *,
    strict: bool,
) -> Routed:
    """If `strict`, the caller can try again, so a target or section that does not exist is an error."""
    routed = Routed([[] for _ in memories], [])
    problems = []
    for number, event in enumerate(events, 1):
        event = _with_target_id(event, memories)
        fitting = _candidates(event, subject, memories, quote_finder)
        if not fitting:
            names = ", ".join(memory.project.name for memory in memories)
            routed.strays.append(
                Dropped(event.claim, f"it is for project {event.project!r}, and this close is for {names}")
            )
            continue
        if len(fitting) > 1:
            event = event._replace(doubt=event.doubt or "it names no project, and several were worked on")
        if problem := merge.unfit(event, fitting[0]):
            problems.append(f"{payload.name_of(number, event.claim)}: {problem}")
            event = event._replace(section="")
        routed.events[memories.index(fitting[0])].append(event)
    if strict and problems:
        raise payload.malformed(problems)
    return routed


def _with_target_id(event: Event, memories: Sequence[ProjectMemory]) -> Event:
    """A target may also be the item's whole text."""
    if event.op == "add" or any(event.target in memory.by_id for memory in memories):
        return event
    named = [memory for memory in memories if _is_called(event.project, memory)] or memories
    found = next((held for memory in named if (held := memory.holding(event.target))), None)
    wanted = bullet.key(event.target)
    earlier = (
        c.target for s in named for _, c in s.history.applied if c.target and bullet.key(c.before or "") == wanted
    )
    return event._replace(target=found[1].id if found else next(earlier, event.target))


def _is_called(name: str, memory: ProjectMemory) -> bool:
    project = memory.project
    names = (project.name, project.key, project.root, project.checkout, os.path.basename(project.checkout))
    return bool(name) and name.casefold().rstrip("/") in (own.casefold() for own in names)


def _candidates(
    event: Event, subject: Subject, memories: Sequence[ProjectMemory], quote_finder: QuoteFinder | None
) -> list[ProjectMemory]:
    session = subject.session
    fitting = list(memories)
    if event.op != "add":
        # Two projects can have the same line in files of the same name, and then it has the same id in both.
        owning = [one for one in memories if event.target in one.by_id or one.history.knows_target(event.target)]
        if len(owning) == 1:
            return owning
        fitting = owning or fitting
    if event.project:
        fitting = [memory for memory in fitting if _is_called(event.project, memory)]
        # A transcript from another machine knows the project by its folder's name there.
        if not fitting and subject.named and session and not os.path.isdir(session.cwd):
            return list(memories) if event.project == re.split(r"[\\/]", session.cwd)[-1] else []
    if len(fitting) < 2:
        return fitting
    said = f"{event.claim} {event.quote}"
    mentioned = [s for s in fitting if re.search(rf"(?<![\w-]){re.escape(s.project.name)}(?![\w-])", said)]
    evidence = quote_finder.find(event.quote) if quote_finder else None
    if len(mentioned) == 1 or not session or not evidence or not evidence.turn:
        return mentioned or fitting
    position = next(n for n, turn in enumerate(session.turns) if turn.id == evidence.turn)
    keys = {project.key for project in touching.owners(session, subject.touched)[position]}
    return [memory for memory in mentioned or fitting if memory.project.key in keys] or fitting
