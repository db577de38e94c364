"""The `apply`, `undo` and `log` commands, and how any command ends in a review."""

import os
import shlex
import sys
from typing import Any

import click

from session_close import console
from session_close.base import config
from session_close.base.errors import SessionCloseError
from session_close.base.text import count, iso_date, short_id, shorten
from session_close.console import json_option, project_argument, project_option
from session_close.context import Context
from session_close.model.proposal import Proposal, Receipt, Write
from session_close.review import approval, text
from session_close.review import log as write_log
from session_close.review import undo as undoing
from session_close.review.approval import Review

_LONGEST_LINE = 110
_SIGNS = {"add": "+", "revise": "~", "complete": "✓", "retire": "-", "delete": "-", "move": ">", "merge": "~"}


def _numbers(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[int] | None:
    """Read an option's change numbers, which commas or spaces may separate."""
    if not values:
        return None
    words = " ".join(values).replace(",", " ").split()
    if not words or not all(word.isdecimal() for word in words):
        raise click.BadParameter("give change numbers, such as 1,3")
    return [int(word) for word in words]


@click.command()
@click.argument("proposal_id", metavar="ID", default="")
@click.option("--only", metavar="1,3", multiple=True, callback=_numbers, help="Write just these changes.")
@click.option("--skip", metavar="2", multiple=True, callback=_numbers, help="Write the ticked changes but these.")
@click.option("--all", "everything", is_flag=True, help="Write the unticked changes too.")
@json_option
def apply(proposal_id: str, only: list[int] | None, skip: list[int] | None, everything: bool, as_json: bool) -> None:
    """Write a proposal's ticked changes, or the named ones. What is left out is not offered again."""
    if not proposal_id:
        raise click.UsageError("Missing argument 'ID'. `session-close review` shows the proposals that wait.")
    given = [option for option in (only, skip, everything) if option]
    if len(given) > 1:
        raise click.UsageError("Give only one of --only, --skip and --all.")
    receipt = approval.apply(console.context(), proposal_id, only=only, skip=skip or (), everything=everything)
    if as_json:
        console.say_json(receipt_data(receipt))
    else:
        say_receipt(receipt)


def conclude(
    context: Context,
    proposal: Proposal,
    *,
    yes: bool = False,
    as_json: bool = False,
    reviewing: bool = False,
    with_diff: bool = False,
) -> None:
    """PRESENT: open the review, or print the numbered diff and, with `yes`, write it."""
    if reviewing and proposal.changes:
        from session_close.review import tui

        receipt = tui.review(proposal, Review(context))
        if receipt:
            say_receipt(receipt)
        else:
            console.say(f"Nothing was written. Come back with: session-close review {proposal.id}")
        return
    preview = Review(context).preview(proposal)
    if not as_json:
        console.say(text.text(proposal, preview, with_diff=with_diff))
    receipt = None
    if yes and proposal.changes:
        receipt = approval.apply(context, proposal.id)
    if as_json:
        data = text.data(proposal, preview)
        if receipt:
            data["written"] = receipt_data(receipt)
        console.say_json(data)
    elif receipt:
        say_receipt(receipt, warn=False)
    elif proposal.changes:
        console.say("\nNothing is written yet.")
        if proposal.selected:
            console.say(f"To write the ticked changes: session-close apply {proposal.id}")
        console.say(f"To choose by number: session-close apply {proposal.id} --only 1")
        if not with_diff:
            console.say(f"To see the files' diff: session-close review {proposal.id}")
        if os.environ.get("TMUX"):
            console.say(f"To review in a tmux popup: session-close review --popup {proposal.id}")


def receipt_data(receipt: Receipt) -> dict[str, Any]:
    return {"id": receipt.id, "files": receipt.files, "changes": receipt.changes, "warnings": receipt.warnings}


def say_receipt(receipt: Receipt, *, warn: bool = True) -> None:
    if receipt.is_waiting:
        console.say("\n".join(receipt.warnings))
        return
    if warn:
        for warning in receipt.warnings:
            console.note(f"Warning: {warning}")
    if not receipt.files:
        console.say(f"No file changed. To be offered these changes again: session-close undo {receipt.id}")
        return
    changes = count(receipt.changes, "change")
    console.say(f"Wrote {changes} to:")
    for file in receipt.files:
        console.say(f"  {file}")
    console.say(f"To take it back: session-close undo {receipt.id}")


def in_popup(context: Context, proposal: Proposal) -> None:
    import subprocess

    instead = "Ask in the chat instead, and run `session-close apply` with the answer."
    if not os.environ.get("TMUX"):
        raise SessionCloseError("There is no tmux session to open a popup in.", instead)
    # A popup gets the tmux server's environment, which may know nothing of this store.
    # -P keeps the project's own modules, such as a click.py, from standing in for ours.
    command = ["env", f"SESSION_CLOSE_HOME={config.default_home()}", sys.executable, "-P", "-m", "session_close"]
    # -EE leaves the popup open after a failure, so that its message can be read.
    popup = ["tmux", "display-popup", "-EE", "-w", "95%", "-h", "95%", shlex.join([*command, "review", proposal.id])]
    was_waiting = _is_waiting(context, proposal)
    try:
        done = subprocess.run(popup, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise SessionCloseError(f"tmux could not be run: {error}.", instead) from None
    write = write_of(context, proposal)
    if write:
        say_receipt(Receipt(write.id, write_log.paths_of(context, write), len(write.applied)))
    elif was_waiting and not _is_waiting(context, proposal):
        say_receipt(Receipt(proposal.id, (), 0))
    elif done.returncode:
        cause = done.stderr.decode("utf-8", "replace").strip() or f"exit status {done.returncode}"
        raise SessionCloseError(f"The popup failed: {cause}.", instead)
    else:
        console.say(f"The user left without writing. They can come back with: session-close review {proposal.id}")


def _is_waiting(context: Context, proposal: Proposal) -> bool:
    return any(other.id == proposal.id for other in Review(context).waiting())


def write_of(context: Context, proposal: Proposal) -> Write | None:
    """Find the write that applied a proposal, unless it was undone."""
    for write in write_log.log(context):
        if write.id == proposal.id and not write.undone:
            return write
    return None


@click.command()
@click.argument("write_id", metavar="[ID]", default="")
@project_option
@json_option
def undo(write_id: str, project: str, as_json: bool) -> None:
    """Take back a write, by default this project's latest, and reopen its session. Later edits are kept."""
    receipt = undoing.undo(console.context(), write_id, project)
    if as_json:
        console.say_json(receipt_data(receipt))
    else:
        # A sync's write has files, and no changes of its own.
        changes = count(receipt.changes, "change") if receipt.changes else count(len(receipt.files), "file")
        console.say(f"Undid write {receipt.id} ({changes})")
        for file in receipt.files:
            console.say(f"  {file}")
        for warning in receipt.warnings:
            console.note(warning)


@click.command()
@project_argument
@click.option("--all", "everywhere", is_flag=True, help="List every project's writes.")
@json_option
def log(project: str, everywhere: bool, as_json: bool) -> None:
    """List writes, newest first."""
    context = console.context()
    chosen_project = None if everywhere else context.project_if_any(project)
    writes = write_log.log(context, chosen_project)
    if as_json:
        entries = [_write_data(context, write) for write in writes]
        console.say_json({"writes": entries})
        return
    for write in writes:
        _say_write(write)
    if not writes:
        console.say("Nothing has been written yet.")


def _write_data(context: Context, write: Write) -> dict[str, Any]:
    changes = []
    for change in write.applied:
        changes.append({"op": change.op, "section": change.section, "before": change.before, "after": change.after})
    return {
        "id": write.id,
        "time": console.timestamp(write.at),
        "projects": list(write.projects.values()),
        "session": write.latest_source.id,
        "agent": write.latest_source.agent,
        "extractor": write.extractor,
        "undone": bool(write.undone),
        "elsewhere": write.elsewhere,
        "files": write_log.paths_of(context, write),
        "changes": changes,
    }


def _say_write(write: Write) -> None:
    projects = ", ".join(write.projects.values())
    source = write.latest_source
    origin = write.extractor
    if len(write.sessions) > 1:
        origin = count(len(write.sessions), "session")
    elif source.id:
        origin = f"{source.agent} {short_id(source.id)}"
    heading = f"{write.id}  {iso_date(write.at)}  {projects}  {origin}"
    if write.elsewhere:
        heading += "  (another machine)"
    if write.undone:
        heading += "  (undone)"
    console.say(heading)
    for change in write.applied:
        text = shorten(change.text, _LONGEST_LINE)
        console.say(f"  {_SIGNS[change.op]} {text}")
    if not write.applied:
        for file in dict.fromkeys(write.files):
            console.say(f"  ~ {file.place.partition(':')[2]}")
