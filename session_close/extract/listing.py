"""A project's part of the brief: its memory with item ids, its repeated errors, and git's facts."""

from collections.abc import Iterator
from typing import Any

from session_close.config import Config
from session_close.memory.document import Document, Item
from session_close.reconcile import disputes, status
from session_close.reconcile.errors import RepeatedError
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import DAY, age, count, shorten

_MOST_FILES_NAMED = 30
_DESCRIPTION_CHARACTERS = 90
_HALF_FULL = 'The file is past half its budget: give a "topic" to a new line that matters in one feature only.'


def project_lines(memory: ProjectMemory, config: Config, now: float) -> Iterator[str]:
    project = memory.project
    config = config.with_settings(project.settings)
    yield f"# Project {project.name}\n"
    yield f"Root: {project.root} ({'; '.join(project.reasons)})"
    yield f"Memory: {project.memory_file} ({size(memory.main, config)})"
    if project.shared_file:
        yield f"Shared with the team: {project.shared_file} ({size(memory.lasting, config)})"
        yield 'Lasting lines go there and are committed, unless their "scope" is "private". Status is never shared.'
    if _is_half_full(memory.lasting, config) and not project.chosen:
        yield _HALF_FULL
    if config.language:
        yield f"Write its claims in this language: {config.language}"
    if memory.instructions:
        names = dict.fromkeys(document.name for document in memory.instructions[:_MOST_FILES_NAMED])
        yield f"Instruction files, which are not to be repeated: {', '.join(names)}"
    yield from item_lines(memory, now)
    yield from _unlisted_files(memory)
    if memory.told_rules:
        yield "\n## Rules that this session was given"
        for rule in memory.told_rules:
            yield f"- {shorten(rule, _DESCRIPTION_CHARACTERS)}"
    if memory.repeated_errors:
        yield "\n## Repeated errors"
        for error in memory.repeated_errors:
            yield _repeated_error(error)
    yield "\n## Git"
    yield from memory.git.lines() or ["No repository or no commits here."]


def item_lines(memory: ProjectMemory, now: float) -> Iterator[str]:
    """List the items under their files and headings, each with its id if a close may change it."""
    heading = None
    for document, item in memory.items:
        if _is_unlisted(memory, item):
            continue
        editable = memory.editable(document)
        if heading != (document.path, item.section.name):
            heading = (document.path, item.section.name)
            yield f"\n## {_file_label(memory, document)}{item.section.name}"
        label = f"[{item.id}]" if editable else "-"
        indent = "  " * item.line.depth
        line = f"{indent}{label} {item.text}"
        remarks = _remarks(memory, item, now)
        if remarks:
            line += f"  ({', '.join(remarks)})"
        yield line


def project_data(memory: ProjectMemory, config: Config, now: float) -> dict[str, Any]:
    project = memory.project
    return {
        **project.data(),
        "git": memory.git.lines(),
        "language": config.with_settings(project.settings).language,
        "items": [_item_data(memory, document, item, now) for document, item in memory.items],
        "delivered_rules": list(memory.told_rules),
        "repeats": [_repeated_error_data(error) for error in memory.repeated_errors],
    }


def size(main: Document, config: Config) -> str:
    if main.data is None:
        return "new"
    return f"{len(main.lines)} of {config.memory_lines} lines, {len(main.data)} of {config.memory_bytes} bytes"


def _is_half_full(main: Document, config: Config) -> bool:
    return not config.within_budget(2 * len(main.lines), 2 * len(main.data or b""))


def _is_unlisted(memory: ProjectMemory, item: Item) -> bool:
    return item.id in memory.unrelated and not memory.dispute_of(item)


def _file_label(memory: ProjectMemory, document: Document) -> str:
    if document is memory.main:
        return ""
    if memory.is_shared(document):
        return f"{document.name} (shared): "
    if memory.editable(document):
        return f"{document.name}: "
    return f"{document.name} (read-only): "


def _remarks(memory: ProjectMemory, item: Item, now: float) -> list[str]:
    stated_at = memory.time_of(item)
    remarks = [age(stated_at, now)] if stated_at else []
    if item.is_finished:
        remarks.append("done")
    if status.from_git(item):
        remarks.append("from git; needs no verdict")
    dispute = memory.dispute_of(item)
    if dispute:
        remarks.append(disputes.mark(dispute))
    remarks += [f"gone: {fix.evidence.quote}" for fix in memory.fixes if fix.target == item.id]
    return remarks


def _unlisted_files(memory: ProjectMemory) -> Iterator[str]:
    """Name the files that have lines on which this session does not touch."""
    lines = []
    for document in memory.others:
        unlisted = sum(_is_unlisted(memory, item) for item in document.items)
        if unlisted:
            description = shorten(document.field("description"), _DESCRIPTION_CHARACTERS)
            lines.append(f"- {document.name} ({count(unlisted, 'line')}) {description}".rstrip())
    if not lines:
        return
    yield "\n## Not listed, since this session names nothing of theirs"
    yield from lines[:_MOST_FILES_NAMED]
    if len(lines) > _MOST_FILES_NAMED:
        yield f"- and {count(len(lines) - _MOST_FILES_NAMED, 'more file')}"


def _repeated_error(error: RepeatedError) -> str:
    failure = error.failure
    line = f"- {failure.line}\n  From `{failure.command}`; also in {count(error.earlier_sessions, 'earlier session')}."
    if failure.worked:
        line += f" What worked afterwards: `{failure.worked}`"
    return line


def _repeated_error_data(error: RepeatedError) -> dict[str, Any]:
    failure = error.failure
    return {
        "error": failure.line,
        "command": failure.command,
        "worked": failure.worked,
        "earlier_sessions": error.earlier_sessions,
    }


def _item_data(memory: ProjectMemory, document: Document, item: Item, now: float) -> dict[str, Any]:
    stated_at = memory.time_of(item)
    age_days = None
    if stated_at:
        age_days = max(0, int((now - stated_at) // DAY))
    return {
        "id": item.id,
        "section": item.section.name,
        "role": item.section.role,
        "text": item.text,
        "file": document.path,
        "done": item.done,
        "disputed": memory.dispute_of(item) is not None,
        "editable": memory.editable(document),
        "age_days": age_days,
    }
