"""The `close`, `propose`, `brief` and `tidy` commands, which lead to a proposal."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from session_close.cli import console, review
from session_close.cli.console import json_option, project_argument
from session_close.config import EXTRACTORS
from session_close.errors import SessionCloseError
from session_close.extract import payload
from session_close.flows import inbox, saving
from session_close.flows.close import Request

Command = Callable[..., None]
_memory_file = click.option("--memory-file", metavar="FILE", help="Use this markdown file as the project's memory.")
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
    for add_parameter in (_transcript, _memory_file, _session, project_argument):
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
        proposal = saving.waiting_proposal_for(context, request)
    if proposal:
        console.note(f"Continuing with proposal {proposal.id}; --extractor makes a new one.")
    else:
        proposal = saving.propose_and_save(context, request)
    review.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing)


@click.command()
@_source
@_events
@_extractor
@json_option
def propose(as_json: bool, **options: Any) -> None:
    """Save a proposal and print its numbered diff. This cannot write memory."""
    context = console.context()
    request = _request(**options)
    proposal = saving.propose_and_save(context, request)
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

    if verdicts is None:
        proposal = tidying.tidy(context, found)
    else:
        proposal = audit.audit(context, found, verdicts.events)
    reviewing = console.has_terminal() and not as_json
    review.conclude(context, proposal, as_json=as_json, reviewing=reviewing)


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
    return Request(
        project=project,
        session=session,
        transcript=transcript,
        memory_file=memory_file,
        events=payload.given(events_text),
        extractor=extractor or "",
    )


def _read_events(name: str | None) -> str | None:
    """Read the events file, if one is named. The skill's goes afterwards, whether or not it could be used."""
    try:
        if name is None:
            return None
        return console.read_input(name, payload.SIZE_LIMIT)
    finally:
        _clear_inbox(name or "-")


def _clear_inbox(name: str) -> None:
    path = Path(name).expanduser().absolute()
    try:
        inbox.clear(path)
    except SessionCloseError as error:
        console.note(f"Warning: the events file was not deleted. {error}")
