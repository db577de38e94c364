"""recall."""

import click
from msgspec.structs import asdict

from session_close.cli import console
from session_close.cli.console import json_option, project_option
from session_close.deliver import snapshots


@click.command()
@click.option("--file", default="", metavar="PATH", help="A file that is being read or edited.")
@click.option("--command", default="", metavar="TEXT", help="A shell command that is being run.")
@click.option("--error", default="", metavar="TEXT", help="What a failed command said.")
@click.option("--prompt", default="", metavar="TEXT", help="A request to an agent.")
@project_option
@json_option
def recall(file: str, command: str, error: str, prompt: str, project: str, as_json: bool) -> None:
    """Print the lines of memory that name a file, what it defines, a command or an error."""
    if not (file or command or error or prompt):
        raise click.UsageError("Give at least one of --file, --command, --error and --prompt.")
    context = console.context()
    lines = snapshots.recall(context, context.project(project), file=file, command=command, error=error, prompt=prompt)
    if as_json:
        console.say_json({"lines": [asdict(line) for line in lines]})
        return
    for line in lines:
        console.say(f"{line.text}\n  {line.cue} · {line.file}")
    if not lines:
        console.note("No line names that. `session-close search` also goes by ordinary words.")
