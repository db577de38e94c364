"""The offline extractor: no model, and light enough to run inside a hook.

It offers only what a structured signal or the user's explicit words prove, and takes no fact from the assistant's
prose. A wrong line costs more than a missing one, so it often finds nothing.
"""

from collections.abc import Mapping
from types import MappingProxyType

from session_close.base import words
from session_close.model.event import Event, Extraction
from session_close.model.project import GitFacts
from session_close.model.session import Session
from session_close.sessions.rules import commits, forms, handoff, pulls, releases, shell, statements

_MOST_EVENTS = 10


def extract(session: Session, git: Mapping[str, GitFacts] = MappingProxyType({})) -> Extraction:
    """Return at most ten events and a handoff. `git` is keyed by project name."""
    commands = shell.commands_of(session)
    requests = pulls.pull_requests(session, commands)
    made = commits.main_commits(commands, requests, git)
    # The line of an open pull request already says what its commit of the same name would.
    open_titles = {pull.title for pull in requests if pull.state == "open"}
    found = [
        *statements.events(session),
        *forms.answered_questions(session),
        *map(pulls.event, requests),
        *releases.events(commands, git),
        *[commits.event(commit) for commit in made if commit.subject not in open_titles],
        *forms.open_tasks(session),
    ]
    events = _without_repeats(found)[:_MOST_EVENTS]
    return Extraction(tuple(events), handoff.build(session, events, requests, made))


def _without_repeats(events: list[Event]) -> list[Event]:
    by_terms: dict[tuple[str, frozenset[str]], Event] = {}
    for event in events:
        by_terms.setdefault((event.project, words.terms(event.claim)), event)
    return list(by_terms.values())
