"""What HTTP and MCP have in common: their calls, and the shapes of requests and answers."""

import logging
import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec.structs import replace
from pydantic import BaseModel, Field, StrictFloat, StrictStr

from session_close.api import live
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import count, printable
from session_close.context import Context, StrPath, open_store
from session_close.deliver import snapshots
from session_close.deliver.fitting import tokens
from session_close.redact import redact
from session_close.review import approval, text
from session_close.review.approval import Review
from session_close.search import stats
from session_close.search.query import search
from session_close.sessions.intake import with_tickets_finished
from session_close.store import tenants

Role = Literal["user", "assistant", "system"]
TopK = Annotated[int, Field(ge=1, le=100, description="How many entries to return.")]
Tenant = Annotated[str | None, Field(description='A separate store. None, or "default", is the user\'s own.')]
Timestamp = Annotated[StrictStr | StrictFloat | None, Field(description="ISO 8601, or seconds since the epoch.")]
Query = Annotated[str, Field(min_length=1, max_length=10_000, description="Plain text.")]


log = logging.getLogger("session_close")


class StartRequest(BaseModel):
    tenant_id: Tenant = None
    content_session_id: str = Field(description="The caller's own id for the conversation. It need not be unique.")
    project: str = Field(description="A name, never a path.")
    user_prompt: str | None = Field(None, description="Recorded as the first message, and used to rank the context.")
    timestamp: Timestamp = None


class InSession(BaseModel):
    memory_session_id: str | None = Field(None, description="If given, it must be the one in the path.")


class MessageRequest(InSession):
    content: str
    role: Role | None = "user"
    timestamp: Timestamp = None


class ToolUseRequest(InSession):
    tool_name: str
    tool_input: Any = Field(description="A string or any JSON.")
    tool_output: Any = Field(description="A string or any JSON.")


class SearchRequest(BaseModel):
    query: Query
    top_k: TopK | None = 10
    tenant_id: Tenant = None


class RecallRequest(BaseModel):
    tenant_id: Tenant = None
    project: str = Field(description="A name, never a path.")
    file: str = Field("", description="A path in the project. Only its name counts; the file is not read.")
    command: str = ""
    error: str = ""
    prompt: str = ""


class ApplyRequest(InSession):
    only: list[int] | None = Field(None, description="The numbers of the changes to write; by default the ticked.")


class Started(BaseModel):
    memory_session_id: str
    context: str
    context_tokens: int


class Recorded(BaseModel):
    event_id: int


class Stopped(BaseModel):
    memory_session_id: str
    observations_count: int = Field(description="Facts that wait for approval.")
    summary_generated: bool = Field(description="Whether a session record was written.")
    entries_stored: int = Field(description="Messages kept for search.")


class Ended(BaseModel):
    memory_session_id: str
    status: Literal["completed"]


class Entry(BaseModel):
    text: str
    score: float
    metadata: dict[str, Any]


class Found(BaseModel):
    entries: list[Entry]
    count: int


class RecalledLine(BaseModel):
    text: str
    file: str
    cue: str


class Recalled(BaseModel):
    lines: list[RecalledLine]


class ContextText(BaseModel):
    context: str
    context_tokens: int


class Stats(BaseModel):
    sessions: int
    events: int
    observations: int
    summaries: int


class Health(BaseModel):
    status: str
    service: str
    uptime_seconds: float


class Applied(BaseModel):
    id: str = Field(description="What `session-close undo` takes.")
    changes: int
    waiting: bool = Field(description="Nothing was ticked, so nothing was saved and the proposal still waits.")
    message: str


class Problem(BaseModel):
    detail: str


def reason(error: SessionCloseError | OSError) -> str:
    """Return an error's text, fit to send to a caller."""
    return printable(redact(str(error)))


class Service:
    """The calls of a server. It holds no state, so a restart loses nothing and several servers can share one store.

    `folder` is the caller's working folder, which only a server that the agent itself started has.
    """

    def __init__(self, home: StrPath | None, agent: str, folder: Path | None = None) -> None:
        self.home = open_store(home).home  # a bad configuration stops the start, rather than each call
        self.agent = agent
        self.folder = folder

    def context(self, tenant: str | None = None, *, session: str = "") -> Context:
        """Make the context of one call, in the tenant's store or in the one that holds a live session."""
        store = open_store(self.home, tenant)
        own_store = tenants.of_session(store, session)
        if own_store is not store:
            own_store.open()
        return Context(own_store, self.folder, _log_line, names_only=True)

    def up_to_date_context(self, tenant: str | None = None, *, session: str = "") -> Context:
        return with_tickets_finished(self.context(tenant, session=session))

    def project(self, name: str | None, tenant: str | None) -> str:
        """Name the project of a call. A tenant has no folder, so for it the working folder lends only its name."""
        if name or not self.folder or tenant in (None, "", tenants.DEFAULT):
            return name or ""
        return self.context().project().name

    def start(self, request: StartRequest) -> Started:
        started = live.start(
            self.up_to_date_context(request.tenant_id),
            self.project(request.project, request.tenant_id),
            request.user_prompt or "",
            request.content_session_id,
            self.agent,
            request.timestamp,
        )
        text = started.context
        return Started(memory_session_id=started.session_id, context=text, context_tokens=tokens(text))

    def resume(self, project: str | None, prompt: str | None, tenant: str | None = None) -> str:
        context = self.up_to_date_context(tenant)
        project_name = self.project(project, tenant)
        return live.resume_for(context, project_name, prompt or "")

    def message(self, session_id: str, content: str, role: str, timestamp: str | float | None) -> Recorded:
        context = self.context(session=session_id)
        number = live.message(context, session_id, content, role, timestamp)
        return Recorded(event_id=number)

    def tool_use(self, session_id: str, name: str, given: Any, returned: Any) -> Recorded:
        context = self.context(session=session_id)
        number = live.tool_use(context, session_id, name, given, returned)
        return Recorded(event_id=number)

    def stop(self, session_id: str) -> Stopped:
        report = live.stop(self.context(session=session_id), session_id)
        return Stopped(
            memory_session_id=session_id,
            observations_count=report.observations,
            summary_generated=report.recorded,
            entries_stored=report.entries,
        )

    def end(self, session_id: str) -> Ended:
        live.end(self.context(session=session_id), session_id)
        return Ended(memory_session_id=session_id, status="completed")

    def search(self, query: str, limit: int, tenant: str | None) -> Found:
        context = self.up_to_date_context(tenant)
        entries = []
        for hit in search(context, query, limit):
            metadata = dict(hit.metadata)
            state = context.store.live.states.get(metadata["session"])
            if state:
                metadata["memory_session_id"] = state.id
                metadata["content_session_id"] = state.content_session_id
            if not self.folder:
                metadata["source"] = os.path.basename(metadata["source"])
            entries.append(Entry(text=hit.text, score=hit.score, metadata=metadata))
        return Found(entries=entries, count=len(entries))

    def recall(self, request: RecallRequest) -> Recalled:
        context = self.context(request.tenant_id)
        project = live.project_for(context, self.project(request.project, request.tenant_id))
        found = snapshots.recall(
            context, project, file=request.file, command=request.command, error=request.error, prompt=request.prompt
        )
        lines = []
        for line in found:
            file = line.file if context.cwd else os.path.basename(line.file)
            lines.append(RecalledLine(text=line.text, file=file, cue=line.cue))
        return Recalled(lines=lines)

    def stats(self, tenant: str | None) -> Stats:
        counts = stats.stats(self.up_to_date_context(tenant))
        return Stats(**counts)

    def proposal(self, session_id: str) -> dict[str, Any]:
        """Describe a session's proposal as `propose --json` does, with each file's name in place of its path."""
        context = self.context(session=session_id)
        review = Review(context)
        proposal = review.proposal(_proposal_id(context, session_id))
        preview = review.preview(proposal)
        edits = tuple(replace(edit, path=os.path.basename(edit.path)) for edit in preview.edits)
        data = text.data(proposal, replace(preview, edits=edits))
        for change in data["changes"]:
            for field in ("file", "to_file"):
                if change.get(field):
                    change[field] = os.path.basename(change[field])
        return {
            "id": proposal.id,
            "diff": data["diff"],
            "changes": data["changes"],
            "dropped": data["dropped"],
        }

    def apply_session(self, session_id: str, only: Collection[int] | None) -> Applied:
        context = self.context(session=session_id)
        return apply_proposal(context, _proposal_id(context, session_id), only)


def apply_proposal(context: Context, proposal_id: str, only: Collection[int] | None) -> Applied:
    receipt = approval.apply(context, proposal_id, only=only)
    snapshots.refresh(context)
    if receipt.is_waiting:
        message = "Nothing was saved, because no change is ticked. The proposal still waits: name changes in `only`."
    elif receipt.files:
        message = f"Saved {count(receipt.changes, 'change')}."
    else:
        message = "No file changed. What was left out is not offered again."
    return Applied(id=receipt.id, changes=receipt.changes, waiting=receipt.is_waiting, message=message)


def _log_line(line: str) -> None:
    log.info(printable(line))


def _proposal_id(context: Context, session_id: str) -> str:
    state = context.store.live.states.get(session_id)
    if not (state and state.report and state.report.proposal_id):
        raise NotFoundError("That session has no proposal.", "Stopping a session makes one, if it offers a change.")
    return state.report.proposal_id
