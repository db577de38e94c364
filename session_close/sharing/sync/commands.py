"""`sync`."""

import shlex
from collections import Counter
from typing import Any

import click
from msgspec.structs import asdict

from session_close import console
from session_close.base.errors import SessionCloseError
from session_close.base.text import count, shorten
from session_close.console import json_option
from session_close.model.proposal import FileEdit
from session_close.review.text import text_lines, unified
from session_close.sharing.sync import run
from session_close.sharing.sync.plan import Doubt, Plan, Secret
from session_close.sharing.sync.planning import AfterUndo
from session_close.sharing.sync.run import Synced

_LONGEST_LINE = 100
_HOW_TO_ANSWER = "To decide, run `session-close sync` in a terminal, without --yes."
_AFTER_UNDO = (
    "`session-close sync --after-undo restore` takes those changes in again; "
    "`--after-undo spread` removes them from your other machines too."
)


@click.command()
@click.argument("remote", metavar="[REMOTE]", default="")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal, only this writes or sends anything.")
@click.option(
    "--after-undo",
    type=click.Choice(["restore", "spread"]),
    help="After you undid a sync: take its changes in again, or remove them from your other machines too.",
)
@json_option
def sync(remote: str, yes: bool, after_undo: AfterUndo | None, as_json: bool) -> None:
    """Keep your machines' memory and history alike through REMOTE, a private git repository. It is remembered."""
    has_terminal = console.has_terminal()
    will_ask = has_terminal and not yes
    warned: set[str] = set()

    def warn(plan: Plan) -> None:
        for warning in _warnings_of(plan):
            if warning not in warned:
                warned.add(warning)
                console.note(f"Warning: {warning}")

    def approve(address: str, plan: Plan) -> bool:
        if not as_json:
            console.say(_preview(address, plan))
        elif will_ask:
            console.note(_preview(address, plan))
        warn(plan)
        return click.confirm("Sync?", err=True) if will_ask else yes

    ask = _ask if will_ask else None
    result = run.sync(console.context(), remote, approve, ask=ask, may_prompt=has_terminal, after_undo=after_undo)
    if as_json:
        console.say_json(_data(result))
    else:
        console.say("\n".join(_summary(result, has_terminal)))
    plan = result.plans[-1]
    warn(plan)
    if plan.secrets:
        raise _secrets_error(plan.secrets)


def _ask(doubt: Doubt) -> bool:
    console.note(doubt.text)
    return click.confirm(doubt.question, err=True)


def _warnings_of(plan: Plan) -> list[str]:
    return [*plan.warnings, *(f"{doubt.text} {_HOW_TO_ANSWER}" for doubt in plan.doubts)]


def _preview(address: str, plan: Plan) -> str:
    lines = []
    if plan.incoming or plan.incoming_history:
        lines.append(f"From {address}:")
    if plan.incoming and plan.emptied_folders:
        lines.append("  A project's synced copy moves to its memory folder, now that this machine has it.")
    if plan.incoming:
        lines.append(unified(plan.edits, context=1).removesuffix("\n"))
    if plan.incoming_history:
        lines.append(f"  {count(plan.incoming_history, 'file')} of history and session records")
    if plan.outgoing:
        lines.append(f"To {address}:")
    lines += [f"  {edit.path}  ({_extent(edit)})" for edit in plan.sent_memory]
    if plan.sent_history:
        lines.append(f"  {count(plan.sent_history, 'file')} of history and session records")
    if plan.outgoing and not plan.sent_memory and not plan.sent_history:
        lines.append("  the base of a conflict" if plan.conflict_bases else "  what identifies a project")
    if plan.is_first_push:
        lines.append("This is the first push there. It is not encrypted, so the remote must be private.")
    return "\n".join(lines)


def _extent(edit: FileEdit) -> str:
    if edit.after is None:
        return "deleted"
    before, after = map(Counter, text_lines(edit))
    return f"+{(after - before).total()} -{(before - after).total()} lines"


def _summary(result: Synced, has_terminal: bool) -> list[str]:
    plan = result.plans[-1]
    if not result.is_approved:
        command = shlex.join(["session-close", "sync", "--yes", result.remote])
        lines = ["Not synced." if has_terminal else f"This was a preview. To sync: {command}"]
    elif any(one.needs_approval for one in result.plans):
        lines = ["Synced."]
    elif plan.secrets or plan.held or plan.questions or plan.doubts:
        lines = ["Nothing else to sync."]
    else:
        lines = [f"Already in sync with {result.remote}."]
    lines += [f"To take back what came in: session-close undo {write_id}" for write_id in result.writes]

    if plan.questions:
        lines.append(f"{count(len(plan.questions), 'conflict')}, in which each machine keeps its own version for now:")
    for question in plan.questions:
        change = question.change
        lines.append(f"  {question.project.name}: {shorten(change.before or change.after or '', _LONGEST_LINE)}")
    if result.proposal:
        lines.append(f"To decide: session-close review {result.proposal}")

    if plan.held:
        lines.append("You undid a sync, so these files are left as they are on both sides:")
        lines += [f"  {path}" for path in plan.held]
        lines.append(_AFTER_UNDO)
    return lines


def _data(result: Synced) -> dict[str, Any]:
    plan = result.plans[-1]
    edits = []
    for one in result.plans:
        edits += one.edits
    return {
        "remote": result.remote,
        "synced": result.is_approved,
        "incoming": [edit.path for edit in edits],
        "diff": unified(edits, context=1),
        "outgoing": [edit.path for edit in plan.sent_memory],
        "history": {"in": sum(one.incoming_history for one in result.plans), "out": plan.sent_history},
        "writes": result.writes,
        "conflicts": len(plan.questions),
        "proposal": result.proposal or None,
        "held": plan.held,
        "secrets": [asdict(secret) for secret in plan.secrets],
        "warnings": _warnings(result),
    }


def _warnings(result: Synced) -> list[str]:
    warnings = []
    for plan in result.plans:
        warnings += _warnings_of(plan)
    return list(dict.fromkeys(warnings))


def _secrets_error(secrets: list[Secret]) -> SessionCloseError:
    lines = ["What holds a secret, or has one in its name, is not sent:"]
    for secret in secrets:
        where = f"{secret.file}, line {secret.line}" if secret.line else secret.file
        lines.append(f"  {where}\n    {secret.text}")
    hint = (
        "Take it out of the file or the name, or erase it from history with `session-close forget`, and sync again. "
        "To leave a whole project out, list it under disabled_projects in config.toml."
    )
    return SessionCloseError("\n".join(lines), hint)
