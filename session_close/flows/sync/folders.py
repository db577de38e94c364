"""The memory folders of this machine, as a sync sees them."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close import fs, threeway
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.sync import file_names
from session_close.flows.sync.file_names import Renaming
from session_close.flows.sync.matching import Link
from session_close.flows.sync.remote import file_name
from session_close.memory import catalog
from session_close.memory.document import SIZE_LIMIT
from session_close.model import places
from session_close.model.project import Project
from session_close.sources import claude_paths

_PERSONAL = "personal"


class Folder(Struct, frozen=True):
    """A memory folder, and the renaming that leads from it to the remote. A `name` is a file's on the remote."""

    project: Project
    path: Path
    renaming: Renaming

    def file(self, name: str) -> Path:
        local_name = self.renaming.reversed().name(file_name(name))
        return self.path / local_name

    def place(self, name: str) -> str:
        return places.place_of(self.project, str(self.file(name)))

    def project_name_in(self, name: str) -> str:
        """Return the project's name if we wrote it into a file's title and frontmatter, and else nothing."""
        is_own = file_name(name) == catalog.INDEX or self.renaming.reversed().covers(file_name(name))
        return self.project.name if is_own else ""

    def read(self, name: str) -> bytes | None:
        """Read a file, or say why it cannot be synced."""
        path = self.file(name)
        if path.is_symlink():
            raise SessionCloseError("It is a symbolic link.", "To sync it, put the file itself there.")
        if path.exists() and not path.is_file():
            raise SessionCloseError("It is not a regular file.", "Move it out of the memory folder.")
        data = fs.read_bytes(path, SIZE_LIMIT)
        if data and threeway.is_binary(data):
            raise SessionCloseError("It is not text.", "Save it as UTF-8, or move it out of the memory folder.")
        return data

    def as_sent(self, name: str, data: bytes | None) -> bytes | None:
        if data is None:
            return None
        return self.renaming.content(file_name(name), data)

    def as_written(self, name: str, data: bytes | None) -> bytes | None:
        if data is None:
            return None
        return self.renaming.reversed().content(file_name(name), data)


def personal(context: Context) -> Folder:
    project = context.projects.by_name_only(_PERSONAL)
    path = context.store.personal_file.parent
    return Folder(project, path, Renaming(_PERSONAL, _PERSONAL))


def of_project(context: Context, link: Link) -> tuple[Folder, Folder | None]:
    """Find a project's folder, and the synced copy that is to move into it now that this machine has met it."""
    project = link.project
    renaming = file_names.to_remote(project, link.identity)
    if not project.root:
        return Folder(project, Path(project.memory_dir), renaming), None

    unmet = link.copy or context.projects.by_name_only(project.name, project.key)
    if project.memory_dir == unmet.memory_dir:
        host_folder = claude_paths.memory_dir(Path(project.root))
        project = replace(project, memory_dir=str(host_folder))
    folder = Folder(project, Path(project.memory_dir), renaming)
    if link.copy is None and not os.path.isdir(unmet.memory_dir):
        return folder, None
    copy = Folder(project, Path(unmet.memory_dir), file_names.to_remote(unmet, link.identity))
    return folder, copy
