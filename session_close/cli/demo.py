"""The `demo` command."""

import os
import shlex
import tempfile
from pathlib import Path

import click

from session_close.cli import console, review
from session_close.cli.console import json_option
from session_close.context import Context, open_store
from session_close.extract import payload
from session_close.flows import close, saving
from session_close.flows.demo import lay_out


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Approve the ticked changes without a review.")
@json_option
def demo(yes: bool, as_json: bool) -> None:
    """Close a sample session, offline, in a scratch folder. Your own memory and settings are not touched.

    The sample's events are the kind that /session-close hands over; all that follows is the real pipeline.
    """
    folder = Path(tempfile.mkdtemp(prefix="session-close-demo-")).resolve()
    places = {"SESSION_CLOSE_HOME": str(folder / "store"), "CLAUDE_CONFIG_DIR": str(folder / "claude")}
    os.environ.update(places)
    sample = lay_out(folder)
    context = Context(open_store(), sample.project, console.note)
    request = close.Request(transcript=sample.transcript, events=payload.given(sample.events))
    proposal = saving.propose_and_save(context, request)
    reviewing = console.has_terminal() and not yes and not as_json
    review.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing)
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in places.items())
    console.note(f"\nThe demo lives in {folder}. To run commands on it, in a shell of its own:\n  export {settings}")
