"""The `share` and `resolve` commands: a memory that lives in the repository."""

import os
import shlex
import sys

import click

from session_close.cli import console, review
from session_close.cli.console import json_option
from session_close.context import Context
from session_close.flows import log, numbered_diff, saving
from session_close.flows import resolve as resolving
from session_close.flows import share as sharing
from session_close.flows.review import Review
from session_close.install import command
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import FileEdit, Proposal
from session_close.reconcile.diff import unified
from session_close.text import count

yes_option = click.option("--yes", "-y", is_flag=True, help="Write it without asking.")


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
    saving.save_proposal(context, proposal)
    reviewing = console.has_terminal() and not yes and not as_json
    review.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=reviewing, with_diff=True)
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
        review.say_receipt(resolving.write(context, project, edits))
    proposal = _saved_choices(context, project)
    if proposal.changes:
        review.conclude(context, proposal, reviewing=can_ask)
        return
    for warning in proposal.warnings:
        console.note(f"Warning: {warning}")


def _resolve_as_json(context: Context, project: Project, edits: list[FileEdit], yes: bool) -> None:
    written = None
    if edits and yes:
        written = review.receipt_data(resolving.write(context, project, edits))
    choices = None
    if written or not edits:
        proposal = _saved_choices(context, project)
        if proposal.changes or proposal.warnings:
            choices = numbered_diff.data(proposal, Review(context).preview(proposal))
    console.say_json({"diff": unified(edits), "written": written, "proposal": choices})


def _saved_choices(context: Context, project: Project) -> Proposal:
    proposal = resolving.what_is_left(context, project, resolving.conflicted(context, project))
    saving.save_proposal(context, proposal)
    return proposal


def _git_add(paths: list[str]) -> str:
    return shlex.join(["git", "add", *map(os.path.relpath, paths)])
