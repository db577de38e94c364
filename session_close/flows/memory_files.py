"""Reading a project's set of memory files from disk."""

import contextlib
import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from session_close import fs
from session_close.context import Context
from session_close.errors import SessionCloseError
from session_close.flows.authors import authors
from session_close.git import cloned
from session_close.git.branches import Branches, committed_files
from session_close.memory.document import Document
from session_close.model import places
from session_close.model.project import GitFacts, Project
from session_close.model.write import Write
from session_close.projects import settings
from session_close.reconcile.project_memory import ProjectMemory
from session_close.reconcile.write_history import WriteHistory
from session_close.sources.instruction_files import instruction_paths
from session_close.store.memory_file import read_document

_NO_GIT = GitFacts()


def no_project(context: Context) -> Project:
    """Make the stand-in for a project where only the personal file is wanted. It is never registered."""
    return context.projects.by_name_only("every project")


def document(context: Context, project: Project, path: str) -> Document:
    cloned.check_links(project, path)
    return read_document(path, project.headings_for(path, context.config.headings), places.place_of(project, path))


def other_paths(context: Context, project: Project) -> list[str]:
    """List the project's files besides its memory file, without other projects' files and without second names."""
    folders = filter(None, (project.memory_dir, project.cloned_dir))
    in_folder = [os.path.join(folder, name) for folder in folders for name in fs.names_in(Path(folder), ".md")]
    taken = context.projects.claimed_by_others(project)
    by_real_path = {}
    in_topic_folders = _in_topic_folders(project)
    for path in (project.shared_file, *in_folder, *project.earlier_files, *in_topic_folders, project.personal_file):
        if path not in taken and os.path.isfile(path):
            by_real_path[os.path.realpath(path)] = path
    by_real_path.pop(os.path.realpath(project.memory_file), None)
    return list(by_real_path.values())


def _in_topic_folders(project: Project) -> list[str]:
    """List the topic files of a memory file that is not in the memory folder. They lie in a folder of its name."""
    paths = []
    for file in project.main_files:
        folder = Path(os.path.splitext(file)[0])
        for name in fs.names_in(folder, ".md"):
            # The folder can hold other documents too, as docs/ does beside docs.md.
            with contextlib.suppress(SessionCloseError):
                if (
                    not (folder / name).is_symlink()
                    and read_document(str(folder / name), {}).field("type") == "project"
                ):
                    paths.append(str(folder / name))
    return paths


def read_instructions(context: Context, project: Project) -> list[Document]:
    documents = default_branch_copies(context, project)
    for path in instruction_paths(project):
        with contextlib.suppress(SessionCloseError):
            documents.append(document(context, project, path))
    return documents


def default_branch_copies(context: Context, project: Project) -> list[Document]:
    """Read the shared files as the default branch has them, for a checkout that lacks them. They are never edited."""
    if not project.git_config or os.path.isfile(project.shared_file):
        return []
    documents = []
    for ref in Branches(project.checkout).mainline:
        team = settings.committed(project.checkout, ref)
        relative = project.settings.shared_file or team.shared_file
        for name, data in committed_files(project.checkout, ref, relative).items() if relative else ():
            path = os.path.join(project.checkout, name)
            headings = replace(project, settings=team).headings_for(path, context.config.headings)
            with contextlib.suppress(SessionCloseError):
                copy = Document(path, data, headings, places.place_of(project, path))
                if name == relative or copy.field("type") == "project":
                    documents.append(copy)
        if documents:
            break
    return documents


def read_memory(
    context: Context, project: Project, writes: Sequence[Write], git: GitFacts = _NO_GIT, *, for_telling: bool = False
) -> ProjectMemory:
    """Read a project's files. One that cannot be read is noted, and is an error only if new lines would go there."""
    documents = []
    unreadable = []
    for path in (project.memory_file, *other_paths(context, project)):
        try:
            documents.append(document(context, project, path))
        except SessionCloseError as error:
            if not for_telling and path in (project.memory_file, project.shared_file):
                raise
            unreadable.append(str(error))
            if path == project.memory_file:
                documents.append(Document(path, None, {}, places.place_of(project, path)))
    main, *others = documents
    history = WriteHistory(project.key, writes, context.store.proposals.rejections(project.key), context.now())
    memory = ProjectMemory(project, main, others, history, git)
    memory.unreadable = unreadable
    memory.may_be_committed = cache(lambda path: bool(project.root) and cloned.may_be_committed(project, path))
    memory.find_authors = partial(authors, context, project)
    memory.disputes = context.store.disputes.get(memory.line_key(one.place, item.text) for one, item in memory.items)
    return memory
