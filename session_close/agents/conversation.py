"""Building a Session. Readers say what happened; the rules that hold for every agent are applied here."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from session_close.agents import echoes, fields
from session_close.agents.entry import Entry, to_turns
from session_close.agents.fields import Record, first, moment
from session_close.base.errors import SessionCloseError
from session_close.base.text import digest, one_line, shorten, without_escapes
from session_close.model.session import (
    OUTCOME_LIMIT,
    OUTCOMES_ONLY,
    REPORT_LIMIT,
    ROUTINE_TURNS,
    Kind,
    Role,
    Session,
    is_report,
    is_routine,
    publishes,
)
from session_close.redact import redact

GAP = "[…]"
_PEM_BEGIN = "-----BEGIN "
_PEM_END = "-----END "
# A first line is redacted whole before it is cut, unless it is longer than both of these.
_LONGEST_LINE = 2000
_LONGEST_LINE_IN_LIMITS = 10


COMMAND_LIMIT = 4000
SUBJECT_LIMIT = 300
PLAN_OPENING = "Implement the following plan:"
_UUID_PART_LENGTHS = [8, 4, 4, 4, 12]
_ABRIDGED = f"After the first {ROUTINE_TURNS:,} turns, repeated edits and other routine tool calls are not listed."
BY_USER = "!"  # the id of a command that the user ran at the agent's prompt

ToolInputs = list[tuple[Entry, Record]]


def excerpt(text: str, limit: int) -> str:
    """The redacted start and end of `text`, about `limit` characters in all, cut between lines where it can be."""
    if len(text) <= limit:
        return redact(text)
    if limit <= 0:
        return ""
    head = _head(text, _line_break_before(text, limit // 2 + 1))
    room_for_tail = limit - len(head)
    tail = _tail(text, _line_end(text, len(text) - room_for_tail - 1) + 1)

    first_line_end = _line_end(text, 0)
    longest_line = max(limit * _LONGEST_LINE_IN_LIMITS, _LONGEST_LINE)
    if not head and 0 < first_line_end <= longest_line:
        room_for_head = max(limit - len(tail), limit // 2)
        first_line = redact(_head(text, first_line_end))
        return _around_gap(first_line[:room_for_head], redact(tail))
    return redact(_around_gap(head, tail))


def abridge(text: str, limit: int) -> str:
    """The start and end of text that is already redacted."""
    if len(text) <= limit:
        return text
    return text[: limit * 3 // 4] + GAP + text[-limit // 4 :]


def _around_gap(head: str, tail: str) -> str:
    return f"{head}\n{GAP}\n{tail}".strip("\n")


def _head(text: str, cut: int) -> str:
    """The text before `cut`, without a PEM block that the cut would split."""
    block_start = _open_block(text, cut)
    if block_start is not None:
        cut = _line_break_before(text, block_start)
    return text[:cut]


def _tail(text: str, cut: int) -> str:
    """The text after `cut`, without a PEM block that the cut would split."""
    while cut < len(text) and _open_block(text, cut) is not None:
        block_end = text.find(_PEM_END, cut)
        if block_end < 0:
            return ""
        cut = _line_end(text, block_end) + 1
    return text[cut:]


def _open_block(text: str, position: int) -> int | None:
    """Where the PEM block that `position` falls in starts."""
    start = text.rfind(_PEM_BEGIN, 0, position)
    if start >= 0 and text.find(_PEM_END, start, position) < 0:
        return start
    return None


def _line_break_before(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), 0)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


class Conversation:
    def __init__(self, output_limit: int, inputs: ToolInputs | None = None) -> None:
        self.output_limit = output_limit
        self.inputs = inputs  # if given, it collects the agent's commands and edits
        self.id = ""
        self.launched_in = ""
        self.cwd = ""
        self.branch = ""
        self.title = ""
        self.compacted = False
        self.headless = False  # whether the prompts that are read now came through an SDK or a headless run
        self.abridged = False  # some routine calls are not listed
        self.warnings: list[str] = []
        self.unknown: set[str] = set()  # types of record that may hold conversation, and were not understood
        self.entries: list[Entry] = []
        self._waiting: dict[str, list[Entry]] = {}  # calls with no result yet, by their id
        self._questions: dict[Entry, list[Entry]] = {}  # all of a call's questions, by its first
        self._edits: dict[tuple[str, ...], Entry] = {}  # by folder and files
        # The record that is being read.
        self._ref = ""
        self._timestamp: object = None
        self._position = 0
        # What `call` returns for a call that is not listed.
        self._unlisted = Entry("tool", "call", "", "", 0.0, "", quiet=True)

    def enter(self, ref: str, timestamp: object) -> None:
        """Start on a record. `ref` is its own id, if it has one."""
        self._ref = ref
        self._timestamp = timestamp
        self._position = 0

    def move(self, cwd: str) -> None:
        if cwd:
            self.cwd = cwd
            self.launched_in = self.launched_in or cwd

    def prompt(self, text: str) -> None:
        """Record what the user typed. An empty prompt makes no turn, but it does end a run of our skill."""
        text = _clean(text)
        before_invocation = echoes.before_invocation(text)
        if before_invocation is None:
            self._typed(text)
            return
        if before_invocation.strip():
            self._typed(before_invocation)
        invocation = self._add("user", "prose", "")
        invocation.mark = "invocation"

    def note_images(self, content: object) -> None:
        """Mark the prompt that was just recorded if its message has an image."""
        if any("image" in fields.string(block.get("type")) for block in fields.tables(content)):
            last = self.entries[-1] if self.entries else None
            if last is None or last.role != "user":
                last = self._add("user", "prose", "[image]")
            last.has_image = True

    def say(self, role: Role, text: str, kind: Kind = "prose") -> None:
        text = _clean(text).strip()
        if text:
            self._add(role, kind, text)

    def call(self, name: str, arguments: Record, call_id: str | None = None) -> Entry:
        """Record a tool call. With a `call_id` it waits for its `result`."""
        kind = fields.kind_of(name, arguments)
        command = fields.command(arguments) if kind == "shell" else ""
        paths = fields.written(arguments) if kind == "write" else []

        if self.output_limit == OUTCOMES_ONLY and len(self.entries) > ROUTINE_TURNS:
            if kind in ("shell", "call"):
                is_unlisted = is_routine(command or f"{name} {fields.subject(arguments)}")
            else:
                is_unlisted = self._was_edited(paths)
            if is_unlisted:
                self._position += 1  # so that the record's later turns keep their ids
                self.abridged = True
                return self._unlisted

        if command:
            entry = self._shell(command, first(arguments, "workdir", "cwd", "dir_path", "working_directory"))
        elif paths:
            entry = self._write(name, paths)
        elif kind == "tasks":
            entry = self._add("tool", kind, fields.tasks(arguments))
            entry.quiet = True
        elif kind == "question":
            entry = self._ask(fields.questions(arguments))
        else:
            entry = self._other(name, fields.subject(arguments))
        if self.inputs is not None and (command or paths) and call_id != BY_USER:
            self.inputs.append((entry, arguments))
        if call_id is not None:
            self._waiting.setdefault(call_id, []).append(entry)
        return entry

    def result(self, call_id: str, output: str, failed: bool = False) -> Entry | None:
        """Complete a call, and return it if it is known."""
        waiting = self._waiting.pop(call_id, None)
        if not waiting:
            return None
        entry = waiting.pop(0)
        if waiting:  # some providers, and anonymised files, give every call the same id
            self._waiting[call_id] = waiting
        is_outcome = failed or publishes(entry.kind, entry.text) or is_report(entry.kind, entry.text)
        if self.output_limit == OUTCOMES_ONLY and not is_outcome:
            output = ""
        self.complete(entry, output, failed)
        return entry

    def complete(self, entry: Entry, output: str, failed: bool = False) -> None:
        entry.failed = failed and entry.role == "tool"
        if output and not entry.quiet and not entry.mark:
            limit = self.output_limit
            if limit == OUTCOMES_ONLY:
                limit = REPORT_LIMIT if is_report(entry.kind, entry.text) else OUTCOME_LIMIT
            entry.output = excerpt(_clean(output).strip("\n"), limit)

    def refuse(self, call: Entry | None, reason: str = "") -> None:
        """Record that the user did not allow a call. `reason` is what they said about it."""
        if call and call.role == "tool":
            call.failed = True
            call.refused = True
            call.output = ""
        self.say("user", reason)

    def notice(self, name: str, subject: str, output: str, failed: bool = False) -> None:
        """Record something that a subagent or a background task reported."""
        self.complete(self._other(name, subject), output, failed)

    def answer(self, call: Entry | None, answers: Sequence[str]) -> None:
        """Put each answer right after its question, since one call can ask several."""
        questions = self._questions.pop(call, []) if call else []
        for question, answer in zip(questions, answers, strict=False):
            if question in self.entries and answer.strip():  # it may have been rewound
                self._add("user", "answer", answer.strip())
                added = self.entries.pop()
                self.entries.insert(self.entries.index(question) + 1, added)

    @contextmanager
    def other_file(self, path: Path) -> Iterator[list[str]]:
        """Collect the warnings on a subagent's or a parent's file. If it cannot be read, that is only one more."""
        warnings: list[str] = []
        try:
            yield warnings
        except SessionCloseError as error:
            warnings.append(error.message)
        self.warnings += [f"{path.name}: {warning}" for warning in warnings]

    def session(self, agent: str, path: Path, modified: float) -> Session:
        session_id = one_line(self.id) or fallback_id(path)
        turns = to_turns(echoes.without_echoes(self.entries), session_id)
        times = [turn.at for turn in turns if turn.at] or [modified]
        warnings = tuple(self.warnings)
        if self.abridged:
            warnings += (_ABRIDGED,)
        return Session(
            id=session_id,
            agent=agent,
            turns=turns,
            started=min(times),
            ended=max(times),
            path=str(path),
            cwd=self.launched_in,
            branch=one_line(redact(self.branch)),
            title=shorten(redact(_clean(self.title)), SUBJECT_LIMIT),
            compacted=self.compacted,
            warnings=warnings,
        )

    def _add(self, role: Role, kind: Kind, text: str) -> Entry:
        self._position += 1
        ref = f"{self._ref}/{self._position}" if self._ref else ""
        entry = Entry(role, kind, redact(text), ref, moment(self._timestamp), self.cwd)
        self.entries.append(entry)
        return entry

    def _was_edited(self, paths: list[str]) -> bool:
        earlier = self._edits.get((self.cwd, *paths))
        return bool(earlier and not earlier.failed and not earlier.mark)

    def _typed(self, text: str) -> None:
        text = text.strip()
        is_plan = text[: len(PLAN_OPENING)].lower() == PLAN_OPENING.lower()
        prompt = self._add("user", "plan" if is_plan else "prose", text)
        prompt.headless = self.headless

    def _ask(self, questions: list[Record]) -> Entry:
        asked = [self._add("assistant", "question", fields.question_text(question)) for question in questions]
        call = asked[0]
        call.quiet = True
        self._questions[call] = asked
        return call

    def _shell(self, command: str, folder: str) -> Entry:
        entry = self._add("tool", "shell", _clean(command).strip())
        entry.text = abridge(entry.text, COMMAND_LIMIT)
        if folder:
            entry.cwd = fields.absolute(folder, self.cwd)
        entry.mark = echoes.command_mark(command)
        entry.quiet = echoes.reads_memory(command) or echoes.reads_memory(entry.cwd)
        return entry

    def _write(self, name: str, named: list[str]) -> Entry:
        paths = tuple(dict.fromkeys(fields.absolute(path, self.cwd) for path in named))
        listed = ", ".join(fields.relative(path, self.cwd) for path in paths)
        text = f"{name} {listed}"
        entry = self._add("tool", "write", text)
        was_redacted = entry.text != text
        entry.paths = tuple(map(redact, paths)) if was_redacted else paths
        entry.mark = echoes.tool_mark(name, " ".join(paths))
        entry.quiet = True
        self._edits[self.cwd, *named] = entry
        return entry

    def _other(self, name: str, subject: str) -> Entry:
        entry = self._add("tool", "call", f"{name} {_clean(subject)}".strip())
        if len(entry.text) > SUBJECT_LIMIT or not entry.text.isprintable():
            entry.text = shorten(entry.text, SUBJECT_LIMIT)
        entry.mark = echoes.tool_mark(name, subject)
        entry.quiet = echoes.reads_memory(subject)
        return entry


def _clean(text: str) -> str:
    """Text without terminal escapes and injected memory. Escapes go first: they can hide a tag or a key's header."""
    return echoes.without_injected(without_escapes(text))


def fallback_id(path: Path) -> str:
    """The id of a transcript that names no session: the UUID that its file is named after, or a digest of its place."""
    part_lengths = [len(part) for part in path.stem.split("-")]
    if part_lengths == _UUID_PART_LENGTHS:
        return path.stem
    return digest(os.fsencode(os.path.realpath(path)), size=16)
