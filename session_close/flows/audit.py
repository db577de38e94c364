"""The audit: a host model reads each line against the repository, and its verdicts become a proposal."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.context import Context
from session_close.extract import audit_brief, pages, payload
from session_close.flows import inbox, quoted_files, routing, tidy
from session_close.flows.check import fixes
from session_close.model.event import Event
from session_close.model.project import Project
from session_close.model.proposal import Proposal, Source
from session_close.reconcile import disputes, merge
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import slug

_NEED_NO_EVIDENCE = ("keep", "move", "merge")


def brief(context: Context, project: Project, page: int | None) -> str:
    """Write the task, or one page of it."""
    memory = tidy.read(context, project)
    text = audit_brief.text(memory, fixes.not_in_code(memory), context.config_for(project), context.now())
    events_file = inbox.folder() / f"tidy-{slug(project.key)}.json"
    events_line = f"Events file: {events_file}"
    if page:
        return pages.page(text, page, "run the same command with", end_of_first=events_line)
    return f"{text}\n{events_line}"


def audit(context: Context, project: Project, events: Sequence[Event]) -> Proposal:
    """Save a proposal of the verdicts, together with what `tidy` offers by itself."""
    memory = tidy.read(context, project)
    source = Source(at=context.now())
    checked = _checked(events, memory)
    files = quoted_files.read(context, memory, checked)
    merged = merge.merge(checked, memory, None, source, files)
    context.store.disputes.record(disputes.updates(merged), source.at)

    # A line that the model has just read and shown to be true is not offered for removal.
    memory.fixes = [fix for fix in memory.fixes if fix.op != "retire" or fix.target not in merged.shown_true]
    verdicts = [replace(change, source=source) for change in merged.changes]
    return tidy.save_with_offers(context, memory, verdicts, merged.dropped)


def _needs_a_file(event: Event, memory: ProjectMemory) -> bool:
    if event.op in _NEED_NO_EVIDENCE or merge.removal_in_git(event, memory):
        return False
    target = memory.by_id.get(event.target)
    is_status = target is not None and target.item.section.role == "status"
    return not (is_status and event.op == "retire")


def _checked(events: Sequence[Event], memory: ProjectMemory) -> list[Event]:
    """Raise on a wrong target or section, which the model can mend. Only a file, or git, is evidence here."""
    checked = []
    problems = []
    for number, written in enumerate(events, 1):
        event = routing.with_target_ids(written, [memory])
        problem = merge.problem_with(event, memory)
        if problem:
            problems.append(f"{payload.name_of(number, event.claim)}: {problem}")
        if not event.file and _needs_a_file(event, memory):
            event = replace(event, doubt='it gives no "file" as its evidence')
        checked.append(event)
    if problems:
        raise payload.malformed(problems)
    return checked
