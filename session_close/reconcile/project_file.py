"""One of a project's memory files: where it is, which index lists it, and what it starts as."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from session_close.memory import catalog
from session_close.memory.splice import skeleton
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import IndexLine
from session_close.text import one_line, slug

_FRONTMATTER = "---\nname: {name}\ndescription: {description}\nmetadata:\n  type: {kind}\n---\n"
INDEX_PLACE = f"{places.MEMORY}:{catalog.INDEX}"


class ProjectFile(NamedTuple):
    project: Project
    place: str

    @property
    def path(self) -> str:
        return places.path_of(self.project, self.place)

    @property
    def index_file(self) -> "ProjectFile | None":
        """The index that should list this file; None for a file outside the memory folder."""
        if PurePath(self.path).parent != PurePath(self.project.memory_dir):
            return None
        return ProjectFile(self.project, INDEX_PLACE)

    def line_among(self, index_lines: Sequence[IndexLine]) -> IndexLine | None:
        """Find what the index is to say of this file."""
        for line in index_lines:
            if line.project == self.project.key and line.file == self.place:
                return line
        return None


def first_content(project: Project, place: str, index_lines: Sequence[IndexLine]) -> bytes:
    """Make what a new file starts as."""
    file = ProjectFile(project, place)
    line = file.line_among(index_lines)
    if line is None or file.path in project.own_files:
        is_listed_in_index = file.index_file is not None and place != INDEX_PLACE
        return skeleton(project.name, frontmatter=is_listed_in_index)

    kind = "user" if file.path == project.personal_file else "project"
    description = json.dumps(line.description, ensure_ascii=False)
    head = _FRONTMATTER.format(name=slug(line.title), description=description, kind=kind)
    return f"{head}\n# {one_line(line.title)}\n".encode()
