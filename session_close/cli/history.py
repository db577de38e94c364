"""undo, log and why."""

from collections.abc import Iterator

import click
import msgspec

from session_close.cli import console
from session_close.cli.console import json_option, project_argument, project_option
from session_close.cli.review import receipt_data
from session_close.errors import NotFoundError
from session_close.flows import history
from session_close.flows import log as write_log
from session_close.flows import undo as undoing
from session_close.flows.history import Step, Trace
from session_close.text import count, iso_date, shorten

_SIGNS = {"add": "+", "revise": "~", "complete": "✓", "retire": "-", "delete": "-", "move": ">", "merge": "~"}
_VERBS = {
    "add": "added",
    "revise": "revised to",
    "complete": "ticked off",
    "retire": "removed",
    "move": "moved",
    "merge": "merged into",
}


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
        console.say("\n  ".join([f"Undid write {receipt.id} ({count(receipt.changes, 'change')})", *receipt.files]))


@click.command()
@project_argument
@click.option("--all", "everywhere", is_flag=True, help="List every project's writes.")
@json_option
def log(project: str, everywhere: bool, as_json: bool) -> None:
    """List writes, newest first."""
    context = console.context()
    writes = write_log.log(context, None if everywhere else context.project_if_any(project))
    if as_json:
        entries = [
            {
                "id": write.id,
                "time": console.timestamp(write.at),
                "projects": list(write.projects.values()),
                "session": write.latest_source.id,
                "agent": write.latest_source.agent,
                "extractor": write.extractor,
                "undone": bool(write.undone),
                "files": write_log.paths_of(context, write),
                "changes": [
                    {"op": c.op, "section": c.section, "before": c.before, "after": c.after} for c in write.applied
                ],
            }
            for write in writes
        ]
        console.say_json({"writes": entries})
        return
    for write in writes:
        names = ", ".join(write.projects.values())
        origin = (
            f"{write.latest_source.agent} {write.latest_source.id[:8]}" if write.latest_source.id else write.extractor
        )
        console.say(f"{write.id}  {iso_date(write.at)}  {names}  {origin}{'  (undone)' if write.undone else ''}")
        for change in write.applied:
            console.say(f"  {_SIGNS[change.op]} {shorten(change.after or change.before or '', 110)}")
    if not writes:
        console.say("Nothing has been written yet.")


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
        lines = [trace.text, f"  {trace.state} · {trace.project} · {trace.section} · {trace.file}"]
        versions = {trace.text} | {step.text for step in trace.history if step.applied}
        for step in trace.history:
            shown_steps.add(step)
            shown_texts.update((step.text, step.replaced))
            lines += _step(step, trace.text)
            if step.replaced and step.replaced not in versions:
                lines.append(f"    replaced: {step.replaced}")
        yield "\n".join(lines)


def _step(step: Step, subject: str) -> Iterator[str]:
    what = _VERBS[step.op] if step.applied else "offered and left out"
    what = what.removesuffix(" to").removesuffix(" into") if step.text == subject else f"{what}: {step.text}"
    session = f"{step.agent} session {step.session}, " if step.session else ""
    yield f"  {step.date} {what} ({session}write {step.write})"
    if step.quote:
        yield f'    {step.speaker or "unverified"}: "{step.quote}"'
    elif step.speaker:
        yield f"    from {step.speaker}"
