"""The `search` and `stats` commands."""

import os

import click
from msgspec.structs import asdict

from session_close import console
from session_close.base import config
from session_close.base.errors import SessionCloseError
from session_close.base.text import one_line
from session_close.console import json_option
from session_close.search import query as searching
from session_close.search.index import Filters, Hit
from session_close.search.terms import snippet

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
    from session_close.search import stats as counting  # `search` needs little of what this loads

    counts = counting.stats(console.context())
    if as_json:
        console.say_json(counts)
        return
    for name, number in counts.items():
        label = _LABELS.get(name, name.replace("_", " "))
        console.say(f"{number:>9,}  {label}")
