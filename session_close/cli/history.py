"""The `undo`, `log` and `why` commands."""

from collections.abc import Iterator
from typing import Any

import click
import msgspec

from session_close.cli import console
from session_close.cli.console import json_option, project_argument, project_option
from session_close.cli.review import receipt_data
from session_close.context import Context
from session_close.errors import NotFoundError
from session_close.flows import history
from session_close.flows import log as write_log
from session_close.flows import undo as undoing
from session_close.flows.history import Step, Trace
from session_close.model.write import Write
from session_close.text import count, iso_date, short_id, shorten

_LONGEST_LINE = 110
_SIGNS = {"add": "+", "revise": "~", "complete": "✓", "retire": "-", "delete": "-", "move": ">", "merge": "~"}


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
        text = shorten(change.after or change.before or "", _LONGEST_LINE)
        console.say(f"  {_SIGNS[change.op]} {text}")
    if not write.applied:
        for file in dict.fromkeys(write.files):
            console.say(f"  ~ {file.place.partition(':')[2]}")


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@project_option
@json_option
def why(words: tuple[str, ...], project: str, as_json: bool) -> None:
    """Show the quote, speaker, session and history of the facts that hold TEXT."""
    text = " ".join(words)
    traces = history.why(console.context(), text, project)
    if not traces:
        raise NotFoundError(
            f"No fact holds {text!r}.", "`session-close search` also looks in records and conversations."
        )
    if as_json:
        console.say_json({"facts": msgspec.to_builtins(traces)})
        return
    console.say("\n\n".join(_blocks(traces)))


def _blocks(traces: list[Trace]) -> Iterator[str]:
    """Yield the text of each fact, but for an old version that the history of a later one has shown."""
    shown_steps: set[Step] = set()
    shown_texts: set[str | None] = set()
    for trace in traces:
        if trace.state == "superseded" and trace.text in shown_texts and shown_steps.issuperset(trace.history):
            continue
        for step in trace.history:
            shown_steps.add(step)
            shown_texts.add(step.text)
            shown_texts.add(step.replaced)
        yield "\n".join(_trace_lines(trace))


def _trace_lines(trace: Trace) -> Iterator[str]:
    yield trace.text
    yield f"  {trace.state} · {trace.project} · {trace.section} · {trace.file}"
    if trace.is_only_missing:
        yield "  No close here removed it: it is on another branch, or you or a teammate changed the file."
    committed = trace.committed
    if committed:
        when = committed.date or "undated,"
        yield f"  {when} committed by {committed.author} in {short_id(committed.commit)}"

    versions = {step.text for step in trace.history if step.applied}
    versions.add(trace.text)
    for step in trace.history:
        yield from _step_lines(step, trace.text)
        if step.replaced and step.replaced not in versions:
            yield f"    replaced: {step.replaced}"


def _step_lines(step: Step, subject: str) -> Iterator[str]:
    what = history.VERBS[step.op] if step.applied else "offered and left out"
    if step.text == subject:
        what = what.removesuffix(" to").removesuffix(" into")
    else:
        what = f"{what}: {step.text}"
    session = f"{step.agent} session {step.session}, " if step.session else ""
    yield f"  {step.date} {what} ({session}write {step.write})"
    if step.quote:
        source = step.file or step.speaker or "unverified"
        yield f'    {source}: "{step.quote}"'
    elif step.speaker:
        yield f"    from {step.speaker}"
