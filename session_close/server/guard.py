"""What every HTTP call passes: the token, the size limit, the tenant's field and the errors.

It is a route class and not middleware, so that it goes along when the router is mounted in another app.
"""

import codecs
import hmac
import re
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message

from session_close import fs
from session_close.errors import ConflictError, NotFoundError, SessionCloseError
from session_close.server import tenant_field
from session_close.server.service import log, reason

BODY_LIMIT = 4 * fs.MB
_MOST_PROBLEMS_SHOWN = 5
# The folders of an absolute path, from its root to its last separator.
_FOLDERS = re.compile(r"(?<!\S)(?:[A-Za-z]:)?[/\\][^\s/\\][^\n:]*[/\\]")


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


def _check_tenant(request: Request, body: object) -> None:
    in_query: tenant_field.Fields = list(request.query_params.multi_items())
    in_body = list(body.items()) if isinstance(body, dict) else []
    picks_store = "memory_session_id" not in request.path_params
    if request.method == "GET":
        tenant_field.check(in_query, in_body, picks_store=picks_store)
    else:
        tenant_field.check(in_body, in_query, picks_store=picks_store)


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
        return HTTPException(404, _FOLDERS.sub("", reason(error)))
    if isinstance(error, ConflictError):
        return HTTPException(409, _FOLDERS.sub("", reason(error)))
    if isinstance(error, OSError) or home in str(error) or _FOLDERS.search(str(error)):
        # No caller names a file, so an error that does is about this machine.
        log.error("%s", reason(error))
        return HTTPException(503, "The server cannot use one of its files. Its log says which, and why.")
    return HTTPException(422, reason(error))
