"""OpenCode, versions 1 and 2."""

import os
from pathlib import Path

from session_close.agents._record import (
    PROGRAM,
    Agent,
    Files,
    HookEvent,
    Hooks,
    Json,
    Server,
    Setup,
    Transcripts,
    shared_skills,
)
from session_close.config import agent_home

_PLUGIN = f"plugins/{PROGRAM}.js"


def folder() -> Path:
    return agent_home("XDG_CONFIG_HOME", ".config") / "opencode"


def _data_folder() -> Path:
    return agent_home("XDG_DATA_HOME", ".local/share") / "opencode"


def _recognise(record: Json) -> bool:
    return "info" in record and "messages" in record


def _server_command(words: list[str]) -> Json:
    return {"command": words}


def _settings_in(parent: Path) -> Path:
    with_comments = parent / "opencode.jsonc"
    if os.path.exists(with_comments):
        return with_comments
    return parent / "opencode.json"


def _user_files() -> Files:
    return Files(skills=shared_skills(Path.home()), hooks=folder() / _PLUGIN, mcp=_settings_in(folder()))


def _project_files(root: Path) -> Files:
    return Files(skills=shared_skills(root), hooks=root / ".opencode" / _PLUGIN, mcp=_settings_in(root))


AGENT = Agent(
    name="opencode",
    title="OpenCode",
    program="opencode",
    rank=5,
    folder=folder,
    transcripts=Transcripts(_data_folder, _recognise, reader="opencode", has_database=True),
    session_variables=("OPENCODE_SESSION_ID",),
    marker_variable="OPENCODE",
    keeps_to_workspace=True,
    hooks=Hooks(
        # The plugin chooses OpenCode's events, and talks to our hooks as Claude Code would.
        script=Path(__file__).with_name("opencode_plugin.js"),
        events={"start": HookEvent("SessionStart"), "end": HookEvent("SessionEnd")},
        recall_events={
            "prompt": HookEvent("UserPromptSubmit"),
            "before": HookEvent("PreToolUse"),
            "after": HookEvent("PostToolUse"),
            "subagent": HookEvent("SubagentStart"),
        },
    ),
    setup=Setup(_user_files, _project_files, Server("mcp", _server_command, defaults={"type": "local"})),
)
