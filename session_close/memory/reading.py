"""Reading a project's memory files and its instruction files from disk, and asking git who wrote the shared ones."""

import contextlib
import os
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import digest
from session_close.context import Context
from session_close.git import ask
from session_close.git.branches import Branches
from session_close.git.checkout import check_links, is_inside
from session_close.git.run import PATIENT
from session_close.git.snapshots import blame
from session_close.markdown.document import Document, read_document
from session_close.model import places, session
from session_close.model.project import Authorship, Project
from session_close.projects import settings
from session_close.projects.memory_file import markdown_in, topic_folders

_IN_REPOSITORY = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".claude/CLAUDE.md")
_MOST_RULE_FILES = 200
_IMPORT = r"(?<![\w@/])@((?:\\ |[\w./@+~\[\]-])+)"
# An imported manifest or source file is no instruction.
_TEXT_SUFFIXES = ("", ".md", ".mdx", ".mdc", ".markdown", ".rst", ".txt")


def instruction_paths(project: Project) -> list[str]:
    """List the project's instruction files, then the user's own. Each is listed once, and none that is memory."""
    candidates = []
    if project.checkout:
        checkout = Path(os.path.realpath(project.checkout))
        own = [checkout / name for name in _IN_REPOSITORY] + _rule_files(checkout / ".claude")
        # A cloned repository must not make us read other files through a link.
        candidates += [path for path in own if is_inside(path, checkout)]
    if project.host_dir:
        candidates += [Path(project.host_dir, "CLAUDE.md"), *_rule_files(Path(project.host_dir))]

    seen = {os.path.realpath(file) for file in project.main_files}
    paths = []
    for path in candidates:
        real_path = os.path.realpath(path)
        if real_path not in seen and os.path.isfile(path):
            seen.add(real_path)
            paths.append(str(path))
    return paths


def repository_instruction_paths(project: Project) -> list[str]:
    """List the instruction files in every folder of the checkout, and what they import. It walks the whole tree."""
    checkout = Path(project.checkout)
    nested = ask.files(checkout, [f"**/{name}" for name in (*_IN_REPOSITORY, ".claude/rules/**/*.md")], PATIENT)
    # Git lists no file that it ignores, as it usually does CLAUDE.local.md.
    waiting = [checkout / name for name in _IN_REPOSITORY] + _rule_files(checkout / ".claude")
    waiting += [checkout / name for name in sorted(nested)]
    by_real_path: dict[str, str] = {}
    for path in waiting:
        real_path = os.path.realpath(path)
        if real_path not in by_real_path and os.path.isfile(path) and is_inside(path, checkout):
            by_real_path[real_path] = str(path)
            waiting += imports(path)
    return list(by_real_path.values())


def imports(path: Path) -> list[Path]:
    """List the text files that a file names with `@path`. As for the agents, one in code or a comment is no import."""
    from markdown_it import MarkdownIt

    try:
        text = "".join(read_document(str(path), {}).lines)
    except SessionCloseError:
        return []
    names = []
    for block in MarkdownIt().parse(text):
        for token in block.children or []:
            if token.type == "text":
                names += [name.replace("\\ ", " ").rstrip(".") for name in re.findall(_IMPORT, token.content)]
    paths = [Path(os.path.realpath(path.parent / name)) for name in names]
    return [one for one in paths if one.suffix.lower() in _TEXT_SUFFIXES]


def _rule_files(folder: Path) -> list[Path]:
    try:
        return sorted((folder / "rules").rglob("*.md"))[:_MOST_RULE_FILES]
    except OSError:
        return []


class _Cached(msgspec.Struct):
    state: str  # the commit that was checked out, and a digest of the file
    lines: dict[int, Authorship]


def authors(context: Context, project: Project, document: Document) -> dict[str, Authorship]:
    """Find who committed each of a file's items, by item id. An item that is not committed yet is left out."""
    lines = _cached_blame(context, project, document)
    found = {}
    for item in document.items:
        numbers = range(item.line.start, item.line.end)
        own = [lines[number] for number in numbers if number in lines]
        if not own or len(own) < len(numbers):
            continue
        latest = max(own, key=lambda line: line.at)
        # A date from a wrong clock would outrank every real session.
        if session.is_future(latest.at, context.now()):
            latest = latest._replace(at=0.0)
        found[item.id] = latest
    return found


def _cached_blame(context: Context, project: Project, document: Document) -> dict[int, Authorship]:
    """Blaming takes longer the older the repository is, so it is done once for each commit and content."""
    head = ask.commit(project.checkout)
    state = f"{head} {digest(document.data or b'')}"
    key = f"blame {project.key} {digest(document.path, size=8)}"
    cached = context.store.cached(key, _Cached)
    if cached and cached.state == state:
        return cached.lines

    lines = blame(Path(document.path))
    has_uncommitted_items = any(item.line.start not in lines for item in document.items)
    if has_uncommitted_items and document.path != project.shared_file:
        lines = blame(Path(document.path), moved_from=Path(project.shared_file)) | lines
    # Reading must not make a store where there is none.
    if lines and context.store.database.path.exists():
        context.store.keep_cached(key, _Cached(state, lines))
    return lines


def no_project(context: Context) -> Project:
    """Make the stand-in for a project where only the personal file is wanted. It is never registered."""
    return context.projects.by_name_only("every project")


def document(context: Context, project: Project, path: str) -> Document:
    check_links(project, path)
    return read_document(path, project.headings_for(path, context.config.headings), places.place_of(project, path))


def other_paths(context: Context, project: Project) -> list[str]:
    """List the project's files besides its memory file, without other projects' files and without second names."""
    taken = context.projects.claimed_by_others(project)
    in_topic_folders = filter(_is_topic, markdown_in(topic_folders(project)))
    in_folder = markdown_in([project.memory_dir, project.cloned_dir])
    by_real_path = {}
    for path in (project.shared_file, *in_folder, *project.earlier_files, *in_topic_folders, project.personal_file):
        if path not in taken and os.path.isfile(path):
            by_real_path[os.path.realpath(path)] = path
    by_real_path.pop(os.path.realpath(project.memory_file), None)
    return list(by_real_path.values())


def _is_topic(path: str) -> bool:
    """Tell a topic from the other documents that its folder can hold, as docs/ does beside docs.md."""
    if os.path.islink(path):
        return False
    try:
        return read_document(path, {}).field("type") == "project"
    except SessionCloseError:
        return "type: project" in fs.readable(fs.peek(Path(path)))  # so that it is reported


def instructions(context: Context, project: Project) -> list[Document]:
    documents = default_branch_copies(context, project, branches_to_copy_from(project))
    for path in instruction_paths(project):
        with contextlib.suppress(SessionCloseError):
            documents.append(document(context, project, path))
    return documents


def branches_to_copy_from(project: Project) -> Branches | None:
    """List the branches of a checkout that lacks a shared file, since the default one may have it."""
    return Branches(project.checkout) if project.git_config and not os.path.isfile(project.shared_file) else None


def default_branch_copies(context: Context, project: Project, branches: Branches | None) -> list[Document]:
    """Read the shared files as the default branch has them. They are never edited."""
    documents = []
    for ref in branches.mainline if branches else ():
        team = settings.committed(project.checkout, ref)
        relative = project.settings.shared_file or team.shared_file
        for name, data in ask.committed_files(project.checkout, ref, relative).items() if relative else ():
            path = os.path.join(project.checkout, name)
            headings = replace(project, settings=team).headings_for(path, context.config.headings)
            with contextlib.suppress(SessionCloseError):
                copy = Document(path, data, headings, places.place_of(project, path))
                if name == relative or copy.field("type") == "project":
                    documents.append(copy)
        if documents:
            break
    return documents


def documents(context: Context, project: Project, *, for_telling: bool) -> tuple[list[Document], list[str]]:
    """Read a project's files, and say why some cannot be read. That is an error only if new lines would go there."""
    found = []
    unreadable = []
    for path in (project.memory_file, *other_paths(context, project)):
        try:
            found.append(document(context, project, path))
        except SessionCloseError as error:
            if not for_telling and path in (project.memory_file, project.shared_file):
                raise
            unreadable.append(str(error))
            if path == project.memory_file:
                found.append(Document(path, None, {}, places.place_of(project, path)))
    return found, unreadable
