"""Regenerate docs/commands.md from the commands' own help: `python docs/reference.py`."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from session_close.cli.app import cli
from session_close.cli.table import BY_TASK

TARGET = Path(__file__).with_name("commands.md")
OPENING = """\
# Commands

<!-- Made from --help by docs/reference.py. -->

Results go to stdout and diagnostics to stderr. The exit status is 0 when done, 1 on an expected failure and 2 on a
usage error. `PROJECT` is a name or a path, and a command's name wins over a project's. An option is explained where it
first appears.
"""


def entries() -> Iterator[str]:
    explained = set()
    for task, names in BY_TASK.items():
        yield f"\n## {task}\n"
        for name in names:
            command = cli.get_command(click.Context(cli), name)
            context = click.Context(command, info_name=name)
            usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
            records = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
            known = " ".join(f"`{record[0].split(', ')[-1].split()[0]}`" for record in records if record in explained)
            yield wrapped(f"**`{usage}`** {command.help} {known}", "- ")
            yield from (wrapped(f"`{record[0]}` {record[1]}", "  - ") for record in records if record not in explained)
            explained.update(records)


def wrapped(text: str, marker: str) -> str:
    words = " ".join(text.replace("\b", "").split())
    indent = " " * len(marker)
    return textwrap.fill(words, 120, initial_indent=marker, subsequent_indent=indent, break_on_hyphens=False)


def reference() -> str:
    return OPENING + "\n".join(entries()) + "\n"


if __name__ == "__main__":
    TARGET.write_text(reference(), encoding="utf-8")
