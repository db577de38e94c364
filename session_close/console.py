"""What the commands share: results to stdout, diagnostics to stderr, and nothing that a terminal would obey."""

import json
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from session_close.base import fs
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import printable
from session_close.context import Context

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_argument = click.argument("project", default="", metavar="[PROJECT]")
project_option = click.option("--project", default="", help="A name or a path.  [default: this folder's]")


def context() -> Context:
    """Open the store for a command, and take in the sessions that have ended since the last one."""
    opener: Callable[[], Context] = click.get_current_context().obj
    return opener()


def say(text: str) -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(data: Any) -> None:
    click.echo(json.dumps(data))


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def timestamp(at: float) -> str:
    local_time = datetime.fromtimestamp(at).astimezone()
    return local_time.isoformat(timespec="seconds")


def read_input(name: str, limit: int) -> str:
    """Read a file's text, or standard input's for "-"."""
    if name == "-":
        return _read_standard_input(limit)
    data = fs.read_bytes(Path(name).expanduser(), limit)
    if data is None:
        raise NotFoundError(f"There is no file {name!r}.", 'Check the path, or give "-" to read standard input.')
    return fs.decode(data, name)


def _read_standard_input(limit: int) -> str:
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise SessionCloseError(f"Standard input is over the limit of {limit // fs.MB} MB.", "Send less.")
    return fs.decode(data, "Standard input")
