"""The headings that a file's owner chose: which take new lines, and what to say when none fits."""

from collections.abc import Sequence

from session_close.memory import sections
from session_close.memory.document import Document
from session_close.model.proposal import Change
from session_close.reconcile.project_memory import ProjectMemory


def names(document: Document) -> list[str]:
    """List the headings without a role that an event can name as its section."""
    found = []
    for section in document.sections:
        if section.name and not section.role and not section.closed:
            found.append(section.name)
    return found


def is_closed(document: Document, name: str) -> bool:
    """Whether a heading without a role exists only where no line is added, as in an old log entry."""
    if not name or document.section(name) or sections.role_of(name, document.headings):
        return False
    key = sections.name_key(name)
    return any(sections.name_key(section.name) == key for section in document.sections)


def repeated(memory: ProjectMemory, change: Change) -> tuple[str, ...]:
    """Warn that an addition joins one of several sections with its heading, where it may belong to none."""
    for document in memory.documents:
        section = document.section(change.section) if document.place == change.file else None
        if change.op == "add" and section and len(document.namesakes(section)) > 1:
            return (f'"{section.name}" is in the file more than once, so the line joins the latest',)
    return ()


def warnings(memory: ProjectMemory, changes: Sequence[Change]) -> list[str]:
    """Point to the `headings` setting when a section is added beside headings whose role we cannot tell."""
    main = memory.main
    has_known_heading = any(section.role for section in main.sections)
    is_owners_layout = memory.project.chosen or not has_known_heading
    own_names = names(main)
    has_unknown_heading = any(section.level > 1 and section.name in own_names for section in main.sections)
    if not is_owners_layout or not has_unknown_heading:
        return []
    for change in changes:
        is_ours = change.project == memory.project.key and change.file == main.place
        if not is_ours or change.op != "add":
            continue
        role = sections.role_of(change.section, main.headings)
        if role and not main.section(role):
            return [
                f'{main.name} gets a new "{change.section}" section. If it has one under another name, '
                f'say so in the `headings` setting: {role} = ["Your heading"].'
            ]
    return []
