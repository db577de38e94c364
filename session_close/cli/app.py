"""The command table and the one error boundary."""

import io
import os
import sys
from importlib import import_module

import click

from session_close.errors import SessionCloseError, explain

# Name: module and summary. The summaries are here so that --help imports no command.
COMMANDS = {
    "close": ("close", "Review and save what a session changed (the default)."),
    "brief": ("close", "Print what an extractor needs."),
    "propose": ("close", "Save a proposal and print its numbered diff."),
    "catch-up": ("catch_up", "Close all open sessions, with one review."),
    "review": ("review", "Review a proposal, or everything that waits."),
    "apply": ("review", "Write a proposal's ticked changes, or the named ones."),
    "remember": ("memory", "Add one line, such as a rule, to the memory."),
    "show": ("memory", "Print the memory with its paths."),
    "browse": ("memory", "Look through the memory, and reword, move or retire lines."),
    "undo": ("history", "Take back a write."),
    "log": ("history", "List writes."),
    "why": ("history", "Show a fact's quote, speaker, session and history."),
    "resume": ("sessions", "Print the resume that a session starts from."),
    "recall": ("recall", "Print the lines about a file, a command or an error."),
    "summarize": ("sessions", "Print the project summary."),
    "handoff": ("sessions", "Write a session record by hand."),
    "sessions": ("sessions", "List session records and open sessions."),
    "import": ("sessions", "Take in past sessions."),
    "search": ("search", "Search facts, their history, records and conversations."),
    "stats": ("search", "Count what is stored."),
    "tidy": ("close", "Propose consolidation and cleanup."),
    "check": ("check", "Find conflicts, and lines that name what is gone (for CI)."),
    "forget": ("search", "Erase a session or a text from the store."),
    "sync": ("sync", "Keep your machines alike through a private git remote."),
    "install": ("install", "Set up the skill and hooks for your agents."),
    "uninstall": ("install", "Take that set-up out again."),
    "doctor": ("doctor", "Diagnose the set-up and this project's memory."),
    "demo": ("demo", "Close a sample session in a scratch folder."),
    "hook": ("sessions", "Answer an agent's hook (for hosts)."),
    "share": ("share", "Keep the lasting lines in the repository, for the team."),
    "resolve": ("share", "Settle git's conflict markers in the memory files."),
    "merge-file": ("merge_file", "Merge two versions of a memory file (for git)."),
    "serve": ("serve", "Serve the memory over HTTP."),
    "mcp": ("serve", "Serve the memory over MCP, on stdio."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        members = vars(import_module(f"session_close.cli.{COMMANDS[cmd_name][0]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_command = args and args[0] in (*COMMANDS, "--help", "-h", "--version")
        return super().parse_args(ctx, args if is_command else ["close", *args])


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    subcommand_metavar="[PROJECT | COMMAND ...]",
)
@click.version_option(package_name="session-close")
def cli() -> None:
    """Turn a coding session into a few reviewed edits to each project's memory.

    With no command, or with a project's name or path, this runs `close`.
    """


def main(arguments: list[str]) -> None:
    """Exit 0 when done, 1 on an expected failure and 2 on a usage error."""
    for stream in (sys.stdout, sys.stderr):
        # Agents and pipes read UTF-8, whatever the locale says.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        cli.main(arguments, prog_name="session-close", windows_expand_args=False)
    except SessionCloseError as error:
        _fail(error)
    except OSError as error:
        _fail(explain(error))
    except Exception as error:
        if os.environ.get("SESSION_CLOSE_DEBUG"):
            raise
        hint = "This is a bug in session-close. SESSION_CLOSE_DEBUG=1 shows where it happened."
        _fail(SessionCloseError(f"Unexpected {type(error).__name__}: {error}", hint))


def _fail(error: SessionCloseError) -> None:
    from session_close.redact import redact
    from session_close.text import printable

    click.echo(printable(redact(f"Error: {error.message}\n{error.hint}".strip())), err=True)
    sys.exit(1)
