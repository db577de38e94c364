"""Running the HTTP app. The socket is opened here, so that a busy port is an error like any other."""

import contextlib
import errno
import os
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from session_close.errors import SessionCloseError


def run(app: FastAPI, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the URL once connections are accepted."""
    with _listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        announce(_url(listener))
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
