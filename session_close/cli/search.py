"""The `search`, `stats` and `forget` commands."""

import os
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from session_close import config, fs
from session_close.cli import console
from session_close.cli.console import json_option
from session_close.errors import NotFoundError, SessionCloseError
from session_close.model.hit import Filters, Hit
from session_close.text import count, one_line

if TYPE_CHECKING:
    from session_close.flows.forget import Forgotten

_MODEL = "Xenova/all-MiniLM-L6-v2"
_LABELS = {"events": "recorded turns", "observations": "facts", "summaries": "session records"}


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, help="The most hits to print.")
@click.option("--project", default="", help="A name or a path.  [default: every project]")
@click.option("--type", "kind", default="", help="fact, superseded, record, conversation, or such as decision.")
@click.option("--agent", default="", help="Such as claude-code or codex.")
@click.option("--since", default="", metavar="YYYY-MM-DD", help="The first day.")
@click.option("--until", default="", metavar="YYYY-MM-DD", help="The last day.")
@click.option("--semantic", is_flag=True, help="If matching by meaning is off, stop and say how to turn it on.")
@json_option
def search(
    words: tuple[str, ...], limit: int, kind: str, semantic: bool, as_json: bool, project: str, **filters: str
) -> None:
    """Search facts, their history, session records and kept conversations. QUERY is plain text."""
    query = " ".join(words)
    home = config.default_home()
    settings = config.load(home)
    if semantic and not (settings.semantic_model or settings.problem):
        raise SessionCloseError(
            "Matching by meaning is off.",
            f'Install the `semantic` extra and put semantic_model = "{_MODEL}" in {home / "config.toml"}. '
            "The next search downloads that model once; a folder works too.",
        )
    from session_close.flows import search as searching

    hits = searching.search(console.context(), query, limit, project, Filters(type=kind, **filters))
    if as_json:
        entries = [asdict(hit) for hit in hits]
        console.say_json({"entries": entries, "count": len(hits)})
    elif hits:
        text = "\n\n".join(_shown(hit, query) for hit in hits)
        # With None, click drops the styles from a pipe.
        color = False if os.environ.get("NO_COLOR") else None
        click.echo(text, color=color)
    else:
        console.say("Nothing matches.")


def _shown(hit: Hit, query: str) -> str:
    from session_close.store.search.snippet import snippet

    text = ""
    for piece, is_match in snippet(hit.text, query):
        if is_match:
            piece = click.style(piece, bold=True, underline=True)
        text += piece
    origin = click.style(_origin(hit), dim=True)
    return f"{text}\n  {origin}"


def _origin(hit: Hit) -> str:
    about = hit.metadata
    place = about["source"]
    if about["kind"] == "conversation":
        place = f"session {about['session']}"
    parts = (
        about["kind"],
        about["role"] or about["section"],
        about["project"],
        about["date"],
        about["agent"],
        place,
    )
    return one_line(" · ".join(part for part in parts if part))


@click.command()
@json_option
def stats(as_json: bool) -> None:
    """Count what is stored."""
    from session_close.flows import stats as counting

    counts = counting.stats(console.context())
    if as_json:
        console.say_json(counts)
        return
    for name, number in counts.items():
        label = _LABELS.get(name, name.replace("_", " "))
        console.say(f"{number:>9,}  {label}")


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
    from session_close.flows import forget as forgetting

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
