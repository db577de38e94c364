"""`apply`: writing an approved proposal."""

import contextlib
import os
from collections.abc import Collection

from msgspec.structs import replace

from session_close.context import Context
from session_close.errors import ConflictError, SessionCloseError
from session_close.flows import inbox, record
from session_close.flows.review import Review
from session_close.git.run import git_output
from session_close.model.event import Handoff
from session_close.model.proposal import Change, Preview, Proposal
from session_close.model.write import Receipt, Write, WrittenFile
from session_close.projects.register import remember_named_file
from session_close.reconcile import choices
from session_close.reconcile.preview import needed_files
from session_close.store.root import Store
from session_close.store.sessions import TrackedSession
from session_close.text import shorten


def apply(
    context: Context,
    proposal_id: str,
    *,
    only: Collection[int] | None = None,
    skip: Collection[int] = (),
    everything: bool = False,
) -> Receipt:
    """Write a saved proposal's ticked changes, or the named ones."""
    proposal = Review(context).proposal(proposal_id)
    has_chosen = only is not None or bool(skip) or everything
    if proposal.changes and not proposal.selected and not has_chosen:
        # Approving "the ticked ones" declines nothing when there are none, so the proposal and its session stay open.
        return Receipt(proposal.id, (), 0, (_nothing_ticked(proposal),), is_waiting=True)
    return write(context, choices.choose(proposal, only=only, skip=skip, everything=everything))


def write(context: Context, proposal: Proposal, shown: Preview | None = None) -> Receipt:
    """Merge again under the lock, and write only if every approved change still fits and the result is as `shown`."""
    store = context.store
    store.check_format()
    with store.journal.locked():
        earlier = store.journal.get(proposal.id)
        if earlier and earlier.applied and not earlier.undone:
            raise ConflictError(
                f"Proposal {proposal.id} was already applied.", f"`session-close undo {proposal.id}` takes it back."
            )
        fresh = Review(context).preview(proposal)
        if fresh.conflicts:
            raise _conflict_error(proposal, fresh)
        if shown is not None and shown.edits != fresh.edits:
            raise ConflictError(
                "Nothing was written: a file changed after the diff was shown.", "Look at the new diff."
            )
        entry = _journal_entry(context, proposal, fresh)
        store.journal.commit(entry, fresh.edits)
        # Still inside the lock, so that the next command also clears up after a crash in here.
        warnings = _after_writing(context, proposal, entry)
    paths = tuple(edit.path for edit in fresh.edits)
    return Receipt(proposal.id, paths, len(entry.applied), (*fresh.warnings, *warnings))


def track_sessions(store: Store, entry: Write, *, is_open: bool) -> None:
    """Mark a write's sessions as closed or, after an undo, as open again."""
    for closed in entry.sessions:
        source = closed.source
        if not source.id:
            continue
        for key in closed.projects:
            tracked = (
                store.sessions.find_tracked(key, source.agent, source.id, is_open=True)
                or store.sessions.find_tracked(key, source.agent, source.id, is_open=False)
                or TrackedSession(source.id, source.agent, source.at)
            )
            has_gone_on = tracked.at > source.at
            store.sessions.track(key, tracked, is_open=is_open or has_gone_on)


def _nothing_ticked(proposal: Proposal) -> str:
    command = f"session-close apply {proposal.id}"
    return (
        "Nothing was saved, because no change is ticked. The proposal is still waiting.\n"
        f"To save changes by number: {command} --only {proposal.changes[0].n}\n"
        f"To save all of them: {command} --all"
    )


def _journal_entry(context: Context, proposal: Proposal, preview: Preview) -> Write:
    files = needed_files(proposal)
    written = [files[edit.path] for edit in preview.edits]
    return Write(
        id=proposal.id,
        at=context.now(),
        head=_head_without_session(proposal),
        origin=proposal.origin,
        extractor=proposal.extractor,
        projects={project.key: project.name for project in proposal.projects},
        sessions=tuple(replace(closed, handoff=Handoff(), disputes=()) for closed in proposal.sessions),
        files=tuple(WrittenFile(file.project.key, file.place) for file in written),
        applied=tuple(_without_context(change) for change in proposal.selected),
        declined=tuple(_without_context(change) for change in _declined(context, proposal)),
    )


def _head_without_session(proposal: Proposal) -> str:
    """Find the commit by which `check` dates the lines of a write that closes no session."""
    if len(proposal.projects) != 1 or any(closed.heads for closed in proposal.sessions):
        return ""
    folder = proposal.projects[0].checkout
    return git_output(folder, "rev-parse", "-q", "--verify", "HEAD") if folder else ""


def _declined(context: Context, proposal: Proposal) -> list[Change]:
    """List what the user left out. A change that no longer fits was not theirs to take, and may come again."""
    left_out = [change for change in proposal.changes if not change.selected]
    edits = [replace(change, selected=True) for change in left_out if change.target and change.origin == "event"]
    if not edits:
        return left_out
    conflicts = Review(context).preview(replace(proposal, changes=tuple(edits))).conflicts
    return [change for change in left_out if change.n not in conflicts]


def _after_writing(context: Context, proposal: Proposal, entry: Write) -> list[str]:
    """Close the sessions and write their records. Memory is written by now, so a failure is only a warning."""
    for change in proposal.selected:
        if change.op == "delete":
            with contextlib.suppress(OSError):
                os.rmdir(proposal.path_of(change))  # a task list is a folder
    try:
        for project in proposal.projects:
            if any(file.project == project.key for file in entry.files):
                remember_named_file(context.projects, project)
        context.store.proposals.save(_without_turns(proposal))
        track_sessions(context.store, entry, is_open=False)
        record.of_close(context.store, proposal)
        for closed in proposal.sessions:
            inbox.leave(str(context.cwd or ""), closed.source.id)
    except (SessionCloseError, OSError) as error:
        return [f"Memory was written, but the session record was not. {error}"]
    return []


def _without_turns(proposal: Proposal) -> Proposal:
    """Drop the turns around each quote. They served the review, and keeping conversations is the user's setting."""
    dropped = []
    for one in proposal.dropped:
        rescue = _without_context(one.rescue) if one.rescue else None
        dropped.append(replace(one, rescue=rescue))
    changes = tuple(_without_context(change) for change in proposal.changes)
    return replace(proposal, changes=changes, dropped=tuple(dropped))


def _without_context(change: Change) -> Change:
    return replace(change, evidence=replace(change.evidence, context=()))


def _conflict_error(proposal: Proposal, preview: Preview) -> ConflictError:
    clashing = [change for change in proposal.changes if change.n in preview.conflicts]
    lines = [f"Nothing was written, because of a conflict in {proposal.path_of(clashing[0])}:"]
    for change in clashing:
        text = shorten(change.before or change.after or "", 60)
        lines.append(f"  {change.n}. {text}: {preview.conflicts[change.n]}")
    numbers = ",".join(str(change.n) for change in clashing)
    hint = f"Write the rest with `session-close apply {proposal.id} --skip {numbers}`, or close the session again."
    return ConflictError("\n".join(lines), hint)
