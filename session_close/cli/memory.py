"""remember, show and browse: the memory itself, apart from any session."""

from typing import Any, get_args

import click

from session_close.cli import console, review
from session_close.cli.console import json_option, project_argument, project_option
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import numbered_diff, saving
from session_close.flows import remember as remembering
from session_close.flows import show as showing
from session_close.flows.review import Review
from session_close.model.event import Scope
from session_close.model.proposal import Proposal


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--section", default="rules", metavar="NAME", help="A role or a heading.  [default: rules]")
@click.option(
    "--scope",
    type=click.Choice(get_args(Scope)),
    default="project",
    help="user: for every project.  private: never shared.  [default: project]",
)
@click.option("--yes", "-y", is_flag=True, help="Write it without asking.")
@project_option
@json_option
def remember(words: tuple[str, ...], section: str, scope: Scope, yes: bool, project: str, as_json: bool) -> None:
    """Add one line to the memory, after showing the diff.

    Without a terminal this only proposes, unless --yes is given.
    """
    context = console.context()
    proposal = remembering.remember(context, " ".join(words), project, section, scope)
    can_ask = console.has_terminal() and not yes and not as_json
    # A line that is doubted, or that may outdate another, leaves more to choose than yes or no.
    is_yes_or_no = bool(proposal.changes) and proposal.selected == proposal.changes
    if can_ask and is_yes_or_no:
        _ask(context, proposal)
        return
    remembering.save(context, proposal)
    review.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=can_ask)


def _ask(context: Context, proposal: Proposal) -> None:
    reviews = Review(context)
    preview = reviews.preview(proposal)
    console.say(numbered_diff.text(proposal, preview))
    if click.confirm("\nWrite this?", default=True):
        remembering.save(context, proposal)
        review.say_receipt(reviews.write(proposal, preview), warn=False)
    else:
        console.say("Nothing was written.")


@click.command()
@project_argument
@json_option
def show(project: str, as_json: bool) -> None:
    """Print each of the project's memory files under its path, and your personal one."""
    context = console.context()
    found = context.project(project)
    files = showing.files(context, found)
    if as_json:
        entries = [_file_data(file) for file in files]
        console.say_json({"project": found.name, "memory_file": found.memory_file, "files": entries})
        return
    blocks = [f"==> {file.document.path} <==\n{file.text.rstrip()}" for file in files]
    if all(file.kind == "personal" for file in files):
        blocks.insert(0, f"{found.name} has no memory yet. It will be in {found.memory_file}")
    console.say("\n\n".join(blocks))


def _file_data(file: showing.ShownFile) -> dict[str, Any]:
    lines = []
    for item in file.document.items:
        lines.append({"text": item.text, "section": item.section.name, "line": item.line.start + 1, "done": item.done})
    return {"path": file.document.path, "kind": file.kind, "text": file.text, "lines": lines}


@click.command()
@project_argument
def browse(project: str) -> None:
    """Look through the memory: filter it, see a line's evidence, and reword, move or retire lines."""
    if not console.has_terminal():
        raise SessionCloseError("`browse` needs a terminal.", "`session-close show` prints the memory.")
    from session_close import tui
    from session_close.flows.browse import Browser

    context = console.context()
    browser = Browser(context, context.project(project))
    if not browser.facts:
        console.say(f"{browser.project.name} has no memory yet. `session-close remember TEXT` adds a line.")
        return
    changes = tui.browse(browser)
    if changes:
        proposal = browser.proposal(changes)
        saving.save_proposal(context, proposal)
        review.conclude(context, proposal, reviewing=True)
