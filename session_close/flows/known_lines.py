"""Which lines of a project's memory still hold, and what they depend on."""

import os

from session_close.context import Context
from session_close.flows import caveats, memory_files
from session_close.git.branches import LOCAL, REMOTE
from session_close.memory.document import Document, Item
from session_close.model.known_line import FileKind, KnownLine
from session_close.model.project import Project
from session_close.model.trunks import TRUNKS
from session_close.reconcile import status, topics
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import shorten

_OVER_ONCE_DONE = ("backlog", "gotchas", "decisions", "rules")
_EXPLANATIONS = ("**Why:**", "**How to apply:**")
_PARENT_CHARACTERS = 50
# The files in a checkout that can change where its memory is, or switch it off.
_SETTINGS_FILES = (".session-close.toml", ".claude/settings.json", ".claude/settings.local.json")


def known_lines(context: Context, memory: ProjectMemory) -> list[KnownLine]:
    """List the lines that an agent is told, with their marks."""
    project = memory.project
    if project.tells == "nothing":
        return []
    lines = lines_of(memory, caveats.caveats(context, memory))
    if project.tells == "rules":
        return [line for line in lines if line.role == "rules" and not line.is_teams]
    copies = memory_files.default_branch_copies(context, project)
    if copies:
        as_if_here = project._replace(shared_file=copies[0].path)
        lines += lines_of(ProjectMemory(as_if_here, copies[0], copies[1:], memory.history, memory.git), {})
    return _without_shared_copies(lines)


def lines_of(memory: ProjectMemory, marks: dict[str, str]) -> list[KnownLine]:
    """List memory's lines in the order of their files, without those that are done with. `marks` is by item id."""
    kinds = {document.path: file_kind(memory, document) for document in memory.documents}
    teams = {document.path for document in memory.documents if memory.is_teams(document)}
    lines = []
    above: list[Item] = []  # the items that the current one is nested in
    for document, item in memory.items:
        above = above[: item.line.depth]
        role = _role(document, item)
        is_over = role in _OVER_ONCE_DONE and any(one.is_finished for one in (*above, item))
        if not is_over and not item.is_outdated_placeholder:
            line = KnownLine(
                text=item.text,
                role=role,
                heading=item.section.name,
                file=document.path,
                kind=kinds[document.path],
                context=_context(document, item, above),
                from_git=status.from_git(item),
                caveat=marks.get(item.id, ""),
                is_teams=document.path in teams,
            )
            lines.append(line)
        above.append(item)
    return lines


def _without_shared_copies(lines: list[KnownLine]) -> list[KnownLine]:
    """Leave out a shared line that a private file has too, as when a teammate shares what both had saved."""
    private = {_as_told(line) for line in lines if line.kind in ("main", "topic")}
    kept = []
    for line in lines:
        is_shared = line.kind in ("shared", "shared-topic")
        if not is_shared or _as_told(line) not in private:
            kept.append(line)
    return kept


def _as_told(line: KnownLine) -> tuple[str, ...]:
    """Return what a line tells an agent, whichever file it is in."""
    return line.role, line.context, line.text, line.caveat


def file_kind(memory: ProjectMemory, document: Document) -> FileKind:
    if document.path in memory.project.own_files or memory.is_private(document):
        return "main"
    if memory.is_shared(document):
        return "shared" if document is memory.lasting else "shared-topic"
    if memory.is_personal(document):
        return "personal"
    if os.path.dirname(document.path) == memory.project.cloned_dir and document.name.startswith("project_"):
        return "shared"
    return "topic" if topics.topic_of(memory.project, document.place) else "host"


def watched_paths(context: Context, project: Project) -> list[str]:
    """List the files and folders on which a project's known lines depend. A cache is stale once one changes."""
    paths = [*project.main_files, *memory_files.other_paths(context, project)]
    paths += [project.memory_dir, project.cloned_dir, project.personal_file]
    paths += [os.path.splitext(file)[0] for file in project.main_files]
    for folder in dict.fromkeys([project.checkout, project.root]):
        if folder:
            paths += [os.path.join(folder, name) for name in _SETTINGS_FILES]
    if project.host_dir:
        paths.append(os.path.join(project.host_dir, "settings.json"))
    if project.git_config and not os.path.isfile(project.shared_file):
        paths += _default_branch_files(project)
    paths += caveats.watched_paths(context, project)
    home = context.store.home
    return [*paths, str(home / "journal"), str(home / "config.toml")]


def _default_branch_files(project: Project) -> list[str]:
    """List git's files that change when the default branch may have gained a shared file."""
    names = ["packed-refs", "reftable", *(f"{start}{name}" for start in (LOCAL, REMOTE) for name in TRUNKS)]
    return [os.path.join(os.path.dirname(project.git_config), name) for name in names]


def _role(document: Document, item: Item) -> str:
    if item.section.role:
        return item.section.role
    # Claude Code files each of the user's corrections under this type: first the rule, then why and how.
    if item is document.items[0] and document.field("type").lower() == "feedback":
        return "rules"
    return ""


def _context(document: Document, item: Item, above: list[Item]) -> str:
    """Put before a line what its place tells: "Planned › " under a subheading, or "[ ] " outside the backlog."""
    if above:
        context = f"{shorten(above[-1].text, _PARENT_CHARACTERS)} › "
    elif item.section.inherited:
        context = f"{item.section.name} › "
    elif item is not document.items[0] and item.text.startswith(_EXPLANATIONS):
        context = f"{shorten(document.items[0].text, _PARENT_CHARACTERS)} › "
    else:
        context = ""
    if item.line.box and item.section.role != "backlog":
        context += "[x] " if item.done else "[ ] "
    return context
