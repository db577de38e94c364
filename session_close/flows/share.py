"""`share`: a proposal that sets a repository up for a shared file, and moves the lasting lines into it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close import fs
from session_close.config import SETTINGS_FILE
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows import memory_files
from session_close.flows.close import index, present
from session_close.git import checkout, cloned, merge_driver
from session_close.git.run import run_git
from session_close.memory import plain_text
from session_close.memory.document import SIZE_LIMIT
from session_close.model import places
from session_close.model.project import Project
from session_close.model.proposal import Change, Proposal
from session_close.projects import settings
from session_close.projects.memory_file import with_shared_file
from session_close.reconcile import sharing
from session_close.reconcile.project_memory import ProjectMemory

DEFAULT_FILE = "docs/project-memory.md"


def share(context: Context, file: str, program: Sequence[str]) -> Proposal:
    """Propose what is still missing for sharing. Nothing is saved. `program` is how git can start us."""
    found = context.project()
    _check_project(found)
    relative = _shared_file(context, found, file)
    project = with_shared_file(found, relative)
    memory = memory_files.read_memory(context, project, context.store.journal.writes())

    changes = list(_set_up(memory, relative, program))
    moves = sharing.lasting_lines(memory)
    if found.shared_file:
        # Where sharing has begun, a line may well be in the private file on purpose.
        changes += [replace(move, selected=False) for move in moves.changes if not memory.history.settled(move)]
    else:
        changes += moves.changes
    if project.shared_file in found.own_files:
        changes += sharing.status_lines(memory)

    proposal = present.of_command(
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
    repository = checkout.find(Path(project.checkout))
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
        yield _addition(project, path, "Where lasting lines go", f'shared_file = "{relative}"')

    path = _settings_path(project, ".gitattributes")
    data = fs.read_bytes(Path(path), SIZE_LIMIT)
    missing = [line for line in merge_driver.attributes(relative) if not plain_text.holds(data, path, line)]
    if missing:
        yield _addition(project, path, "Merge by item", "\n".join(missing))

    if not merge_driver.is_in(_text(project.git_config)):
        yield _addition(project, project.git_config, "Merge driver, in this clone", merge_driver.section(program))

    # It is made even if it gets no line yet, so that two teammates do not each start their own.
    if memory.lasting.data is None:
        yield _addition(project, project.shared_file, "The shared file", "# Project memory")

    path = os.path.join(project.checkout, "AGENTS.md")
    can_point = path != project.shared_file and cloned.is_inside(Path(path), Path(project.checkout))
    if can_point and relative not in _text(path):
        line = f"Read `{relative}` before you start: it holds this project's rules, backlog, decisions and gotchas."
        pointer = _addition(project, path, "For teammates without session-close", line)
        if not memory.history.settled(pointer):
            yield replace(pointer, selected=False)


def _settings_path(project: Project, name: str) -> str:
    path = os.path.join(project.checkout, name)
    if os.path.islink(path):
        raise SessionCloseError(f"{path} is a link.", "Replace it with a plain file.")
    return path


def _addition(project: Project, path: str, purpose: str, text: str) -> Change:
    place = places.place_of(project, path)
    return Change(project=project.key, file=place, section=purpose, op="add", after=text, origin="setup")


def _text(path: str) -> str:
    return fs.decode(fs.read_bytes(Path(path), SIZE_LIMIT) or b"", path)


def _warnings(project: Project, relative: str) -> Iterator[str]:
    for name in (relative, SETTINGS_FILE, ".gitattributes"):
        if run_git(project.checkout, "check-ignore", "--quiet", "--", name).ok:
            yield f"Git ignores {name}, so teammates get it only if you add it with `git add --force`."
