"""The one function that makes both the text that is shown and the text that is written."""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from session_close import fs
from session_close.config import Config
from session_close.errors import SessionCloseError
from session_close.memory import catalog
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.memory.splice import skeleton, splice
from session_close.model.project import Project
from session_close.model.proposal import Change, FileEdit, Preview, Proposal
from session_close.redact import redact
from session_close.text import digest, one_line, printable

Files = Mapping[str, bytes | None]


def index_of(project: Project, file: str) -> str | None:
    """The index that should list a file; None for a file outside the memory folder."""
    path = PurePath(file)
    return str(path.with_name(catalog.INDEX)) if path.parent == PurePath(project.memory_dir) else None


def paths(proposal: Proposal) -> list[str]:
    """Every file that `preview` may need."""
    projects = {project.key: project for project in proposal.projects}
    needed: list[str | None] = []
    for change in proposal.changes:
        needed += [path for path, _ in change.deletes] or [change.file]
        needed.append(index_of(projects[change.project], change.file))
    return [path for path in dict.fromkeys(needed) if path]


def preview(files: Files, proposal: Proposal, config: Config, aliases: Mapping[str, str] | None = None) -> Preview:
    """`aliases` leads from a second name of a file, such as a link, to its first."""
    projects = {project.key: project for project in proposal.projects}
    folder = _Folder(files, aliases or {}, config)
    conflicts: dict[int, str] = {}
    by_file: dict[str, list[Change]] = {}
    for change in proposal.selected:
        if change.op != "delete":
            by_file.setdefault(change.file, []).append(change)
        elif any((data := files[path]) is not None and digest(data) != seen for path, seen in change.deletes):
            conflicts[change.n] = "the file was changed after the proposal was made"
        else:
            folder.result |= dict.fromkeys(path for path, _ in change.deletes)
            index = index_of(projects[change.project], change.file)
            if index and (unlinking := _unlinking(change, folder.document(index))):
                by_file.setdefault(index, []).extend(unlinking)

    edited = []
    for path, changes in by_file.items():
        if folder.result.get(folder.name(path), b"") is None:
            conflicts |= {change.n: "another selected change deletes this file" for change in changes}
            continue
        project = projects[changes[0].project]
        index = index_of(project, path)
        is_index = index is not None and folder.name(index) == folder.name(path)
        start = folder.data(path) or skeleton(project.name, frontmatter=bool(index) and not is_index)
        data, misfits = splice(Document(path, start, config.headings), changes, proposal.source.at)
        conflicts |= misfits
        if data != start:
            folder.result[folder.name(path)] = data
            edited.append((project, path, index, is_index))

    warnings: list[str] = []
    for project, path, index, is_index in edited:
        if not is_index:
            document = folder.document(path)
            warnings += over_budget(document, config)
            if index and not catalog.lists(listing := folder.document(index), document.name):
                entry = _entry(project, document)
                folder.result[folder.name(index)] = catalog.with_entry(listing, document.name, *entry)
    for index in dict.fromkeys(index for _, _, index, _ in edited if index):
        warnings += catalog.warnings(folder.document(index))
    edits = tuple(FileEdit(path, files[path], data) for path, data in folder.result.items() if data != files[path])
    if large := next((edit for edit in edits if len(edit.after or b"") > SIZE_LIMIT), None):
        raise SessionCloseError(f"{large.path} would be over the limit of {SIZE_LIMIT // fs.MB} MB.", "Split it.")
    return Preview(edits, conflicts, tuple(warnings))


class _Folder:
    """The files as the changes so far leave them."""

    def __init__(self, files: Files, aliases: Mapping[str, str], config: Config) -> None:
        self.files, self.aliases, self.config = files, aliases, config
        self.result: dict[str, bytes | None] = {}

    def name(self, path: str) -> str:
        return self.aliases.get(path, path)

    def data(self, path: str) -> bytes | None:
        return self.result.get(self.name(path), self.files[path])

    def document(self, path: str) -> Document:
        return Document(path, self.data(path), self.config.headings)


def over_budget(document: Document, config: Config) -> list[str]:
    lines, size = len(document.lines), len(document.data or b"")
    if config.within_budget(lines, size):
        return []
    return [
        f"{document.name} has {lines} lines and {size / 1024:.1f} KB, over the budget of {config.memory_lines} lines "
        f"or {config.memory_bytes / 1024:g} KB; `session-close tidy` looks for what can go."
    ]


def _unlinking(deletion: Change, index: Document) -> list[Change]:
    """A deleted file takes its line in the index with it, unless that line also leads to something else."""
    name, links = PurePath(deletion.file).name, catalog.links(index)
    shared = {link.item.id for link in links if link.target != name}
    own = {link.item.id: link.item for link in links if link.item.id not in shared}
    items = [item for item in own.values() if item.line.marker and item.line.stop == item.line.end]
    return [replace(deletion, op="retire", file=index.path, target=item.id, before=item.text) for item in items]


def _entry(project: Project, document: Document) -> tuple[str, str]:
    if document.path == project.memory_file:
        return project.name, "status, backlog, decisions and gotchas; read before working on it"
    title = document.field("name") or document.name.removesuffix(".md")
    return title, document.field("description") or f"notes on {project.name}"


def text_lines(edit: FileEdit) -> tuple[list[str], list[str]]:
    """An edit's lines before and after, safe to print. A secret that the user keeps in the file is not shown."""

    def split(data: bytes | None) -> list[str]:
        mark, encoding = fs.sniff(data or b"")
        text = (data or b"")[len(mark) :].decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
        return printable(redact(text)).removesuffix("\n").split("\n") if text else []

    return split(edit.before), split(edit.after)


def unified(edits: Sequence[FileEdit], context: int = 2) -> str:
    out: list[str] = []
    for edit in edits:
        old, new = ("/dev/null" if data is None else one_line(edit.path) for data in (edit.before, edit.after))
        before, after = text_lines(edit)
        out += difflib.unified_diff(before, after, old, new, n=context, lineterm="")
    return "".join(line + "\n" for line in out)
