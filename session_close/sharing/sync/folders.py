"""The memory folders of this machine, whose files another machine may name after another folder."""

import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import claude_paths
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import slug
from session_close.context import Context
from session_close.markdown import catalog, threeway
from session_close.markdown.document import SIZE_LIMIT
from session_close.model import places
from session_close.model.project import Project
from session_close.sharing.sync.matching import Identity, Link
from session_close.sharing.sync.remote import file_name

_PERSONAL = "personal"


class Renaming(Struct, frozen=True):
    """From the main file's stem in one place to its stem in the other. Topic files begin with that stem too."""

    old: str
    new: str

    def reversed(self) -> "Renaming":
        return Renaming(self.new, self.old)

    def covers(self, name: str) -> bool:
        return name == f"{self.old}.md" or name.startswith(f"{self.old}_")

    def name(self, name: str) -> str:
        if self.covers(name):
            return self.new + name.removeprefix(self.old)
        return name

    def content(self, name: str, data: bytes) -> bytes:
        """Rename the files that the index links to. Every other file stays as it is."""
        if name != catalog.INDEX or self.old == self.new:
            return data
        link = rb"(?<![\w-])" + re.escape(self.old.encode()) + rb"(?=(?:_[^\s()]*)?\.md)"
        return re.sub(link, lambda _: self.new.encode(), data)


def to_remote(project: Project, identity: Identity) -> Renaming:
    # The last of its own files is the default one: each file that the user names comes before it.
    default_file = Path(project.own_files[-1])
    return Renaming(default_file.stem, f"project_{slug(identity.name)}")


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
    renaming = to_remote(project, link.identity)
    if not project.root:
        return Folder(project, Path(project.memory_dir), renaming), None

    unmet = link.copy or context.projects.by_name_only(project.name, project.key)
    if project.memory_dir == unmet.memory_dir:
        host_folder = claude_paths.memory_dir(Path(project.root))
        project = replace(project, memory_dir=str(host_folder))
    folder = Folder(project, Path(project.memory_dir), renaming)
    if link.copy is None and not os.path.isdir(unmet.memory_dir):
        return folder, None
    copy = Folder(project, Path(unmet.memory_dir), to_remote(unmet, link.identity))
    return folder, copy
