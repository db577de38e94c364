"""Choosing an extractor and running it. One that fails is an error, never a reason to try the next."""

from collections.abc import Callable
from functools import partial

from session_close.config import EXTRACTORS
from session_close.errors import SessionCloseError
from session_close.extract import api, chunks, claude_cli, rules
from session_close.extract.brief import Brief
from session_close.model.event import Extraction


def choose(name: str) -> str:
    if name not in EXTRACTORS:
        raise SessionCloseError(f"There is no extractor {name!r}.", f"Use one of {', '.join(EXTRACTORS)}.")
    if name != "auto":
        return name
    return "api" if api.available() else "claude" if claude_cli.available() else "rules"


def run(name: str, brief: Brief, progress: Callable[[str], None]) -> Extraction:
    if brief.session is None or not brief.turns:
        return Extraction(())
    progress(f"Extractor: {name}")
    if name == "rules":
        git = {memory.project.name: memory.git for memory in brief.memories}
        return rules.extract(brief.session._replace(turns=tuple(brief.turns)), git)
    ask = api.ask if name == "api" else claude_cli.ask
    extraction = chunks.extract(brief, partial(ask, brief.config), progress)
    progress(f"Used {extraction.input_tokens:,} input and {extraction.output_tokens:,} output tokens.")
    return extraction
