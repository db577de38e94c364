"""The brief's part on one project: its numbered memory, what to recheck, what recurs, and git."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from session_close.agents.failures import RepeatedError
from session_close.base.config import Config
from session_close.base.text import DAY, age, count, iso_date, shorten
from session_close.close.recheck import Recheck
from session_close.markdown.document import Document, Item
from session_close.memory import project_memory, status
from session_close.memory.project_memory import Fact, ProjectMemory
from session_close.merging import known_errors
from session_close.store.records import Record

_MOST_FILES_NAMED = 30
_DESCRIPTION_CHARACTERS = 90
_COMMIT_CHARACTERS = 400
_OLD = 30 * DAY
_HALF_FULL = 'The file is past half its budget: give a "topic" to a new line that matters in one feature only.'
_ABOUT_NOTES = (
    "These join the proposal by themselves, so do not repeat one. To word one better, send an event with its quote. "
    'If it is wrong or does not last, send {"op": "retire", "target": "<its id>"}.'
)


class Briefing(Struct):
    """What a model is told of a project besides its memory."""

    unlisted: set[str] = set()  # the ids of the items that are only counted
    remarks: dict[str, str] = {}  # by item id
    rechecks: list[Recheck] = []
    requests: list[tuple[str, int]] = []  # of earlier sessions, each with their number
    handoff: Record | None = None
    told_rules: list[str] = []  # that a hook gave the session


def project_lines(memory: ProjectMemory, about: Briefing, config: Config, now: float) -> Iterator[str]:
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
    if memory.instructions():
        names = dict.fromkeys(document.name for document in memory.instructions()[:_MOST_FILES_NAMED])
        yield f"Instruction files, which are not to be repeated: {', '.join(names)}"
    yield from item_lines(memory, now, about)

    notes = [f'[{one.id}] {one.event.claim} — "{one.event.quote}"' for one in memory.notes if one.event]
    parts = {
        "Not listed, since this session names nothing of theirs": _unlisted_files(memory, about),
        f"Notes that wait\n{_ABOUT_NOTES}": notes,
        "Recheck": [f"[{one.item_id}] {one.reason}" for one in about.rechecks],
        "Repeated errors": [_repeated_error(memory, error) for error in memory.earlier.repeated],
        "Asked lately, in earlier sessions": [f"- {text}" + f" (×{n})" * (n > 1) for text, n in about.requests],
        "Last handoff on this branch": _handoff(about.handoff) if about.handoff else [],
        "Git": memory.git.lines(_COMMIT_CHARACTERS) or ["No repository or no commits here."],
    }
    for title, lines in parts.items():
        if lines:
            yield from (f"\n## {title}", *lines)


def item_lines(memory: ProjectMemory, now: float, about: Briefing | None = None) -> Iterator[str]:
    """List the items under their files and headings, each with its id."""
    about = about or Briefing()
    heading = None
    for document, item in memory.by_id.values():
        if _is_unlisted(memory, about, item):
            continue
        if heading != (document.path, item.section.name):
            heading = (document.path, item.section.name)
            yield f"\n## {_file_label(memory, document)}{item.section.name}".removesuffix(": ")
        indent = "  " * item.line.depth
        line = f"{indent}[{item.id}] {item.text}"
        remarks = _remarks(memory, about, item, now)
        if remarks:
            line += f"  ({', '.join(remarks)})"
        yield line


def project_data(memory: ProjectMemory, about: Briefing, config: Config, now: float) -> dict[str, Any]:
    project = memory.project
    return {
        **project.data(),
        "git": memory.git.lines(),
        "language": config.with_settings(project.settings).language,
        "items": [_item_data(memory, document, item, now) for document, item in memory.items],
        "notes": [
            {"id": one.id, "claim": one.event.claim, "quote": one.event.quote} for one in memory.notes if one.event
        ],
        "delivered_rules": about.told_rules,
        "repeats": [_repeated_error_data(memory, error) for error in memory.earlier.repeated],
        "recheck": [{"id": one.item_id, "reason": one.reason} for one in about.rechecks],
        "requests": [{"text": text, "sessions": sessions} for text, sessions in about.requests],
        "last_handoff": _handoff(about.handoff) if about.handoff else [],
    }


def size(main: Document, config: Config) -> str:
    if main.data is None:
        return "new"
    return f"{len(main.lines)} of {config.memory_lines} lines, {len(main.data)} of {config.memory_bytes} bytes"


def _is_half_full(main: Document, config: Config) -> bool:
    return not config.within_budget(2 * len(main.lines), 2 * len(main.data or b""))


def _is_unlisted(memory: ProjectMemory, about: Briefing, item: Item) -> bool:
    return item.id in about.unlisted and not memory.dispute_of(item)


def _file_label(memory: ProjectMemory, document: Document) -> str:
    if document is memory.main:
        return ""
    if memory.is_shared(document):
        return f"{document.name} (shared): "
    return f"{document.name}: "


def _remarks(memory: ProjectMemory, about: Briefing, item: Item, now: float) -> list[str]:
    stated_at = memory.time_of(item)
    age_matters = item.section.role in ("status", "backlog") or now - stated_at > _OLD
    remarks = [age(stated_at, now)] if stated_at and age_matters else []
    if label := memory.by_id[item.id].label:
        remarks.append(f'listed under "{label}"')
    if item.is_finished:
        remarks.append("done; retire it unless it holds a lasting fact" if memory.is_our_finished(item) else "done")
    if status.from_git(item):
        remarks.append("from git; needs no verdict")
    elif item.id in about.remarks:
        remarks.append(about.remarks[item.id])
    elif branch := status.written_on(item, memory):
        remarks.append(f"written on {branch}" + ", which has merged" * (branch in memory.merges))
    if item.section.role == "rules" and any(item.text in rule for rule in about.told_rules):
        remarks.append("given to this session")
    dispute = memory.dispute_of(item)
    if dispute:
        remarks.append(project_memory.dispute_mark(dispute))
    remarks += [f"gone: {fix.evidence.quote}" for fix in memory.fixes if fix.target == item.id]
    return remarks


def _unlisted_files(memory: ProjectMemory, about: Briefing) -> list[str]:
    lines = []
    for document in memory.others:
        unlisted = sum(_is_unlisted(memory, about, item) for item in document.items)
        if unlisted:
            description = shorten(document.field("description"), _DESCRIPTION_CHARACTERS)
            lines.append(f"- {document.name} ({count(unlisted, 'line')}) {description}".rstrip())
    if len(lines) > _MOST_FILES_NAMED:
        lines[_MOST_FILES_NAMED:] = [f"- and {count(len(lines) - _MOST_FILES_NAMED, 'more file')}"]
    return lines


def _handoff(record: Record) -> list[str]:
    handoff = record.handoff
    lines = [f"{iso_date(record.at)}: {handoff.last_task}", *(f"Open: {line}" for line in handoff.open_threads)]
    return lines + [f"Next: {handoff.next_action}"] * bool(handoff.next_action)


def _repeated_error(memory: ProjectMemory, error: RepeatedError) -> str:
    failure = error.failure
    text = "- " + "\n  ".join(failure.lines.values())
    text += f"\n  From `{failure.command}`; also in {count(error.sessions, 'earlier session')}."
    if failure.worked:
        text += f" What got past it: `{failure.worked}`"
    if known := known_errors.line_on(memory, failure):
        text += f"\n  Memory already covers this: [{known.id}]"
    if cause := known_errors.instruction_behind(memory, failure):
        text += f"\n  An instruction file asks for the failing command. {cause}"
    return text


def _repeated_error_data(memory: ProjectMemory, error: RepeatedError) -> dict[str, Any]:
    failure = error.failure
    known = known_errors.line_on(memory, failure)
    return {
        "error": "\n".join(failure.lines.values()),
        "command": failure.command,
        "worked": failure.worked,
        "earlier_sessions": error.sessions,
        "covered_by": known.id if known else None,
        "instruction": known_errors.instruction_behind(memory, failure) or None,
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
        "label": Fact(document, item).label,
        "file": document.path,
        "done": item.done,
        "disputed": memory.dispute_of(item) is not None,
        "editable": not document.is_generated(item),
        "age_days": age_days,
    }
