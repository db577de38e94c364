"""check: the command for CI and pre-commit."""

import sys
from pathlib import Path

import click
from msgspec.structs import asdict, replace

from session_close.cli import console
from session_close.cli.console import json_option
from session_close.config import default_home
from session_close.context import Context
from session_close.flows import check as checking
from session_close.store.root import Store
from session_close.text import count, shorten

_SHOWN_CHARACTERS = 160


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE...]")
@json_option
def check(files: tuple[str, ...], as_json: bool) -> None:
    """Find conflict markers, a memory file over budget, and paths and identifiers that are gone.

    Without FILE it checks the project's memory and instruction files. It writes nothing, and exits 1 on findings.
    """
    # The store is not opened as usual, because that may migrate it or finish an interrupted write.
    context = Context(Store(default_home()), Path.cwd(), console.note)
    context.store.check_settings()
    checked = checking.check(context, files)
    findings = [replace(finding, file=_from_here(finding.file)) for finding in checked.findings]
    if as_json:
        shown_files = [_from_here(path) for path in checked.files]
        listed = [asdict(finding) for finding in findings]
        console.say_json({"findings": listed, "files": shown_files, "notes": checked.notes})
    else:
        for finding in findings:
            console.say(f"{finding.file}:{finding.line}: {finding.kind}: {finding.detail}")
            if finding.kind == "gone":
                console.say(f"    {shorten(finding.text, _SHOWN_CHARACTERS)}")
        console.say(f"{count(len(findings), 'finding')} in {count(len(checked.files), 'file')}.")
        for note in checked.notes:
            console.note(note)
    if findings:
        sys.exit(1)


def _from_here(path: str) -> str:
    if Path(path).is_relative_to(Path.cwd()):
        return Path(path).relative_to(Path.cwd()).as_posix()
    return path
