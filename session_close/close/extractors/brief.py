"""All that an extractor needs, in pages: the rubric, the numbered conversation, and each project's memory."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

from msgspec import Struct

from session_close.agents import failures
from session_close.base.config import Config
from session_close.base.errors import SessionCloseError
from session_close.base.shell import ONLY_SHOWING
from session_close.base.text import iso_date, printable, shorten
from session_close.close.extractors.memory_brief import Briefing, project_data, project_lines
from session_close.close.extractors.rubric import RUBRIC, SHAPE
from session_close.memory.project_memory import ProjectMemory
from session_close.model import session
from session_close.model.project import without_trailers
from session_close.model.session import Session, Turn

PAGE_CHARACTERS = 25_000
_FOOTER_ROOM = 200
# How much of a tool's output a reader must keep for `condense`.
OUTPUT_LIMIT = session.OUTCOMES_ONLY
_TURNS_IN_A_PIECE = 100
_CALL_CHARACTERS = 110
_TELLING_CALL_CHARACTERS = 500
_OUTPUT_CHARACTERS = 120
_LONG_MESSAGE = 4000
_NAMED_IN_A_RUN = 3
_READING_TOOLS = ("read", "grep", "glob", "ls", "view", "list", "search")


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


class Brief(Struct, frozen=True):
    session: Session | None
    memories: Sequence[ProjectMemory]
    turns: Sequence[Turn]
    notes: Sequence[str]
    config: Config
    now: float
    events_file: str = ""
    briefings: Mapping[str, Briefing] = {}  # by project key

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
            if self.session.named_branch:
                about += f", branch {self.session.branch}"
            lines.append(about)
        lines += [f"Note: {note}" for note in self.notes]
        for memory in self.memories:
            lines += ["", *project_lines(memory, self._about(memory), self.config, self.now)]
        return printable("\n".join(lines))

    def turn_texts(self) -> Iterator[str]:
        """Yield each turn as the extractor reads it, but a run of reads as one, and a repeated call once."""
        for are_reads, turns in groupby(self._telling_turns(), _only_reads):
            texts = [text for text, _ in groupby(map(_turn_text, turns))]
            if are_reads and len(texts) > _NAMED_IN_A_RUN:
                texts[1:] = [f"[tool] and {len(texts) - 1} more reads and searches"]
            yield from texts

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
            "projects": [project_data(memory, self._about(memory), self.config, self.now) for memory in self.memories],
            "turns": turns,
        }

    def _about(self, memory: ProjectMemory) -> Briefing:
        return self.briefings.get(memory.project.key, Briefing())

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


def _turn_text(turn: Turn) -> str:
    if turn.role == "tool":
        return f"[tool] {condense(turn)}"
    text = printable(turn.text)
    if len(text) > _LONG_MESSAGE:
        # A pasted log can say the same a hundred times.
        lines = text.split("\n")
        different = dict.fromkeys(lines)
        if len(different) < len(lines) / 2:
            text = "\n".join([*different, f"[{len(lines) - len(different)} repeated lines are left out]"])
    image = "\n[with a pasted image, which is not shown here]" * turn.has_image
    return f"\n[{turn.role}] {text}{image}\n"


def _only_reads(turn: Turn) -> bool:
    if turn.role != "tool" or turn.failed:
        return False
    if turn.kind == "shell":
        return turn.text.startswith(ONLY_SHOWING) and " > " not in turn.text and not failures.job_of(turn.text)
    return turn.kind == "call" and turn.text.lower().startswith(_READING_TOOLS)


def condense(turn: Turn) -> str:
    """Put a tool call on one line. Commits, pull requests and task lists say what was done, so they get more room."""
    publishes = session.publishes(turn.kind, turn.text)
    is_telling = publishes or turn.kind == "tasks"
    text = turn.text.replace(f"{turn.cwd}/", "") if turn.cwd.strip("/") else turn.text
    line = shorten(without_trailers(text), _TELLING_CALL_CHARACTERS if is_telling else _CALL_CHARACTERS)
    if turn.refused:
        return f"{line} → refused by the user"
    if turn.failed and not turn.output:
        return f"{line} → failed"
    if turn.failed:
        error = " … ".join(failures.error_lines(turn).values()) or turn.output
        return f"{line} → failed: {shorten(error, 2 * _OUTPUT_CHARACTERS)}"
    if turn.output and session.is_report(turn.kind, turn.text):
        return f"{line} → the subagent found: {shorten(turn.output, session.REPORT_LIMIT)}"
    if publishes and turn.output:
        return f"{line} → {shorten(turn.output, _OUTPUT_CHARACTERS)}"
    return line
