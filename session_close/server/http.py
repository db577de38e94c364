"""The HTTP routes. They are plain functions, which FastAPI runs in threads."""

import os
import time
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer

from session_close import fs
from session_close.context import StrPath
from session_close.errors import SessionCloseError
from session_close.server import guard, shapes
from session_close.server.service import Service

TOKEN_VARIABLE = "SESSION_CLOSE_TOKEN"
_PROBLEM = f"400 not JSON, 401 token, 404, 409 state, 413 over {guard.BODY_LIMIT // fs.MB} MB, 422 a field"


def create_app(home: StrPath | None = None, *, token: str = "", allow_apply: bool = False) -> FastAPI:
    """Make an app with the routes of `create_router`, with their OpenAPI pages."""
    app = FastAPI(title="session-close", version=version("session-close"))
    app.include_router(create_router(home, token=token, allow_apply=allow_apply))
    return app


def create_router(home: StrPath | None = None, *, token: str = "", allow_apply: bool = False) -> APIRouter:
    """Make the routes under /cross, which check token and size. The token defaults to SESSION_CLOSE_TOKEN."""
    token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not token:
        raise SessionCloseError(
            f"{TOKEN_VARIABLE} is not set, and the server does not run without a token.",
            'Set it to a long random text, such as: python -c "import secrets; print(secrets.token_urlsafe())"',
        )
    service = Service(home, "http")
    started = time.monotonic()
    private = APIRouter(
        route_class=guard.guarded(token, str(service.home)),
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # only to show in OpenAPI; the route class checks it
        responses={"4XX": {"model": shapes.Problem, "description": _PROBLEM}},
    )
    _add_lifecycle(private, service)
    _add_reading(private, service)
    if allow_apply:
        _add_apply(private, service)
    router = APIRouter(prefix="/cross")
    router.include_router(private)

    @router.get("/health")
    async def health() -> shapes.Health:
        return shapes.Health(status="ok", service="session-close", uptime_seconds=time.monotonic() - started)

    return router


def _add_lifecycle(router: APIRouter, service: Service) -> None:
    @router.post("/sessions/start")
    def start(body: shapes.StartRequest) -> shapes.Started:
        """Begin a session, and get the project's memory as context for the prompt."""
        return service.start(body)

    @router.post("/sessions/{memory_session_id}/message")
    def message(memory_session_id: str, body: shapes.MessageRequest) -> shapes.Recorded:
        """Record a message. It is on disk before the answer is sent."""
        session_id = _checked_id(memory_session_id, body)
        return service.message(session_id, body.content, body.role or "user", body.timestamp)

    @router.post("/sessions/{memory_session_id}/tool-use")
    def tool_use(memory_session_id: str, body: shapes.ToolUseRequest) -> shapes.Recorded:
        """Record a tool call and its result."""
        session_id = _checked_id(memory_session_id, body)
        return service.tool_use(session_id, body.tool_name, body.tool_input, body.tool_output)

    @router.post("/sessions/{memory_session_id}/stop")
    def stop(memory_session_id: str, body: shapes.InSession | None = None) -> shapes.Stopped:
        """Make the messages searchable, write the session record and save a proposal. No model is called."""
        return service.stop(_checked_id(memory_session_id, body))

    @router.post("/sessions/{memory_session_id}/end")
    def end(memory_session_id: str, body: shapes.InSession | None = None) -> shapes.Ended:
        """Finish a session, stopping it first if need be."""
        return service.end(_checked_id(memory_session_id, body))


def _add_reading(router: APIRouter, service: Service) -> None:
    @router.post("/search")
    def search(body: shapes.SearchRequest) -> shapes.Found:
        """Search one tenant's facts, session records and conversations."""
        return service.search(body.query, body.top_k or 10, body.tenant_id)

    @router.post("/recall")
    def recall(body: shapes.RecallRequest) -> shapes.Recalled:
        """The lines of a project's memory that name a file, a command or an error."""
        return service.recall(body)

    @router.get("/stats")
    def stats(tenant_id: str | None = None) -> shapes.Stats:
        """Count what one tenant has stored."""
        return service.stats(tenant_id)

    @router.get("/sessions/{memory_session_id}/proposal")
    def proposal(memory_session_id: str) -> dict[str, Any]:
        """The changes to memory that a stopped session offers, and their diff."""
        return service.proposal(memory_session_id)


def _add_apply(router: APIRouter, service: Service) -> None:
    @router.post("/sessions/{memory_session_id}/apply")
    def apply(memory_session_id: str, body: shapes.ApplyRequest | None = None) -> shapes.Applied:
        """Approve a stopped session's proposal and write it to memory."""
        session_id = _checked_id(memory_session_id, body)
        only = body.only if body else None
        return service.apply_session(session_id, only)


def _checked_id(session_id: str, body: shapes.InSession | None) -> str:
    """Return the session id from the path, which a body may repeat but not contradict."""
    if body and body.memory_session_id not in (None, session_id):
        raise SessionCloseError("memory_session_id differs from the one in the path.", "Leave it out of the body.")
    return session_id
