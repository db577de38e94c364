"""The projects that we have met, and what identifies each after a move or a second clone."""

from collections.abc import Sequence
from pathlib import Path, PurePath

from msgspec import Struct
from msgspec.structs import asdict, replace

from session_close.base import fs
from session_close.model.project import Project
from session_close.store import files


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


class Projects:
    def __init__(self, home: Path) -> None:
        self.folder = home / "projects"

    def all(self) -> list[KnownProject]:
        """Every project whose file can be read. `doctor` names the others."""
        projects = []
        for key in fs.names_in(self.folder):
            known = self.get(key)
            if known:
                projects.append(known)
        return projects

    def get(self, key: str) -> KnownProject | None:
        stored = files.load_or_skip(self.folder / key / "project.json") or {}
        try:
            return KnownProject(**files.known_fields(stored, KnownProject.__struct_fields__))
        except TypeError:
            return None

    def save(self, known: KnownProject) -> None:
        files.save(self.folder / known.key / "project.json", asdict(known))


def _as_stored(project: Project) -> str:
    """A memory file inside the repository is kept relative to it, so that it follows a move."""
    file = PurePath(project.memory_file)
    for folder in (project.checkout, project.root):
        if folder and file.is_relative_to(folder):
            return file.relative_to(folder).as_posix()
    return str(file)
