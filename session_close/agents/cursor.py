"""Cursor."""

from pathlib import Path

from session_close.agents._record import Agent, Files, Json, Setup, Transcripts, has_message_content, shared_skills
from session_close.config import agent_home


def folder() -> Path:
    return Path.home() / ".cursor"


def _transcripts_folder() -> Path:
    return agent_home("CURSOR_DATA_DIR", ".cursor") / "projects"


def _recognise(record: Json) -> bool:
    return "role" in record and has_message_content(record)


def _user_files() -> Files:
    return Files(skills=shared_skills(Path.home()), hooks=None, mcp=folder() / "mcp.json")


def _project_files(root: Path) -> Files:
    return Files(skills=shared_skills(root), hooks=None, mcp=root / ".cursor/mcp.json")


AGENT = Agent(
    name="cursor",
    title="Cursor",
    program="cursor-agent",
    rank=6,
    folder=folder,
    transcripts=Transcripts(_transcripts_folder, _recognise, reader="cursor"),
    setup=Setup(_user_files, _project_files),
)
