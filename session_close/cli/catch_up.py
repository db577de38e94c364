"""The `catch-up` command."""

import sys
from datetime import datetime

import click

from session_close.cli import console, review
from session_close.cli.console import json_option, project_argument
from session_close.config import EXTRACTORS
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import catch_up as catching_up
from session_close.flows.catch_up import Plan
from session_close.model.project import Project
from session_close.model.proposal import Proposal
from session_close.text import count, iso_date, one_line


@click.command("catch-up")
@project_argument
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Only sessions from this day on.")
@click.option(
    "--extractor",
    type=click.Choice(EXTRACTORS, case_sensitive=False),
    help="[default: auto, which goes by your API key and each session's agent]",
)
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and approve the ticked changes without a review.")
@click.option("--dismiss", is_flag=True, help="Mark the sessions as closed, unread.")
@json_option
def catch_up(
    project: str, since: datetime | None, extractor: str | None, yes: bool, dismiss: bool, as_json: bool
) -> None:
    """Close all of a project's open sessions, oldest first, with one review of the net result.

    Without a terminal this only proposes, unless --yes is given.
    """
    if dismiss and extractor:
        raise click.UsageError("Give --dismiss or --extractor, not both.")
    context = console.context()
    found = context.project(project)
    start = since.timestamp() if since else 0
    if dismiss:
        _dismiss(context, found, start, as_json=as_json)
        return

    plan = catching_up.plan(context, found, start, extractor or "")
    if not plan.sessions and not as_json:
        period = f" since {iso_date(start)}" if since else ""
        console.say(f"{found.name} has no open sessions{period}.")
        return
    console.note(_announcement(plan))
    reviewing = console.has_terminal() and not yes and not as_json
    if reviewing and plan.calls.total() and not click.confirm("Go on?", default=True, err=True):
        console.say("No model was called.")
        return
    try:
        proposal = _with_bar(context, plan) if sys.stderr.isatty() else _with_lines(context, plan)
    except KeyboardInterrupt:
        raise SessionCloseError("Interrupted.", "Run this again to go on; no session is paid for twice.") from None
    if proposal.input_tokens:
        console.note(f"Used {proposal.input_tokens:,} input and {proposal.output_tokens:,} output tokens in all.")
    review.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing)


def _dismiss(context: Context, project: Project, since: float, *, as_json: bool) -> None:
    dismissed = catching_up.dismiss(context, project, since)
    if as_json:
        console.say_json({"dismissed": [session.id for session in dismissed]})
    else:
        console.say(f"Marked {count(len(dismissed), 'session')} of {project.name} as closed, unread.")


def _announcement(plan: Plan) -> str:
    text = f"{plan.project.name} has {count(len(plan.sessions), 'open session')}"
    if not plan.sessions:
        return f"{text}."
    first_day = iso_date(plan.sessions[0].at)
    last_day = iso_date(plan.sessions[-1].at)
    days = first_day if first_day == last_day else f"{first_day} to {last_day}"
    calls = count(plan.calls.total(), "model call")
    extractor_names = " and ".join(plan.calls)
    text += f" ({days}). That takes {calls}, through {extractor_names}."
    if plan.paid_for:
        text += f" The events of {count(plan.paid_for, 'session')} are kept from the last try."
    return text


def _with_lines(context: Context, plan: Plan) -> Proposal:
    def starting(position: int) -> None:
        session = plan.sessions[position]
        console.note(f"Session {position + 1} of {len(plan.sessions)}: {iso_date(session.at)} {session.id}")

    return catching_up.catch_up(context, plan, starting)


def _with_bar(context: Context, plan: Plan) -> Proposal:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    day = TextColumn("{task.description}", markup=False)
    doing = TextColumn("{task.fields[doing]}", style="dim", markup=False)
    columns = (BarColumn(bar_width=20), MofNCompleteColumn(), TimeElapsedColumn(), day, doing)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=len(plan.sessions), doing="")

        def starting(position: int) -> None:
            bar.update(task, completed=position, description=iso_date(plan.sessions[position].at), doing="")

        def report(message: str) -> None:
            bar.update(task, doing=one_line(message))

        return catching_up.catch_up(Context(context.store, context.cwd, report), plan, starting)
