"""Claude Code."""

import os
import sys
from pathlib import Path

from session_close.agents._record import (
    PROGRAM,
    Agent,
    Files,
    HookCommand,
    HookEvent,
    Hooks,
    Json,
    Options,
    Setup,
    Transcripts,
    command_and_args,
    has_message_content,
)
from session_close.sources.claude_paths import config_dir, projects_folder

_SHELL_TOOLS = "Bash|PowerShell|Monitor"
_FILE_TOOLS = "Read|Edit|MultiEdit|Write|NotebookEdit"


def _recognise(record: Json) -> bool:
    if "type" in record and "sessionId" in record and "role" not in record:
        return True
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return has_message_content(record)
    if kind in ("summary", "file-history-snapshot"):
        return "leafUuid" in record or "snapshot" in record
    return False


def _run(command: HookCommand) -> Json:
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
    rank=1,
    folder=config_dir,
    transcripts=Transcripts(projects_folder, _recognise, reader="claude_code"),
    session_variables=("CLAUDE_CODE_SESSION_ID",),
    hooks=Hooks(
        events={
            "start": HookEvent("SessionStart", timeout=10),
            "end": HookEvent("SessionEnd", timeout=10),
        },
        run=_run,
        recall_events={
            "prompt": HookEvent("UserPromptSubmit", timeout=10),
            "before": HookEvent("PreToolUse", timeout=10, matcher=_SHELL_TOOLS),
            "after": HookEvent("PostToolUse", timeout=10, matcher=f"{_SHELL_TOOLS}|{_FILE_TOOLS}"),
            "failure": HookEvent("PostToolUseFailure", timeout=10, matcher=_SHELL_TOOLS),
            "subagent": HookEvent("SubagentStart", timeout=10),
        },
    ),
    setup=Setup(_user_files, _project_files, advice=_advice, plugins_key="enabledPlugins"),
)
