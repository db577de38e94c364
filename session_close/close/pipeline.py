"""A close, phase by phase, and saving what it made. Only `review.approval` writes memory."""

from typing import NamedTuple

from session_close.close import cleanup, extract, guard_history, identify, index, present, read, recheck, reconcile
from session_close.close.identify import Request
from session_close.context import Context
from session_close.model.proposal import Proposal
from session_close.model.session import Session
from session_close.projects.finder import register
from session_close.review import log
from session_close.review.approval import Review
from session_close.sessions import intake, open_sessions


class Close(NamedTuple):
    proposal: Proposal
    session: Session | None  # None if the caller brought events and no transcript was found
    is_partly_off: bool = False


def propose(context: Context, request: Request) -> Close:
    """Turn one session into a proposal."""
    subject = identify.identify(context, request)
    memories = read.read(context, request, subject)
    extracted = extract.extract(context, request, subject, memories)
    reconciled = reconcile.reconcile(context, subject, extracted)
    proposal = present.present(context, subject, extracted, reconciled)
    proposal = index.index(proposal, extracted.memories)
    proposal = cleanup.cleanup(context, proposal, extracted.memories, subject.session)
    return Close(guard_history.tried(context, proposal), subject.session, bool(subject.withheld))


def propose_and_save(context: Context, request: Request) -> Proposal:
    made = propose(context, request)
    save_close(context, made)
    return made.proposal


def save_proposal(context: Context, proposal: Proposal) -> None:
    """Store a proposal for review. One without changes is not stored, but its disputes are."""
    for closed in proposal.sessions:
        context.store.disputes.record(closed.disputes, closed.source.at)
        recheck.note_verdicts(context, closed.confirmed)
    if not proposal.changes:
        return
    for project in proposal.projects:
        register(context.projects, project)
    Review(context).save(proposal)


def save_close(context: Context, made: Close) -> None:
    proposal, session, is_partly_off = made
    save_proposal(context, proposal)
    if session is None:
        return
    for project in proposal.projects:
        register(context.projects, project)
    if not is_partly_off:
        intake.keep_conversation(context.store, session, proposal.projects, proposal.created)

    stays_open = bool(proposal.changes) or proposal.proves_nothing
    closed = proposal.sessions[-1]
    for project in proposal.projects:
        if open_sessions.is_closed(context, project, session):
            continue
        context.store.sessions.track(project.key, open_sessions.as_tracked(session), is_open=stays_open)
        if not stays_open:
            log.write_record(context.store, project, closed.source, closed.handoff, "model")


def waiting_proposal_for(context: Context, request: Request) -> Proposal | None:
    """Find a proposal that waits for just these turns and files, so that leaving a review costs no second call."""
    review = Review(context)
    waiting = review.waiting()
    if not waiting:
        return None
    subject = identify.identify(context, request)
    if not subject.session or not subject.session.turns:
        return None
    last_turn = subject.session.turns[-1].id
    memory_files = [one.project.memory_file for one in subject.touched]
    for proposal in waiting:
        same_turns = any(closed.turns[-1:] == (last_turn,) for closed in proposal.sessions)
        same_files = [project.memory_file for project in proposal.projects] == memory_files
        if same_turns and same_files:
            return None if review.preview(proposal).conflicts else proposal
    return None
