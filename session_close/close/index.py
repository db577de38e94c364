"""INDEX: what MEMORY.md will say of each file. The preview lists an edited file, and names a topic's subjects."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.markdown.document import Document
from session_close.memory import topics
from session_close.memory.project_memory import ProjectMemory
from session_close.memory.topics import ProjectFile
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import MAIN_FILE_DESCRIPTION, IndexLine, Proposal

_PRIVATE_DESCRIPTION = "lines that are never shared; read with the main file"


def index(proposal: Proposal, memories: Sequence[ProjectMemory]) -> Proposal:
    lines = []
    for memory in memories:
        for document in dict.fromkeys([*memory.documents, memory.private]):
            has_index = ProjectFile(memory.project, document.place).index_file is not None
            if has_index:
                lines.append(index_line(memory.project, document))
        lines += _of_new_files(proposal, memory)
    return replace(proposal, index_lines=tuple(lines))


def index_line(project: Project, document: Document) -> IndexLine:
    if document.path == project.private_file:
        return IndexLine(project.key, document.place, f"{project.name}: private", _PRIVATE_DESCRIPTION)
    if document.path == project.memory_file:
        return IndexLine(project.key, document.place, project.name, MAIN_FILE_DESCRIPTION)
    title = document.field("name") or document.name.removesuffix(".md")
    description = document.field("description") or f"notes on {project.name}"
    return IndexLine(project.key, document.place, title, description)


def _places_written(proposal: Proposal, project: Project) -> list[str]:
    """List the project's files in which a change could leave a line. The review can bring a dropped one back."""
    rescues = [dropped.rescue for dropped in proposal.dropped if dropped.rescue]
    written = []
    for change in (*proposal.changes, *rescues):
        if change.project == project.key:
            written.append(change.final_file)
    return list(dict.fromkeys(written))


def _of_new_files(proposal: Proposal, memory: ProjectMemory) -> list[IndexLine]:
    """Describe the topic files and the personal file that the proposal's changes would create."""
    project = memory.project
    existing = {document.place for document in memory.documents}
    # A note of the host's that is shared keeps its description.
    notes = {document.place: document.field("description") for document in filter(memory.is_hosts, memory.others)}
    descriptions = {change.to_file: notes.get(change.file) for change in proposal.changes}
    lines = []
    for place in _places_written(proposal, project):
        if place in existing:
            continue
        topic = topics.topic_of(project, place)
        if place == memory.personal.place:
            lines.append(IndexLine(project.key, place, "Personal", "the user's rules and notes for every project"))
        elif topic and places.is_shared(project, place):
            # Clones can have different names, and two that start the same topic must write the same head.
            description = descriptions.get(place) or topics.description("this project", topic)
            lines.append(IndexLine(project.key, place, topic, description))
        elif topic:
            description = topics.description(project.name, topic)
            lines.append(IndexLine(project.key, place, f"{project.name}: {topic}", description))
    return lines
