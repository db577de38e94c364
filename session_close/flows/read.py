"""READ: a project's memory file and its neighbours, from disk."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Write
from session_close.reconcile.project_memory import ProjectMemory
from session_close.reconcile.write_history import WriteHistory
from session_close.sources.locate import Locator
from session_close.store.root import Store

_NO_GIT = GitFacts()


def document(store: Store, path: str) -> Document:
    return Document(path, fs.read_bytes(Path(path), SIZE_LIMIT), store.config.headings)


def neighbours(locator: Locator, project: Project) -> list[str]:
    """The other markdown files in the memory folder, without other projects' files and without second names."""
    taken = locator.claimed_by_others(project)
    paths = (os.path.join(project.memory_dir, name) for name in fs.names_in(Path(project.memory_dir), ".md"))
    real = {os.path.realpath(path): path for path in paths if path not in taken and os.path.isfile(path)}
    real.pop(os.path.realpath(project.memory_file), None)
    return list(real.values())


def memory(locator: Locator, project: Project, writes: Sequence[Write], git: GitFacts = _NO_GIT) -> ProjectMemory:
    store = locator.store
    others = []
    for path in neighbours(locator, project):
        # A neighbour only serves to avoid duplicates, so one that cannot be read stops nothing. `doctor` names it.
        with contextlib.suppress(SessionCloseError):
            others.append(document(store, path))
    history = WriteHistory(project.key, writes, store.proposals.rejections(project.key))
    return ProjectMemory(project, document(store, project.memory_file), others, history, git)
