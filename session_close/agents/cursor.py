"""Cursor. Its hooks follow its documentation, and have not been run in it."""

from pathlib import Path

from session_close.agents._record import (
    Agent,
    Files,
    HookEvent,
    Hooks,
    Json,
    Setup,
    Transcripts,
    has_message_content,
    shared_skills,
)
from session_close.config import agent_home


def folder() -> Path:
    return Path.home() / ".cursor"


def _transcripts_folder() -> Path:
    return agent_home("CURSOR_DATA_DIR", ".cursor") / "projects"


def _recognise(record: Json) -> bool:
    return "role" in record and has_message_content(record)


def _entry(run: Json, event: HookEvent) -> Json:
    return {**run, "timeout": event.timeout}


def _user_files() -> Files:
    return Files(skills=shared_skills(Path.home()), hooks=folder() / "hooks.json", mcp=folder() / "mcp.json")


def _project_files(root: Path) -> Files:
    return Files(skills=shared_skills(root), hooks=root / ".cursor/hooks.json", mcp=root / ".cursor/mcp.json")


AGENT = Agent(
    name="cursor",
    title="Cursor",
    program="cursor-agent",
    rank=6,
    folder=folder,
    transcripts=Transcripts(_transcripts_folder, _recognise, reader="cursor"),
    hooks=Hooks(
        events={
            "start": HookEvent("sessionStart", timeout=10),
            "end": HookEvent("sessionEnd", timeout=10),
        },
        entry=_entry,
        new_file='{\n  "version": 1\n}\n',
        # No guards: a hook before a command has to give a verdict on each one, and we never answer "allow".
        recall_events={
            "prompt": HookEvent("beforeSubmitPrompt", timeout=10),
            "after": HookEvent("postToolUse", timeout=10),
            "compact": HookEvent("preCompact", timeout=10),
        },
    ),
    setup=Setup(_user_files, _project_files),
)
