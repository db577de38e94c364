"""Gemini CLI."""

from pathlib import Path

from session_close.agents._record import Agent, Files, HookEvent, Hooks, Json, Setup, Transcripts, shared_skills
from session_close.config import agent_home

_TIMEOUT_MILLISECONDS = 10_000


def folder() -> Path:
    # The variable replaces the home folder, not ~/.gemini.
    return agent_home("GEMINI_CLI_HOME", "") / ".gemini"


def _transcripts_folder() -> Path:
    return folder() / "tmp"


def _recognise(record: Json) -> bool:
    if record.get("type") == "gemini" or "$set" in record:
        return True
    return "sessionId" in record and ("projectHash" in record or "messages" in record)


def _user_files() -> Files:
    settings = folder() / "settings.json"
    return Files(skills=shared_skills(Path.home()), hooks=settings, mcp=settings)


def _project_files(root: Path) -> Files:
    settings = root / ".gemini/settings.json"
    return Files(skills=shared_skills(root), hooks=settings, mcp=settings)


AGENT = Agent(
    name="gemini-cli",
    title="Gemini CLI",
    program="gemini",
    rank=3,
    folder=folder,
    transcripts=Transcripts(_transcripts_folder, _recognise, reader="gemini_cli"),
    marker_variable="GEMINI_CLI",
    keeps_to_workspace=True,
    hooks=Hooks(
        events={
            "start": HookEvent("SessionStart", _TIMEOUT_MILLISECONDS),
            "end": HookEvent("SessionEnd", _TIMEOUT_MILLISECONDS),
        },
        recall_events={
            "prompt": HookEvent("BeforeAgent", _TIMEOUT_MILLISECONDS),
            "before": HookEvent("BeforeTool", _TIMEOUT_MILLISECONDS, matcher="run_shell_command"),
            "after": HookEvent("AfterTool", _TIMEOUT_MILLISECONDS, "run_shell_command|read_file|write_file|replace"),
            # The automatic one fires before every request, whether or not anything is compressed.
            "compact": HookEvent("PreCompress", _TIMEOUT_MILLISECONDS, matcher="manual"),
        },
    ),
    setup=Setup(_user_files, _project_files),
)
