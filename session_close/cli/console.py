"""What the commands share: results to stdout, diagnostics to stderr, and nothing that a terminal would obey."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from session_close import fs
from session_close.context import Context, open_store
from session_close.errors import NotFoundError, SessionCloseError
from session_close.flows.start import with_tickets_finished
from session_close.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_argument = click.argument("project", default="", metavar="[PROJECT]")
project_option = click.option("--project", default="", help="A name or a path.  [default: this folder's]")


def context() -> Context:
    return with_tickets_finished(Context(open_store(), Path.cwd(), note))


def say(text: str) -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(data: Any) -> None:
    click.echo(json.dumps(data))


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")


def read_input(name: str, limit: int) -> str:
    """A file's text, or standard input's for "-"."""
    if name != "-":
        data = fs.read_bytes(Path(name).expanduser(), limit)
    elif len(data := sys.stdin.buffer.read(limit + 1)) > limit:
        raise SessionCloseError(f"Standard input is over the limit of {limit // fs.MB} MB.", "Send less.")
    if data is None:
        raise NotFoundError(f"There is no file {name!r}.", 'Check the path, or give "-" to read standard input.')
    return fs.decode(data, "Standard input" if name == "-" else name)
