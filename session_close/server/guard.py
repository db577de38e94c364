"""What every HTTP call passes: the token, the size limit and the errors.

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
from session_close.server.service import log, reason

BODY_LIMIT = 4 * fs.MB
# The folders of an absolute path, from its root to its last separator.
_FOLDERS = re.compile(r"(?<!\S)(?:[A-Za-z]:)?[/\\][^\s/\\][^\n:]*[/\\]")


def guarded(token: str, home: str) -> type[APIRoute]:
    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def checked(request: Request) -> Response:
                _authorise(request, token)
                try:
                    return await handle(await _with_json_body(request))
                except RequestValidationError as error:
                    raise HTTPException(422, _without_values(error)) from None
                except (SessionCloseError, OSError) as error:
                    raise _failure(error, home) from None

            return checked

    return Route


def _authorise(request: Request, token: str) -> None:
    scheme, _, given = request.headers.get("authorization", "").encode("latin-1").partition(b" ")
    if not hmac.compare_digest(given.strip(), token.encode("utf-8", "surrogateescape")) or scheme.lower() != b"bearer":
        detail = "Send the server's token in the header `Authorization: Bearer TOKEN`."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def _with_json_body(request: Request) -> Request:
    """Counted as it arrives, since a chunked body states no length. Any content type is read as JSON."""
    received = bytearray()
    try:
        async for chunk in request.stream():
            received += chunk
            if len(received) > BODY_LIMIT:
                raise HTTPException(413, f"The body is over the limit of {BODY_LIMIT // fs.MB} MB. Send less.")
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut off.") from None
    body = bytes(received).removeprefix(codecs.BOM_UTF8).strip()
    try:
        # Stricter than the json module, which lets lone surrogates and NaN through. Its errors quote no input.
        msgspec.json.decode(body or b"null")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = {UnicodeDecodeError: "it is not UTF-8", RecursionError: "it is nested too deeply"}.get(
            type(error), error
        )
        raise HTTPException(400, f"The body is not JSON of valid Unicode, without lone surrogates: {cause}.") from None

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
    request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
    return Request(request.scope, replay)


def _without_values(error: RequestValidationError) -> str:
    """FastAPI's own answer repeats the input, secrets and all."""
    return " ".join(f"{'.'.join(map(str, one['loc'][1:2] or one['loc']))}: {one['msg']}." for one in error.errors()[:5])


def _failure(error: SessionCloseError | OSError, home: str) -> HTTPException:
    if isinstance(error, NotFoundError | ConflictError):
        return HTTPException(404 if isinstance(error, NotFoundError) else 409, _FOLDERS.sub("", reason(error)))
    if isinstance(error, OSError) or home in str(error) or _FOLDERS.search(str(error)):
        # No caller names a file, so an error that does is about this machine.
        log.error("%s", reason(SessionCloseError(str(error))))
        return HTTPException(503, "The server cannot use one of its files. Its log says which, and why.")
    return HTTPException(422, reason(error))
