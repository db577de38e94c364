"""What is wrong with a project's memory or our store, found without changing either."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from session_close.agents import claude_paths
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import count
from session_close.close.extractors import table
from session_close.context import Context
from session_close.deliver import lines
from session_close.git import ask, merge_driver
from session_close.markdown import catalog
from session_close.memory import moved_lines, reading
from session_close.memory.topics import ProjectFile
from session_close.model.project import Project
from session_close.projects import settings
from session_close.review.approval import Review
from session_close.review.preview import over_budget


class Diagnosis(Struct, frozen=True):
    store: str
    extractor: str
    extractor_by_agent: dict[str, str]  # the exceptions
    project: str
    root: str
    memory_file: str
    shared_file: str  # empty if the project is not shared
    merge_driver: bool  # git has one for the shared file
    waiting: int  # proposals
    waiting_notes: int
    open_sessions: int
    problems: list[str]


def diagnose(context: Context, project: Project) -> Diagnosis:
    """Run every check. One that fails is itself a problem, and stops no other."""
    store = context.store
    problems: list[str] = []
    for check in (_settings, _memory, _merges, _cloud_memory, _index, _identity, _store):
        try:
            problems.extend(check(context, project))
        except SessionCloseError as error:
            problems.append(str(error))
    waiting_notes = 0
    with contextlib.suppress(SessionCloseError):  # `_memory` has said why
        waiting_notes = lines.read(context, project).waiting_notes
    return Diagnosis(
        store=str(store.home),
        extractor=table.choose(store.config.extractor).name,
        extractor_by_agent=table.choices_by_agent(store.config.extractor),
        project=project.name,
        root=project.root,
        memory_file=project.memory_file,
        shared_file=project.shared_file,
        merge_driver=bool(project.shared_file and merge_driver.registered(project.checkout)),
        waiting=len(Review(context).waiting_in(project)),
        waiting_notes=waiting_notes,
        open_sessions=store.sessions.count_open(project.key),
        problems=problems,
    )


def _settings(context: Context, project: Project) -> Iterator[str]:
    if project.why_off:
        yield settings.off_notice(project)
    yield from project.settings.problems
    refused = ask.why_refused(project.checkout)
    if refused:
        yield refused


def _memory(context: Context, project: Project) -> Iterator[str]:
    if not claude_paths.memory_enabled(Path(project.root)):
        yield "Claude Code's auto memory is off, so only the start hook gives it this memory."
    for path in reading.other_paths(context, project):
        try:
            yield from reading.document(context, project, path).conflict_warnings()
        except SessionCloseError as error:
            yield str(error)
    main = reading.document(context, project, project.memory_file)
    yield from main.conflict_warnings()
    yield from over_budget(main, context.config_for(project))


def _merges(context: Context, project: Project) -> Iterator[str]:
    documents = []
    for path in (project.memory_file, *reading.other_paths(context, project)):
        with contextlib.suppress(SessionCloseError):  # `_memory` has said why
            documents.append(reading.document(context, project, path))
    for stale in moved_lines.find(project, documents):
        yield f"{stale.document.path}, line {stale.item.line.start + 1}: {moved_lines.PROBLEM}."


def _cloud_memory(context: Context, project: Project) -> Iterator[str]:
    backups = claude_paths.cloud_backups(Path(project.memory_file))
    if backups:
        yield (
            f"Claude Code's cloud memory has set this project's memory aside in {backups}, where it is not read. "
            "Make this folder's memory local again in Claude Code's /memory, and remove that copy once it is back."
        )


def _index(context: Context, project: Project) -> Iterator[str]:
    """Check that MEMORY.md loads, lists the memory file, and links only to files that exist."""
    try:
        main = reading.document(context, project, project.memory_file)
    except SessionCloseError:
        return  # `_memory` has said why
    index_path = os.path.join(project.memory_dir, catalog.INDEX)
    index = reading.document(context, project, index_path)
    yield from catalog.warnings(index)

    has_index = ProjectFile(project, main.place).index_file is not None and main.path != index.path
    if main.data and has_index and not catalog.lists(index, main.name):
        yield f"{main.name} is not in the part of {catalog.INDEX} that loads; the next close adds its line."
    for link in catalog.links(index):
        if not os.path.exists(os.path.join(project.memory_dir, link.target)):
            yield f"{catalog.INDEX} links to {link.target}, which does not exist; see `session-close tidy`."


def _identity(context: Context, project: Project) -> Iterator[str]:
    """Check for a move, a reused path, and two paths that Claude Code gives one folder."""
    host_folder = claude_paths.memory_dir(Path(project.root))
    encoded_root = claude_paths.encode(project.root)
    for known in context.projects.known:
        if known.key == project.key:
            for root in known.roots:
                if root != project.root and not os.path.isdir(root):
                    yield f"{project.name} has moved from {root} to {project.root}."
        elif project.root in known.roots:
            yield f"Another repository stood at {project.root} before. Its memory is {known.memory_file}."
        else:
            alike = [root for root in known.roots if claude_paths.encode(root) == encoded_root]
            if alike:
                paths = f"{alike[0]} and {project.root}"
                yield f"Path collision: {paths} share the folder {host_folder}, though not a file."
    if Path(project.memory_dir) != host_folder:
        yield f"A session started here loads {host_folder}; move {project.memory_file} there to have it indexed."


def _store(context: Context, project: Project) -> Iterator[str]:
    if not ask.is_installed():
        yield "git was not found, so commits and branches cannot be checked."
    yield from context.store.problems()

    log = context.store.home / "hook.log"
    data = fs.read_bytes(log) or b""
    logged = data.decode("utf-8", "replace").splitlines()
    if logged:
        yield f"The hooks logged {count(len(logged), 'problem')} in {log}; the last: {logged[-1]}"
