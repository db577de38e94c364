"""close, brief, propose and tidy: the commands that make a proposal."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from session_close.cli import console, review
from session_close.cli.console import json_option, project_argument
from session_close.errors import SessionCloseError
from session_close.extract import extractors, payload
from session_close.flows import inbox, saving
from session_close.flows.close import Request

Command = Callable[..., None]
_memory_file = click.option("--memory-file", metavar="FILE", help="Use this markdown file as the project's memory.")
_yes = click.option("--yes", "-y", is_flag=True, help="Approve the ticked changes without a review.")


def _source(command: Command) -> Command:
    command = click.option("--transcript", metavar="FILE", help="A transcript of any supported agent.")(command)
    help_text = "A session's id.  [default: the calling agent's, else the newest open one]"
    return project_argument(click.option("--session", default="", metavar="ID", help=help_text)(_memory_file(command)))


def _extraction(command: Command) -> Command:
    names = click.Choice(extractors.NAMES, case_sensitive=False)
    help_text = "[default: auto, which goes by your API key and the session's agent]"
    command = click.option("--extractor", type=names, help=help_text)(command)
    return click.option("--events", metavar="FILE|-", help="Take events from a JSON file, not an extractor.")(command)


@click.command()
@_source
@_extraction
@_yes
@json_option
def close(yes: bool, as_json: bool, **options: Any) -> None:
    """Review what a session changed, and write what you approve.

    Without a terminal this acts as `propose`, and never prompts.
    """
    context = console.context()
    request = _request(**options)
    reviewing = console.has_terminal() and not yes and not as_json
    proposal = None
    if reviewing and request.events is None and not request.extractor:
        proposal = saving.waiting_proposal_for(context, request)
    if proposal:
        console.note(f"Continuing with proposal {proposal.id}; --extractor makes a new one.")
    else:
        proposal = saving.propose_and_save(context, request)
    review.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing)


@click.command()
@_source
@_extraction
@json_option
def propose(as_json: bool, **options: Any) -> None:
    """Save a proposal and print its numbered diff. This cannot write memory."""
    context = console.context()
    proposal = saving.propose_and_save(context, _request(**options))
    review.conclude(context, proposal, as_json=as_json)


@click.command()
@_source
@click.option("--no-turns", is_flag=True, help="Leave the conversation out, unless the session was compacted.")
@click.option("--page", type=click.IntRange(1), metavar="N", help="Print one page, of at most 25,000 characters.")
@json_option
def brief(no_turns: bool, page: int | None, as_json: bool, **options: Any) -> None:
    """Print what an extractor needs: rubric, event shape, numbered memory, git facts and turns."""
    from session_close.flows import brief as briefing

    if page and as_json:
        raise click.UsageError("Give --page or --json, not both.")
    made = briefing.brief(console.context(), _request(**options), with_turns=not no_turns)
    inbox.make()
    if as_json:
        console.say_json(made.data())
    elif page:
        click.echo(made.page(page, "run the same command with"), nl=False, color=True)
    else:
        for piece in made.pieces():
            click.echo(piece, nl=False, color=True)  # already printable; `color` spares a pass over all of it


@click.command()
@project_argument
@_memory_file
@click.option("--brief", "as_brief", is_flag=True, help="Print the task for a model that audits the memory.")
@click.option("--page", type=click.IntRange(1), metavar="N", help="Print one page of that task.")
@click.option("--events", metavar="FILE|-", help="Take that model's verdicts from a JSON file.")
@json_option
def tidy(
    project: str, memory_file: str | None, as_brief: bool, page: int | None, events: str | None, as_json: bool
) -> None:
    """Propose removing what is finished, stale, repeated or contradicted, all unticked.

    With --brief and then --events, a model also checks each line against the code.
    """
    from session_close.flows import audit
    from session_close.flows import tidy as tidying

    verdicts = payload.given(_read_events(events))
    if as_brief and (events or as_json):
        raise click.UsageError("--brief goes with neither --events nor --json.")
    if page and not as_brief:
        raise click.UsageError("--page needs --brief.")
    context = console.context()
    found = context.project(project, memory_file)
    if as_brief:
        console.say(audit.brief(context, found, page).rstrip())
        inbox.make()
        return
    proposal = tidying.tidy(context, found) if verdicts is None else audit.audit(context, found, verdicts.events)
    review.conclude(context, proposal, as_json=as_json, reviewing=console.has_terminal() and not as_json)


def _request(
    project: str,
    session: str,
    transcript: str | None,
    memory_file: str | None,
    events: str | None = None,
    extractor: str | None = None,
) -> Request:
    events_text = _read_events(events)
    if session and transcript:
        raise click.UsageError("Give --session or --transcript, not both.")
    if events and extractor:
        raise click.UsageError("Give --events or --extractor, not both.")
    return Request(project, session, transcript, memory_file, payload.given(events_text), extractor or "")


def _read_events(events: str | None) -> str | None:
    try:
        return None if events is None else console.read_input(events, payload.SIZE_LIMIT)
    finally:
        _clear_inbox(events)


def _clear_inbox(events: str | None) -> None:
    """The skill's events file goes whether or not it could be used."""
    try:
        inbox.clear(Path(events or "-").expanduser().absolute())
    except SessionCloseError as error:
        console.note(f"Warning: the events file was not deleted. {error}")
