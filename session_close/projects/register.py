"""Noting in the store that we have met a project, and which files the user named for it."""

from pathlib import Path

from session_close.git import checkout
from session_close.model.project import Project
from session_close.projects.finder import ProjectFinder
from session_close.store.projects import KnownProject


def register(finder: ProjectFinder, project: Project) -> None:
    """Save what lets us recognise the project after a move or in a second clone."""
    old = finder.store.projects.get(project.key)
    new = old or KnownProject(project.key, project.name, roots=[], memory_file="")
    if project.root and project.root not in new.roots:
        new = new._replace(roots=[*new.roots, project.root])
    repository = checkout.find(Path(project.root)) if project.root else None
    if repository:
        first_commit = new.first_commit or checkout.first_commit(project.root)
        new = new._replace(remote=repository.remote(), first_commit=first_commit)
    if not project.chosen:
        new = new._replace(memory_file=project.memory_file)
    if new != old:
        _save(finder, new)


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
