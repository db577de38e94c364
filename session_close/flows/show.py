"""`show`: a project's memory files as they are."""

from typing import Literal

from msgspec import Struct

from session_close.context import Context
from session_close.flows import memory_files
from session_close.memory.document import Document
from session_close.model.project import Project
from session_close.reconcile import topics
from session_close.reconcile.project_memory import ProjectMemory
from session_close.redact import redact

FileKind = Literal["main", "private", "shared", "topic", "personal", "index", "other"]


class ShownFile(Struct, frozen=True):
    document: Document
    kind: FileKind
    text: str  # redacted


def files(context: Context, project: Project) -> list[ShownFile]:
    """List the project's memory files that exist, the main file first and the personal one last."""
    memory = memory_files.read_memory(context, project, writes=())
    shown = []
    for document in memory.documents:
        if document.data is not None:
            text = redact("".join(document.lines))
            shown.append(ShownFile(document, _kind(memory, document), text))
    return shown


def _kind(memory: ProjectMemory, document: Document) -> FileKind:
    if document is memory.main:
        return "main"
    if memory.is_shared(document):
        return "shared"
    if memory.is_personal(document):
        return "personal"
    if memory.is_index(document):
        return "index"
    if memory.is_private(document):
        return "private"
    if topics.topic_of(memory.project, document.place):
        return "topic"
    return "other"
