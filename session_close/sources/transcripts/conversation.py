"""Building a Session. Readers say what happened; the rules that hold for every agent are applied here."""

import os
from collections.abc import Sequence
from pathlib import Path

from session_close.model.outcome import OUTCOME_LIMIT, OUTCOMES_ONLY, ROUTINE_TURNS, is_routine, publishes
from session_close.model.session import Kind, Role, Session, Turn
from session_close.redact import redact
from session_close.sources.transcripts import echoes, tools
from session_close.sources.transcripts.entry import Entry
from session_close.sources.transcripts.excerpt import abridge, excerpt
from session_close.sources.transcripts.fields import Record, first, moment
from session_close.text import digest, one_line, shorten

COMMAND_LIMIT = 4000
SUBJECT_LIMIT = 300
PLAN_OPENING = "Implement the following plan:"
_ABRIDGED = f"After the first {ROUTINE_TURNS:,} turns, repeated edits and other routine tool calls are not listed."


class Conversation:
    def __init__(self, output_limit: int) -> None:
        self.output_limit = output_limit
        self.id = self.launched_in = self.cwd = self.branch = self.title = ""
        self.compacted = self.abridged = False
        self.warnings: list[str] = []
        self.entries: list[Entry] = []
        self._waiting: dict[str, list[Entry]] = {}
        self._questions: dict[Entry, list[Entry]] = {}
        self._edits: dict[tuple[str, ...], Entry] = {}  # by folder and files
        self._ref, self._position = "", 0
        self._timestamp: object = None
        self._unlisted = Entry("tool", "call", "", "", 0.0, "")
        self._unlisted.quiet = True

    def enter(self, ref: str, timestamp: object) -> None:
        """Start on a record. `ref` is its own id, if it has one."""
        self._ref, self._timestamp, self._position = ref, timestamp, 0

    def move(self, cwd: str) -> None:
        if cwd and cwd != self.cwd:
            self.cwd = cwd
            self.launched_in = self.launched_in or cwd

    def prompt(self, text: str) -> None:
        """What the user typed. An empty prompt makes no turn, but it does end a run of our skill."""
        text = echoes.without_injected(text)
        before = echoes.before_invocation(text)
        if before is None or before.strip():
            text = (before or text).strip()
            self._add("user", "plan" if text[: len(PLAN_OPENING)].lower() == PLAN_OPENING.lower() else "prose", text)
        if before is not None:
            self._add("user", "prose", "").mark = "invocation"

    def say(self, role: Role, text: str, kind: Kind = "prose") -> None:
        if text := echoes.without_injected(text).strip():
            self._add(role, kind, text)

    def call(self, name: str, arguments: Record, call_id: str | None = None) -> Entry:
        """Record a tool call. With a `call_id` it waits for its `result`."""
        kind = tools.kind_of(name, arguments)
        command = tools.command(arguments) if kind == "shell" else ""
        paths = tools.written(arguments) if kind == "write" else []
        long = self.output_limit == OUTCOMES_ONLY and len(self.entries) > ROUTINE_TURNS
        if long and kind in ("shell", "call"):
            unlisted = is_routine(command or f"{name} {tools.subject(arguments)}")
        else:
            unlisted = long and self._was_edited(paths)
        if unlisted:
            self._position += 1
            self.abridged = True
            return self._unlisted
        if command:
            entry = self._shell(command, first(arguments, "workdir", "cwd", "dir_path", "working_directory"))
        elif paths:
            entry = self._edits[self.cwd, *paths] = self._write(name, paths)
        elif kind == "tasks":
            entry = self._add("tool", kind, tools.tasks(arguments))
            entry.quiet = True
        elif kind == "question":
            asked = [self._add("assistant", kind, tools.question_text(one)) for one in tools.questions(arguments)]
            entry = asked[0]
            entry.quiet = True
            self._questions[entry] = asked
        else:
            entry = self._other(name, tools.subject(arguments))
        if call_id is not None:
            self._waiting.setdefault(call_id, []).append(entry)
        return entry

    def _was_edited(self, paths: list[str]) -> bool:
        earlier = self._edits.get((self.cwd, *paths))
        return bool(earlier and not earlier.failed and not earlier.mark)

    def awaits(self, call_id: str) -> bool:
        return call_id in self._waiting

    def result(self, call_id: str, output: str, failed: bool = False) -> Entry | None:
        """Complete a call, and return it if it is known."""
        waiting = self._waiting.pop(call_id, None)
        if not waiting:
            return None
        entry = waiting.pop(0)
        if waiting:  # some providers, and anonymised files, give every call the same id
            self._waiting[call_id] = waiting
        unwanted = self.output_limit == OUTCOMES_ONLY and not failed and not publishes(entry.kind, entry.text)
        self.complete(entry, "" if unwanted else output, failed)
        return entry

    def complete(self, entry: Entry, output: str, failed: bool = False) -> None:
        entry.failed = failed and entry.role == "tool"
        if output and not (entry.quiet or entry.mark):
            limit = OUTCOME_LIMIT if self.output_limit == OUTCOMES_ONLY else self.output_limit
            entry.output = excerpt(echoes.without_injected(output).strip("\n"), limit)

    def notice(self, name: str, subject: str, output: str, failed: bool = False) -> None:
        """Something that a subagent or a background task reported."""
        self.complete(self._other(name, subject), output, failed)

    def answer(self, call: Entry | None, answers: Sequence[str]) -> None:
        """Put each answer right after its question, since one call can ask several."""
        for question, answer in zip(self._questions.pop(call, []) if call else [], answers, strict=False):
            place = next((at for at in range(len(self.entries), 0, -1) if self.entries[at - 1] is question), 0)
            if place and answer.strip():
                self._add("user", "answer", answer.strip())
                self.entries.insert(place, self.entries.pop())

    def _add(self, role: Role, kind: Kind, text: str) -> Entry:
        self._position += 1
        ref = self._ref and f"{self._ref}/{self._position}"
        entry = Entry(role, kind, redact(text), ref, moment(self._timestamp), self.cwd)
        self.entries.append(entry)
        return entry

    def _shell(self, command: str, folder: str) -> Entry:
        entry = self._add("tool", "shell", echoes.without_injected(command).strip())
        entry.text = abridge(entry.text, COMMAND_LIMIT)
        if folder:
            entry.cwd = tools.absolute(folder, self.cwd)
        entry.mark = echoes.command_mark(command)
        entry.quiet = echoes.reads_memory(command) or echoes.reads_memory(entry.cwd)
        return entry

    def _write(self, name: str, named: list[str]) -> Entry:
        paths = dict.fromkeys(tools.absolute(path, self.cwd) for path in named)
        text = f"{name} {', '.join(tools.relative(path, self.cwd) for path in paths)}"
        entry = self._add("tool", "write", text)
        entry.paths = tuple(paths if entry.text == text else map(redact, paths))
        entry.mark = echoes.tool_mark(name, " ".join(paths))
        entry.quiet = True
        return entry

    def _other(self, name: str, subject: str) -> Entry:
        entry = self._add("tool", "call", f"{name} {echoes.without_injected(subject)}".strip())
        if len(entry.text) > SUBJECT_LIMIT or not entry.text.isprintable():
            entry.text = shorten(entry.text, SUBJECT_LIMIT)
        entry.mark = echoes.tool_mark(name, subject)
        entry.quiet = echoes.reads_memory(subject)
        return entry

    def session(self, agent: str, path: Path, modified: float) -> Session:
        session_id = one_line(self.id) or fallback_id(path)
        turns: dict[str, Turn] = {}
        repeats: dict[str, int] = {}
        for entry in echoes.without_echoes(self.entries):
            if not entry.text:
                continue
            # A record with an id of its own is the same in a fork, and the same if it is written twice.
            turn_id = digest(f"{entry.ref or session_id}\0{entry.at:.3f}\0{entry.text}", size=16)
            if not entry.ref:
                repeats[turn_id] = repeats.get(turn_id, 0) + 1
                turn_id = digest(turn_id, str(repeats[turn_id]), size=16)
            if turn_id not in turns:
                turns[turn_id] = Turn(
                    entry.role,
                    entry.text,
                    turn_id,
                    entry.at,
                    entry.kind,
                    entry.output,
                    entry.failed,
                    entry.paths,
                    entry.cwd,
                )
        times = [turn.at for turn in turns.values() if turn.at] or [modified]
        return Session(
            id=session_id,
            agent=agent,
            turns=tuple(turns.values()),
            started=min(times),
            ended=max(times),
            path=str(path),
            cwd=self.launched_in,
            branch=one_line(redact(self.branch)),
            title=shorten(redact(echoes.without_injected(self.title)), SUBJECT_LIMIT),
            compacted=self.compacted,
            warnings=(*self.warnings, _ABRIDGED) if self.abridged else tuple(self.warnings),
        )


def fallback_id(path: Path) -> str:
    """For a transcript that names no session: the UUID that its file is named after, or a digest of its place."""
    if [len(part) for part in path.stem.split("-")] == [8, 4, 4, 4, 12]:
        return path.stem
    return digest(os.fsencode(os.path.realpath(path)), size=16)
