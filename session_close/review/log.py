"""What a write leaves behind: its line in `log`, and its sessions' records. Those without a review come from intake."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.base.text import count
from session_close.context import Context
from session_close.memory import likeness
from session_close.model import places
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.proposal import ClosedSession, Proposal, Source, Write, WrittenFile
from session_close.store.records import Record, Via
from session_close.store.root import Store

# A line that shares this much of its words with another says the same.
_SAME_LINE = 0.6


def log(context: Context, project: Project | None = None) -> list[Write]:
    """List a project's writes, or every project's, newest first."""
    writes = []
    for write in reversed(context.store.journal.writes()):
        if write.has_changes and (project is None or write.concerns(project)):
            writes.append(write)
    return writes


def project_of(context: Context, write: Write, key: str) -> Project:
    """Find one of a write's projects as it is now. The working folder knows best, after a move or in a worktree."""
    return context.projects.with_key(key, write.projects[key], context.cwd)


def path_of(context: Context, write: Write, file: WrittenFile) -> str:
    return places.path_of(project_of(context, write, file.project), file.place)


def paths_of(context: Context, write: Write) -> tuple[str, ...]:
    return tuple(path_of(context, write, file) for file in write.files)


def write_record(store: Store, project: Project, source: Source, handoff: Handoff, via: Via) -> Record | None:
    if not handoff or not source.id:
        return None
    record = Record(project.name, project.key, source.agent, source.id, source.at, via, handoff, source.branch)
    return store.records.add(record)


def record_close(store: Store, proposal: Proposal) -> None:
    """Write the records of a reviewed close: what was approved, and nothing like what was left out."""
    for closed in proposal.sessions:
        for project in proposal.projects:
            if project.key in closed.projects:
                _of_session(store, proposal, closed, project)


def record_undo(context: Context, undone: Write) -> None:
    """Take back the decisions that an undone close recorded. Records are never changed, so that takes a new one."""
    for closed in undone.sessions:
        for key in closed.projects:
            project = project_of(context, undone, key)
            last = _last_record(context.store, project, closed.source.id)
            if last and last.via in ("close", "model"):
                handoff = replace(last.handoff, decisions=())
                context.store.records.add(replace(last, via="undo", handoff=handoff))


def _of_session(store: Store, proposal: Proposal, closed: ClosedSession, project: Project) -> None:
    approved = []
    for change in proposal.selected:
        if change.project == project.key and change.source.id == closed.source.id and change.after:
            approved.append(change)
    decided = [change.after or "" for change in approved if change.type == "DECISION"]
    refused = refused_texts(proposal)

    given = closed.handoff
    # The review shows only the last session's handoff, and none that the offline rules made.
    reviewed = proposal.origin != "rules" and closed is proposal.sessions[-1]
    earlier = None if given else _last_record(store, project, closed.source.id)
    if earlier:
        given = replace(earlier.handoff, decisions=())
        reviewed = reviewed and earlier.reviewed
    if not approved and not given:
        return

    next_action = given.next_action
    if _is_said_by(next_action, refused):
        next_action = ""
    handoff = Handoff(
        last_task=given.last_task or f"Saved {count(len(approved), 'fact')} to memory",
        decisions=(*decided, *unlike(given.decisions, refused + decided)),
        open_threads=unlike(given.open_threads, refused),
        next_action=next_action,
    )
    write_record(store, project, closed.source, handoff, "close" if reviewed else "model")


def refused_texts(proposal: Proposal) -> list[str]:
    refused = [change for change in proposal.changes if not change.selected]
    refused += [dropped.rescue for dropped in proposal.dropped if dropped.rescue]
    return [change.after for change in refused if change.after]


def _last_record(store: Store, project: Project, session_id: str) -> Record | None:
    for record in store.records.latest(project):
        if record.session == session_id:
            return record
    return None


def unlike(lines: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    """Keep the lines that none of the others says too."""
    return tuple(line for line in lines if not _is_said_by(line, others))


def _is_said_by(line: str, others: Sequence[str]) -> bool:
    return any(likeness.coverage(line, other) >= _SAME_LINE for other in others)
