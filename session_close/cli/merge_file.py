"""The `merge-file` command, which git runs as a merge driver."""

import sys
from pathlib import Path

import click

from session_close import fs, threeway
from session_close.errors import NotFoundError, SessionCloseError
from session_close.memory.document import SIZE_LIMIT
from session_close.text import count
from session_close.threeway.result import MARKER_SIZE

_FILE = click.Path(dir_okay=False, path_type=Path)
_LARGEST_MARKER = 200


@click.command("merge-file")
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.option(
    "--marker-size",
    type=click.IntRange(1, _LARGEST_MARKER),
    default=MARKER_SIZE,
    help="The length of conflict markers; git's %L.",
)
@click.option("--verdict", is_flag=True, help="Print `clean` or `conflict` once OURS is written.")
def merge_file(base: Path, ours: Path, theirs: Path, marker_size: int, verdict: bool) -> None:
    """Merge the changes from BASE to THEIRS into OURS, by section and item.

    It exits 1 if conflicts are left, with git's markers around each.
    """
    versions = [_read(path) for path in (base, ours, theirs)]
    merged = threeway.merge(*versions)
    if merged.conflicts and any(map(threeway.is_binary, versions)):
        raise SessionCloseError(f"{ours} is binary, and both sides changed it.", "It is as it was. Choose one side.")
    fs.write(ours, merged.data(marker_size=marker_size), private=False)
    if verdict:
        click.echo("conflict" if merged.conflicts else "clean", nl=False)
    if merged.conflicts:
        left = count(len(merged.conflicts), "conflict")
        click.echo(f"session-close: {left} left, where both sides changed the same lines.", err=True)
        sys.exit(1)


def _read(path: Path) -> bytes:
    data = fs.read_bytes(path, SIZE_LIMIT)
    if data is None:
        raise NotFoundError(f"There is no file {path}.", "Give three files: the common ancestor, ours and theirs.")
    return data
