"""`demo`: a sample project and session in a scratch folder, for the real pipeline to close."""

import json
import os
import shlex
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import click
from msgspec import Struct

from session_close import console
from session_close.agents import claude_paths
from session_close.base import fs
from session_close.base.text import DAY, long_date
from session_close.close import identify, pipeline
from session_close.console import json_option
from session_close.context import Context, open_store
from session_close.git.run import git_output
from session_close.model import event
from session_close.review import commands

_GIT_IDENTITY = ("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")
_GIT_TIMEOUT = 20
_SECONDS_BETWEEN_RECORDS = 120


class Sample(Struct, frozen=True):
    project: Path
    transcript: Path
    events: str


def lay_out(folder: Path) -> Sample:
    """Make the sample in `folder`.

    CLAUDE_CONFIG_DIR must already point into `folder`, since the sample's memory goes where the host keeps it.
    """
    now = time.time()
    project = folder / "shop"
    transcript = folder / "transcript.jsonl"
    _make_repository(project)
    _write_memory(project, now)
    _write_transcript(transcript, project, now)
    return Sample(project, transcript, _sample_text("events.json"))


def _sample_text(name: str) -> str:
    # The wheel carries the sample; an editable install finds it in the checkout.
    package = Path(__file__).parent.parent
    folder = package / "sample"
    if not folder.is_dir():
        folder = package.parent / "fixtures" / "demo"
    return (folder / name).read_text("utf-8")


def _make_repository(project: Path) -> None:
    readme = b"# shop\n\nA small web shop with a mobile client.\n"
    fs.write(project / "README.md", readme, private=False)
    git_output(project, "init", "-b", "main", timeout=_GIT_TIMEOUT)
    git_output(project, "add", ".", timeout=_GIT_TIMEOUT)
    git_output(project, *_GIT_IDENTITY, "commit", "--no-verify", "-m", "Add OAuth login", timeout=_GIT_TIMEOUT)


def _write_memory(project: Path, now: float) -> None:
    last_week = long_date(now - 7 * DAY)
    text = _sample_text("before.md").replace("LAST WEEK", last_week)
    path = claude_paths.memory_dir(project) / "project_shop.md"
    fs.write(path, text.encode(), private=False)


def _write_transcript(path: Path, project: Path, now: float) -> None:
    """Write the sample's transcript as if it had just ended in `project`."""
    lines = _sample_text("transcript.jsonl").splitlines()
    at = now - len(lines) * _SECONDS_BETWEEN_RECORDS
    text = ""
    for line in lines:
        record = json.loads(line)
        record["cwd"] = str(project)
        record["timestamp"] = datetime.fromtimestamp(at, UTC).isoformat()
        text += json.dumps(record) + "\n"
        at += _SECONDS_BETWEEN_RECORDS
    fs.write(path, text.encode())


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
    request = identify.Request(transcript=sample.transcript, events=event.given(sample.events))
    proposal = pipeline.propose_and_save(context, request)
    reviewing = console.has_terminal() and not yes and not as_json
    commands.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing)
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in places.items())
    console.note(f"\nThe demo lives in {folder}. To run commands on it, in a shell of its own:\n  export {settings}")
