"""The projects that we have met, and what identifies each after a move or a second clone."""

from collections.abc import Sequence
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from session_close.model.project import Project


class KnownProject(Struct, frozen=True):
    key: str
    name: str
    roots: list[str]  # every folder where it has been seen, the latest last
    memory_file: str  # its default file, claimed so that no other project takes it
    remote: str = ""
    first_commit: str = ""
    named_files: Sequence[str] = ()  # those written through --memory-file, the latest last
    fingerprints: Sequence[str] = ()  # of its clones on this machine
    worktrees: Sequence[str] = ()  # remembered, because git forgets one that is removed

    def with_named_file(self, project: Project) -> "KnownProject":
        """Make the project's memory file the latest named one."""
        others = self.without_named_file(project).named_files
        return replace(self, named_files=[*others, _as_stored(project)])

    def without_named_file(self, project: Project) -> "KnownProject":
        return replace(self, named_files=[file for file in self.named_files if file != _as_stored(project)])


def _as_stored(project: Project) -> str:
    """A memory file inside the repository is kept relative to it, so that it follows a move."""
    file = PurePath(project.memory_file)
    for folder in (project.checkout, project.root):
        if folder and file.is_relative_to(folder):
            return file.relative_to(folder).as_posix()
    return str(file)
