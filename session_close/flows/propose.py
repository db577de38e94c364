"""From a session to a saved proposal: READ, EXTRACT, RECONCILE and CLEANUP. Nothing here can write memory."""

import os
from collections.abc import Callable, Sequence

from session_close import config
from session_close.extract.brief import Brief
from session_close.flows import apply, capture, open_sessions, read, record, routing, tidy
from session_close.flows.subject import Subject
from session_close.git.repository import Repository
from session_close.model.event import Extraction, Handoff
from session_close.model.proposal import Change, Dropped, Proposal, Source
from session_close.model.session import Session, Turn
from session_close.reconcile import gates, merge, recheck, status
from session_close.reconcile.evidence import QuoteFinder
from session_close.reconcile.project_memory import ProjectMemory
from session_close.sources import identify
from session_close.sources.locate import Locator
from session_close.text import count, slug


def brief(locator: Locator, subject: Subject, now: float, *, with_turns: bool = True) -> Brief:
    """Without turns it is for a host that has the conversation, unless compaction took that away."""
    session, memories = subject.session, _memories(locator, subject)
    turns = _new_turns(session, memories)
    notes = list(subject.warnings)
    if session is None:
        notes.append("No transcript was found, so quotes cannot be checked and changes will be marked unverified.")
    elif session.turns and not turns:
        notes.append("This session is already closed and nothing has happened since. Hand over no events.")
    elif len(turns) < len(session.turns):
        notes.append(
            f"Part of this session is already closed. Record only what happened from here on: {_opening(turns)}"
        )
    for memory in memories:
        notes += [f"{c.warnings[0]}, which will be offered for: {c.before}" for c in _merged_since(memory)]
    if not with_turns and session and session.compacted:
        notes.append("The session was compacted, so its turns follow. Quote from them, not from the summary.")
    elif not with_turns:
        turns = []
    events_file = config.inbox() / f"{slug(session.id) if session else 'events'}.json"
    return Brief(session, memories, turns, notes, locator.store.config, now, str(events_file))


def propose(
    locator: Locator, subject: Subject, source_of_events: Extraction | str, now: float, progress: Callable[[str], None]
) -> Proposal:
    """`source_of_events` is the caller's own events, or the name of an extractor. With no changes, nothing is saved."""
    session, memories = subject.session, _memories(locator, subject)
    if isinstance(source_of_events, Extraction):
        extractor, extraction = "events", source_of_events
    else:
        from session_close.extract import extractors

        extractor = extractors.choose(source_of_events)
        memories = [memory for memory in memories if _new_turns(session, [memory])] or memories
        briefing = Brief(session, memories, _new_turns(session, memories), subject.warnings, locator.store.config, now)
        extraction = extractors.run(extractor, briefing, progress)

    quote_finder = (
        QuoteFinder(session, (line for memory in memories for line in memory.git.lines())) if session else None
    )
    routed = routing.route(extraction.events, subject, memories, quote_finder, strict=extractor == "events")
    source = _source(session, memories, now)
    changes: list[Change] = []
    dropped: list[Dropped] = routed.strays
    kept: list[tuple[str, str]] = []
    for memory, events in zip(memories, routed.events, strict=True):
        merged = merge.merge(events, memory, quote_finder, source)
        dropped += merged.dropped
        if any(change.origin == "event" for change in merged.changes):
            changes += _with_followers(locator, memory, merged, session, source, now)
            kept += [(memory.main.path, item.text) for item in merged.kept]

    proposal = Proposal(
        id=os.urandom(4).hex() if changes else "",
        created=now,
        source=source,
        extractor=extractor,
        projects=tuple(memory.project for memory in memories),
        changes=tidy.numbered(changes),
        dropped=tuple(dropped),
        kept=tuple(kept),
        handoff=capture.vetted(extraction.handoff, quote_finder.planted_check if quote_finder else None)
        if extractor != "rules" or changes
        else Handoff(),
        warnings=(*subject.warnings, *(w for memory in memories for w in tidy.warnings(locator, memory, changes, now))),
        input_tokens=extraction.input_tokens,
        output_tokens=extraction.output_tokens,
    )
    _store(locator, proposal, session)
    return proposal


def unfinished(locator: Locator, subject: Subject) -> Proposal | None:
    """A proposal that still waits for just these turns and files, so that leaving a review costs no second call."""
    session = subject.session
    files = [one.project.memory_file for one in subject.touched]
    for proposal in apply.waiting(locator.store) if session and session.turns else ():
        same_turns = session and proposal.source.turns[-1:] == (session.turns[-1].id,)
        if same_turns and [project.memory_file for project in proposal.projects] == files:
            return None if apply.preview(locator.store, proposal).conflicts else proposal
    return None


def _memories(locator: Locator, subject: Subject) -> list[ProjectMemory]:
    writes = locator.store.journal.writes()
    return [read.memory(locator, one.project, writes, one.git) for one in subject.touched]


def _new_turns(session: Session | None, memories: Sequence[ProjectMemory]) -> list[Turn]:
    """Turns are known by their own ids, so those that a fork copied count as closed too."""
    closed = set.intersection(*(memory.history.closed_turns for memory in memories))
    return [turn for turn in session.turns if turn.id not in closed] if session else []


def _opening(turns: list[Turn]) -> str:
    return f"{count(len(turns), 'turn')}, starting with {turns[0].text[:120]!r}"


def _source(session: Session | None, memories: Sequence[ProjectMemory], now: float) -> Source:
    branch = memories[0].git.branch
    heads = {memory.project.key: memory.git.head for memory in memories if memory.git.head}
    if session is None:
        return Source(at=now, branch=branch, heads=heads, checked_out=True)
    turns = tuple(turn.id for turn in _new_turns(session, memories))
    own = session.branch if session.branch not in ("", "HEAD") else branch
    return Source(session.id, session.agent, session.ended, own, session.path, turns, heads, own == branch)


def _merged_since(memory: ProjectMemory) -> list[Change]:
    if not memory.git.head or not any(recheck.waiting(item) for _, item in memory.items):
        return []
    return recheck.recheck(memory, Repository(memory.project).merges())


def _with_followers(
    locator: Locator, memory: ProjectMemory, merged: merge.Merged, session: Session | None, source: Source, now: float
) -> list[Change]:
    """A project's changes, plus those that only ever ride along: from git, passed-over Status lines, cleanup."""
    changes = [change for change in merged.changes if change.origin == "event" or not memory.history.settled(change)]
    project = memory.project
    ran_here = session is None or any(
        identify.within(place, project.checkout)
        for place in (session.cwd, *(p for t in session.turns for p in t.paths))
    )
    # If the checkout has moved to another branch, its state is no longer this session's.
    live = ran_here and (source.branch == memory.git.branch or not memory.git.branch or len(source.heads) > 1)
    followers = _merged_since(memory) + status.restate(memory, source, changes, merged.kept, live=live)
    return tidy.joined(memory, changes, followers + tidy.leftovers(locator, memory, session, now))


def _store(locator: Locator, proposal: Proposal, session: Session | None) -> None:
    store = locator.store
    for project in proposal.projects if session or proposal.changes else ():
        locator.register(project)
    if proposal.changes:
        store.proposals.save(proposal)
    if session is None:
        return
    capture.keep(store, session, proposal.projects, proposal.created)
    # A quote that was not found is the extractor's failure, and no sign that there is nothing to save.
    is_open = bool(proposal.changes) or any(dropped.reason == gates.NOT_FOUND for dropped in proposal.dropped)
    for project in proposal.projects:
        if not open_sessions.is_closed(locator, project, session):
            store.sessions.mark(project.key, open_sessions.mark_of(session), is_open=is_open)
            if not is_open:
                record.write(store, project, proposal.source, proposal.handoff, "model")
