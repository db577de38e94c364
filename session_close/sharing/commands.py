"""The `share`, `resolve` and `merge-file` commands."""

import os
import shlex
import sys
from pathlib import Path

import click

from session_close import console
from session_close.agents import command
from session_close.base import fs
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import count
from session_close.close import pipeline
from session_close.console import json_option
from session_close.context import Context
from session_close.markdown import threeway
from session_close.markdown.document import SIZE_LIMIT
from session_close.markdown.threeway.lines import MARKER_SIZE
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import FileEdit, Proposal
from session_close.review import commands, log, text
from session_close.review.approval import Review
from session_close.review.text import unified
from session_close.sharing import resolve as resolving
from session_close.sharing import share as sharing

yes_option = click.option("--yes", "-y", is_flag=True, help="Write it without asking.")


_FILE = click.Path(dir_okay=False, path_type=Path)
_LARGEST_MARKER = 200


@click.command()
@click.argument("file", metavar="[FILE]", default="")
@yes_option
@json_option
def share(file: str, yes: bool, as_json: bool) -> None:
    """Keep the project's lasting lines in FILE, for the whole team. By default that is docs/project-memory.md.

    It shows what it would do first, only does what is missing, and never commits or pushes.
    """
    context = console.context()
    proposal = sharing.share(context, file, command.program())
    pipeline.save_proposal(context, proposal)
    reviewing = console.has_terminal() and not yes and not as_json
    commands.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing, with_diff=True)
    if not as_json:
        _say_what_to_commit(context, proposal)


def _say_what_to_commit(context: Context, proposal: Proposal) -> None:
    write = context.store.journal.get(proposal.id)
    files = write.files if write else ()
    paths = [log.path_of(context, write, file) for file in files if write and _is_in_repository(file.place)]
    if paths:
        console.say(f"Nothing is committed. To give it to the team, commit after: {_git_add(paths)}")


def _is_in_repository(place: str) -> bool:
    return places.anchor_of(place) == places.REPOSITORY


@click.command()
@yes_option
@json_option
def resolve(yes: bool, as_json: bool) -> None:
    """Merge by item the memory files in which git left conflict markers, and review what is left.

    A line that one side moved to another file gets the other side's edit or removal, also after a clean merge.
    It exits 1 while a conflict remains. --yes never chooses between two edits of one line.
    """
    context = console.context()
    project = context.project()
    documents = resolving.conflicted(context, project)
    edits = resolving.merged_by_item(context, project)
    if as_json:
        _resolve_as_json(context, project, edits, yes)
    elif documents or edits:
        _resolve_as_text(context, project, edits, yes)
    else:
        console.say("No memory file has a merge conflict.")

    paths = dict.fromkeys([document.path for document in documents] + [edit.path for edit in edits])
    if paths and (resolving.conflicted(context, project) or resolving.merged_by_item(context, project)):
        sys.exit(1)
    in_repository = [path for path in paths if project.is_in_repository(path)]
    if in_repository and not as_json:
        console.say(f"No conflict is left. Go on with: {_git_add(in_repository)}")


def _resolve_as_text(context: Context, project: Project, edits: list[FileEdit], yes: bool) -> None:
    can_ask = console.has_terminal() and not yes
    if edits:
        console.say(unified(edits))
        approved = yes or (can_ask and click.confirm(f"Write {count(len(edits), 'file')}?", default=True))
        if not approved:
            console.say("Nothing was written. To write this: session-close resolve --yes")
            return
        commands.say_receipt(resolving.write(context, project, edits))
    proposal = _saved_choices(context, project)
    if proposal.changes:
        commands.conclude(context, proposal, reviewing=can_ask)
        return
    for warning in proposal.warnings:
        console.note(f"Warning: {warning}")


def _resolve_as_json(context: Context, project: Project, edits: list[FileEdit], yes: bool) -> None:
    written = None
    if edits and yes:
        written = commands.receipt_data(resolving.write(context, project, edits))
    choices = None
    if written or not edits:
        proposal = _saved_choices(context, project)
        if proposal.changes or proposal.warnings:
            choices = text.data(proposal, Review(context).preview(proposal))
    console.say_json({"diff": unified(edits), "written": written, "proposal": choices})


def _saved_choices(context: Context, project: Project) -> Proposal:
    proposal = resolving.what_is_left(context, project, resolving.conflicted(context, project))
    pipeline.save_proposal(context, proposal)
    return proposal


def _git_add(paths: list[str]) -> str:
    return shlex.join(["git", "add", *map(os.path.relpath, paths)])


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
