"""A memory file is named after its project's folder, which another machine may call something else."""

import re
from pathlib import Path

from msgspec import Struct

from session_close.flows.sync.matching import Identity
from session_close.memory import catalog
from session_close.model.project import Project
from session_close.text import slug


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
