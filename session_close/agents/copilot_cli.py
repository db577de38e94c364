"""GitHub's Copilot CLI."""

from pathlib import Path

from session_close.agents._record import (
    PROGRAM,
    Agent,
    Files,
    HookCommand,
    HookEvent,
    Hooks,
    Json,
    Server,
    Setup,
    Transcripts,
    shared_skills,
)
from session_close.config import agent_home


def folder() -> Path:
    return agent_home("COPILOT_HOME", ".copilot")


def _transcripts_folder() -> Path:
    return folder() / "session-state"


def _recognise(record: Json) -> bool:
    kind = record.get("type")
    if "data" not in record or not isinstance(kind, str):
        return False
    return kind.startswith(("session.", "user.", "assistant.", "tool."))


def _run(command: HookCommand) -> Json:
    return {"bash": command.posix, "powershell": command.powershell}


def _entry(run: Json, event: HookEvent) -> Json:
    return {"type": "command", **run, "timeoutSec": event.timeout}


def _user_files() -> Files:
    return Files(
        skills=shared_skills(Path.home()),
        hooks=folder() / f"hooks/{PROGRAM}.json",
        mcp=folder() / "mcp-config.json",
    )


def _project_files(root: Path) -> Files:
    return Files(
        skills=shared_skills(root),
        hooks=root / f".github/hooks/{PROGRAM}.json",
        mcp=root / ".github/mcp.json",
    )


AGENT = Agent(
    name="copilot-cli",
    title="Copilot CLI",
    program="copilot",
    rank=4,
    folder=folder,
    transcripts=Transcripts(_transcripts_folder, _recognise, reader="copilot_cli"),
    session_variables=("COPILOT_AGENT_SESSION_ID",),
    keeps_to_workspace=True,
    hooks=Hooks(
        events={
            "start": HookEvent("sessionStart", timeout=10),
            "end": HookEvent("sessionEnd", timeout=10),
        },
        run=_run,
        entry=_entry,
        new_file='{\n  "version": 1\n}\n',
        recall_events={
            "prompt": HookEvent("userPromptSubmitted", timeout=10),
            "before": HookEvent("preToolUse", timeout=10),
            "after": HookEvent("postToolUse", timeout=10),
            "failure": HookEvent("postToolUseFailure", timeout=10),
            "compact": HookEvent("preCompact", timeout=10),
        },
    ),
    setup=Setup(_user_files, _project_files, Server(defaults={"type": "local", "tools": ["*"]})),
)
