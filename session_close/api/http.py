"""The memory over HTTP: who may call, for which tenant, and the routes."""

import codecs
import contextlib
import difflib
import errno
import hmac
import os
import re
import socket
import time
from collections.abc import Callable, Coroutine
from importlib.metadata import version
from typing import Any

import msgspec
import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect
from starlette.types import Message

from session_close import console
from session_close.api.service import (
    Applied,
    ApplyRequest,
    Ended,
    Found,
    Health,
    InSession,
    MessageRequest,
    Problem,
    Recalled,
    RecallRequest,
    Recorded,
    SearchRequest,
    Service,
    Started,
    StartRequest,
    Stats,
    Stopped,
    ToolUseRequest,
    log,
    reason,
)
from session_close.base import fs
from session_close.base.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.context import StrPath
from session_close.store import root

FIELD = "tenant_id"
_LETTERS = "tenantid"
_LEAST_SIMILARITY = 0.78
_LONGEST_MISSPELLING = 20


BODY_LIMIT = 4 * fs.MB
_MOST_PROBLEMS_SHOWN = 5
# The folders of an absolute path, from its root to its last separator.
_FOLDERS = r"(?<!\S)(?:[A-Za-z]:)?[/\\][^\s/\\][^\n:]*[/\\]"


TOKEN_VARIABLE = "SESSION_CLOSE_TOKEN"


def _check_tenant(request: Request, body: object) -> None:
    in_query = list(request.query_params.multi_items())
    in_body = list(body.items()) if isinstance(body, dict) else []
    used, ignored = (in_query, in_body) if request.method == "GET" else (in_body, in_query)
    picks_store = "memory_session_id" not in request.path_params  # or else the session's id finds the store
    every_field = used + ignored
    for name, value in every_field:
        if name == FIELD and value == "":
            raise SessionCloseError("tenant_id is empty.", "Name a tenant, or leave it out to use the owner's store.")
    if dict(used).get(FIELD) is not None:
        return
    if picks_store and dict(ignored).get(FIELD) not in (None, root.DEFAULT_TENANT):
        raise SessionCloseError("tenant_id is in the wrong place.", "Put it in a POST's body, or in a GET's query.")
    for name, _ in every_field:
        if name != FIELD and _resembles_the_field(name):
            raise SessionCloseError("A field looks like a misspelt tenant_id.", "Spell it tenant_id.")


def _resembles_the_field(name: str) -> bool:
    if len(name) > _LONGEST_MISSPELLING:
        return False
    letters = re.sub("[^a-z]", "", name.lower())
    if letters.startswith("tenant"):
        return True
    return difflib.SequenceMatcher(None, letters, _LETTERS).ratio() >= _LEAST_SIMILARITY


def guarded(token: str, home: str) -> type[APIRoute]:
    """Make a route class that checks each call, and turns our errors into HTTP's."""

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def checked(request: Request) -> Response:
                _authorise(request, token)
                body = await _read_body(request)
                try:
                    _check_tenant(request, _parse_json(body))
                    return await handle(_with_json_body(request, body))
                except RequestValidationError as error:
                    raise HTTPException(422, _without_values(error)) from None
                except (SessionCloseError, OSError) as error:
                    raise _failure(error, home) from None

            return checked

    return Route


def _authorise(request: Request, token: str) -> None:
    header = request.headers.get("authorization", "").encode("latin-1")
    scheme, _, given = header.partition(b" ")
    expected = token.encode("utf-8", "surrogateescape")
    if not hmac.compare_digest(given.strip(), expected) or scheme.lower() != b"bearer":
        detail = "Send the server's token in the header `Authorization: Bearer TOKEN`."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def _read_body(request: Request) -> bytes:
    """Read the body, counting it as it arrives, since a chunked body states no length."""
    received = bytearray()
    try:
        async for chunk in request.stream():
            received += chunk
            if len(received) > BODY_LIMIT:
                raise HTTPException(413, f"The body is over the limit of {BODY_LIMIT // fs.MB} MB. Send less.")
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut off.") from None
    return bytes(received).removeprefix(codecs.BOM_UTF8).strip()


def _parse_json(body: bytes) -> object:
    try:
        # Stricter than the json module, which lets lone surrogates and NaN through. Its errors quote no input.
        return msgspec.json.decode(body or b"null")
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except msgspec.DecodeError as error:
        cause = str(error)
    raise HTTPException(400, f"The body is not JSON of valid Unicode, without lone surrogates: {cause}.")


def _with_json_body(request: Request, body: bytes) -> Request:
    """Make a request whose body can be read again, and as JSON whatever content type the caller gave."""

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    headers = [(name, value) for name, value in request.scope["headers"] if name != b"content-type"]
    headers.append((b"content-type", b"application/json"))
    request.scope["headers"] = headers
    return Request(request.scope, replay)


def _without_values(error: RequestValidationError) -> str:
    """Say which fields are wrong. FastAPI's own answer repeats the input, secrets and all."""
    sentences = []
    for problem in error.errors()[:_MOST_PROBLEMS_SHOWN]:
        # A location is the part of the request, such as "body", and then the field if there is one.
        location = problem["loc"]
        field = location[1] if len(location) > 1 else location[0]
        sentences.append(f"{field}: {problem['msg']}.")
    return " ".join(sentences)


def _failure(error: SessionCloseError | OSError, home: str) -> HTTPException:
    if isinstance(error, NotFoundError):
        return HTTPException(404, re.sub(_FOLDERS, "", reason(error)))
    if isinstance(error, ConflictError):
        return HTTPException(409, re.sub(_FOLDERS, "", reason(error)))
    if isinstance(error, OSError) or home in str(error) or re.search(_FOLDERS, str(error)):
        # No caller names a file, so an error that does is about this machine.
        log.error("%s", reason(error))
        return HTTPException(503, "The server cannot use one of its files. Its log says which, and why.")
    return HTTPException(422, reason(error))


def run(app: FastAPI, host: str, port: int) -> None:
    """Serve until interrupted. The URL is printed once connections are accepted."""
    with _listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        url = _url(listener)
        console.note(f"Serving {url}/cross, described at {url}/docs")
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        server.run([listener])


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    if listener.family == socket.AF_INET6:
        address = f"[{address}]"
    return f"http://{address}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    listener = None
    try:
        # With its protocol named, asyncio turns off Nagle's delay of 40 ms an answer.
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol or socket.IPPROTO_TCP)
        if os.name != "nt":  # there it would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise SessionCloseError(f"Port {port} is in use.", "Choose another with --port; 0 takes any.") from None
        raise SessionCloseError(
            f"Cannot listen on {host!r}, port {port}: {error}.", "Check --host and --port."
        ) from None
    return listener


_PROBLEM = f"400 not JSON, 401 token, 404, 409 state, 413 over {BODY_LIMIT // fs.MB} MB, 422 a field"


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
        route_class=guarded(token, str(service.home)),
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # only to show in OpenAPI; the route class checks it
        responses={"4XX": {"model": Problem, "description": _PROBLEM}},
    )
    _add_lifecycle(private, service)
    _add_reading(private, service)
    if allow_apply:
        _add_apply(private, service)
    router = APIRouter(prefix="/cross")
    router.include_router(private)

    @router.get("/health")
    async def health() -> Health:
        return Health(status="ok", service="session-close", uptime_seconds=time.monotonic() - started)

    return router


def _add_lifecycle(router: APIRouter, service: Service) -> None:
    @router.post("/sessions/start")
    def start(body: StartRequest) -> Started:
        """Begin a session, and get the project's memory as context for the prompt."""
        return service.start(**body.model_dump())

    @router.post("/sessions/{memory_session_id}/message")
    def message(memory_session_id: str, body: MessageRequest) -> Recorded:
        """Record a message. It is on disk before the answer is sent."""
        session_id = _checked_id(memory_session_id, body)
        return service.message(session_id, body.content, body.role or "user", body.timestamp)

    @router.post("/sessions/{memory_session_id}/tool-use")
    def tool_use(memory_session_id: str, body: ToolUseRequest) -> Recorded:
        """Record a tool call and its result."""
        session_id = _checked_id(memory_session_id, body)
        return service.tool_use(session_id, body.tool_name, body.tool_input, body.tool_output)

    @router.post("/sessions/{memory_session_id}/stop")
    def stop(memory_session_id: str, body: InSession | None = None) -> Stopped:
        """Make the messages searchable, write the session record and save a proposal. No model is called."""
        return service.stop(_checked_id(memory_session_id, body))

    @router.post("/sessions/{memory_session_id}/end")
    def end(memory_session_id: str, body: InSession | None = None) -> Ended:
        """Finish a session, stopping it first if need be."""
        return service.end(_checked_id(memory_session_id, body))


def _add_reading(router: APIRouter, service: Service) -> None:
    @router.post("/search")
    def search(body: SearchRequest) -> Found:
        """Search one tenant's facts, session records and conversations."""
        return service.search(body.query, body.top_k or 10, body.tenant_id)

    @router.post("/recall")
    def recall(body: RecallRequest) -> Recalled:
        """The lines of a project's memory that name a file, a command or an error."""
        return service.recall(**body.model_dump())

    @router.get("/stats")
    def stats(tenant_id: str | None = None) -> Stats:
        """Count what one tenant has stored."""
        return service.stats(tenant_id)

    @router.get("/sessions/{memory_session_id}/proposal")
    def proposal(memory_session_id: str) -> dict[str, Any]:
        """The changes to memory that a stopped session offers, and their diff."""
        return service.proposal(memory_session_id)


def _add_apply(router: APIRouter, service: Service) -> None:
    @router.post("/sessions/{memory_session_id}/apply")
    def apply(memory_session_id: str, body: ApplyRequest | None = None) -> Applied:
        """Approve a stopped session's proposal and write it to memory."""
        session_id = _checked_id(memory_session_id, body)
        only = body.only if body else None
        return service.apply_session(session_id, only)


def _checked_id(session_id: str, body: InSession | None) -> str:
    """Return the session id from the path, which a body may repeat but not contradict."""
    if body and body.memory_session_id not in (None, session_id):
        raise SessionCloseError("memory_session_id differs from the one in the path.", "Leave it out of the body.")
    return session_id
