"""Releases, tags and changed dependencies."""

import re
from collections.abc import Mapping, Sequence

from session_close.model.event import Event
from session_close.model.project import Dependency, GitFacts
from session_close.sessions.rules.shell import Command

_MOST_DEPENDENCIES = 4
_VERSION = re.compile(r"[\w/@-]{0,40}\d[\w.+-]{0,40}")


def events(commands: Sequence[Command], git: Mapping[str, GitFacts]) -> list[Event]:
    """Make a line for each new tag or release, and one for each project whose manifests changed."""
    by_tag = {}
    dependencies = []
    for project, facts in git.items():
        for tag in facts.tags:
            by_tag[tag] = Event("STATUS_CHANGE", f"Tagged {tag}", f"Tag: {tag}", project=project)
        if facts.dependencies:
            dependencies.append(_dependency_event(project, facts.dependencies))
    for command in commands:
        if not command.runs("gh", "release", "create") or command.call.failed or "--draft" in command.words:
            continue
        tag = command.word(3)
        if _VERSION.fullmatch(tag):
            quote = command.quote(f"gh release create {tag}")
            by_tag[tag] = Event("STATUS_CHANGE", f"Released {tag}", quote)
    return [*by_tag.values(), *dependencies]


def _dependency_event(project: str, changes: Sequence[Dependency]) -> Event:
    claim = "Dependencies: " + ", ".join(map(_describe, changes[:_MOST_DEPENDENCIES]))
    if len(changes) > _MOST_DEPENDENCIES:
        claim += " and others"
    return Event("IMPLEMENTATION", claim, f"Dependency in {changes[0]}", section="stack", project=project)


def _describe(change: Dependency) -> str:
    if not change.after:
        return f"removed {change.name}"
    if not change.before:
        return f"added {change.name} {change.after}"
    return f"{change.name} {change.before} → {change.after}"
