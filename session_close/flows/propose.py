"""From a session to a saved proposal: READ, EXTRACT, RECONCILE and CLEANUP. Nothing here can write memory."""

import os
from collections.abc import Callable, Sequence

from session_close import config
from session_close.extract.brief import Brief
from session_close.flows import apply, capture, open_sessions, read, record, routing, tidy
from session_close.flows.subject import Subject
from session_close.model.event import Extraction, Handoff
from session_close.model.proposal import Change, Dropped, Proposal, Source
from session_close.model.session import Session, Turn
from session_close.reconcile import gates, merge, recheck, status
from session_close.reconcile.evidence import Witness
from session_close.reconcile.shelf import Shelf
from session_close.sources import identify
from session_close.sources.git import Repository
from session_close.sources.locate import Locator
from session_close.text import count, slug


def brief(locator: Locator, subject: Subject, now: float, *, with_turns: bool = True) -> Brief:
    """Without turns it is for a host that has the conversation, unless compaction took that away."""
    session, shelves = subject.session, _shelves(locator, subject)
    turns = _new_turns(session, shelves)
    notes = list(subject.warnings)
    if session is None:
        notes.append("No transcript was found, so quotes cannot be checked and changes will be marked unverified.")
    elif session.turns and not turns:
        notes.append("This session is already closed and nothing has happened since. Hand over no events.")
    elif len(turns) < len(session.turns):
        notes.append(
            f"Part of this session is already closed. Record only what happened from here on: {_opening(turns)}"
        )
    for shelf in shelves:
        notes += [f"{c.warnings[0]}, which will be offered for: {c.before}" for c in _merged_since(shelf)]
    if not with_turns and session and session.compacted:
        notes.append("The session was compacted, so its turns follow. Quote from them, not from the summary.")
    elif not with_turns:
        turns = []
    events_file = config.inbox() / f"{slug(session.id) if session else 'events'}.json"
    return Brief(session, shelves, turns, notes, locator.store.config, now, str(events_file))


def propose(
    locator: Locator, subject: Subject, source_of_events: Extraction | str, now: float, progress: Callable[[str], None]
) -> Proposal:
    """`source_of_events` is the caller's own events, or the name of an extractor. With no changes, nothing is saved."""
    session, shelves = subject.session, _shelves(locator, subject)
    if isinstance(source_of_events, Extraction):
        extractor, extraction = "events", source_of_events
    else:
        from session_close.extract import extractors

        extractor = extractors.choose(source_of_events)
        shelves = [shelf for shelf in shelves if _new_turns(session, [shelf])] or shelves
        briefing = Brief(session, shelves, _new_turns(session, shelves), subject.warnings, locator.store.config, now)
        extraction = extractors.run(extractor, briefing, progress)

    witness = Witness(session, (line for shelf in shelves for line in shelf.git.lines())) if session else None
    routed = routing.route(extraction.events, subject, shelves, witness, strict=extractor == "events")
    source = _source(session, shelves, now)
    changes: list[Change] = []
    dropped: list[Dropped] = routed.strays
    kept: list[tuple[str, str]] = []
    for shelf, events in zip(shelves, routed.events, strict=True):
        merged = merge.merge(events, shelf, witness, source)
        dropped += merged.dropped
        if any(change.origin == "event" for change in merged.changes):
            changes += _with_followers(locator, shelf, merged, session, source, now)
            kept += [(shelf.main.path, item.text) for item in merged.kept]

    proposal = Proposal(
        id=os.urandom(4).hex() if changes else "",
        created=now,
        source=source,
        extractor=extractor,
        projects=tuple(shelf.project for shelf in shelves),
        changes=tidy.numbered(changes),
        dropped=tuple(dropped),
        kept=tuple(kept),
        handoff=capture.vetted(extraction.handoff, witness.screen if witness else None)
        if extractor != "rules" or changes
        else Handoff(),
        warnings=(*subject.warnings, *(w for shelf in shelves for w in tidy.warnings(locator, shelf, changes, now))),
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


def _shelves(locator: Locator, subject: Subject) -> list[Shelf]:
    writes = locator.store.journal.writes()
    return [read.shelf(locator, one.project, writes, one.git) for one in subject.touched]


def _new_turns(session: Session | None, shelves: Sequence[Shelf]) -> list[Turn]:
    """Turns are known by their own ids, so those that a fork copied count as closed too."""
    closed = set.intersection(*(shelf.past.closed_turns for shelf in shelves))
    return [turn for turn in session.turns if turn.id not in closed] if session else []


def _opening(turns: list[Turn]) -> str:
    return f"{count(len(turns), 'turn')}, starting with {turns[0].text[:120]!r}"


def _source(session: Session | None, shelves: Sequence[Shelf], now: float) -> Source:
    branch = shelves[0].git.branch
    heads = {shelf.project.key: shelf.git.head for shelf in shelves if shelf.git.head}
    if session is None:
        return Source(at=now, branch=branch, heads=heads, checked_out=True)
    turns = tuple(turn.id for turn in _new_turns(session, shelves))
    own = session.branch if session.branch not in ("", "HEAD") else branch
    return Source(session.id, session.agent, session.ended, own, session.path, turns, heads, own == branch)


def _merged_since(shelf: Shelf) -> list[Change]:
    if not shelf.git.head or not any(recheck.waiting(item) for _, item in shelf.items):
        return []
    return recheck.recheck(shelf, Repository(shelf.project).merges())


def _with_followers(
    locator: Locator, shelf: Shelf, merged: merge.Merged, session: Session | None, source: Source, now: float
) -> list[Change]:
    """A project's changes, plus those that only ever ride along: from git, passed-over Status lines, cleanup."""
    changes = [change for change in merged.changes if change.origin == "event" or not shelf.past.settled(change)]
    project = shelf.project
    ran_here = session is None or any(
        identify.within(place, project.checkout)
        for place in (session.cwd, *(p for t in session.turns for p in t.paths))
    )
    # If the checkout has moved to another branch, its state is no longer this session's.
    live = ran_here and (source.branch == shelf.git.branch or not shelf.git.branch or len(source.heads) > 1)
    followers = _merged_since(shelf) + status.restate(shelf, source, changes, merged.kept, live=live)
    return tidy.joined(shelf, changes, followers + tidy.leftovers(locator, shelf, session, now))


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
