"""resume, summarize, handoff, sessions and import: what carries over from one session to the next."""

import re
import sys
from typing import Any

import click

from session_close import fs
from session_close.cli import console
from session_close.cli.console import json_option, project_argument, project_option
from session_close.errors import SessionCloseError
from session_close.extract import payload
from session_close.flows import missed_sessions
from session_close.flows import resume as resuming
from session_close.flows import sessions as session_flows
from session_close.flows.resume import cache, summary_lines
from session_close.sources import transcripts
from session_close.store.records import Record
from session_close.text import count, iso_date, shorten

_LABELS = {"last task": "last_task", "task": "last_task", "decision": "decisions", "decisions": "decisions"}
_LABELS |= {
    "open thread": "open_threads",
    "open threads": "open_threads",
    "next action": "next_action",
    "next": "next_action",
}


@click.command()
@project_argument
@click.option("--budget", type=click.IntRange(1), metavar="TOKENS", help="[default: 2000; never over 9,000 characters]")
@click.option("--prompt", default="", metavar="TEXT", help="Rank the facts that bear on this first.")
@json_option
def resume(project: str, budget: int | None, prompt: str, as_json: bool) -> None:
    """Print the resume that a session starts from. A project with no history gets nothing."""
    context = console.context()
    found = context.project(project)
    missed_sessions.take_in_recent(context, found)
    text = resuming.resume(context, found, budget, prompt)
    if as_json:
        console.say_json({"context": text, "context_tokens": resuming.tokens(text)})
    elif text:
        console.say(text)


@click.command()
@project_argument
@click.option("--force", is_flag=True, help="Make it again, even if it is under 7 days old.")
@json_option
def summarize(project: str, force: bool, as_json: bool) -> None:
    """Print the project's pitch, stack and most recent areas."""
    context = console.context()
    summary = cache.summary(context.store, context.project(project), context.now(), force=force)
    if as_json:
        console.say_json(summary._asdict() | {"made": console.timestamp(summary.made)})
    else:
        console.say("\n".join(summary_lines(summary)) or "No README, manifest or source file was found.")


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
    written = {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items() if value}
    if not written and not sys.stdin.isatty():
        written = _from_text(console.read_input("-", fs.MB))
    context = console.context()
    record = session_flows.handoff(context, context.project(project), payload.handoff(written), agent, session)
    if as_json:
        console.say_json(_record_data(record))
    else:
        console.say(f"Wrote {record.path}")


def _from_text(text: str) -> Any:
    if text.lstrip().startswith(("{", "[")):
        content = payload.load(text, "Standard input")
        return content.get("handoff", content) if isinstance(content, dict) else content
    parts: dict[str, list[str]] = {}
    field = "last_task"
    for line in text.splitlines():
        label, _, rest = line.strip("#* \t").partition(":")
        if named := _LABELS.get(label.strip("* ").lower().replace("_", " ")):
            field, line = named, rest.lstrip("* ")
        parts.setdefault(field, []).append(re.sub(r"^\s*[-*] ", "", line))
    return {name: lines if name in ("decisions", "open_threads") else " ".join(lines) for name, lines in parts.items()}


@click.command()
@project_argument
@click.option("--all", "everywhere", is_flag=True, help="List every project's sessions.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many records.")
@json_option
def sessions(project: str, everywhere: bool, limit: int, as_json: bool) -> None:
    """List the sessions that are open for closing, and the latest records."""
    context = console.context()
    listing = session_flows.listing(context, None if everywhere else context.project_if_any(project), limit)
    if as_json:
        still_open = [
            {
                "session": m.id,
                "agent": m.agent,
                "project": one.name,
                "time": console.timestamp(m.at),
                "title": m.title,
                "transcript": m.transcript,
            }
            for one, m in listing.open
        ]
        console.say_json({"open": still_open, "records": list(map(_record_data, listing.records))})
        return
    if listing.open:
        console.say("Open (close one with `session-close PROJECT --session ID`)")
    for one, mark in listing.open:
        console.say(f"  {iso_date(mark.at)}  {one.name}  {mark.agent}  {mark.id}  {shorten(mark.title, 60)}".rstrip())
    console.say("Records" if listing.records else "No session records yet.")
    for record in listing.records:
        console.say(_record_line(record))


@click.command("import")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@project_option
@click.option(
    "--days", type=click.IntRange(1), default=31, show_default=True, help="How far back to look, with no FILE."
)
@json_option
def import_(files: tuple[str, ...], project: str, days: int, as_json: bool) -> None:
    """Take in past sessions, from these transcripts or from every agent's own folder.

    Each gets a record, becomes searchable and is open for closing. No model is called and no memory is written.
    """
    context = console.context()
    paths = [context.path(file) for file in files]
    imported = session_flows.import_past(context, paths, context.project(project) if project else None, days)
    if as_json:
        console.say_json({"records": list(map(_record_data, imported.records)), "problems": imported.problems})
    else:
        console.say(
            "\n".join([f"Imported {count(len(imported.records), 'session')}", *map(_record_line, imported.records)])
        )
        if imported.records or transcripts.discover(most=1):
            console.say("`session-close catch-up PROJECT` builds a project's memory from its past sessions.")
    for problem in imported.problems:
        console.note(f"Skipped: {problem}")
    if imported.problems and files:
        raise SessionCloseError(f"{count(len(imported.problems), 'file')} could not be imported.")


@click.command()
@click.argument("event", type=click.Choice(["start", "end", "tool", "prompt", "subagent", "compact"]))
@click.option("--agent", default="claude-code", show_default=True, metavar="NAME", help="The host that runs the hook.")
def hook(event: str, agent: str) -> None:
    """Read a host's hook input on stdin.

    `start` prints the resume, `subagent` the rules, and `tool` and `prompt` the lines that bear on an action.
    `compact` lets those lines come again, and `end` writes the session's record.
    """
    # __main__ runs a well-formed call itself; this command is here for its help and its usage errors.
    raise click.UsageError(f"Put the event first: session-close hook {event} --agent {agent}")


def _record_data(record: Record) -> dict[str, Any]:
    about = {"session": record.session, "agent": record.agent, "project": record.project, "path": record.path}
    return about | {"time": console.timestamp(record.at), "reviewed": record.reviewed, **record.handoff._asdict()}


def _record_line(record: Record) -> str:
    return "  " + "  ".join(
        [iso_date(record.at), record.project, record.agent, record.session[:8], shorten(record.handoff.last_task, 80)]
    )
