"""Dependencies that were added, moved or removed: from the manifests' diff, else from package commands."""

from collections.abc import Iterator, Mapping, Sequence

from session_close.extract.rules.candidate import Candidate
from session_close.extract.rules.shell import Command, verbatim
from session_close.model.event import Event
from session_close.model.project import Dependency, GitFacts
from session_close.model.session import Session

# Only commands that edit a manifest; `pip install` changes a machine, not a project.
_ADDING = {(tool, "add") for tool in ("npm", "pnpm", "yarn", "bun", "uv", "poetry", "pdm", "cargo", "bundle")}
_ADDING |= {("npm", "install"), ("npm", "i"), ("pnpm", "install"), ("go", "get"), ("composer", "require")}
_REMOVING = {(tool, verb) for tool, _ in _ADDING for verb in ("remove", "uninstall")}
_TAKES_VALUE = ("--filter", "--group", "--features", "-F", "-p", "--package", "--prefix", "-w", "--optional", "-r", ">")
_MOST_NAMED = 4


def candidates(session: Session, commands: Sequence[Command], git: Mapping[str, GitFacts]) -> Iterator[Candidate]:
    for project, facts in git.items():
        if changes := facts.dependencies:
            more = " and others" if len(changes) > _MOST_NAMED else ""
            claim = f"Dependencies: {', '.join(map(_describe, changes[:_MOST_NAMED]))}{more}"
            event = Event("IMPLEMENTATION", claim, f"Dependency in {changes[0]}", section="stack", project=project)
            yield Candidate(event, 7.5, len(session.turns), "dependency")
    if not any(facts.dependencies for facts in git.values()):
        yield from _from_shell(session, commands)


def _describe(change: Dependency) -> str:
    if change.before and change.after:
        return f"{change.name} {change.before} → {change.after}"
    return f"added {change.name} {change.after}" if change.after else f"removed {change.name}"


def _from_shell(session: Session, commands: Sequence[Command]) -> Iterator[Candidate]:
    changes: dict[str, tuple[str, Command]] = {}
    for command in commands:
        adding = command.words[:2] in _ADDING
        if command.failed or not (adding or command.words[:2] in _REMOVING):
            continue
        if {"-g", "--global", "--no-save", "--dry-run"} & set(command.words):
            continue
        for before, package in zip(command.words[1:], command.words[2:], strict=False):
            if before in _TAKES_VALUE or not package.lstrip("@")[:1].isalpha():
                continue
            name = package[0] + package[1:].replace("=", "@").replace(">", "@").partition("@")[0]
            # Added and removed again is no change.
            if changes.pop(name, None) is None or adding:
                verb = "" if command.runs("go") else "added " if adding else "removed "
                changes[name] = (f"{verb}`{package}`", command)
    if changes:
        named = list(changes.values())[-_MOST_NAMED:]
        last = named[-1][1]
        quote = verbatim(" ".join(last.words), session.turns[last.turn].text)
        claim = f"Dependencies: {', '.join(text for text, _ in named)}"
        yield Candidate(Event("IMPLEMENTATION", claim, quote, section="stack"), 7.5, last.turn, "dependency")
