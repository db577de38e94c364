"""The `handoff` command, and the labelled text that it reads."""

import re
import sys
from typing import Any

import click

from session_close import fs
from session_close.cli import console
from session_close.cli.console import json_option, project_argument
from session_close.cli.sessions import record_data
from session_close.extract import payload
from session_close.flows import sessions as session_flows

_FIELDS_BY_LABEL = {
    "last task": "last_task",
    "task": "last_task",
    "decision": "decisions",
    "decisions": "decisions",
    "open thread": "open_threads",
    "open threads": "open_threads",
    "next action": "next_action",
    "next": "next_action",
}
_LIST_FIELDS = ("decisions", "open_threads")
_BULLET = re.compile(r"^\s*[-*] ")


@click.command()
@project_argument
@click.option("--task", "--last-task", "last_task", metavar="TEXT", help="What the session worked on last.")
@click.option("--decision", "decisions", metavar="TEXT", multiple=True, help="Repeat for more.")
@click.option(
    "--thread",
    "--open-thread",
    "open_threads",
    metavar="TEXT",
    multiple=True,
    help="What is still open; repeat for more.",
)
@click.option("--next", "--next-action", "next_action", metavar="TEXT", help="The one thing to do next.")
@click.option("--agent", default="", metavar="NAME", help="[default: the calling agent, else manual]")
@click.option("--session", default="", metavar="ID", help="The session that this is a record of.")
@json_option
def handoff(project: str, agent: str, session: str, as_json: bool, **fields: Any) -> None:
    """Write a session record, from the options or from standard input.

    Standard input is JSON with last_task, decisions, open_threads and next_action, or text with those as labels.
    """
    written = _from_options(fields)
    if not written and not sys.stdin.isatty():
        written = _from_standard_input()
    context = console.context()
    found = context.project(project)
    record = session_flows.handoff(context, found, payload.handoff(written), agent, session)
    if as_json:
        console.say_json(record_data(record))
    else:
        console.say(f"Wrote {record.path}")


def _from_options(fields: dict[str, Any]) -> dict[str, Any]:
    given = {}
    for name, value in fields.items():
        if value:
            given[name] = list(value) if name in _LIST_FIELDS else value
    return given


def _from_standard_input() -> Any:
    text = console.read_input("-", fs.MB)
    if not text.lstrip().startswith(("{", "[")):
        return _from_labelled_text(text)
    content = payload.load(text, "Standard input")
    # An events file holds its handoff under that name.
    if isinstance(content, dict) and "handoff" in content:
        return content["handoff"]
    return content


def _from_labelled_text(text: str) -> dict[str, Any]:
    """Sort lines under labels such as "Next:" or "## Decisions". Those before any label are the last task."""
    lines_by_field: dict[str, list[str]] = {}
    field = "last_task"
    for line in text.splitlines():
        start, _, rest = line.strip("#* \t").partition(":")
        label = start.strip("* ").lower().replace("_", " ")
        if label in _FIELDS_BY_LABEL:
            field = _FIELDS_BY_LABEL[label]
            line = rest.lstrip("* ")
        lines_by_field.setdefault(field, []).append(_BULLET.sub("", line))

    fields = {}
    for name, lines in lines_by_field.items():
        fields[name] = lines if name in _LIST_FIELDS else " ".join(lines)
    return fields
