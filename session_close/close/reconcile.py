"""RECONCILE: which project each event is for, whether its evidence holds, and the changes that it makes."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.close.extract import Extracted
from session_close.close.identify import Subject
from session_close.close.read import unclosed_turns
from session_close.context import Context
from session_close.memory import status
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import budget, consolidate, gates, merge, notes
from session_close.merging.evidence import QuoteFinder
from session_close.merging.pending import PendingChanges, disputes
from session_close.model.event import Event, Handoff, malformed, name_of
from session_close.model.project import Project
from session_close.model.proposal import Change, ClosedSession, DisputeUpdate, Dropped, KeptLine, Source
from session_close.model.session import Session
from session_close.projects import touched
from session_close.projects.touched import within
from session_close.review import proposals
from session_close.sessions import intake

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
        keys = _projects_at_quote(event, subject, quote_finder) if subject.others and event.op == "add" else None
        is_named = event.project or _is_personal(event, memory) or _mentions(event, memory.project)
        if keys and memory.project.key not in keys and not is_named:
            event = replace(event, doubt=event.doubt or "it was said during work on another project")
        problem = merge.problem_with(event, memory)
        if problem:
            problems.append(f"{name_of(number, event.claim)}: {problem}")
            event = replace(event, section="")
        position = memories.index(memory)
        routed.events[position].append(event)
    if strict and problems:
        raise malformed(problems)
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
    # An earlier close may have changed the line.
    former_ids = (memory.history.of(target).former_id for memory in named)
    return next(filter(None, former_ids), target)


def _candidates(event: Event, subject: Subject, memories: Memories, quote_finder: QuoteFinder | None) -> Memories:
    """Narrow the projects by the event's target, then by the project that it names, then by what it says."""
    if event.op != "add":
        # Two projects can have the same line in files of the same name, and then it has the same id in both.
        target = event.all_targets[0]
        owners = [one for one in memories if target in one.by_id or target in one.history.changed_ids]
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
    owners = touched.owners(subject.session, [*subject.touched, *subject.others])
    position = turn_ids.index(evidence.turn)
    return {project.key for project in owners[position]}


class Reconciled(Struct, frozen=True):
    session: ClosedSession
    changes: list[Change]
    dropped: list[Dropped]


def reconcile(context: Context, subject: Subject, extracted: Extracted, *, with_notes: bool = True) -> Reconciled:
    """A catch-up adds the waiting notes once, at its end."""
    memories = extracted.memories
    closed = _closed_session(subject.session, memories, context.now())
    source = closed.source
    git_lines = [*(line for memory in memories for line in memory.git.lines()), *extracted.extraction.also_shown]
    quote_finder = QuoteFinder(subject.session, git_lines) if subject.session else None
    can_retry = extracted.origin == "caller"
    is_a_guess = extracted.origin == "rules"
    stated = notes.without_verdicts_on_notes(extracted.extraction.events, memories, quote_finder, is_a_guess=is_a_guess)
    routed = route(stated, subject, memories, quote_finder, strict=can_retry)

    changes: list[Change] = []
    dropped = list(routed.strays)
    kept: list[KeptLine] = []
    dispute_updates: list[DisputeUpdate] = []
    confirmed: list[str] = []
    for memory, events in zip(memories, routed.events, strict=True):
        files = gates.read(context, memory, events)
        merged = merge.merge(events, memory, quote_finder, source, files)
        dropped += merged.dropped
        dispute_updates += disputes(merged)
        to_keep = filter(None, (memory.by_id.get(event.target) for event in events if event.op == "keep"))
        confirmed += [memory.line_key(document.place, item.text) for document, item in to_keep]
        # What code offers by itself never makes a proposal: it only joins the changes from events.
        own_changes = []
        if merged.stated:
            is_current = _checkout_is_as_session_left_it(subject.session, closed, memory)
            own_changes = _with_changes_from_git(memory, merged, source, is_current)
            kept += _kept_lines(merged)
        if with_notes:
            own_changes, dropped_notes = notes.merged(memory, own_changes)
            dropped += dropped_notes
        changes += within_budget(context, memory, own_changes) if own_changes else []

    handoff = Handoff()
    if changes or extracted.origin != "rules":
        planted_check = quote_finder.planted_check if quote_finder else None
        handoff = intake.without_planted(extracted.extraction.handoff, planted_check)
        if (given := extracted.extraction.handoff.next_action) and not handoff.next_action and not is_a_guess:
            dropped.append(Dropped(f"Next action: {given}", "it came from tool output, never from the user"))
    return Reconciled(
        replace(closed, kept=tuple(kept), disputes=tuple(dispute_updates), confirmed=tuple(confirmed), handoff=handoff),
        [change if change.note else replace(change, source=source) for change in changes],
        [_with_source(one, source) for one in dropped],
    )


def _closed_session(session: Session | None, memories: list[ProjectMemory], now: float) -> ClosedSession:
    current_branch = memories[0].git.branch
    if session is None:
        source = Source(at=now, branch=current_branch)
    else:
        source = Source(session.id, session.agent, session.ended, session.named_branch or current_branch)
    return ClosedSession(
        source=source,
        projects=tuple(memory.project.key for memory in memories),
        turns=tuple(turn.id for turn in unclosed_turns(session, memories)),
        heads={memory.project.key: memory.git.head for memory in memories if memory.git.head},
        checked_out=source.branch == current_branch,
        had_uncommitted=any(memory.git.uncommitted for memory in memories),
    )


def _checkout_is_as_session_left_it(session: Session | None, closed: ClosedSession, memory: ProjectMemory) -> bool:
    """Whether the checkout's branch and uncommitted files are this session's."""
    if session and not _worked_in(session, memory.project.checkout):
        return False
    # A session notes only one branch, which says nothing once it spans several repositories.
    if len(closed.heads) > 1 or not memory.git.branch:
        return True
    return closed.source.branch == memory.git.branch


def _worked_in(session: Session, checkout: str) -> bool:
    paths = [session.cwd]
    for turn in session.turns:
        paths += turn.paths
    return any(within(path, checkout) for path in paths)


def _with_changes_from_git(
    memory: ProjectMemory, merged: PendingChanges, source: Source, is_current: bool
) -> list[Change]:
    """Add the lines that git shows outdated, git's own Status lines, and the Status lines that were passed over."""
    changes = [change for change in merged.changes if change.origin == "event" or not memory.history.settled(change)]
    outdated = consolidate.recheck(memory) + memory.fixes
    restated = status.restate(memory, source, changes, merged.kept, checkout_is_current=is_current)
    return changes + proposals.new_offers(memory, changes, outdated + restated)


def within_budget(context: Context, memory: ProjectMemory, changes: list[Change]) -> list[Change]:
    """Add the moves that keep the memory file small. In a file that the user named they are only offered, and once."""
    is_named = memory.project.chosen
    if is_named and any(change.origin == "budget" for _, change in memory.history.declined):
        return changes
    return budget.within_budget(memory, changes, context.config_for(memory.project), ticked=not is_named)


def _kept_lines(merged: PendingChanges) -> list[KeptLine]:
    """List the Status lines that stay. One that nothing in the session shows to be true gets no younger."""
    memory = merged.memory
    lines = []
    for item in merged.kept:
        known_at = None if item.id in merged.shown_true else memory.time_of(item)
        lines.append(KeptLine(memory.project.key, memory.main.place, item.text, known_at))
    return lines


def _with_source(dropped: Dropped, source: Source) -> Dropped:
    if dropped.rescue is None or dropped.rescue.source.id:
        return dropped
    rescue = replace(dropped.rescue, source=source)
    return replace(dropped, rescue=rescue)
