"""The table of extractors, and the choice between them. One that fails is an error, never a reason to try the next.

To add a model, give it a row here, its name in `config.EXTRACTORS`, and a module with `model(config) -> calls.Model`.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import config
from session_close.base.errors import SessionCloseError
from session_close.close.extractors import api, chunks, claude_cli, codex_cli, gemini_cli, openai_api
from session_close.close.extractors.brief import Brief
from session_close.close.extractors.calls import Model
from session_close.model.event import Extraction
from session_close.model.proposal import ProposalOrigin
from session_close.sessions import rules

AUTO = "auto"


class Extractor(Struct, frozen=True):
    name: str
    model: Callable[[config.Config], Model] | None  # the offline rules have none
    # `auto` takes an extractor only if one of these variables is set, or this program is on PATH.
    keys: tuple[str, ...] = ()
    program: str = ""
    agent: str = ""  # if given, `auto` takes it only for this agent's sessions
    uses_model_setting: bool = True

    @property
    def origin(self) -> ProposalOrigin:
        return "model" if self.model else "rules"

    def is_available(self) -> bool:
        """Whether `auto` may take it. A model with neither a key nor a program runs only when it is named."""
        if self.model is None:
            return True
        if self.program:
            return shutil.which(self.program) is not None
        return any(os.environ.get(key, "").strip() for key in self.keys)


# In the order in which `auto` tries them.
EXTRACTORS = (
    Extractor("api", api.model, keys=api.KEYS),
    Extractor("codex", codex_cli.model, program="codex", agent="codex"),
    Extractor("gemini", gemini_cli.model, program="gemini", agent="gemini-cli"),
    Extractor("claude", claude_cli.model, program="claude"),
    Extractor("openai", openai_api.model),
    Extractor("rules", None),
)


def choose(name: str, agent: str = "") -> Extractor:
    """Find the named extractor. `auto` also goes by the agent that ran the session."""
    if name == AUTO:
        return _first_available(agent)
    for extractor in EXTRACTORS:
        if extractor.name == name:
            return extractor
    raise SessionCloseError(f"There is no extractor {name!r}.", f"Use one of {', '.join(config.EXTRACTORS)}.")


def choices_by_agent(name: str) -> dict[str, str]:
    """The agents whose sessions this setting gives to another extractor than the rest, each with that extractor."""
    usual = choose(name).name
    choices = {one.agent: choose(name, one.agent).name for one in EXTRACTORS}
    return {agent: chosen for agent, chosen in choices.items() if chosen != usual}


def run(extractor: Extractor, brief: Brief, cache: Path, progress: Callable[[str], None]) -> Extraction:
    """Extract the brief's events. If a call fails, the parts before it wait in the store's `cache` for the next try."""
    if brief.session is None or not brief.turns:
        return Extraction(())
    progress(f"Extractor: {extractor.name}")
    if extractor.model is None:
        git = {memory.project.name: memory.git for memory in brief.memories}
        return rules.extract(replace(brief.session, turns=tuple(brief.turns)), git)
    extraction = chunks.extract(brief, extractor.model(_settings(extractor, brief)), cache, progress)
    progress(f"Used {extraction.input_tokens:,} input and {extraction.output_tokens:,} output tokens.")
    return extraction


def count_calls(extractor: Extractor, brief: Brief, cache: Path) -> int:
    """How many model calls `run` will make, if no answer has to be asked for again. Counting makes none."""
    if extractor.model is None or brief.session is None:
        return 0
    return chunks.count_calls(brief, extractor.model(_settings(extractor, brief)), cache)


def _first_available(agent: str) -> Extractor:
    usable = (one for one in EXTRACTORS if one.agent in ("", agent) and one.is_available())
    first = next(usable)
    # One `model` setting cannot fit every agent's provider, so an agent's own program keeps its own model.
    return replace(first, uses_model_setting=not first.agent)


def _settings(extractor: Extractor, brief: Brief) -> config.Config:
    return brief.config if extractor.uses_model_setting else replace(brief.config, model="")
