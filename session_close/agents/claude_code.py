"""Claude Code. Its transcripts are `projects/<folder>/<session id>.jsonl`, with its subagents' files beside each."""

import heapq
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, TypedDict

from session_close.agents import claude_paths, claude_turns, fields
from session_close.agents.claude_paths import config_dir, projects_folder
from session_close.agents.claude_turns import Calls, Queue, Rewinds
from session_close.agents.conversation import Conversation
from session_close.agents.entry import Entry
from session_close.agents.fields import Record, items, joined, label, string, table, tables, texts
from session_close.agents.record import (
    Agent,
    Files,
    HookCommand,
    HookEvent,
    Hooks,
    Options,
    Place,
    Recent,
    Setup,
    Transcripts,
    command_and_args,
    has_message_content,
    matching,
)
from session_close.agents.stream import records
from session_close.base import shell
from session_close.base.home import PROGRAM

# The field that holds the title in each type of record, weakest first.
_TITLE_FIELDS = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}


_SUBAGENT_PREFIX = "agent-"


_LASTING_IN_GIT = ("commit", "merge", "tag", "push", "revert", "cherry-pick")
_LASTING_IN_GH = ("gh pr create", "gh pr merge", "gh release create")
_SHELL_TOOLS = "Bash|PowerShell|Monitor"
_EDITING_TOOLS = "Edit|MultiEdit|Write|NotebookEdit"


def _fields(names: str, **nested: Any) -> Any:
    return TypedDict("Fields", dict.fromkeys(names.split(), Any) | nested, total=False)  # type: ignore[operator]


# The fields that are read here. The others, such as a second copy of each tool's output, are most of a file.
_BLOCK = _fields("type text id name input tool_use_id content is_error")
_USED_FIELDS = _fields(
    "type subtype uuid parentUuid timestamp cwd gitBranch sessionId isSidechain isMeta isCompactSummary origin "
    "entrypoint isApiErrorMessage rowSource content operation reason prNumber prUrl summary aiTitle customTitle",
    message=_fields("model", content=list[_BLOCK] | str),  # type: ignore[valid-type]
    attachment=_fields("type prompt commandMode origin isMeta"),
    toolUseResult=_fields("answers annotations plan task") | str | list[Any] | None,
)


class RecordReader:
    def __init__(self, conversation: Conversation, is_subagent: bool = False) -> None:
        self.conversation = conversation
        self.is_subagent = is_subagent
        # It has the subagents' calls.
        self.delegated = conversation if is_subagent else Conversation(conversation.output_limit, conversation.inputs)
        self._written_at: dict[str, object] = {}  # each record's timestamp, by its id
        self.rewinds = Rewinds(conversation, self._written_at.keys())
        self._calls = Calls(conversation)
        self._queue = Queue(conversation)
        self._titles: dict[str, str] = {}
        self._pull_requests: set[str] = set()

    def take(self, found: Iterable[Record]) -> None:
        main = self.conversation
        written_at = self._written_at
        for record in found:
            timestamp = record.get("timestamp")
            uuid = record.get("uuid")
            if not isinstance(uuid, str):
                uuid = ""
            elif timestamp and written_at.get(uuid) == timestamp:
                continue  # a resume or a compaction can append history again
            else:
                written_at[uuid] = timestamp

            kind = record.get("type")
            if kind not in ("user", "assistant", "attachment", "system"):
                self._bookkeeping(string(kind), record)
                continue

            is_delegated = self.is_subagent or record.get("isSidechain") is True
            conversation = self.delegated if is_delegated else main
            conversation.enter(uuid, timestamp)
            conversation.move(string(record.get("cwd")))
            if is_delegated:
                self._delegated(record)
                continue

            main.id = string(record.get("sessionId")) or main.id
            main.branch = string(record.get("gitBranch")) or main.branch
            if self.rewinds.unanswered_root:
                self.rewinds.note_parent(record.get("parentUuid"))
            if kind == "assistant":
                self._assistant(record)
            elif kind == "user":
                self._user(record)
            elif kind == "attachment":
                self._attachment(record)
            else:
                self._system(record)

    def finish(self) -> None:
        self._queue.drop_withdrawn()
        for kind in _TITLE_FIELDS:
            self.conversation.title = self._titles.get(kind) or self.conversation.title

    def _bookkeeping(self, kind: str, record: Record) -> None:
        if kind == "queue-operation":
            if not self.is_subagent:
                self._queue.take(record)
        elif kind == "pr-link":
            self._pull_request(record)
        elif kind in _TITLE_FIELDS:
            self._titles[kind] = string(record.get(_TITLE_FIELDS[kind]))
        elif "parentUuid" in record and kind != "progress":
            self.conversation.unknown.add(kind)

    def _delegated(self, record: Record) -> None:
        """Take a subagent's commands and edits. What it says is not the user's, and not said to them."""
        main = self.conversation
        main.launched_in = main.launched_in or self.delegated.launched_in
        message = table(record.get("message"))
        for block in tables(message.get("content")):
            if block.get("type") == "tool_use":
                name = string(block.get("name"))
                arguments = table(block.get("input"))
                if fields.kind_of(name, arguments) in ("shell", "write"):
                    self.delegated.call(name, arguments, string(block.get("id")))
            elif block.get("type") == "tool_result":
                call_id = string(block.get("tool_use_id"))
                self.delegated.result(call_id, joined(block.get("content")), block.get("is_error") is True)

    def _assistant(self, record: Record) -> None:
        message = table(record.get("message"))
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        content = message.get("content")
        if isinstance(content, str):
            self.conversation.say("assistant", content)
        elif content is None:
            self.conversation.unknown.add("assistant")
        for block in items(content):
            kind = block.get("type") if isinstance(block, dict) else ""
            if kind == "text":
                self.conversation.say("assistant", string(block.get("text")))
            elif kind == "tool_use":
                self._calls.use(block)

    def _user(self, record: Record) -> None:
        content = table(record.get("message")).get("content")
        blocks = items(content)
        results = 0
        for block in blocks:
            if isinstance(block, dict) and block.get("type") == "tool_result":
                self._calls.result(block, record.get("toolUseResult"))
                results += 1
        if results and results == len(blocks):
            return

        if content is None:
            self.conversation.unknown.add("user")
        elif record.get("isCompactSummary"):
            self.conversation.compacted = True
        else:
            self._user_text(record, texts(content), is_prompt=not results)
            if not record.get("isMeta"):
                self.conversation.note_images(content)

    def _user_text(self, record: Record, blocks: list[str], is_prompt: bool) -> None:
        self._queue.note_recorded(blocks)
        if record.get("isMeta") or record.get("rowSource") == "harness":
            return
        start = len(self.conversation.entries)
        self.conversation.headless = _is_headless(record, record.get("origin"))
        typed = [claude_turns.tell(self.conversation, text, _is_human(record)) for text in blocks]
        if any(typed) and is_prompt and "parentUuid" in record:
            self.rewinds.note_prompt(string(record.get("uuid")), string(record["parentUuid"]), start)

    def _attachment(self, record: Record) -> None:
        attachment = table(record.get("attachment"))
        if attachment.get("type") != "queued_command":
            return
        blocks = texts(attachment.get("prompt"))
        self._queue.note_recorded(blocks)
        if attachment.get("isMeta"):
            return
        is_human = _is_human(attachment) and attachment.get("commandMode") in (None, "prompt")
        self.conversation.headless = _is_headless(record, attachment.get("origin"))
        for text in blocks:
            claude_turns.tell(self.conversation, text, is_human)

    def _system(self, record: Record) -> None:
        subtype = record.get("subtype")
        content = string(record.get("content"))
        if subtype == "compact_boundary":
            self.conversation.compacted = True
        elif subtype == "away_summary":
            self.conversation.say("assistant", content.removesuffix("(disable recaps in /config)"), "recap")
        elif subtype == "local_command" and content.startswith("<command-"):
            claude_turns.tell(self.conversation, content, human=True)

    def _pull_request(self, record: Record) -> None:
        number = label(record.get("prNumber"))
        text = f"PR #{number} {string(record.get('prUrl'))}"
        if number and text not in self._pull_requests:
            self._pull_requests.add(text)
            self.conversation.enter(text, record.get("timestamp"))
            self.conversation.say("tool", text, "pr")


def _is_headless(record: Record, origin: object) -> bool:
    """Whether a prompt came through `claude -p` or the SDK. A client that is built on it can vouch for a person."""
    return string(record.get("entrypoint")).startswith("sdk") and table(origin).get("kind") != "human"


def _is_human(record: Record) -> bool:
    """Whether a person sent a record's text. Older versions do not say."""
    origin = table(record.get("origin"))
    return bool(origin.get("kind", "human") == "human")


def places(projects: Path, under: Sequence[str], recent: Recent | None) -> Iterator[Place]:
    wanted = [_comparable(claude_paths.encode(folder)) for folder in under]
    for folder in matching(projects, "*"):
        if wanted and not _may_be_near(_comparable(folder.name), wanted):
            continue
        for path in matching(folder, "*.jsonl", recent):
            if not path.stem.startswith(_SUBAGENT_PREFIX):
                yield Place(path)


def head(path: Path) -> tuple[str, str]:
    for record in records(path, []):
        cwd = string(record.get("cwd"))
        if cwd:
            return path.stem, cwd
    return path.stem, ""


def parse(path: Path, conversation: Conversation) -> None:
    reader = RecordReader(conversation)
    reader.take(records(path, conversation.warnings, _USED_FIELDS))
    reader.finish()
    if path.stem.startswith(_SUBAGENT_PREFIX) and not conversation.entries:
        conversation.id = path.stem  # a subagent's records carry the id of its parent

    for file in matching(path.with_suffix("") / "subagents", "**/*.jsonl"):
        with conversation.other_file(file) as warnings:
            RecordReader(reader.delegated, is_subagent=True).take(records(file, warnings, _USED_FIELDS))
    work = []
    for entry in reader.delegated.entries:
        if _has_lasting_effect(entry) and not reader.rewinds.covers(entry.at):
            work.append(entry)
    # The main entries keep their own order, since clocks can go backwards.
    time_of = attrgetter("at")
    conversation.entries = list(heapq.merge(conversation.entries, sorted(work, key=time_of), key=time_of))


def _comparable(folder_name: str) -> str:
    return folder_name[: claude_paths.LONGEST_NAME].lower()


def _may_be_near(name: str, wanted: list[str]) -> bool:
    """Whether a project folder's name can stand for a path in, below or above a wanted one."""
    is_encoded_path = name.startswith("-") or name[1:3] == "--"
    if not is_encoded_path:
        return True  # CLAUDE_CODE_PROJECT_DIR_NAME named it, so it may hold any session
    return any(name.startswith(one) or one.startswith(name) for one in wanted)


def _has_lasting_effect(entry: Entry) -> bool:
    if entry.mark:
        return False
    return entry.kind == "write" or any(map(_is_lasting, shell.commands(entry.text)))


def _is_lasting(command: shell.Command) -> bool:
    _, subcommand, _ = command.git()
    return subcommand in _LASTING_IN_GIT or any(" ".join(words[:3]) in _LASTING_IN_GH for words in command.launched())


def _recognise(record: Record) -> bool:
    if "type" in record and "sessionId" in record and "role" not in record:
        return True
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return has_message_content(record)
    if kind in ("summary", "file-history-snapshot"):
        return "leafUuid" in record or "snapshot" in record
    return False


def _run(command: HookCommand) -> Record:
    # On Windows the shell is Git Bash, or else PowerShell, and no quoting suits both. With `args` there is no shell.
    if sys.platform == "win32" and command.posix != command.powershell:
        return command_and_args(command.words)
    return {"command": command.posix}


def _user_files() -> Files:
    state_folder = config_dir() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    return Files(
        skills=config_dir() / "skills",
        hooks=config_dir() / "settings.json",
        mcp=state_folder / ".claude.json",
        mcp_mode=0o600,  # Claude Code goes on to keep account details there
    )


def _project_files(root: Path) -> Files:
    return Files(
        skills=root / ".claude/skills",
        hooks=root / ".claude/settings.json",
        mcp=root / ".mcp.json",
    )


def _advice(options: Options) -> list[str]:
    return [f'Claude Code: close with /{PROGRAM}. If its sandbox is on, add "{PROGRAM} *" to sandbox.excludedCommands.']


AGENT = Agent(
    name="claude-code",
    title="Claude Code",
    program="claude",
    folder=config_dir,
    instructions=(
        ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
        (".claude/CLAUDE.md",),
        ("CLAUDE.local.md",),
        (".claude/rules/**/*.md",),
    ),
    follows_imports=True,
    loads_claude_memory=True,
    transcripts=Transcripts(projects_folder, _recognise, places, head, parse),
    session_variables=("CLAUDE_CODE_SESSION_ID",),
    hooks=Hooks(
        events={
            "start": HookEvent("SessionStart"),
            "end": HookEvent("SessionEnd"),
            "stop": HookEvent("Stop"),
        },
        run=_run,
        recall_events={
            "prompt": HookEvent("UserPromptSubmit"),
            "before": HookEvent("PreToolUse", matcher=f"{_SHELL_TOOLS}|{_EDITING_TOOLS}"),
            "after": HookEvent("PostToolUse", matcher=f"{_SHELL_TOOLS}|Read|{_EDITING_TOOLS}"),
            "failure": HookEvent("PostToolUseFailure", matcher=_SHELL_TOOLS),
            "subagent": HookEvent("SubagentStart"),
        },
    ),
    setup=Setup(_user_files, _project_files, advice=_advice, plugins_key="enabledPlugins"),
)
