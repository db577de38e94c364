"""The shape of an agent's record, the conventions that most agents share, and listing the files in their folders."""

import fnmatch
import heapq
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from msgspec import Struct

from session_close.agents.conversation import Conversation
from session_close.agents.fields import Record
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import stamps


class Place(Struct, frozen=True):
    """Where a session may be."""

    path: Path
    modified: float = 0.0  # if the file's own time does not tell
    problem: str = ""  # why the sessions there cannot be listed


class Recent(Struct, frozen=True):
    """Which files a listing is narrowed to. An agent keeps thousands, and the start hook wants the last few."""

    since: float
    most: int  # of each listing
    stamps: dict[str, str]  # of the folders and files that were looked into, to tell when a listing would differ

    def watch(self, *paths: Path | str) -> None:
        self.stamps.update(stamps([str(path) for path in paths]))


class Patterns(Struct, frozen=True):
    """The places of an agent whose file names do not tell where a session was launched."""

    patterns: Sequence[str]

    def __call__(self, folder: Path, under: Sequence[str] = (), recent: Recent | None = None) -> Iterator[Place]:
        for pattern in self.patterns:
            for path in matching(folder, pattern, recent):
                if path.name.endswith((".json", ".jsonl", ".jsonl.zst")) and path.parent.name != "subagents":
                    yield Place(path)


def in_database(path: Path) -> Path | None:
    """The database that a path of the form `<database>#<session id>` points into."""
    database = path.parent / path.name.rpartition("#")[0]
    if os.path.isfile(database) and not os.path.exists(path):
        return database
    return None


def matching(folder: Path, pattern: str, recent: Recent | None = None) -> list[Path]:
    try:
        if recent:
            return _recent_matching(folder, pattern, recent)
        return sorted(folder.glob(pattern))
    except OSError:
        return []


def _recent_matching(folder: Path, pattern: str, recent: Recent) -> list[Path]:
    """Work on plain strings, because making a Path of every file costs more than asking for its time."""
    folder_pattern, _, name_pattern = pattern.rpartition("/")
    parents = folder.glob(folder_pattern) if folder_pattern else [folder]
    found = []
    for parent in parents:
        recent.watch(parent, parent.parent)
        prefix = os.path.join(parent, "")
        for name in fnmatch.filter(_names_in(prefix), name_pattern):
            modified = fs.modified_at(prefix + name)
            if modified >= recent.since:
                found.append((modified, prefix + name))
    newest = [Path(path) for _, path in heapq.nlargest(recent.most, found)]
    recent.watch(*newest)
    return newest


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def unknown_shape(path: Path, agent_title: str, detail: str = "") -> SessionCloseError:
    """The error for a transcript or a store that would otherwise pass for an empty one."""
    return SessionCloseError(
        f"{path} is in a form of {agent_title}'s that this version cannot read{detail}.",
        'Upgrade session-close, or give the session as JSON Lines such as {"role": "user", "text": "..."}.',
    )


class Transcripts(Struct, frozen=True):
    """Where an agent saves its sessions, and how they are read."""

    folder: Callable[[], Path]
    recognise: Callable[[Record], bool]  # whether one record of a transcript can only be this agent's
    # The sessions in that folder. Those that cannot be near the given folders may be left out.
    places: Callable[[Path, Sequence[str], Recent | None], Iterator[Place]]
    head: Callable[[Path], tuple[str, str]]  # a session's id and launch folder, read cheaply; a subagent has no id
    parse: Callable[[Path, Conversation], None]
    has_database: bool = False  # its sessions are addressed as `<database>#<session id>`


class HookEvent(Struct, frozen=True):
    """The agent's event on which one of our hooks runs."""

    name: str
    timeout: int = 10  # in the agent's own unit, which is seconds for most
    matcher: str = ""  # the tools or sources that it is limited to


class HookCommand(Struct, frozen=True):
    """One of our hook commands, in each form that an agent may need."""

    words: list[str]  # for no shell
    posix: str  # for sh and Git Bash
    powershell: str


def in_native_shell(command: HookCommand) -> Record:
    """A hook's command for an agent that uses PowerShell on Windows and sh elsewhere."""
    if sys.platform == "win32":
        return {"command": command.powershell}
    return {"command": command.posix}


def grouped_entry(run: Record, event: HookEvent) -> Record:
    """An entry in Claude Code's shape: a group that holds one hook."""
    hook = {"type": "command", **run, "timeout": event.timeout}
    if event.matcher:
        return {"matcher": event.matcher, "hooks": [hook]}
    return {"hooks": [hook]}


class Hooks(Struct, frozen=True):
    """How an agent is told to run our hooks. What it gives them and takes back is in `hook/hosts.py`."""

    events: Mapping[str, HookEvent]  # by our hook's name, as in `session-close hook start`
    run: Callable[[HookCommand], Record] = in_native_shell  # the fields of an entry that say what to run
    entry: Callable[[Record, HookEvent], Record] = grouped_entry  # the whole entry, around those fields
    new_file: str = "{}\n"  # a hooks file with no hooks
    # Recall's events, by when they come: "prompt", "before", "after" or "failure" of a tool, "subagent", "compact".
    recall_events: Mapping[str, HookEvent] = MappingProxyType({})
    script: Path | None = None  # a plugin that runs our hooks. It is copied to `Files.hooks`, in place of entries.

    def to_install(self, *, recall: bool) -> Mapping[str, HookEvent]:
        """The events that run our hooks, by when they come."""
        return {**self.events, **self.recall_events} if recall else self.events


def purpose(stage: str) -> str:
    """Say what the user has from the hook that comes at this stage."""
    return {"start": "the resume", "end": "session records", "stop": "notes", "before": "guards"}.get(stage, "recall")


def command_and_args(words: list[str]) -> Record:
    return {"command": words[0], "args": words[1:]}


class Server(Struct, frozen=True):
    """How an agent's JSON settings list an MCP server."""

    key: str = "mcpServers"
    run: Callable[[list[str]], Record] = command_and_args
    defaults: Mapping[str, Any] = MappingProxyType({})  # other fields of a new entry, which the user may change


class Files(Struct, frozen=True):
    """What `install` edits for one agent, in the home folder or in a repository."""

    skills: Path  # a folder
    hooks: Path | None
    mcp: Path  # JSON, or TOML if its name says so
    mcp_mode: int | None = None  # of that file if we create it, where the usual one would be too open


def shared_skills(base: Path) -> Path:
    """The skills folder that most agents read. They would list a second copy in their own folder twice."""
    return base / ".agents" / "skills"


class Options(Struct, frozen=True):
    """What `install` was asked to set up, beside the skill."""

    hooks: bool
    mcp: bool


def no_advice(options: Options) -> list[str]:
    return []


class Setup(Struct, frozen=True):
    """What `install` does for an agent."""

    user_files: Callable[[], Files]
    project_files: Callable[[Path], Files]
    server: Server = Server()
    advice: Callable[[Options], list[str]] = no_advice  # what the user must still do
    plugins_key: str = ""  # the setting that lists enabled plugins, if ours can be one


class Agent(Struct, frozen=True):
    """All that we know of one coding agent."""

    name: str  # as in `--agent` and in our store
    title: str  # as people write it
    program: str
    folder: Callable[[], Path]  # its settings
    transcripts: Transcripts
    setup: Setup
    hooks: Hooks
    # The files that it loads by itself, as patterns below a checkout. Of each group, only the first that exists counts.
    instructions: tuple[tuple[str, ...], ...] = (("AGENTS.md",),)
    follows_imports: bool = False  # it also loads what those name with `@path`
    loads_claude_memory: bool = False  # it gives its model Claude Code's MEMORY.md
    session_variables: tuple[str, ...] = ()  # where the commands that it runs find the session's id
    marker_variable: str = ""  # set in those commands, by an agent that may give them no id
    keeps_to_workspace: bool = False  # it refuses, or asks about, a file outside the folder that it was started in


def has_message_content(record: Record) -> bool:
    """Whether a transcript's record wraps a message as Anthropic's API writes it."""
    message = record.get("message")
    return isinstance(message, dict) and "content" in message
