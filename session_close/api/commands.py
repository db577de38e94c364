"""The `serve` and `mcp` commands."""

import os
from pathlib import Path

import click

from session_close.base import errors

allow_apply_option = click.option(
    "--allow-apply", is_flag=True, help="Let callers approve proposals and write memory, without your review."
)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on. There is no TLS.")
@allow_apply_option
def serve(port: int, host: str, allow_apply: bool) -> None:
    """Serve the memory over HTTP. Callers need the bearer token in SESSION_CLOSE_TOKEN; a body is at most 4 MB."""
    with errors.needs_extra("server"):
        from session_close.api import http

    app = http.create_app(allow_apply=allow_apply)
    http.run(app, host, port)


@click.command()
@allow_apply_option
def mcp(allow_apply: bool) -> None:
    """Serve the memory over MCP, on stdio. The default project is CLAUDE_PROJECT_DIR, or else this folder."""
    with errors.needs_extra("mcp"):
        from session_close.api.mcp import create_server

    folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    server = create_server(Path(folder), allow_apply=allow_apply)
    server.run()
