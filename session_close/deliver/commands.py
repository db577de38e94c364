"""The `resume`, `recall` and `summarize` commands."""

import click
from msgspec.structs import asdict

from session_close import console
from session_close.agents.known import AGENTS, agent_named
from session_close.console import json_option, project_argument, project_option
from session_close.deliver import snapshots
from session_close.deliver import summary as summaries
from session_close.deliver.fitting import tokens
from session_close.hook import told
from session_close.hook.hosts import Call
from session_close.hook.main import HOOKS
from session_close.sessions import intake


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


@click.command()
@project_argument
@click.option("--budget", type=click.IntRange(1), metavar="TOKENS", help="[default: 2000; never over 9,000 characters]")
@click.option("--prompt", default="", metavar="TEXT", help="Rank the facts that bear on this first.")
@click.option("--agent", metavar="NAME", help="Print exactly what this agent's start hook tells it.")
@json_option
def resume(project: str, budget: int | None, prompt: str, agent: str | None, as_json: bool) -> None:
    """Print the resume that a session starts from. A project with no history gets nothing."""
    context = console.context()
    found = context.project(project)
    intake.take_in_recent(context, found)
    if agent is None:
        text = snapshots.resume_of(context, found, budget, prompt)
    elif budget or not agent_named(agent):
        raise click.UsageError(f"Give --agent one of {', '.join(one.name for one in AGENTS)}, and no --budget.")
    else:
        start = snapshots.compile_start(context, found, agent, prompt)
        # Whoever runs this is a person, unless the environment says otherwise.
        call = Call("start", agent, {})
        text = start["text"]
        if start["request"] and (
            call.host.has_person(call) is not False if call.host.shows_person else start["always_asks"]
        ):
            text = told.with_paragraph(text, start["request"])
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
@click.argument("event", type=click.Choice(HOOKS))
@click.option("--agent", default="claude-code", show_default=True, metavar="NAME", help="The host that runs the hook.")
def hook(event: str, agent: str) -> None:
    """Read a host's hook input on stdin.

    `start` prints the resume, `subagent` the rules, and `tool` and `prompt` the lines that bear on an action.
    `compact` lets those lines come again, `stop` takes in a reply's notes, and `end` writes the session's record.
    """
    # __main__ runs a well-formed call itself; this command is here for its help and its usage errors.
    raise click.UsageError(f"Put the event first: session-close hook {event} --agent {agent}")
