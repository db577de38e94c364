"""The `remember`, `show`, `browse`, `why`, `tidy`, `check` and `forget` commands."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click
import msgspec
from msgspec.structs import asdict, replace

from session_close import console
from session_close.base import fs
from session_close.base.config import default_home
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import count, short_id, shorten
from session_close.close import guard_history, pipeline
from session_close.close.commands import memory_file_option, read_events
from session_close.console import json_option, project_argument, project_option
from session_close.context import Context
from session_close.memory.traces import VERBS, Step, Trace, traces_of_text
from session_close.model import event
from session_close.model.event import Scope
from session_close.model.proposal import Proposal
from session_close.review import commands, inbox, text
from session_close.review.approval import Review
from session_close.store.root import Store
from session_close.upkeep import browse as showing
from session_close.upkeep import check as checking
from session_close.upkeep import forget as forgetting
from session_close.upkeep import remember as remembering
from session_close.upkeep import tidy as tidying
from session_close.upkeep.browse import Browser
from session_close.upkeep.forget import Forgotten

_SHOWN_CHARACTERS = 160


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
    commands.conclude(context, proposal, yes=yes, as_json=as_json, reviewing=can_ask)


def _ask(context: Context, proposal: Proposal) -> None:
    reviews = Review(context)
    preview = reviews.preview(proposal)
    console.say(text.text(proposal, preview))
    if click.confirm("\nWrite this?", default=True):
        remembering.save(context, proposal)
        commands.say_receipt(reviews.write(proposal, preview), warn=False)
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
    from session_close.upkeep import browse_app

    context = console.context()
    browser = Browser(context, context.project(project))
    if not browser.facts:
        console.say(f"{browser.project.name} has no memory yet. `session-close remember TEXT` adds a line.")
        return
    changes = browse_app.run(browser)
    if changes:
        proposal = guard_history.tried(context, browser.proposal(changes))
        pipeline.save_proposal(context, proposal)
        commands.conclude(context, proposal, reviewing=True)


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


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@project_option
@json_option
def why(words: tuple[str, ...], project: str, as_json: bool) -> None:
    """Show the quote, speaker, session and history of the facts that hold TEXT."""
    text = " ".join(words)
    traces = traces_of_text(console.context(), text, project)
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
    what = VERBS[step.op] if step.applied else "offered and left out"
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


@click.command()
@click.argument("subject", metavar="[SESSION | TEXT]", default="")
@click.option("--session", default="", metavar="ID", help="A session's id, or the start of it.")
@click.option("--text", default="", help='A text, in any letter case. "-" reads it from standard input.')
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def forget(subject: str, session: str, text: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Erase a session or a leaked text from every file of the store, for good. Memory files are not changed."""
    given = [value for value in (subject, session, text) if value]
    if len(given) != 1:
        raise click.UsageError("Name one thing to forget: a session's id or a text.")

    context = console.context()
    if subject:
        try:
            session = forgetting.forget(context, session=subject, dry_run=True).session
        except NotFoundError:
            text = subject
    if text == "-":
        text = _read_secret_text()
    if console.has_terminal() and not (yes or dry_run):
        plan = forgetting.forget(context, session=session, text=text, dry_run=True)
        if plan.files:
            console.note(_describe_erasure(plan))
            click.confirm("Erase it for good?", abort=True, err=True)
    result = forgetting.forget(context, session=session, text=text, dry_run=dry_run)
    if as_json:
        console.say_json(asdict(result))
    else:
        console.say(_describe_erasure(result))


def _read_secret_text() -> str:
    if not console.has_terminal():
        return console.read_input("-", fs.MB)
    typed: str = click.prompt("Text", hide_input=True, err=True)
    return typed


def _describe_erasure(result: "Forgotten") -> str:
    what = f"session {result.session}" if result.session else "the text"
    files = count(len(result.files), "file")
    if not result.files:
        lines = [f"Nothing to erase: no file of ours has {what}."]
    elif result.dry_run:
        lines = [f"Would erase {what} from {files}"]
    else:
        lines = [f"Erased {what} from {files}"]
    for file in result.files:
        lines.append(f"  {file}")

    can = "could" if result.dry_run else "can"
    for write_id in result.lost_undos:
        lines.append(f"Write {write_id} {can} no longer be undone.")
    if result.remaining:
        held = "what it wrote" if result.session else "the text"
        lines.append(f"These still hold {held}, and are yours to edit:")
        for file in result.remaining:
            lines.append(f"  {file}")
    if result.remote:
        lines.append(result.remote)
    lines.append("The agents' own transcripts are not changed.")
    return "\n".join(lines)


@click.command()
@project_argument
@memory_file_option
@click.option("--brief", "as_brief", is_flag=True, help="Print the task for a model that audits the memory.")
@click.option("--page", type=click.IntRange(1), metavar="N", help="Print one page of that task.")
@click.option("--events", metavar="FILE|-", help="Take that model's verdicts from a JSON file.")
@json_option
def tidy(
    project: str, memory_file: str | None, as_brief: bool, page: int | None, events: str | None, as_json: bool
) -> None:
    """Propose removing what is finished, stale, repeated or contradicted, all unticked.

    With --brief and then --events, a model also checks each line against the code.
    """

    verdicts = event.given(read_events(events))
    if as_brief and (events or as_json):
        raise click.UsageError("--brief goes with neither --events nor --json.")
    if page and not as_brief:
        raise click.UsageError("--page needs --brief.")
    context = console.context()
    found = context.project(project, memory_file)
    if as_brief:
        console.say(tidying.brief(context, found, page).rstrip())
        inbox.make()
        return

    if verdicts is None:
        proposal = tidying.tidy(context, found)
    else:
        proposal = tidying.audit(context, found, verdicts.events)
    reviewing = console.has_terminal() and not as_json
    commands.conclude(context, proposal, as_json=as_json, reviewing=reviewing)
