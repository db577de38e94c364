"""All that an extractor needs, in pages: the rubric, the numbered conversation, and each project's memory."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from session_close.agents.failures import RepeatedError
from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.base.text import DAY, age, count, iso_date, printable, shorten
from session_close.close.extractors.rubric import RUBRIC, SHAPE
from session_close.markdown.document import Document, Item
from session_close.memory import project_memory, status
from session_close.memory.project_memory import ProjectMemory
from session_close.model import session
from session_close.model.session import Session, Turn

PAGE_CHARACTERS = 25_000
_FOOTER_ROOM = 200


_MOST_FILES_NAMED = 30
_DESCRIPTION_CHARACTERS = 90
_HALF_FULL = 'The file is past half its budget: give a "topic" to a new line that matters in one feature only.'
_ABOUT_NOTES = (
    "These join the proposal by themselves, so do not repeat one. To word one better, send an event with its quote. "
    'If it is wrong or does not last, send {"op": "retire", "target": "<its id>"}.'
)
# How much of a tool's output a reader must keep for `condense`.
OUTPUT_LIMIT = session.OUTCOMES_ONLY
_TURNS_IN_A_PIECE = 100
_CALL_CHARACTERS = 110
_TELLING_CALL_CHARACTERS = 500
_OUTPUT_CHARACTERS = 120


def page_of(text: str, number: int, command: str, *, end_of_first: str = "") -> str:
    """Cut out one page, which says whether another follows. `command` is what is said before `--page N`."""
    room = PAGE_CHARACTERS - _FOOTER_ROOM - len(command) - len(end_of_first)
    pages = _split(text, room)
    total = len(pages)
    if number > total:
        raise SessionCloseError(f"There is no page {number}.", f"The last is page {total}.")

    if number < total:
        footer = f"Page {number} of {total}. Another follows: {command} --page {number + 1}\n"
    else:
        footer = f"Page {number} of {total}. This is the last page.\n"
    if number == 1 and end_of_first:
        footer += f"{end_of_first}\n"
    body = pages[number - 1].rstrip()
    return f"{body}\n\n{footer}"


def _split(text: str, size: int) -> list[str]:
    pages = []
    start = 0
    while len(text) - start > size:
        end = cut_point(text, start, size)
        pages.append(text[start:end])
        start = end
    pages.append(text[start:])
    return pages


def cut_point(text: str, start: int, size: int) -> int:
    """End a page or a part in its second half, at a line's end or, in a line too long for that, between words."""
    middle = start + size // 2
    limit = start + size
    for separator in ("\n", " "):
        found = text.rfind(separator, middle, limit)
        if found != -1:
            return found + 1
    return limit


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
    if memory.notes:
        yield f"\n## Notes that wait\n{_ABOUT_NOTES}"
        yield from (f'[{one.id}] {one.event.claim} — "{one.event.quote}"' for one in memory.notes if one.event)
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
        "notes": [
            {"id": one.id, "claim": one.event.claim, "quote": one.event.quote} for one in memory.notes if one.event
        ],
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
        remarks.append(project_memory.dispute_mark(dispute))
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


class Brief(Struct, frozen=True):
    session: Session | None
    memories: Sequence[ProjectMemory]
    turns: Sequence[Turn]
    notes: Sequence[str]
    config: Config
    now: float
    events_file: str = ""

    def text(self) -> str:
        return "".join(self.pieces())

    def pieces(self) -> Iterator[str]:
        """Yield the text a little at a time: as one string, a single emoji would make all of it four times as large."""
        yield from self._body()
        yield f"\n\n{self._events_line}\n" if self.events_file else "\n"

    def page(self, number: int, command: str) -> str:
        """Cut out one page. The first has all that is needed to answer: rubric, event format and events path."""
        return page_of("".join(self._body()), number, command, end_of_first=self._events_line)

    def context(self) -> str:
        """Describe the session and its projects."""
        lines = ["# Session", ""]
        if self.session:
            about = f"{self.session.agent} {self.session.id}, {iso_date(self.session.ended)}"
            if self.session.branch not in ("", "HEAD"):
                about += f", branch {self.session.branch}"
            lines.append(about)
        lines += [f"Note: {note}" for note in self.notes]
        for memory in self.memories:
            lines += ["", *project_lines(memory, self.config, self.now)]
        return printable("\n".join(lines))

    def turn_texts(self) -> Iterator[str]:
        """Yield each turn as the extractor reads it. A call that repeats the one before it is left out."""
        previous = ""
        for turn in self._telling_turns():
            if turn.role == "tool":
                text = f"[tool] {condense(turn)}"
            else:
                text = f"\n[{turn.role}] {printable(turn.text)}\n"
            if text != previous:
                yield text
            previous = text

    def data(self) -> dict[str, Any]:
        session = None
        if self.session:
            session = {"id": self.session.id, "agent": self.session.agent, "compacted": self.session.compacted}
        turns = []
        for turn in self._telling_turns():
            turns.append({"role": turn.role, "text": condense(turn) if turn.role == "tool" else turn.text})
        return {
            "rubric": RUBRIC,
            "event_shape": SHAPE,
            "events_file": self.events_file,
            "session": session,
            "notes": list(self.notes),
            "projects": [project_data(memory, self.config, self.now) for memory in self.memories],
            "turns": turns,
        }

    @property
    def _events_line(self) -> str:
        return f"Events file: {self.events_file}"

    def _body(self) -> Iterator[str]:
        yield f"{instructions()}\n\n{self.context()}"
        if self.turns:
            yield "\n\n# Conversation\n"
        texts = self.turn_texts()
        while some := list(islice(texts, _TURNS_IN_A_PIECE)):
            yield "\n" + "\n".join(some)

    def _telling_turns(self) -> Iterator[Turn]:
        """Leave out every task list but the last, since each is the whole list again."""
        last_tasks = next((turn for turn in reversed(self.turns) if turn.kind == "tasks"), None)
        return (turn for turn in self.turns if turn.kind != "tasks" or turn is last_tasks)


def instructions() -> str:
    return f"# Rubric\n\n{RUBRIC}\n\n# Events\n\n{SHAPE}"


def condense(turn: Turn) -> str:
    """Put a tool call on one line. Commits, pull requests and task lists say what was done, so they get more room."""
    publishes = session.publishes(turn.kind, turn.text)
    is_telling = publishes or turn.kind == "tasks"
    line = shorten(turn.text, _TELLING_CALL_CHARACTERS if is_telling else _CALL_CHARACTERS)
    if turn.refused:
        return f"{line} → refused by the user"
    if turn.failed and not turn.output:
        return f"{line} → failed"
    if turn.failed:
        return f"{line} → failed: {shorten(turn.output, _OUTPUT_CHARACTERS)}"
    if publishes and turn.output:
        return f"{line} → {shorten(turn.output, _OUTPUT_CHARACTERS)}"
    return line
