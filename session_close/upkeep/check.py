"""`check`: what is wrong with memory and instruction files, as far as git can prove. It writes nothing."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from session_close.base.config import Config
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import count
from session_close.context import Context
from session_close.git import checkout
from session_close.git.checkout import Checkout
from session_close.markdown.document import Document, read_document
from session_close.markdown.sections import Headings
from session_close.memory import gone, moved_lines, reading
from session_close.memory.history import WriteHistory
from session_close.memory.reading import instruction_paths, repository_instruction_paths
from session_close.model.project import Project
from session_close.review.preview import over_budget

_SECONDS = 120
_MEMORY_ROLES = {"status", "backlog", "decisions", "gotchas"}
_SHALLOW = (
    "This clone is shallow, so `gone` sees only what was removed within the commits that it has. "
    "`git fetch --unshallow` gets the rest."
)
_PARTIAL = (
    "This is a partial clone (blobless or treeless), and `check` never fetches, so `gone` is blind wherever it needs "
    "an old version of a file. Run it in a clone that was made without `--filter`."
)


class Finding(Struct, frozen=True):
    file: str
    line: int
    kind: Literal["conflict", "budget", "gone"]
    text: str
    detail: str


class Checked(Struct, frozen=True):
    files: list[str]
    findings: list[Finding]
    notes: list[str]  # what could not be checked


def check(context: Context, named_files: Sequence[str]) -> Checked:
    """Check the named files, or else the memory and instruction files of the working folder's project."""
    here = context.project()
    notes: list[str] = []
    instructions = repository_instruction_paths(here)
    own_paths = _default_paths(context, here, instructions)
    paths = [os.path.abspath(context.path(name)) for name in named_files] or own_paths
    by_checkout: dict[str, list[str]] = {}
    for path in dict.fromkeys(paths):
        # A memory file may lie in another repository, such as one of dotfiles, and is still about this project.
        repository = None if path in own_paths else checkout.find(Path(path).parent)
        folder = str(repository.top) if repository else here.checkout
        by_checkout.setdefault(folder, []).append(path)

    findings: list[Finding] = []
    unread = []
    for folder, paths_in_checkout in by_checkout.items():
        project = here if folder == here.checkout else context.projects.at(folder)
        config = context.config_for(project)
        documents = []
        for path in paths_in_checkout:
            try:
                documents.append(_read(path, project.headings_for(path, config.headings)))
            except SessionCloseError as error:
                # One odd file deep in the tree must not keep the others from being checked.
                if named_files or path not in instructions:
                    raise
                unread.append(path)
                notes.append(f"Not checked: {error.message}")
        for document in documents:
            findings += _conflicts(document)
            is_main_file = document.path in (project.memory_file, project.shared_file)
            if is_main_file or _looks_like_a_memory_file(document, project, instructions):
                findings += _over_budget(document, config)
        findings += _gone(context, project, documents, notes)
        for document, item, *_ in moved_lines.find(project, documents):
            findings.append(Finding(document.path, item.line.start + 1, "conflict", item.text, moved_lines.PROBLEM))
    findings.sort(key=lambda finding: (paths.index(finding.file), finding.line))
    return Checked([path for path in dict.fromkeys(paths) if path not in unread], findings, notes)


def _default_paths(context: Context, project: Project, instructions: list[str]) -> list[str]:
    """List a project's files. The user's own instructions and personal lines are about no one repository."""
    by_real_path: dict[str, str] = {}
    for path in (project.memory_file, *reading.other_paths(context, project), *instructions):
        if path != project.personal_file and os.path.isfile(path):
            by_real_path.setdefault(os.path.realpath(path), path)
    return list(by_real_path.values())


def _read(path: str, headings: Headings) -> Document:
    document = read_document(path, headings)
    if document.data is None:
        raise NotFoundError(f"There is no file {path}.", "Name markdown files, or none to check the project's.")
    return document


def _conflicts(document: Document) -> list[Finding]:
    findings = []
    for span in document.conflicts:
        detail = f"a merge conflict is unresolved from here to line {span.stop}"
        text = gone.text_at(document, span.start)
        findings.append(Finding(document.path, span.start + 1, "conflict", text, detail))
    return findings


def _over_budget(document: Document, config: Config) -> list[Finding]:
    first_line = gone.text_at(document, 0) if document.lines else ""
    return [Finding(document.path, 1, "budget", first_line, detail) for detail in over_budget(document, config)]


def _looks_like_a_memory_file(document: Document, project: Project, instructions: list[str]) -> bool:
    """Whether a file has the sections of a project's memory. Where there is no store, nothing else says so."""
    is_instruction = document.path in (*instructions, *instruction_paths(project))
    if is_instruction or Path(document.path).is_relative_to(project.memory_dir):
        return False
    roles = {section.role for section in document.sections} & _MEMORY_ROLES
    # A topic file, which has no budget, never has Status or the open backlog.
    return len(roles) > 1 and bool(roles & {"status", "backlog"})


def _gone(context: Context, project: Project, documents: list[Document], notes: list[str]) -> list[Finding]:
    """Find what is gone, and add to `notes` what stood in the way."""
    repository = checkout.of(project)
    if repository is None:
        notes.append(f"{project.checkout} is in no git repository, so nothing can be shown to be gone.")
        return []
    mentions = [mention for document in documents for mention in gone.all_mentions(document, project.checkout)]
    result = gone.search(project.checkout, mentions, _SECONDS, project.key, _history(context, project, notes))
    notes += _limits(repository, result)
    return [
        Finding(one.mention.document.path, one.mention.line + 1, "gone", one.mention.text, str(one))
        for one in result.found
    ]


def _history(context: Context, project: Project, notes: list[str]) -> WriteHistory | None:
    try:
        context.store.check_format()
        return WriteHistory(project.key, context.store.journal.writes(), (), context.now())
    except SessionCloseError as error:
        notes.append(f"The journal was not read. {error.message}")
        return None


def _limits(repository: Checkout, result: gone.Search) -> list[str]:
    notes = []
    if repository.is_shallow():
        notes.append(_SHALLOW)
    if any(repository.common.glob("objects/pack/*.promisor")):
        notes.append(_PARTIAL)
    if result.undated:
        notes.append(f"Not judged, since neither the journal nor git knows their age: {count(result.undated, 'line')}.")
    if result.problem:
        notes.append(f"The search for what is gone did not finish: {result.problem}.")
    return notes
