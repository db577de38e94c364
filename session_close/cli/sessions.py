"""The `resume`, `summarize`, `sessions` and `import` commands: what carries over to the next session."""

from collections.abc import Sequence
from typing import Any

import click
from msgspec.structs import asdict

from session_close.cli import console
from session_close.cli.console import json_option, project_argument, project_option
from session_close.deliver import snapshots
from session_close.deliver.fitting import tokens
from session_close.errors import SessionCloseError
from session_close.flows import missed_sessions
from session_close.flows import sessions as session_flows
from session_close.sources import summary as summaries
from session_close.sources import transcripts
from session_close.store.records import Record
from session_close.store.sessions import TrackedSession
from session_close.text import count, iso_date, short_id, shorten

_TITLE_CHARACTERS = 60
_TASK_CHARACTERS = 80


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
    text = snapshots.resume_of(context, found, budget, prompt)
    if as_json:
        console.say_json({"context": text, "context_tokens": tokens(text)})
    elif text:
        console.say(text)


@click.command()
@project_argument
@click.option("--force", is_flag=True, help="Make it again, even if it is under 7 days old.")
@json_option
def summarize(project: str, force: bool, as_json: bool) -> None:
    """Print the project's pitch, stack and most recent areas."""
    context = console.context()
    found = context.project(project)
    summary = summaries.of(context.store, found, context.now(), force=force)
    if as_json:
        data = asdict(summary)
        data["made"] = console.timestamp(summary.made)
        console.say_json(data)
    else:
        text = "\n".join(summary.lines())
        console.say(text or "No README, manifest or source file was found.")


@click.command()
@project_argument
@click.option("--all", "everywhere", is_flag=True, help="List every project's sessions.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many records.")
@json_option
def sessions(project: str, everywhere: bool, limit: int, as_json: bool) -> None:
    """List the sessions that are open for closing, and the latest records."""
    context = console.context()
    chosen_project = None if everywhere else context.project_if_any(project)
    listing = session_flows.listing(context, chosen_project, limit)
    if as_json:
        still_open = [_open_session_data(owner.name, session) for owner, session in listing.open]
        records = [record_data(record) for record in listing.records]
        console.say_json({"open": still_open, "records": records})
        return

    if listing.open:
        console.say("Open (close one with `session-close PROJECT --session ID`)")
    for owner, session in listing.open:
        console.say(_open_session_line(owner.name, session))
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
    chosen_project = context.project(project) if project else None
    imported = session_flows.import_past(context, paths, chosen_project, days)
    if as_json:
        records = [record_data(record) for record in imported.records]
        console.say_json({"records": records, "problems": imported.problems})
    else:
        _say_imported(imported.records)

    for problem in imported.problems:
        console.note(f"Skipped: {problem}")
    if imported.problems and files:
        skipped = count(len(imported.problems), "file")
        hint = "The lines above say why. With no FILE, `session-close import` finds the agents' transcripts itself."
        raise SessionCloseError(f"{skipped} could not be imported.", hint)


def _say_imported(records: Sequence[Record]) -> None:
    console.say(f"Imported {count(len(records), 'session')}")
    for record in records:
        console.say(_record_line(record))
    if records or transcripts.discover(most=1):
        console.say("`session-close catch-up PROJECT` builds a project's memory from its past sessions.")


def record_data(record: Record) -> dict[str, Any]:
    return {
        "session": record.session,
        "agent": record.agent,
        "project": record.project,
        "path": record.path,
        "time": console.timestamp(record.at),
        "reviewed": record.reviewed,
        **asdict(record.handoff),
    }


def _record_line(record: Record) -> str:
    session = short_id(record.session)
    task = shorten(record.handoff.last_task, _TASK_CHARACTERS)
    return f"  {iso_date(record.at)}  {record.project}  {record.agent}  {session}  {task}"


def _open_session_data(project_name: str, session: TrackedSession) -> dict[str, Any]:
    return {
        "session": session.id,
        "agent": session.agent,
        "project": project_name,
        "time": console.timestamp(session.at),
        "title": session.title,
        "transcript": session.transcript,
    }


def _open_session_line(project_name: str, session: TrackedSession) -> str:
    title = shorten(session.title, _TITLE_CHARACTERS)
    line = f"  {iso_date(session.at)}  {project_name}  {session.agent}  {session.id}  {title}"
    return line.rstrip()
