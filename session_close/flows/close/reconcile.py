"""RECONCILE: check the events against the evidence, and merge them into each project's memory as changes."""

from msgspec import Struct
from msgspec.structs import replace

from session_close.context import Context
from session_close.flows import capture, quoted_files, routing
from session_close.flows.close.extract import Extracted
from session_close.flows.close.identify import Subject
from session_close.flows.close.read import unclosed_turns
from session_close.model.event import Handoff
from session_close.model.proposal import Change, ClosedSession, DisputeUpdate, Dropped, KeptLine, Source
from session_close.model.session import Session
from session_close.projects.touched import within
from session_close.reconcile import budget, disputes, merge, offers, recheck, status
from session_close.reconcile.evidence import QuoteFinder
from session_close.reconcile.pending import PendingChanges
from session_close.reconcile.project_memory import ProjectMemory


class Reconciled(Struct, frozen=True):
    session: ClosedSession
    changes: list[Change]
    dropped: list[Dropped]


def reconcile(context: Context, subject: Subject, extracted: Extracted) -> Reconciled:
    memories = extracted.memories
    closed = _closed_session(subject.session, memories, context.now())
    source = closed.source
    quote_finder = _quote_finder(subject.session, memories)
    can_retry = extracted.origin == "caller"
    routed = routing.route(extracted.extraction.events, subject, memories, quote_finder, strict=can_retry)

    changes: list[Change] = []
    dropped = list(routed.strays)
    kept: list[KeptLine] = []
    dispute_updates: list[DisputeUpdate] = []
    for memory, events in zip(memories, routed.events, strict=True):
        files = quoted_files.read(context, memory, events)
        merged = merge.merge(events, memory, quote_finder, source, files)
        dropped += merged.dropped
        dispute_updates += disputes.updates(merged)
        # What code offers by itself never makes a proposal: it only joins the changes from events.
        if any(change.origin == "event" for change in merged.changes):
            is_current = _checkout_is_as_session_left_it(subject.session, closed, memory)
            own_changes = _with_changes_from_git(memory, merged, source, is_current)
            changes += within_budget(context, memory, own_changes)
            kept += _kept_lines(merged)

    handoff = Handoff()
    if changes or extracted.origin != "rules":
        planted_check = quote_finder.planted_check if quote_finder else None
        handoff = capture.without_planted(extracted.extraction.handoff, planted_check)
    return Reconciled(
        replace(closed, kept=tuple(kept), disputes=tuple(dispute_updates), handoff=handoff),
        [replace(change, source=source) for change in changes],
        [_with_source(one, source) for one in dropped],
    )


def _closed_session(session: Session | None, memories: list[ProjectMemory], now: float) -> ClosedSession:
    current_branch = memories[0].git.branch
    if session is None:
        source = Source(at=now, branch=current_branch)
    else:
        branch = current_branch if session.branch in ("", "HEAD") else session.branch
        source = Source(session.id, session.agent, session.ended, branch)
    return ClosedSession(
        source=source,
        projects=tuple(memory.project.key for memory in memories),
        turns=tuple(turn.id for turn in unclosed_turns(session, memories)),
        heads={memory.project.key: memory.git.head for memory in memories if memory.git.head},
        checked_out=source.branch == current_branch,
        had_uncommitted=any(memory.git.uncommitted for memory in memories),
    )


def _quote_finder(session: Session | None, memories: list[ProjectMemory]) -> QuoteFinder | None:
    if session is None:
        return None
    git_lines = []
    for memory in memories:
        git_lines += memory.git.lines()
    return QuoteFinder(session, git_lines)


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
    outdated = recheck.recheck(memory) + memory.fixes
    restated = status.restate(memory, source, changes, merged.kept, checkout_is_current=is_current)
    return changes + offers.new_offers(memory, changes, outdated + restated)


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
    if dropped.rescue is None:
        return dropped
    rescue = replace(dropped.rescue, source=source)
    return replace(dropped, rescue=rescue)
