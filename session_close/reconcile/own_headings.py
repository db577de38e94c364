"""The headings that a file's owner chose: which take new lines, and what to say when none fits."""

from collections.abc import Sequence

from session_close.memory import sections
from session_close.memory.document import Document
from session_close.model.proposal import Change
from session_close.reconcile.project_memory import ProjectMemory


def names(document: Document) -> list[str]:
    """List the headings without a role that an event can name as its section."""
    return [section.name for section in document.sections if section.name and not (section.role or section.closed)]


def is_closed(document: Document, name: str) -> bool:
    """Whether a heading without a role exists only where no line is added, as in an old log entry."""
    if not name or document.section(name) or sections.role_of(name, document.headings):
        return False
    key = sections.name_key(name)
    return any(sections.name_key(section.name) == key for section in document.sections)


def warnings(memory: ProjectMemory, changes: Sequence[Change]) -> list[str]:
    """Point to the `headings` setting when a section is added beside headings whose role we cannot tell."""
    main = memory.main
    is_owners_layout = memory.project.chosen or not any(section.role for section in main.sections)
    unknown = [section for section in main.sections if section.level > 1 and section.name in names(main)]
    if not is_owners_layout or not unknown:
        return []
    for change in changes:
        is_ours = change.project == memory.project.key and change.file == main.place
        role = sections.role_of(change.section, main.headings)
        if is_ours and change.op == "add" and role and not main.section(role):
            return [
                f'{main.name} gets a new "{change.section}" section. If it has one under another name, '
                f'say so in the `headings` setting: {role} = ["Your heading"].'
            ]
    return []
