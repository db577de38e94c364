"""The offline extractor: no model, and light enough to run inside a hook.

What a structured signal proves (a commit, a pull request, an answered question) may start ticked. What is picked from
prose always carries a doubt. Each module offers candidates, and `selection` keeps the best few.
"""

from collections.abc import Mapping
from types import MappingProxyType

from session_close.extract.rules import (
    agreements,
    commits,
    dependencies,
    findings,
    proposals,
    pulls,
    releases,
    statements,
)
from session_close.extract.rules.handoff import handoff
from session_close.extract.rules.selection import select
from session_close.extract.rules.shell import commands_of
from session_close.model.event import Extraction
from session_close.model.project import GitFacts
from session_close.model.session import Session

__all__ = ["extract"]


def extract(session: Session, git: Mapping[str, GitFacts] = MappingProxyType({})) -> Extraction:
    """At most ten events, best first, and a handoff. `git` is keyed by project name."""
    commands = commands_of(session)
    requests = pulls.pull_requests(session, commands)
    kept = select(
        [
            *commits.candidates(session, commands, requests, git),
            *pulls.candidates(requests),
            *releases.candidates(session, commands, git),
            *dependencies.candidates(session, commands, git),
            *agreements.candidates(session),
            *statements.candidates(session),
            *proposals.candidates(session),
            *findings.candidates(session, commands),
        ]
    )
    return Extraction(tuple(candidate.event for candidate in kept), handoff(session, kept, requests))
