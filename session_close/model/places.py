"""Places: names for a project's files that survive a move, a worktree and another machine.

A place is an anchor and a path below it, such as `memory:project_shop.md` or `repo:docs/STATUS.md`.
"""

import os
from functools import lru_cache
from pathlib import PurePath, PurePosixPath

from session_close.base.errors import SessionCloseError
from session_close.model.project import Project

MEMORY = "memory"  # the project's memory folder
PERSONAL = "personal"  # the folder of the user's personal file
REPOSITORY = "repo"  # the checkout that was worked in
HOST = "host"  # Claude Code's own folder, which has its plans and task lists
NAMED = "named"  # beside a file that the user named, outside all of those
GIT_CONFIG = "git:config"  # a whole place: nothing else in git's own folder has one


def place_of(project: Project, path: str) -> str:
    """Name a file of the project portably."""
    if path == project.git_config:
        return GIT_CONFIG
    for anchor, folder in _anchors(project):
        relative = _path_below(folder, path)
        if relative:
            return f"{anchor}:{relative}"
    file = PurePath(path)
    for own in project.own_files:
        if file.parent == PurePath(os.path.splitext(own)[0]):
            return f"{NAMED}:{file.parent.name}/{file.name}"
    return f"{NAMED}:{file.name}"


def path_of(project: Project, place: str) -> str:
    """Find where a place is on this machine."""
    anchor, _, relative = place.partition(":")
    if os.path.isabs(relative) or ".." in PurePath(relative).parts:
        raise SessionCloseError(f"{place!r} leads out of the project's folders.", "Close the session again.")

    if place == GIT_CONFIG and project.git_config:
        return project.git_config

    # A file that the user named may be in the main checkout while the work was done in a worktree.
    for own in project.own_files:
        own_place = place_of(project, own)
        if place == own_place:
            return own
        if place.rpartition("/")[0] == os.path.splitext(own_place)[0]:
            return os.path.join(os.path.splitext(own)[0], name_of(place))

    for known_anchor, folder in _anchors(project):
        if folder and known_anchor == anchor:
            return str(PurePath(folder, relative))
    return str(PurePath(project.memory_file).parent / relative)


def is_shared(project: Project, place: str) -> bool:
    """Whether a place is the team's: the shared file or one of its topics."""
    return bool(project.shared_file) and project.is_shared(path_of(project, place))


def name_of(place: str) -> str:
    """The file's name, without its folders."""
    return PurePosixPath(place.partition(":")[2]).name


def anchor_of(place: str) -> str:
    return place.partition(":")[0]


def owner_of(place: str, project_key: str) -> str:
    """Name the project that a file's lines belong to. Those of the personal file are every project's, and have none."""
    return "" if anchor_of(place) == PERSONAL else project_key


@lru_cache(maxsize=256)  # every change asks about the same few files
def _path_below(folder: str, path: str) -> str:
    """The way from a folder to a file, with forward slashes; empty if the file is not in it."""
    file = PurePath(path)
    if not folder or not file.is_relative_to(folder):
        return ""
    return file.relative_to(folder).as_posix()


def _anchors(project: Project) -> list[tuple[str, str]]:
    """Each anchor with its folder. One folder can lie inside a later one, so the first that fits wins."""
    return [
        (MEMORY, project.memory_dir),
        (PERSONAL, os.path.dirname(project.personal_file)),
        (REPOSITORY, project.checkout),
        (REPOSITORY, project.root),
        (HOST, project.host_dir),
    ]
