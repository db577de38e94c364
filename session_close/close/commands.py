"""The `close`, `propose`, `brief`, `review` and `catch-up` commands."""

import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from session_close import console
from session_close.base.config import EXTRACTORS
from session_close.base.errors import ConflictError, SessionCloseError
from session_close.base.text import count, iso_date, one_line
from session_close.close import briefing, pipeline
from session_close.close import catch_up as catching_up
from session_close.close.catch_up import Plan
from session_close.close.identify import Request
from session_close.console import json_option, project_argument
from session_close.context import Context
from session_close.model import event
from session_close.model.proposal import Proposal
from session_close.review import commands, inbox, text
from session_close.review.approval import Review

Command = Callable[..., None]
memory_file_option = click.option(
    "--memory-file", metavar="FILE", help="Use this markdown file as the project's memory."
)
_yes = click.option("--yes", "-y", is_flag=True, help="Approve the ticked changes without a review.")
_session = click.option(
    "--session",
    default="",
    metavar="ID",
    help="A session's id.  [default: the calling agent's, else the newest open one]",
)
_transcript = click.option("--transcript", metavar="FILE", help="A transcript of any supported agent.")
_events = click.option("--events", metavar="FILE|-", help="Take events from a JSON file, not an extractor.")
_extractor = click.option(
    "--extractor",
    type=click.Choice(EXTRACTORS, case_sensitive=False),
    help="[default: auto, which goes by your API key and the session's agent]",
)


def _source(command: Command) -> Command:
    """Add the parameters that say what to close. The help lists the last one first."""
    for add_parameter in (_transcript, memory_file_option, _session, project_argument):
        command = add_parameter(command)
    return command


@click.command()
@_source
@_events
@_extractor
@_yes
@json_option
def close(yes: bool, as_json: bool, **options: Any) -> None:
    """Review what a session changed, and write what you approve.

    Without a terminal this acts as `propose`, and never prompts.
    """
    context = console.context()
    request = _request(**options)
    reviewing = console.has_terminal() and not yes and not as_json
    wants_new_proposal = request.events is not None or bool(request.extractor)
    proposal = None
    if reviewing and not wants_new_proposal:
        proposal = pipeline.waiting_proposal_for(context, request)
    if proposal:
        console.note(f"Continuing with proposal {proposal.id}; --extractor makes a new one.")
    else:
        proposal = pipeline.propose_and_save(context, request)
    commands.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing)


@click.command()
@_source
@_events
@_extractor
@json_option
def propose(as_json: bool, **options: Any) -> None:
    """Save a proposal and print its numbered diff. This cannot write memory."""
    context = console.context()
    request = _request(**options)
    proposal = pipeline.propose_and_save(context, request)
    commands.conclude(context, proposal, as_json=as_json)


@click.command()
@_source
@click.option("--no-turns", is_flag=True, help="Leave the conversation out, unless the session was compacted.")
@click.option("--page", type=click.IntRange(1), metavar="N", help="Print one page, of at most 25,000 characters.")
@json_option
def brief(no_turns: bool, page: int | None, as_json: bool, **options: Any) -> None:
    """Print what an extractor needs: rubric, event shape, numbered memory, git facts and turns."""

    if page and as_json:
        raise click.UsageError("Give --page or --json, not both.")
    context = console.context()
    request = _request(**options)
    made = briefing.brief(context, request, with_turns=not no_turns)
    inbox.make()
    if as_json:
        console.say_json(made.data())
    elif page:
        click.echo(made.page(page, "run the same command with"), nl=False, color=True)
    else:
        for piece in made.pieces():
            click.echo(piece, nl=False, color=True)  # already printable; `color` spares a pass over all of it


def _request(
    project: str,
    session: str,
    transcript: str | None,
    memory_file: str | None,
    events: str | None = None,
    extractor: str | None = None,
) -> Request:
    events_text = read_events(events)
    if session and transcript:
        raise click.UsageError("Give --session or --transcript, not both.")
    if events and extractor:
        raise click.UsageError("Give --events or --extractor, not both.")
    return Request(
        project=project,
        session=session,
        transcript=transcript,
        memory_file=memory_file,
        events=event.given(events_text),
        extractor=extractor or "",
    )


def read_events(name: str | None) -> str | None:
    """Read the events file, if one is named. The skill's goes afterwards, whether or not it could be used."""
    try:
        if name is None:
            return None
        return console.read_input(name, event.SIZE_LIMIT)
    finally:
        clear_inbox(name or "-")


def clear_inbox(name: str) -> None:
    path = Path(name).expanduser().absolute()
    try:
        inbox.clear(path)
    except SessionCloseError as error:
        console.note(f"Warning: the events file was not deleted. {error}")


@click.command()
@click.argument("proposal_id", metavar="[ID]", required=False)
@click.option("--popup", is_flag=True, help="Open in a tmux popup, for an agent's shell, which has no terminal.")
@json_option
def review(proposal_id: str | None, popup: bool, as_json: bool) -> None:
    """Review a proposal or, with no id, all that waits, with the notes. Without a terminal this only prints."""
    context = console.context()
    reviews = Review(context)
    if proposal_id:
        proposals = [reviews.proposal(proposal_id)]
    else:
        catching_up.propose_notes(context)
        proposals = reviews.waiting()
    if as_json:
        shown = [text.data(proposal, reviews.preview(proposal)) for proposal in proposals]
        console.say_json(shown[0] if proposal_id else {"proposals": shown})
        return
    if proposal_id and commands.write_of(context, proposals[0]):
        hint = f"`session-close undo {proposals[0].id}` takes it back."
        raise ConflictError(f"Proposal {proposals[0].id} was already applied.", hint)
    if not proposals:
        console.say("Nothing is waiting for review.")
    for proposal in proposals:
        if popup:
            commands.in_popup(context, proposal)
        else:
            commands.conclude(context, proposal, reviewing=console.has_terminal(), with_diff=True)


@click.command("catch-up")
@project_argument
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Only sessions from this day on.")
@click.option(
    "--extractor",
    type=click.Choice(EXTRACTORS, case_sensitive=False),
    help="[default: auto, which goes by your API key and each session's agent]",
)
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and approve the ticked changes without a review.")
@click.option("--all", "everywhere", is_flag=True, help="Cover every project.  [default in the home folder]")
@click.option("--dismiss", is_flag=True, help="Mark the sessions as closed, unread.")
@json_option
def catch_up(
    project: str,
    since: datetime | None,
    extractor: str | None,
    yes: bool,
    everywhere: bool,
    dismiss: bool,
    as_json: bool,
) -> None:
    """Close all of a project's open sessions, oldest first, with one review of the net result and its notes.

    Without a terminal this only proposes, unless --yes is given.
    """
    if dismiss and extractor:
        raise click.UsageError("Give --dismiss or --extractor, not both.")
    if everywhere and project:
        raise click.UsageError("Give a project or --all, not both.")
    context = console.context()
    start = since.timestamp() if since else 0
    # The home folder is no project, and holds them all.
    is_home = Path.cwd().resolve() in (Path.home().resolve(), Path(Path.cwd().anchor))
    everywhere = everywhere or (is_home and not project)
    projects = catching_up.every_project(context, start) if everywhere else [context.project(project)]
    name = "This machine" if everywhere else projects[0].name
    if dismiss:
        dismissed = [one.id for found in projects for one in catching_up.dismiss(context, found, start)]
        if as_json:
            console.say_json({"dismissed": dismissed})
        else:
            console.say(
                f"Marked {count(len(dismissed), 'session')}{'' if everywhere else f' of {name}'} as closed, unread."
            )
        return

    plan = catching_up.plan(context, projects, start, extractor or "")
    if not plan.sessions and not as_json and not catching_up.with_notes(context, projects):
        period = f" since {iso_date(start)}" if since else ""
        console.say(f"{name} has no open sessions{period}.")
        return
    console.note(_announcement(name, plan))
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
    commands.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing)


def _announcement(name: str, plan: Plan) -> str:
    text = f"{name} has {count(len(plan.sessions), 'open session')}"
    if not plan.sessions:
        return f"{text}."
    first_day = iso_date(plan.sessions[0].session.at)
    last_day = iso_date(plan.sessions[-1].session.at)
    days = first_day if first_day == last_day else f"{first_day} to {last_day}"
    calls = count(plan.calls.total(), "model call")
    extractor_names = " and ".join(plan.calls)
    text += f" ({days}). That takes {calls}, through {extractor_names}."
    if plan.characters:
        text += f" It sends about {max(round(plan.characters, -3), 1000):,} characters."
    if plan.paid_for:
        text += f" The events of {count(plan.paid_for, 'session')} are kept from the last try."
    return text


def _with_lines(context: Context, plan: Plan) -> Proposal:
    def starting(position: int) -> None:
        session = plan.sessions[position].session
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
            bar.update(task, completed=position, description=iso_date(plan.sessions[position].session.at), doing="")

        def report(message: str) -> None:
            bar.update(task, doing=one_line(message))

        return catching_up.catch_up(Context(context.store, context.cwd, report), plan, starting)
