"""INDEX: what MEMORY.md will say of each file. The preview adds a line only for a file that is edited and unlisted."""

from collections.abc import Sequence

from msgspec.structs import replace

from session_close.memory.document import Document
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import MAIN_FILE_DESCRIPTION, IndexLine, Proposal
from session_close.reconcile import topics
from session_close.reconcile.preview import ProjectFile
from session_close.reconcile.project_memory import ProjectMemory


def index(proposal: Proposal, memories: Sequence[ProjectMemory]) -> Proposal:
    lines = []
    for memory in memories:
        for document in dict.fromkeys([*memory.documents, memory.private]):
            has_index = ProjectFile(memory.project, document.place).index_file is not None
            if has_index and memory.editable(document):
                lines.append(index_line(memory.project, document))
        lines += _of_new_files(proposal, memory)
    return replace(proposal, index_lines=tuple(lines))


def index_line(project: Project, document: Document) -> IndexLine:
    if document.path in (project.memory_file, project.private_file):
        return IndexLine(project.key, document.place, project.name, MAIN_FILE_DESCRIPTION)
    title = document.field("name") or document.name.removesuffix(".md")
    description = document.field("description") or f"notes on {project.name}"
    return IndexLine(project.key, document.place, title, description)


def _of_new_files(proposal: Proposal, memory: ProjectMemory) -> list[IndexLine]:
    """Describe the topic files and the personal file that the proposal's changes would create."""
    project = memory.project
    existing = {document.place for document in memory.documents}
    changes = [*proposal.changes, *(dropped.rescue for dropped in proposal.dropped if dropped.rescue)]
    used = dict.fromkeys(change.to_file or change.file for change in changes if change.project == project.key)
    lines = []
    for place in used:
        topic = topics.topic_of(project, place)
        if place in existing:
            continue
        if place == memory.personal.place:
            lines.append(IndexLine(project.key, place, "Personal", "the user's rules and notes for every project"))
        elif topic and places.is_shared(project, place):
            # Clones can have different names, and two that start the same topic must write the same head.
            lines.append(IndexLine(project.key, place, topic, topics.description("this project", topic)))
        elif topic:
            description = topics.description(project.name, topic)
            lines.append(IndexLine(project.key, place, f"{project.name}: {topic}", description))
    return lines
