"""The `sessions`, `import` and `handoff` commands: records as a list, from past transcripts, and by hand."""

import contextlib
import os
import re
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import asdict

from session_close import console
from session_close.agents import discovery
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, count, iso_date, one_line, short_id, shorten
from session_close.console import json_option, project_argument, project_option
from session_close.context import Context
from session_close.model import event
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.session import Session
from session_close.projects.finder import register
from session_close.redact import redact
from session_close.sessions import intake, open_sessions
from session_close.store.records import Record
from session_close.store.sessions import TrackedSession

HISTORY_DAYS = 31
_TITLE_CHARACTERS = 60
_TASK_CHARACTERS = 80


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
_BULLET = r"^\s*[-*] "


class Listing(Struct, frozen=True):
    records: list[Record]
    open: list[tuple[Project, TrackedSession]]


class Imported(Struct, frozen=True):
    records: list[Record]
    problems: list[str]


def _write_handoff(context: Context, project: Project, written: Handoff, agent: str, session_id: str) -> Record:
    """Store a record that the caller wrote. The session and the agent default to the calling ones."""
    if not written:
        raise SessionCloseError(
            "The handoff is empty.", "Give at least one of --task, --decision, --thread and --next."
        )
    if not context.store.is_tenant:
        session_id = session_id or discovery.calling_session()
        agent = agent or _agent_of(session_id)
    register(context.projects, project)
    record = Record(
        project=project.name,
        project_key=project.key,
        agent=one_line(redact(agent or "manual")),
        session=one_line(redact(session_id)) or os.urandom(4).hex(),
        at=context.now(),
        via="handoff",
        handoff=written,
    )
    return context.store.records.add(record)


def _listing(context: Context, project: Project | None, limit: int) -> Listing:
    """List the latest records and the open sessions, after taking in those that ended without the hook."""
    projects = [project] if project else context.projects.all()
    since = context.now() - HISTORY_DAYS * DAY
    for one in projects:
        intake.take_in_unreported(context, one, since)

    still_open = []
    for one in projects:
        for session in context.store.sessions.tracked(one.key, is_open=True):
            still_open.append((one, session))
    still_open.sort(key=lambda pair: pair[1].at, reverse=True)
    records = list(islice(context.store.records.latest(project), limit))
    return Listing(records, still_open)


def import_past(context: Context, paths: Sequence[Path], project: Project | None, days: int) -> Imported:
    """Take in the given transcripts or, with none, the agents' own of the last `days`. A bad file stops no other."""
    imported = Imported([], [])
    if not paths:
        paths = _new_transcripts(context, project, context.now() - days * DAY, imported.problems)
        project = None  # it narrowed the search, but each session goes to the projects that it touched

    for given in paths:
        for path in _transcripts_in(given):
            try:
                session = discovery.read(path)
                records = intake.take_in(context, session, project or _from_elsewhere(context, session))
                imported.records.extend(records)
            except SessionCloseError as error:
                imported.problems.append(str(error))
    return imported


def _agent_of(session_id: str) -> str:
    found = discovery.find(session_id)
    return found.agent if found else ""


def _new_transcripts(context: Context, project: Project | None, since: float, problems: list[str]) -> list[Path]:
    if project:
        found = open_sessions.on_disk(project, since, problems=problems)
    else:
        found = discovery.discover(since=since, problems=problems)
    sessions = context.store.sessions
    return [Path(one.path) for one in found if intake.is_new(sessions, one)]


def _transcripts_in(path: Path) -> list[Path]:
    """List a folder's transcripts, without those of subagents. A file stands for itself."""
    if not path.is_dir():
        return [path]
    found = []
    for file in sorted(path.rglob("*.json*")):
        is_subagents = "subagents" in file.relative_to(path).parts
        if file.name.endswith((".json", ".jsonl", ".jsonl.zst")) and not is_subagents:
            found.append(file)
    return found


def _from_elsewhere(context: Context, session: Session) -> Project | None:
    """Find the project of a session whose folder is not on this machine, by that folder's name."""
    if os.path.isdir(session.cwd):
        return None
    name = re.split(r"[\\/]", session.cwd.rstrip("\\/"))[-1]
    if not name:
        return context.projects.at(context.path("."))
    with contextlib.suppress(SessionCloseError):
        return context.projects.named(name, context.path("."))
    return context.projects.by_name_only(name)


@click.command()
@project_argument
@click.option("--all", "everywhere", is_flag=True, help="List every project's sessions.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many records.")
@json_option
def sessions(project: str, everywhere: bool, limit: int, as_json: bool) -> None:
    """List the sessions that are open for closing, and the latest records."""
    context = console.context()
    chosen_project = None if everywhere else context.project_if_any(project)
    listing = _listing(context, chosen_project, limit)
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
    imported = import_past(context, paths, chosen_project, days)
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
    if records or discovery.discover(most=1):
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
    record = _write_handoff(context, found, event.handoff(written), agent, session)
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
    content = event.load(text, "Standard input")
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
        lines_by_field.setdefault(field, []).append(re.sub(_BULLET, "", line))

    fields = {}
    for name, lines in lines_by_field.items():
        fields[name] = lines if name in _LIST_FIELDS else " ".join(lines)
    return fields
