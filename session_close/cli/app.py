"""Finding the command that was asked for, and the one error boundary."""

import contextlib
import io
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

import click

from session_close.base.errors import NotFoundError, SessionCloseError, explain
from session_close.cli.table import BY_TASK, COMMANDS, COMPLETION_VARIABLE

_FIRST_WORDS = (*COMMANDS, "--help", "-h", "--version")  # any other starts the arguments of `close`
_LEAST_LIKENESS = 0.7  # of a mistyped word and the command that it may mean

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from session_close.context import Context


class _Commands(click.Group):
    """Imports a command's module only when it is used, and runs `close` when no command is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = _imported(cmd_name)
        if ctx.resilient_parsing:
            from session_close.cli import completion

            completion.add_to(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(len(name) for name in COMMANDS)
        for task, commands in BY_TASK.items():
            rows = [(name.ljust(width), summary) for name, (_, summary) in commands.items()]
            with formatter.section(task):
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_completing_first_word = ctx.resilient_parsing and not args
        names_a_command = bool(args) and args[0] in _FIRST_WORDS
        if names_a_command or is_completing_first_word:
            return super().parse_args(ctx, args)
        ctx.meta["typed"] = list(args)
        return super().parse_args(ctx, ["close", *args])

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command. If `close` fails on a word that it took for a project, say which command that may be."""
        words = [word for word in ctx.meta.get("typed", ()) if not word.startswith("-")]
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            likely = _likely_command(words[0]) if words else ""
            if not likely:
                raise
            advice = f"{words[0]!r} was taken for a project. Did you mean `session-close {likely}`?"
            raise click.UsageError(f"{error.format_message()}\n{advice}", error.ctx) from None
        except NotFoundError as error:
            if not words or f"project named {words[0]!r}" not in error.message:
                raise
            likely = _likely_command(words[0])
            if likely:
                hint = f"Did you mean the command `session-close {likely}`?\n{error.hint}"
            else:
                hint = f"{error.hint}\n`session-close --help` lists the commands."
            raise NotFoundError(error.message, hint) from None

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from session_close.cli import completion

        if incomplete.startswith("-"):
            return _imported("close").shell_complete(ctx, incomplete)
        return completion.first_words(incomplete)


def _imported(name: str) -> click.Command:
    module = import_module(f"session_close.{COMMANDS[name][0]}")
    for member in vars(module).values():
        if isinstance(member, click.Command) and member.name == name:
            return member
    raise LookupError(f"{module.__name__} has no command {name}")


def _likely_command(word: str) -> str:
    """Name the command that a word is most like; empty if it is like none."""
    import difflib

    alike = difflib.get_close_matches(word.lower(), _FIRST_WORDS, n=1, cutoff=_LEAST_LIKENESS)
    return alike[0] if alike else ""


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    subcommand_metavar="[PROJECT | COMMAND ...]",
    epilog="`session-close COMMAND --help` lists a command's options.",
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
    if os.environ.get(COMPLETION_VARIABLE):
        _complete()
    try:
        cli.main(arguments, prog_name="session-close", obj=_open_context, windows_expand_args=False)
    except SessionCloseError as error:
        _fail(error)
    except OSError as error:
        _fail(explain(error))
    except Exception as error:
        if os.environ.get("SESSION_CLOSE_DEBUG"):
            raise
        hint = "This is a bug in session-close. SESSION_CLOSE_DEBUG=1 shows where it happened."
        _fail(SessionCloseError(f"Unexpected {type(error).__name__}: {error}", hint))


def _open_context() -> "Context":
    """Take in the sessions that have ended before a command, and compile the snapshots that it outdates afterwards."""
    from pathlib import Path

    from session_close import console
    from session_close.context import Context, open_store

    opened = Context(open_store(), Path.cwd(), console.note)

    def refresh() -> None:
        if opened.store.changed:
            from session_close.deliver import snapshots

            snapshots.refresh(opened)

    click.get_current_context().call_on_close(refresh)
    if opened.store.sessions.tickets.times():
        from session_close.sessions import intake

        intake.finish_tickets(opened)
    return opened


def _complete() -> NoReturn:
    """Answer a shell's Tab. An error would land in the middle of the line being typed, so a failure offers nothing."""
    with contextlib.suppress(Exception), contextlib.redirect_stderr(io.StringIO()):
        cli.main([], prog_name="session-close", complete_var=COMPLETION_VARIABLE)
    sys.exit(0)


def _fail(error: SessionCloseError) -> NoReturn:
    from session_close.base.text import printable
    from session_close.redact import redact

    text = f"Error: {error.message}\n{error.hint}".strip()
    click.echo(printable(redact(text)), err=True)
    sys.exit(1)
