"""All that an extractor needs: the rubric, the event shape, the numbered memory, git facts and the turns."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from session_close.config import Config
from session_close.extract import listing, pages
from session_close.extract.rubric import RUBRIC, SHAPE
from session_close.model import outcome
from session_close.model.session import Session, Turn
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import iso_date, printable, shorten

# How much of a tool's output a reader must keep for `condense`.
OUTPUT_LIMIT = outcome.OUTCOMES_ONLY
_TURNS_IN_A_PIECE = 100
_CALL_CHARACTERS = 110
_TELLING_CALL_CHARACTERS = 500
_OUTPUT_CHARACTERS = 120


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
        return pages.page("".join(self._body()), number, command, end_of_first=self._events_line)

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
            lines += ["", *listing.project_lines(memory, self.config, self.now)]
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
            "projects": [listing.project_data(memory, self.config, self.now) for memory in self.memories],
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
    publishes = outcome.publishes(turn.kind, turn.text)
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
