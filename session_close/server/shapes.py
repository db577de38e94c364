"""What the HTTP routes and the MCP tools take and return. The names are those of the SimpleMem-Cross API."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictFloat, StrictStr

Role = Literal["user", "assistant", "system"]
TopK = Annotated[int, Field(ge=1, le=100, description="How many entries to return.")]
Tenant = Annotated[str | None, Field(description='A separate store. None, or "default", is the user\'s own.')]
Timestamp = Annotated[StrictStr | StrictFloat | None, Field(description="ISO 8601, or seconds since the epoch.")]
Query = Annotated[str, Field(min_length=1, max_length=10_000, description="Plain text.")]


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


class Context(BaseModel):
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
