"""The `serve`, `mcp` and `hook` commands, through which other programs call us."""

import os
from pathlib import Path

import click

from session_close.cli import console
from session_close.hook.main import HOOKS
from session_close.server import extras

allow_apply_option = click.option(
    "--allow-apply", is_flag=True, help="Let callers approve proposals and write memory, without your review."
)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on. There is no TLS.")
@allow_apply_option
def serve(port: int, host: str, allow_apply: bool) -> None:
    """Serve the memory over HTTP. Callers need the bearer token in SESSION_CLOSE_TOKEN; a body is at most 4 MB."""
    with extras.needed("server"):
        from session_close.server import http, listener

    app = http.create_app(allow_apply=allow_apply)
    listener.run(app, host, port, _announce)


def _announce(url: str) -> None:
    console.note(f"Serving {url}/cross, described at {url}/docs")


@click.command()
@allow_apply_option
def mcp(allow_apply: bool) -> None:
    """Serve the memory over MCP, on stdio. The default project is CLAUDE_PROJECT_DIR, or else this folder."""
    with extras.needed("mcp"):
        from session_close.server.mcp import create_server

    folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    server = create_server(Path(folder), allow_apply=allow_apply)
    server.run()


@click.command()
@click.argument("event", type=click.Choice(HOOKS))
@click.option("--agent", default="claude-code", show_default=True, metavar="NAME", help="The host that runs the hook.")
def hook(event: str, agent: str) -> None:
    """Read a host's hook input on stdin.

    `start` prints the resume, `subagent` the rules, and `tool` and `prompt` the lines that bear on an action.
    `compact` lets those lines come again, and `end` writes the session's record.
    """
    # __main__ runs a well-formed call itself; this command is here for its help and its usage errors.
    raise click.UsageError(f"Put the event first: session-close hook {event} --agent {agent}")
