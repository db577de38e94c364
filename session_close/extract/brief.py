"""All that an extractor needs: the rubric, the event shape, the numbered memory, git facts and the turns."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from session_close.config import Config
from session_close.extract.rubric import RUBRIC, SHAPE
from session_close.memory.document import Document, Item
from session_close.model import outcome
from session_close.model.session import Session, Turn
from session_close.reconcile import status
from session_close.reconcile.project_memory import ProjectMemory
from session_close.text import DAY, age, iso_date, printable, shorten

# How much of a tool's output a reader must keep for `condense`.
OUTPUT_LIMIT = outcome.OUTCOMES_ONLY
_TURNS_IN_A_PIECE = 100


class Brief(NamedTuple):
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
        """The text, a little at a time: as one string, a single emoji would make all of it four times as large."""
        yield f"{instructions()}\n\n{self.context()}"
        if self.turns:
            yield "\n\n# Conversation\n"
        texts = self.turn_texts()
        while some := list(islice(texts, _TURNS_IN_A_PIECE)):
            yield "\n" + "\n".join(some)
        yield f"\n\nEvents file: {self.events_file}\n" if self.events_file else "\n"

    def context(self) -> str:
        """The session and its projects."""
        session = self.session
        lines = ["# Session", ""]
        if session:
            branch = f", branch {session.branch}" if session.branch not in ("", "HEAD") else ""
            lines.append(f"{session.agent} {session.id}, {iso_date(session.ended)}{branch}")
        lines += [f"Note: {note}" for note in self.notes]
        for memory in self.memories:
            lines += ["", *self._project(memory)]
        return printable("\n".join(lines))

    def turn_texts(self) -> Iterator[str]:
        for turn in self.turns:
            yield f"[tool] {condense(turn)}" if turn.role == "tool" else f"\n[{turn.role}] {printable(turn.text)}\n"

    def data(self) -> dict[str, Any]:
        session = self.session
        return {
            "rubric": RUBRIC,
            "event_shape": SHAPE,
            "events_file": self.events_file,
            "session": session and {"id": session.id, "agent": session.agent, "compacted": session.compacted},
            "notes": list(self.notes),
            "projects": [self._project_data(memory) for memory in self.memories],
            "turns": [{"role": t.role, "text": condense(t) if t.role == "tool" else t.text} for t in self.turns],
        }

    def _project(self, memory: ProjectMemory) -> Iterator[str]:
        project, main = memory.project, memory.main
        yield from (f"# Project {project.name}", "", f"Root: {project.root} ({'; '.join(project.reasons)})")
        config = self.config.with_settings(project.settings)
        size = f"{len(main.lines)} of {config.memory_lines} lines"
        size += f", {len(main.data or b'')} of {config.memory_bytes} bytes"
        yield f"Memory: {project.memory_file} ({size if main.data is not None else 'new'})"
        if config.language:
            yield f"Write its claims in this language: {config.language}"
        place = None
        for document, item in memory.items:
            editable = memory.editable(document)
            if place != (place := (document.path, item.section.name)):
                file = "" if document is main else f"{document.name}{'' if editable else ' (read-only)'}: "
                yield f"\n## {file}{item.section.name}"
            remarks = [age(at, self.now)] if (at := memory.time_of(item)) else []
            if item.done:
                remarks.append("done")
            if status.from_git(item):
                remarks.append("from git; needs no verdict")
            label = f"[{item.id}]" if editable else "-"
            yield f"{'  ' * item.line.depth}{label} {item.text}" + (f"  ({', '.join(remarks)})" if remarks else "")
        yield from ("", "## Git", *(memory.git.lines() or ["No repository or no commits here."]))

    def _project_data(self, memory: ProjectMemory) -> dict[str, Any]:
        project = memory.project
        return {
            "name": project.name,
            "root": project.root,
            "memory_file": project.memory_file,
            "reasons": list(project.reasons),
            "git": memory.git.lines(),
            "language": self.config.with_settings(memory.project.settings).language,
            "items": [self._item_data(memory, document, item) for document, item in memory.items],
        }

    def _item_data(self, memory: ProjectMemory, document: Document, item: Item) -> dict[str, Any]:
        at = memory.time_of(item)
        return {
            "id": item.id,
            "section": item.section.name,
            "role": item.section.role,
            "text": item.text,
            "file": document.path,
            "done": item.done,
            "editable": memory.editable(document),
            "age_days": max(0, int((self.now - at) // DAY)) if at else None,
        }


def instructions() -> str:
    return f"# Rubric\n\n{RUBRIC}\n\n# Events\n\n{SHAPE}"


def condense(turn: Turn) -> str:
    """A tool call on one line. Commits, pull requests and task lists say what was done, so they get more room."""
    publishes = outcome.publishes(turn.kind, turn.text)
    line = shorten(turn.text, 500 if publishes or turn.kind == "tasks" else 110)
    if turn.refused:
        return f"{line} → refused by the user"
    if turn.failed:
        return f"{line} → failed: {shorten(turn.output, 120)}" if turn.output else f"{line} → failed"
    return f"{line} → {shorten(turn.output, 120)}" if publishes and turn.output else line
