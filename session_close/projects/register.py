"""Noting in the store that we have met a project, and which files the user named for it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close.git import checkout
from session_close.model.project import Project
from session_close.projects.finder import ProjectFinder
from session_close.store.projects import KnownProject

_MOST_REMEMBERED = 50  # of fingerprints, and of worktrees


def register(finder: ProjectFinder, project: Project) -> None:
    """Save what lets us recognise the project after a move, in a second clone or from a removed worktree."""
    old = finder.store.projects.get(project.key)
    new = old or KnownProject(project.key, project.name, roots=[], memory_file="")
    if project.root and project.root not in new.roots:
        new = replace(new, roots=[*new.roots, project.root])
    # The folder of a project that has moved away may hold another by now.
    repository = checkout.find(Path(project.checkout)) if finder.is_in_place(project) else None
    if repository:
        new = _with_repository(new, repository)
    if not project.chosen:
        new = replace(new, memory_file=project.memory_file)
    if new != old:
        _save(finder, new)


def refresh(finder: ProjectFinder, project: Project) -> None:
    """Note a known project's new folder or worktree. An unknown one is noted only in a worktree, which may go."""
    if finder.known_as(project.key) or project.checkout != project.root:
        register(finder, project)


def _with_repository(known: KnownProject, repository: checkout.Checkout) -> KnownProject:
    linked = [str(folder) for folder in repository.worktrees() if folder != repository.root]
    return replace(
        known,
        remote=repository.remote(),
        first_commit=known.first_commit or checkout.first_commit(repository.top),
        fingerprints=_remembered(known.fingerprints, [repository.fingerprint()]),
        worktrees=_remembered(known.worktrees, linked),
    )


def _remembered(old: Sequence[str], seen: Sequence[str]) -> list[str]:
    new = [value for value in seen[:_MOST_REMEMBERED] if value and value not in old]
    return [*old, *new][-_MOST_REMEMBERED:]


def remember_named_file(finder: ProjectFinder, project: Project) -> None:
    """Make a file that was named with --memory-file the project's memory from now on."""
    known = finder.store.projects.get(project.key)
    if known and project.chosen and finder.current(project).memory_file != project.memory_file:
        _save(finder, known.with_named_file(project))


def forget_named_file(finder: ProjectFinder, project: Project) -> None:
    known = finder.store.projects.get(project.key)
    if known and known.named_files:
        _save(finder, known.without_named_file(project))


def _save(finder: ProjectFinder, known: KnownProject) -> None:
    finder.store.create()
    finder.store.projects.save(known)
    finder.learn(known)
