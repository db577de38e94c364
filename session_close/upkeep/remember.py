"""`remember`: one line from the user, merged like any event of a close. Its text is its own evidence."""

from msgspec.structs import replace

from session_close.base.errors import SessionCloseError
from session_close.base.text import one_line
from session_close.close import guard_history, index, pipeline
from session_close.close.reconcile import within_budget
from session_close.context import Context
from session_close.markdown import bullet
from session_close.memory import reading
from session_close.memory.project_memory import ProjectMemory
from session_close.merging import merge
from session_close.merging.evidence import QuoteFinder
from session_close.merging.pending import warned
from session_close.model.event import Event, EventType, Scope
from session_close.model.project import Project
from session_close.model.proposal import Change, Dropped, Proposal, Source
from session_close.model.session import Session, Turn
from session_close.projects import settings
from session_close.redact import redact
from session_close.review import proposals
from session_close.store.proposals import new_id

_TYPE_BY_ROLE: dict[str, EventType] = {
    "status": "STATUS_CHANGE",
    "backlog": "STATUS_CHANGE",
    "features": "IMPLEMENTATION",
    "gotchas": "DISCOVERY",
}


def remember(
    context: Context, text: str, project_name: str = "", section: str = "rules", scope: Scope = "project"
) -> Proposal:
    """Propose adding a line. Nothing is saved."""
    said = one_line(redact(text))
    if not bullet.key(bullet.clean(said)):
        raise SessionCloseError("There is nothing to remember.", "Give the line as the first argument, in quotes.")
    project = _project(context, project_name, scope)
    memory = ProjectMemory(context, project)

    source = Source(at=context.now())
    event = _event(memory, said, section, scope)
    merged = merge.merge([event], memory, _as_said_by_user(said, source.at), source)
    changes = list(merged.changes)
    dropped = []
    for one in merged.dropped:
        if one.rescue:
            changes.append(_overruling(one.rescue, one))
        else:
            dropped.append(one)
    if changes and scope != "user":
        changes = within_budget(context, memory, changes)

    changes = [replace(change, source=source) for change in changes]
    proposal = proposals.of_command("remember", project, changes, created=source.at, dropped=tuple(dropped))
    return guard_history.tried(context, index.index(proposal, [memory]))


def save(context: Context, proposal: Proposal) -> None:
    """Store the proposal for review, without making a project of the stand-in for none."""
    if proposal.projects[0].key != reading.no_project(context).key:
        pipeline.save_proposal(context, proposal)
    elif proposal.changes:
        context.store.proposals.save(proposal)


def _project(context: Context, name: str, scope: Scope) -> Project:
    if scope == "user":
        project = context.project_if_any(name)
        if project is None or project.why_off:
            return reading.no_project(context)
        return project
    project = context.project(name)
    settings.require_on(project)
    return project


def _event(memory: ProjectMemory, said: str, section: str, scope: Scope) -> Event:
    document = memory.personal if scope == "user" else memory.main
    role, _ = memory.section_in(document, section)
    event = Event(_TYPE_BY_ROLE.get(role, "DECISION"), said, said, section=section, scope=scope)
    if merge.problem_with(event, memory):
        allowed = ", ".join(merge.section_names(memory))
        raise SessionCloseError(f"{document.name} has no section {section!r}.", f"Use one of {allowed}.")
    return event


def _as_said_by_user(said: str, now: float) -> QuoteFinder:
    """Make a conversation of one turn. The turn is new each time, so no earlier refusal counts against it."""
    turn = Turn("user", said, new_id(), now)
    return QuoteFinder(Session("", "", (turn,), now, now), ())


def _overruling(change: Change, dropped: Dropped) -> Change:
    """The gates and earlier rejections hold back what an extractor offers, never what the user asks for."""
    return warned(change, dropped.reason)
