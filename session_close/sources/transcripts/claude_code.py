"""Claude Code: `projects/<folder>/<session id>.jsonl`, with its subagents in `<session id>/subagents/`."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

from session_close.errors import SessionCloseError
from session_close.sources import claude_paths
from session_close.sources.transcripts import claude_text, tools
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.entry import Entry
from session_close.sources.transcripts.fields import Record, first, items, joined, label, string, table, tables, texts
from session_close.sources.transcripts.places import Place, matching
from session_close.sources.transcripts.stream import records

_TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}  # weakest first
_REFUSED = "The user doesn't want to"
_COMMITS = (
    r"\bgit\b[^|;&\n]{0,200}\b(?:commit|merge|tag|push|revert|cherry-pick)\b|\bgh (?:pr|release) (?:create|merge)"
)


def places(projects: Path, under: Sequence[str]) -> Iterator[Place]:
    wanted = [claude_paths.encode(folder)[: claude_paths.LONGEST_NAME].lower() for folder in under]
    for folder in matching(projects, "*"):
        name = folder.name[: claude_paths.LONGEST_NAME].lower()
        encoded = name.startswith("-") or name[1:3] == "--"  # else it was named by CLAUDE_CODE_PROJECT_DIR_NAME
        if not wanted or not encoded or any(name.startswith(one) or one.startswith(name) for one in wanted):
            yield from (Place(path, path.stem) for path in matching(folder, "*.jsonl") if path.stem[:6] != "agent-")


def head(path: Path) -> tuple[str, str]:
    return path.stem, next((cwd for record in records(path, []) if (cwd := string(record.get("cwd")))), "")


def parse(path: Path, conversation: Conversation) -> None:
    reader = _Reader(conversation)
    reader.take(records(path, conversation.warnings, _shape))
    conversation.title = next((reader.titles[key] for key in reversed(_TITLES) if reader.titles.get(key)), "")
    if path.stem.startswith("agent-") and not conversation.entries:
        conversation.id = path.stem  # a subagent's records carry the id of its parent
    delegated = reader.delegated
    folder = path.with_suffix("") / "subagents"
    for file in sorted(Path(top, name) for top, _, names in os.walk(folder) for name in names if name[-6:] == ".jsonl"):
        warnings: list[str] = []
        try:
            _Reader(delegated, subagent=True).take(records(file, warnings, _shape))
        except SessionCloseError as error:
            warnings.append(error.message)
        conversation.warnings += [f"{file.name}: {warning}" for warning in warnings]
    work = [entry for entry in delegated.entries if _lasts(entry) and not reader.was_rewound(entry.at)]
    if work:
        conversation.entries = list(_merged(conversation.entries, work))


def _lasts(entry: Entry) -> bool:
    return not entry.mark and (entry.kind == "write" or bool(re.search(_COMMITS, entry.text)))


def _merged(main: list[Entry], work: list[Entry]) -> Iterator[Entry]:
    """`main` in its own order, since clocks can go backwards, with `work` placed by time."""
    work = sorted(work, key=lambda entry: entry.at)[::-1]
    for entry in main:
        while work and work[-1].at < entry.at:
            yield work.pop()
        yield entry
    yield from reversed(work)


def _shape() -> Any:
    def fields(names: str, **nested: Any) -> Any:
        return TypedDict("Fields", dict.fromkeys(names.split(), Any) | nested, total=False)  # type: ignore[operator]

    block = fields("type text id name input tool_use_id content is_error")
    return fields(
        "type subtype uuid parentUuid timestamp cwd gitBranch sessionId isSidechain isMeta isCompactSummary origin "
        "isApiErrorMessage rowSource content prNumber prUrl summary aiTitle customTitle",
        message=fields("model", content=list[block] | str),  # type: ignore[valid-type]
        attachment=fields("type prompt commandMode origin isMeta source_uuid"),
        toolUseResult=fields("answers annotations plan task") | str | list[Any] | None,
    )


class _Reader:
    def __init__(self, conversation: Conversation, subagent: bool = False) -> None:
        self.conversation = conversation
        self.subagent = subagent
        self.delegated = conversation if subagent else Conversation(conversation.output_limit)
        self.titles: dict[str, str] = {}
        self._prompts: dict[str, tuple[str, int]] = {}  # by parent: a prompt's id and the entries before it
        self._first_answered = False
        self._rewound: list[tuple[float, float]] = []
        self._asked: dict[str, tuple[str, Record]] = {}  # calls whose results say more than their text
        self._tasks: dict[str, Record] = {}
        self._pulls: set[str] = set()

    def take(self, found: Iterable[Record]) -> None:
        main = self.conversation
        for record in found:
            kind = record.get("type")
            if main.abridged and self._is_idle(record):
                continue
            if kind in ("user", "assistant", "attachment", "system"):
                aside = self.subagent or record.get("isSidechain") is True
                conversation = self.delegated if aside else main
                conversation.enter(string(record.get("uuid")), record.get("timestamp"))
                if record.get("cwd") != conversation.cwd:
                    conversation.move(string(record.get("cwd")))
                if aside:
                    main.launched_in = main.launched_in or conversation.launched_in
                    self._take_delegated(record)
                    continue
                if record.get("sessionId") != main.id or record.get("gitBranch") != main.branch:
                    main.id = string(record.get("sessionId")) or main.id
                    main.branch = string(record.get("gitBranch")) or main.branch
                if not self._first_answered and "" in self._prompts:
                    self._first_answered = record.get("parentUuid") == self._prompts[""][0]
                if kind == "assistant":
                    self._assistant(record)
                elif kind == "user":
                    self._user(record)
                elif kind == "attachment":
                    self._attachment(table(record.get("attachment")))
                else:
                    self._system(record)
            elif kind == "pr-link":
                self._pull_request(record)
            elif isinstance(kind, str) and kind in _TITLES:
                self.titles[kind] = string(record.get(_TITLES[kind]))

    def _is_idle(self, record: Record) -> bool:
        """Whether a record is only thinking, or the result of an unlisted call: half of a very long session."""
        try:
            [block] = record["message"]["content"]
            if block["type"] != "tool_result":
                return bool(block["type"] == "thinking")
            call_id = block["tool_use_id"]
            awaited = self.conversation.awaits(call_id) or self.delegated.awaits(call_id) or call_id in self._asked
            return not (awaited or block.get("is_error"))
        except (KeyError, TypeError, ValueError):
            return False

    def was_rewound(self, at: float) -> bool:
        return any(start <= at < end for start, end in self._rewound)

    def _take_delegated(self, record: Record) -> None:
        for block in tables(table(record.get("message")).get("content")):
            name, arguments = string(block.get("name")), table(block.get("input"))
            if block.get("type") == "tool_use" and tools.kind_of(name, arguments) in ("shell", "write"):
                self.delegated.call(name, arguments, string(block.get("id")))
            elif block.get("type") == "tool_result":
                output = joined(block.get("content"))
                self.delegated.result(string(block.get("tool_use_id")), output, block.get("is_error") is True)

    def _assistant(self, record: Record) -> None:
        message = table(record.get("message"))
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        content = message.get("content")
        if isinstance(content, str):
            self.conversation.say("assistant", content)
        for block in items(content):
            kind = isinstance(block, dict) and block.get("type")
            if kind == "text":
                self.conversation.say("assistant", string(block.get("text")))
            elif kind == "tool_use":
                call_id, name, arguments = string(block.get("id")), string(block.get("name")), table(block.get("input"))
                if name in ("AskUserQuestion", "ExitPlanMode", "exit_plan_mode", "TaskCreate", "TaskUpdate"):
                    self._asked[call_id] = name, arguments
                if name not in ("TaskCreate", "TaskUpdate"):
                    self.conversation.call(name, {} if name.lower().endswith("mode") else arguments, call_id)

    def _user(self, record: Record) -> None:
        conversation = self.conversation
        content = table(record.get("message")).get("content")
        blocks, results = items(content), 0
        for block in blocks:
            if isinstance(block, dict) and block.get("type") == "tool_result":
                self._result(block, record.get("toolUseResult"))
                results += 1
        if results and results == len(blocks):
            return
        if record.get("isCompactSummary"):
            conversation.compacted = True
        elif not record.get("isMeta") and record.get("rowSource") != "harness":
            human = table(record.get("origin")).get("kind", "human") == "human"
            before = len(conversation.entries)
            typed = [claude_text.tell(conversation, text, human) for text in texts(content)]
            if any(typed) and not results and "parentUuid" in record:
                self._branch(string(record["parentUuid"]), string(record.get("uuid")), before)

    def _branch(self, parent: str, prompt: str, before: int) -> None:
        """Two prompts with one parent are a rewind. Walking the tree instead would lose turns to dangling links."""
        entries = self.conversation.entries
        earlier, start = self._prompts.get(parent, (prompt, before))
        if earlier != prompt and (parent or self._first_answered):
            self._rewound.append((entries[start].at, entries[before].at))
            entries[start:before] = [entry for entry in entries[start:before] if entry.kind == "pr"]
            while self._prompts.popitem()[0] != parent:
                pass
            before = start
        self._prompts.setdefault(parent, (prompt, before))

    def _result(self, block: Record, extra: object) -> None:
        conversation = self.conversation
        call_id, output = string(block.get("tool_use_id")), joined(block.get("content"))
        failed = block.get("is_error") is True
        if "<system-reminder>" in output:
            output = claude_text.unwrapped(output)
        if failed and output.startswith(_REFUSED):
            conversation.result(call_id, "", failed)
            self._asked.pop(call_id, None)
            if words := output.partition("the user said:")[2].partition("\n\nNote: The user's next message")[0]:
                conversation.say("user", words)
            return
        name, arguments = self._asked.pop(call_id, ("", {}))
        launched = output.startswith("Async agent launched")
        call = conversation.result(call_id, "" if launched or (name and not failed) else output, failed)
        if failed or not name:
            return
        details = table(extra)
        if name == "AskUserQuestion":
            conversation.answer(call, [_answer(question, details, output) for question in tools.questions(arguments)])
        elif name in ("TaskCreate", "TaskUpdate"):
            self._task(name, arguments, details, output)
        else:
            conversation.say("user", first(details, "plan") or first(arguments, "plan"), "plan")

    def _task(self, name: str, arguments: Record, details: Record, output: str) -> None:
        if name == "TaskCreate":
            number = label(table(details.get("task")).get("id")) or output.partition("#")[2].partition(" ")[0]
            self._tasks[number or str(len(self._tasks) + 1)] = dict(arguments)
        elif (task := self._tasks.get(label(arguments.get("taskId")))) is not None:
            task.update(arguments)
        self.conversation.say("tool", tools.checklist(self._tasks.values()), "tasks")

    def _attachment(self, attachment: Record) -> None:
        if attachment.get("type") == "queued_command" and not attachment.get("isMeta"):
            human = table(attachment.get("origin")).get("kind", "human") == "human"
            for text in texts(attachment.get("prompt")):
                claude_text.tell(self.conversation, text, human and attachment.get("commandMode") in (None, "prompt"))

    def _system(self, record: Record) -> None:
        subtype, content = record.get("subtype"), string(record.get("content"))
        if subtype == "compact_boundary":
            self.conversation.compacted = True
        elif subtype == "away_summary":
            self.conversation.say("assistant", content.removesuffix("(disable recaps in /config)"), "recap")
        elif subtype == "local_command" and content.startswith("<command-"):
            claude_text.tell(self.conversation, content, human=True)

    def _pull_request(self, record: Record) -> None:
        number, url = label(record.get("prNumber")), string(record.get("prUrl"))
        text = f"PR #{number} {url}"
        if number and text not in self._pulls:
            self._pulls.add(text)
            self.conversation.enter(text, record.get("timestamp"))
            self.conversation.say("tool", text, "pr")


def _answer(question: Record, details: Record, output: str) -> str:
    asked = string(question.get("question"))
    if "answers" not in details:
        rest = output.partition(f'"{asked}"="')[2]
        return re.split(r'"(?:, "|\. You can now|\.?$)', rest, maxsplit=1)[0]
    notes = first(table(table(details.get("annotations")).get(asked)), "notes")
    return "\n".join([", ".join(texts(table(details["answers"]).get(asked))), notes])
