"""What came with a clone, and so is someone else's word: its settings and links must not lead out of it."""

import os
from pathlib import Path

from session_close.errors import SessionCloseError
from session_close.git import checkout
from session_close.git.run import run_git
from session_close.model.project import Project


def is_inside(path: Path, folder: Path) -> bool:
    """Whether a path, with its links followed, is among a folder's files. Git's own files do not count."""
    real_path = Path(os.path.realpath(path))
    real_folder = os.path.realpath(folder)
    if not real_path.is_relative_to(real_folder):
        return False
    parts = real_path.relative_to(real_folder).parts
    return ".git" not in [part.lower() for part in parts]


def may_be_cloned(path: Path) -> bool:
    """Whether git tracks a file or link, or cannot say that it does not."""
    if checkout.find(path.parent) is None:
        return False
    # Where the disk ignores letter case, a clone's file can be spelt otherwise than we ask for it.
    listed = run_git(path.parent, "ls-files", "--", f":(literal,icase){path.name}")
    return not listed.ok or bool(listed.stdout)


def may_be_committed(project: Project, path: str) -> bool:
    """Whether git tracks a file or, in the project's own repository, would once it is added."""
    file = Path(os.path.realpath(path))
    repository = checkout.find(file.parent)
    if repository is None:
        return False
    if project.is_in_repository(str(file)):
        return not run_git(repository.top, "check-ignore", "--quiet", "--", str(file)).ok
    return file.is_file() and may_be_cloned(file)


def check_links(project: Project, path: str) -> None:
    """Refuse a file that a tracked link leads out of the repository. A link that the user made is followed.

    The team's files never leave the repository, whoever made the link.
    """
    file = Path(path)
    folders = [Path(folder) for folder in (project.checkout, project.root) if folder and file.is_relative_to(folder)]
    if not folders or is_inside(file, folders[0]):
        return
    step = folders[0]
    for name in file.relative_to(step).parts:
        step = step / name
        if step.is_symlink() and (project.is_shared(path) or may_be_cloned(step)):
            raise SessionCloseError(
                f"{step} is a link in the repository that leads out of it, to {os.path.realpath(step)}.",
                "If that is where your memory belongs, name the file there by its own path.",
            )
