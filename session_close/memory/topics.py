"""A project's files by place: where a topic lies, which index lists a file, and what a new one starts as."""

import json
import os
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from session_close.base.text import one_line, slug
from session_close.markdown import catalog
from session_close.markdown.document import Document, Item
from session_close.markdown.splice import FRONTMATTER, skeleton
from session_close.memory.likeness import subjects
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import IndexLine

# Lines that share no name with others go to a topic named for their kind.
GENERAL_TOPICS = {"backlog": "done", "features": "features", "decisions": "decisions", "gotchas": "gotchas"}
OTHER_TOPIC = "notes"
_DESCRIPTIONS = {
    "done": "finished backlog items of {project}; read to check whether something was done",
    "features": "what {project} can already do; read before building a feature",
    "decisions": "older decisions of {project}; read before changing an established choice",
    "gotchas": "older gotchas of {project}; read when something fails",
    "notes": "further notes on {project}; read when the main file does not answer",
}
_ANY_OTHER_DESCRIPTION = "decisions and gotchas of {project} about {topic}; read before working on {topic}"


INDEX_PLACE = f"{places.MEMORY}:{catalog.INDEX}"


def stays_in_main_file(role: str, *, done: bool = False) -> bool:
    """Whether every session needs such a line from its start: a rule, a Status line or an open backlog item."""
    return role in ("rules", "status") or (role == "backlog" and not done)


def can_leave_main_file(item: Item) -> bool:
    return not stays_in_main_file(item.section.role, done=item.done)


def topic_name(project: Project, written: str) -> str:
    """Make a topic's name safe for a file name. A topic file's own name stands for its topic."""
    name = PurePath(written).name if written.endswith(".md") else written
    name = name.removesuffix(".md").removeprefix(PurePath(_path_prefix(project)).name if _is_beside(project) else "")
    return slug(name).replace(".", "-")


def path_of_topic(project: Project, topic: str, *, shared: bool) -> str:
    prefix = _folder_beside(project.shared_file) if shared else _path_prefix(project)
    return f"{prefix}{topic}.md"


def topic_of(project: Project, place: str) -> str:
    """Name the topic that a file holds; empty if it is no topic file."""
    path = places.path_of(project, place)
    if path == project.private_file:
        return ""
    prefix = _folder_beside(project.shared_file) if project.is_shared(path) else _path_prefix(project)
    return path.removeprefix(prefix).removesuffix(".md") if path.startswith(prefix) else ""


def is_hosts(project: Project, place: str) -> bool:
    """Whether a file of the memory folder is the host's own, as the index is."""
    path = places.path_of(project, place)
    is_ours = path in (*project.own_files, project.private_file, project.personal_file) or topic_of(project, place)
    return os.path.dirname(path) in (project.memory_dir, project.cloned_dir) and not is_ours


def description(project_name: str, topic: str) -> str:
    """Say what a topic file holds, and when to read it."""
    return _DESCRIPTIONS.get(topic, _ANY_OTHER_DESCRIPTION).format(project=project_name, topic=topic)


def _is_beside(project: Project) -> bool:
    """In the memory folder, topics lie beside the memory file. Anywhere else they get a folder of its name."""
    return PurePath(project.memory_file).parent == PurePath(project.memory_dir)


def _folder_beside(file: str) -> str:
    return os.path.splitext(file)[0] + os.sep


def _path_prefix(project: Project) -> str:
    if not _is_beside(project):
        return _folder_beside(project.memory_file)
    without_suffix = os.path.splitext(project.memory_file)[0]
    if PurePath(without_suffix).name.startswith("project_"):
        return f"{without_suffix}_"
    return os.path.join(project.memory_dir, f"project_{slug(project.name)}_")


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


def subjects_of(file: ProjectFile, document: Document) -> str:
    """Sum up a topic for the index. Empty for any other file."""
    texts = [item.text for item in document.items] if topic_of(file.project, file.place) else []
    return catalog.SUBJECTS + subjects(texts) if texts else ""


def first_content(project: Project, place: str, index_lines: Sequence[IndexLine]) -> bytes:
    """Make what a new file starts as."""
    file = ProjectFile(project, place)
    line = file.line_among(index_lines)
    if line is None or file.path in project.own_files:
        is_listed_in_index = file.index_file is not None and place != INDEX_PLACE
        return skeleton(project.name, frontmatter=is_listed_in_index)

    kind = "user" if file.path == project.personal_file else "project"
    description = json.dumps(line.description, ensure_ascii=False)
    head = FRONTMATTER.format(name=slug(line.title), description=description, kind=kind)
    return f"{head}# {one_line(line.title)}\n".encode()
