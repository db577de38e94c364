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
from session_close.store import root

Role = Literal["user", "assistant", "system"]
TopK = Annotated[int, Field(ge=1, le=100, description="How many entries to return.")]
Tenant = Annotated[str | None, Field(description='A separate store. None, or "default", is the user\'s own.')]
Timestamp = Annotated[StrictStr | StrictFloat | None, Field(description="ISO 8601, or seconds since the epoch.")]
ProjectName = Annotated[str | None, Field(description="A name, never a path. By default, the working folder's.")]
Json = str | dict[str, Any] | list[Any] | int | float | bool | None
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

    `folder` is the caller's working folder, which only a server that the agent itself started has. Most calls are
    MCP tools as they stand, so a model reads their parameters and docstrings.
    """

    def __init__(self, home: StrPath | None, agent: str, folder: Path | None = None) -> None:
        self.home = open_store(home).home  # a bad configuration stops the start, rather than each call
        self.agent = agent
        self.folder = folder

    def context(self, tenant: str | None = None, *, session: str = "") -> Context:
        """Make the context of one call, in the tenant's store or in the one that holds a live session."""
        store = open_store(self.home, tenant)
        own_store = root.store_of_session(store, session)
        if own_store is not store:
            own_store.open()
        return Context(own_store, self.folder, _log_line, names_only=True)

    def up_to_date_context(self, tenant: str | None = None, *, session: str = "") -> Context:
        return with_tickets_finished(self.context(tenant, session=session))

    def project(self, name: str | None, tenant: str | None) -> str:
        """Name the project of a call. A tenant has no folder, so for it the working folder lends only its name."""
        if name or not self.folder or tenant in (None, "", root.DEFAULT_TENANT):
            return name or ""
        return self.context().project().name

    def start(
        self,
        tenant_id: Tenant = None,
        content_session_id: str = "",
        project: ProjectName = None,
        user_prompt: str | None = None,
        timestamp: Timestamp = None,
    ) -> Started:
        """Begin recording a session. Returns its id, and the project's memory as context for the prompt."""
        context = self.up_to_date_context(tenant_id)
        name = self.project(project, tenant_id)
        started = live.start(context, name, user_prompt or "", content_session_id, self.agent, timestamp)
        text = started.context
        return Started(memory_session_id=started.session_id, context=text, context_tokens=tokens(text))

    def resume(
        self, user_prompt: str | None = None, project: ProjectName = None, tenant_id: Tenant = None
    ) -> ContextText:
        """The project's status, backlog, recent sessions, decisions and gotchas; what fits the prompt comes first."""
        text = live.resume_for(self.up_to_date_context(tenant_id), self.project(project, tenant_id), user_prompt or "")
        return ContextText(context=text, context_tokens=tokens(text))

    def message(
        self, memory_session_id: str, content: str, role: Role = "user", timestamp: Timestamp = None
    ) -> Recorded:
        """Record one message of a session, word for word."""
        context = self.context(session=memory_session_id)
        return Recorded(event_id=live.message(context, memory_session_id, content, role, timestamp))

    def tool_use(self, memory_session_id: str, tool_name: str, tool_input: Json, tool_output: Json) -> Recorded:
        """Record a tool call and its result."""
        context = self.context(session=memory_session_id)
        return Recorded(event_id=live.tool_use(context, memory_session_id, tool_name, tool_input, tool_output))

    def stop(self, memory_session_id: str) -> Stopped:
        """Make a session's messages searchable, write its record and save a proposal for the user to review."""
        report = live.stop(self.context(session=memory_session_id), memory_session_id)
        return Stopped(
            memory_session_id=memory_session_id,
            observations_count=report.observations,
            summary_generated=report.recorded,
            entries_stored=report.entries,
        )

    def end(self, memory_session_id: str) -> Ended:
        """Finish a session, stopping it first if need be."""
        live.end(self.context(session=memory_session_id), memory_session_id)
        return Ended(memory_session_id=memory_session_id, status="completed")

    def search(self, query: Query, top_k: TopK = 10, tenant_id: Tenant = None) -> Found:
        """Search facts, superseded facts, session records and past conversations, of every project and agent."""
        context = self.up_to_date_context(tenant_id)
        entries = []
        for hit in search(context, query, top_k):
            metadata = dict(hit.metadata)
            state = context.store.live.states.get(metadata["session"])
            if state:
                metadata["memory_session_id"] = state.id
                metadata["content_session_id"] = state.content_session_id
            if not self.folder:
                metadata["source"] = os.path.basename(metadata["source"])
            entries.append(Entry(text=hit.text, score=hit.score, metadata=metadata))
        return Found(entries=entries, count=len(entries))

    def recall(
        self,
        file: str = "",
        command: str = "",
        error: str = "",
        prompt: str = "",
        project: ProjectName = None,
        tenant_id: Tenant = None,
    ) -> Recalled:
        """The remembered lines about a file that you will edit, a command that you will run, or an error."""
        context = self.context(tenant_id)
        chosen = live.project_for(context, self.project(project, tenant_id))
        found = snapshots.recall(context, chosen, file=file, command=command, error=error, prompt=prompt)
        lines = []
        for line in found:
            file = line.file if context.cwd else os.path.basename(line.file)
            lines.append(RecalledLine(text=line.text, file=file, cue=line.cue))
        return Recalled(lines=lines)

    def stats(self, tenant_id: Tenant = None) -> Stats:
        """Count what is stored."""
        return Stats(**stats.stats(self.up_to_date_context(tenant_id)))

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
