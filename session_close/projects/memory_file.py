"""Which files hold a project's memory: the default one or one that the user named, and those around it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import slug
from session_close.git import ask, checkout
from session_close.git.checkout import Checkout
from session_close.model.project import KnownProject, Project


class DefaultFiles:
    """Hands out the default files. Different paths can share one host folder, and two projects never share a file."""

    def __init__(self, projects: Sequence[KnownProject]) -> None:
        self._owners = {known.memory_file: known.key for known in projects}

    def choose(self, key: str, name: str, folders: Sequence[Path]) -> Path:
        """Take the first file that exists in one of the folders, or else a new one in the first folder."""
        plain = f"project_{slug(name)}.md"
        distinct = f"project_{key}.md"
        for folder in dict.fromkeys(folders):
            for file in _files_named(folder, (plain, distinct)):
                if self._claim(file, key):
                    return file
        if self._claim(folders[0] / plain, key):
            return folders[0] / plain
        return folders[0] / distinct

    def of_others(self, key: str, folder: str) -> set[str]:
        """List the other projects' default files, and their topic files in `folder`."""
        taken = {file for file, owner in self._owners.items() if owner != key}
        neighbours = [file for file in self._owners if os.path.dirname(file) == folder]
        for name in fs.names_in(Path(folder), ".md"):
            path = os.path.join(folder, name)
            if _main_file_of(path, neighbours) in taken:
                taken.add(path)
        return taken

    def _claim(self, file: Path, key: str) -> bool:
        """Give a file to a project, unless it is another's."""
        owner = self._owners.setdefault(str(file), key)
        return owner == key


def with_memory_file(project: Project, file: Path) -> Project:
    """Make a file that the user named the project's memory."""
    if os.path.isdir(file):
        raise SessionCloseError(f"{file} is a folder.", "Name a markdown file as the memory file.")
    folder = Path(os.path.abspath(file)).parent
    if os.path.realpath(folder) == os.path.realpath(project.memory_dir):
        folder = Path(project.memory_dir)
    chosen = str(folder / file.name)
    if project.shared_file and os.path.realpath(chosen) == os.path.realpath(project.shared_file):
        return project  # it takes the lasting lines already, and must not take Status too
    earlier = tuple(own for own in project.own_files if own != chosen)
    return replace(project, memory_file=chosen, chosen=True, earlier_files=earlier)


def with_shared_file(project: Project, relative: str) -> Project:
    """Give a project the shared file of its checkout. If the user had named that file, it is now the team's alone."""
    if not relative:
        return project
    shared = str(Path(project.checkout, relative))
    own_files = [file for file in project.own_files if file != shared]
    if not own_files:
        return project
    return replace(
        project,
        shared_file=shared,
        memory_file=own_files[0],
        earlier_files=tuple(own_files[1:]),
        chosen=len(own_files) > 1,
    )


def with_named_files(project: Project, known: KnownProject | None, configured: Mapping[str, str]) -> Project:
    """Use the file that the settings name or, failing that, the latest one named with --memory-file."""
    remembered = known.named_files if known else ()
    for written in remembered:
        in_checkout = Path(project.checkout, written)
        in_root = Path(project.root, written)
        if os.path.isfile(in_checkout) or os.path.isfile(in_root):
            project = with_memory_file(project, _copy_to_use(project, written))
    if not project.root:
        return project

    for name_or_path, written in configured.items():
        is_its_name = name_or_path.casefold() == project.name.casefold()
        is_its_path = os.path.realpath(os.path.expanduser(name_or_path)) == project.root
        if is_its_name or is_its_path:
            return with_memory_file(project, _copy_to_use(project, written))
    return project


def _copy_to_use(project: Project, written: str) -> Path:
    """Place a named file. Each worktree has its own copy of a tracked file, and all share one that git ignores."""
    joined = Path(project.root, os.path.expanduser(written))
    in_main = Path(os.path.normpath(joined))
    if project.checkout == project.root or not in_main.is_relative_to(project.root):
        return in_main
    relative = in_main.relative_to(project.root)
    here = project.checkout / relative
    repository = checkout.of(project)
    if os.path.lexists(here) or repository is None:
        return here

    if repository.is_bare():
        return _copy_beside_bare(repository, relative) or here
    if os.path.lexists(in_main):
        is_ignored = not checkout.may_be_cloned(in_main)
    else:
        is_ignored = ask.ignores(project.root, relative)
    return in_main if is_ignored else here


def _copy_beside_bare(repository: Checkout, relative: Path) -> Path | None:
    """A bare repository's own folder has no files, so there the first worktree that has a copy stands in."""
    is_in_a_worktree = repository.own != repository.common
    if is_in_a_worktree:
        return None
    for worktree in repository.worktrees():
        if os.path.isfile(worktree / relative):
            return worktree / relative
    return None


def _files_named(folder: Path, names: Sequence[str]) -> list[Path]:
    """List a folder's files of these names, then those that differ only in case or in separators."""
    similar = [found for found in fs.names_in(folder) if _loosely(found) in map(_loosely, names)]
    return [folder / found for found in sorted(similar, key=lambda found: found not in names)]


def _main_file_of(path: str, main_files: list[str]) -> str | None:
    """Find the main file that a path is, or is a topic file of."""
    # The longest name first, so that project_shop_api_deploy.md goes to shop_api and not to shop.
    for file in sorted(main_files, key=len, reverse=True):
        topic_prefix = file.removesuffix(".md") + "_"
        if path == file or path.startswith(topic_prefix):
            return file
    return None


def _loosely(file_name: str) -> str:
    return file_name.casefold().replace("-", "_").replace(".", "_").replace(" ", "_")


def possible_paths(project: Project) -> list[str]:
    """List every file that is memory or could become so, and the folders in which another could turn up."""
    folders = [project.memory_dir, project.cloned_dir, *topic_folders(project)]
    return [*project.main_files, project.personal_file, *folders, *markdown_in(folders)]


def topic_folders(project: Project) -> list[str]:
    """The topics of a memory file that is not in the memory folder lie in a folder of its name."""
    return [os.path.splitext(file)[0] for file in project.main_files]


def markdown_in(folders: list[str]) -> list[str]:
    return [os.path.join(folder, name) for folder in folders if folder for name in fs.names_in(Path(folder), ".md")]
