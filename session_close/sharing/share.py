"""`share`: a proposal that sets a repository up for a shared file, and moves the lasting lines into it."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.config import SETTINGS_FILE
from session_close.base.errors import SessionCloseError
from session_close.close import index
from session_close.context import Context
from session_close.git import ask, checkout, merge_driver
from session_close.markdown import bullet, catalog, revert, sections
from session_close.markdown.document import SIZE_LIMIT, Document
from session_close.markdown.outline import Section
from session_close.memory import privacy, status, topics
from session_close.memory.project_memory import Fact, ProjectMemory, why_it_cannot_move
from session_close.merging.pending import doubted
from session_close.model.project import PRIVATE, Project
from session_close.model.proposal import Change, Dropped, Proposal
from session_close.projects import settings
from session_close.projects.memory_file import with_shared_file
from session_close.redact import redact
from session_close.review import proposals, verbatim

DEFAULT_FILE = "docs/project-memory.md"
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")


class Moves(Struct, frozen=True):
    changes: list[Change]
    staying: list[Dropped]  # lasting lines that cannot move


def lasting_lines(memory: ProjectMemory) -> Moves:
    """Move each lasting line of the user's files, but for those that were meant to be private."""
    moves = Moves([], [])
    private_ids = {fact.item.id for fact in privacy.strays(memory)}
    # A sync can leave a line both in the private file and in another.
    private_keys = {bullet.key(item.text) for item in memory.private.items}
    private_ids |= {item.id for _, item in memory.items if bullet.key(item.text) in private_keys}
    for fact in memory.editable_items:
        document, item = fact
        destination = _destination(memory, fact)
        around = _around(fact)
        role = next((section.role for section in around if section.role), "")
        if destination is None or item.line.depth or role == "status":
            continue
        if document.is_label(item) or any(member.id in private_ids for member in (item, *document.nested(item))):
            continue
        move = _move(memory, fact, destination)
        if memory.is_users_note(fact) or (memory.is_hosts(document) and item.section.role == "rules"):
            move = doubted(move, "the host noted this about you, so it is shared only if you tick it")
        headings = [fact.label, *(one.name for one in around if one.level > 1)]
        if re.search(r"(?i)\b(?:private|personal)\b", " ".join(headings)):
            move = doubted(move, "its heading calls it private")
        if _is_in_a_procedure(fact):
            move = doubted(move, "numbered steps would lose their numbers; move them by hand")
        reason = _why_it_stays(fact, move, destination)
        if reason:
            moves.staying.append(Dropped(item.text, reason))
        else:
            moves.changes.append(move)
    return moves


def _around(fact: Fact) -> list[Section]:
    """List a line's section, and those that it lies in, from the innermost."""
    found = [fact.item.section]
    for section in reversed(fact.document.sections):
        if section.start < found[-1].start and 0 < section.level < found[-1].level:
            found.append(section)
    return found


def _is_in_a_procedure(fact: Fact) -> bool:
    """Whether a line is a numbered step, or leads in to such."""
    document, item = fact
    steps = [block for block in item.section.blocks if document.holds_steps(block, item.section.role)]
    return any(item.line in block.lines or item.text == document.lead_in(block) for block in steps)


def _destination(memory: ProjectMemory, fact: Fact) -> Document | None:
    """Choose the shared file for a line. A note of the host's becomes a topic, so that its lines stay together."""
    document, item = fact
    if document is memory.main:
        return memory.lasting
    if redact(document.name) != document.name:
        return None  # its topic would be named after the secret
    topic = topics.topic_of(memory.project, document.place)
    if memory.is_hosts(document) and not memory.is_teams(document):
        topic = document.name.removesuffix(".md").removeprefix("project_")
        if topic.endswith(PRIVATE) or sections.role_of(topic, document.headings) == "status":
            return None
        # A line of the index that names a file, though not as a link, belongs with that file.
        if memory.is_index(document) and any(catalog.names(item.text, other.name) for other in memory.documents):
            return None
        if memory.is_index(document) or not topics.can_leave_main_file(item):
            return memory.lasting
    return memory.topic_document(topic, memory.lasting) if topic and not memory.is_shared(document) else None


def status_lines(memory: ProjectMemory) -> list[Change]:
    """Move Status out of a file that was the user's memory file and becomes the team's."""
    changes = []
    for item in memory.lasting.items_in("status"):
        fact = Fact(memory.lasting, item)
        if not item.line.depth and not why_it_cannot_move(fact):
            changes.append(_move(memory, fact, memory.main))
    return changes


def _move(memory: ProjectMemory, fact: Fact, destination: Document) -> Change:
    heading, subheading = _heading_for(fact)
    label = " › ".join(filter(None, [subheading, fact.label]))
    move = replace(memory.change("move", *fact, origin="user"), label=label)
    return move.sent_to(destination.place, memory.section_in(destination, heading)[1])


def _heading_for(fact: Fact) -> tuple[str, str]:
    """Name an item's section in a file that has no title and no subheadings, and the subheading that this loses."""
    section, *above = _around(fact)
    if not section.role:
        return section.name if section.level > 1 else "Notes", ""
    if not (section.inherited or section.closed) or not above:
        return section.name, ""
    # Under "Features", the subheading "Planned" changes the role, and so makes a section of its own.
    with_subheading = f"{above[0].name} ({section.name})"
    if sections.role_of(with_subheading, fact.document.headings) == section.role:
        return section.role, section.name
    return with_subheading, ""


def _why_it_stays(fact: Fact, move: Change, destination: Document) -> str:
    document, item = fact
    if status.is_about_checkout(move):
        return "it is about this checkout"
    if item.section.closed and not item.section.role:
        return f"it is part of a log entry or a nested section, {item.section.name}; move it by hand"
    for member in (item, *document.nested(item)):
        reason = why_it_cannot_move(Fact(document, member))
        if reason:
            return reason
    if not move.nested:
        return ""
    key = bullet.key(item.text)
    if any(bullet.key(other.text) == key for other in destination.items):
        return f"{destination.name} has it already; move the lines below it by hand"
    return ""


def share(context: Context, file: str, program: Sequence[str]) -> Proposal:
    """Propose what is still missing for sharing. Nothing is saved. `program` is how git can start us."""
    found = context.project()
    _check_project(found)
    relative = _shared_file(context, found, file)
    project = with_shared_file(found, relative)
    memory = ProjectMemory(context, project)

    changes = list(_set_up(memory, relative, program))
    moves = lasting_lines(memory)
    if found.shared_file:
        # Where sharing has begun, a line may well be in the private file on purpose.
        changes += [replace(move, selected=False) for move in moves.changes if not memory.history.settled(move)]
    elif context.store.database.has_lost_history():
        # Only the history knew which lines of the memory file were meant to be private.
        changes += [replace(move, selected=False) for move in moves.changes]
    else:
        changes += moves.changes
    if project.shared_file in found.own_files:
        changes += status_lines(memory)

    proposal = proposals.of_command(
        "share",
        project,
        changes,
        created=context.now(),
        dropped=() if found.shared_file else tuple(moves.staying),
        warnings=tuple(_warnings(project, relative)),
    )
    return index.index(proposal, [memory])


def _check_project(project: Project) -> None:
    settings.require_on(project)
    repository = checkout.of(project)
    if repository is None or (repository.is_bare() and repository.own == repository.common):
        raise SessionCloseError(
            f"{project.checkout} is not a git checkout, and memory is shared through git.",
            "Run this in the project's repository.",
        )
    if project.settings.problems:
        raise SessionCloseError("\n".join(project.settings.problems), "Mend that, and run `session-close share` again.")


def _shared_file(context: Context, project: Project, written: str) -> str:
    """Name the shared file from the top of the checkout."""
    current = project.settings.shared_file
    relative = current or DEFAULT_FILE
    if written:
        path = Path(os.path.abspath(context.path(written)))
        path = Path(os.path.realpath(path.parent), path.name)
        relative = path.relative_to(project.checkout).as_posix() if path.is_relative_to(project.checkout) else ""
    if current and relative != current:
        raise SessionCloseError(
            f"{project.name} is already shared in {current}.",
            f"To use another file, `git mv` it and change its name in {SETTINGS_FILE} and .gitattributes.",
        )
    try:
        return settings.checked_shared_file(relative, Path(project.checkout))
    except ValueError as error:
        message = f"{written or relative} cannot be the shared file, because {error}."
        raise SessionCloseError(message, "Name another: session-close share FILE") from None


def _set_up(memory: ProjectMemory, relative: str, program: Sequence[str]) -> Iterator[Change]:
    """Offer each piece of the set-up that is missing."""
    project = memory.project
    if not project.settings.shared_file:
        path = _settings_path(project, SETTINGS_FILE)
        yield verbatim.setup(project, path, "Where lasting lines go", f'shared_file = "{relative}"')

    path = _settings_path(project, ".gitattributes")
    data = fs.read_bytes(Path(path), SIZE_LIMIT)
    if data and fs.codec_of(data)[1] != "utf-8":
        raise SessionCloseError(f"{path} is saved as UTF-16 or UTF-32, which git does not read.", "Save it as UTF-8.")
    missing = [line for line in merge_driver.attributes(relative) if not revert.holds(data, path, line)]
    if missing:
        yield verbatim.setup(project, path, "Merge by item", "\n".join(missing))

    if not merge_driver.is_in(_text(project.git_config)):
        yield verbatim.setup(project, project.git_config, "Merge driver, in this clone", merge_driver.section(program))

    # It is made even if it gets no line yet, so that two teammates do not each start their own.
    if memory.lasting.data is None:
        yield verbatim.setup(project, project.shared_file, "The shared file", "# Project memory")

    paths = [os.path.join(project.checkout, name) for name in _INSTRUCTION_FILES]
    path = next(filter(os.path.isfile, paths), paths[0])
    can_point = path != project.shared_file and checkout.is_inside(Path(path), Path(project.checkout))
    if can_point and relative not in _text(path):
        line = f"Read `{relative}` before you start: it holds this project's rules, backlog, decisions and gotchas."
        pointer = verbatim.setup(project, path, "For teammates without session-close", line)
        if not memory.history.settled(pointer):
            yield replace(pointer, selected=False)


def _settings_path(project: Project, name: str) -> str:
    path = os.path.join(project.checkout, name)
    if os.path.islink(path):
        raise SessionCloseError(f"{path} is a link.", "Replace it with a plain file.")
    return path


def _text(path: str) -> str:
    return fs.decode(fs.read_bytes(Path(path), SIZE_LIMIT) or b"", path)


def _warnings(project: Project, relative: str) -> Iterator[str]:
    for name in (relative, SETTINGS_FILE, ".gitattributes"):
        if ask.ignores(project.checkout, name):
            yield f"Git ignores {name}, so teammates get it only if you add it with `git add --force`."
