"""Reading conversations, session records and memory into entries for the index."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.model.hit import Entry
from session_close.model.project import Project
from session_close.store import records
from session_close.store.root import Store

# What only reading needs is imported where it is used, so that searching an unchanged index does not load it.
if TYPE_CHECKING:
    from session_close.flows.history import Trace
    from session_close.model.write import Write


def of_conversation(store: Store, path: Path) -> Iterator[Entry]:
    """Yield what the user and the assistant said in a kept conversation."""
    kept = store.sessions.read_conversation(path)
    if not kept:
        return
    session = kept.session
    for turn in session.turns:
        if turn.role == "tool" or not turn.text.strip():
            continue
        yield Entry(
            kind="conversation",
            text=turn.text,
            at=turn.at or session.ended,
            projects=kept.projects,
            source=str(path),
            agent=session.agent,
            session=session.id,
            role=turn.role,
            turn=turn.id,
        )


def of_records(folder: Path, names: list[str]) -> Iterator[Entry]:
    """Yield each session's last record, which is its best. `names` has the oldest first."""
    from session_close.redact import redact

    latest = {}
    for name in names:
        record = records.read(folder / name)
        if record:
            latest[record.project_key, record.agent, record.session] = record
    for record in latest.values():
        handoff = record.handoff
        lines = [handoff.last_task, *handoff.decisions, *handoff.open_threads, handoff.next_action]
        distinct = dict.fromkeys(line for line in lines if line)
        # A record in a vault may have had a secret pasted into it.
        text = redact("\n".join(distinct))
        if text:
            projects = {record.project_key: record.project}
            yield Entry("record", text, record.at, projects, record.path, record.agent, record.session)


def of_memory(context: Context, project: Project, writes: "Sequence[Write]") -> Iterator[Entry]:
    """Yield a project's facts, current and superseded."""
    from session_close.flows import history

    traces = history.traces(context, project, writes)
    return _of_traces(context, traces, {project.key: project.name}, writes)


def of_personal_file(context: Context, project_keys: list[str], writes: "Sequence[Write]") -> Iterator[Entry]:
    """Yield each personal fact once, as one that a search in any of the projects finds."""
    from session_close.flows import history

    traces = history.personal_traces(context, writes)
    return _of_traces(context, traces, dict.fromkeys(project_keys, "personal"), writes)


def _of_traces(
    context: Context, traces: "list[Trace]", projects: dict[str, str], writes: "Sequence[Write]"
) -> Iterator[Entry]:
    from session_close.memory import sections

    writes_by_id = {write.id: write for write in writes}
    for trace in traces:
        role = sections.role_of(trace.section, context.config.headings)
        entry = Entry(
            kind="superseded" if trace.state == "superseded" else "fact",
            text=trace.text,
            at=0.0,
            projects=projects,
            source=trace.file,
            type="decision" if role == "decisions" else "",
            section=trace.section,
        )
        yield _with_origin(entry, trace, writes_by_id)


def _with_origin(entry: Entry, trace: "Trace", writes_by_id: "dict[str, Write]") -> Entry:
    """Add when, and in which session, a fact was said."""
    applied = [step for step in trace.history if step.applied]
    if not applied:
        # Of a line written by hand, only its file's date is known.
        return replace(entry, at=fs.modified_at(trace.file))
    in_these_words = [step for step in applied if step.text == trace.text]
    step = (in_these_words or applied)[0]
    write = writes_by_id[step.write]
    change = next(change for change in write.applied if step.text in (change.after, change.before))
    return replace(
        entry,
        at=change.evidence.at or change.source.at or write.at,
        agent=step.agent,
        session=step.session,
        type=change.type.lower() or entry.type,
    )
