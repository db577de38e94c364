"""Codex."""

import json
from pathlib import Path

from session_close.agents._record import (
    PROGRAM,
    Agent,
    Files,
    HookEvent,
    Hooks,
    Json,
    Options,
    Setup,
    Transcripts,
    shared_skills,
)
from session_close.config import agent_home, default_home
from session_close.sources import claude_paths


def folder() -> Path:
    return agent_home("CODEX_HOME", ".codex")


def _recognise(record: Json) -> bool:
    if "payload" in record and record.get("type") in ("session_meta", "response_item", "event_msg", "turn_context"):
        return True
    # The header of the earliest rollouts, which have no envelope.
    return record.keys() >= {"id", "timestamp", "instructions"}


def _user_files() -> Files:
    return Files(
        skills=shared_skills(Path.home()),
        hooks=folder() / "hooks.json",
        mcp=folder() / "config.toml",
    )


def _project_files(root: Path) -> Files:
    return Files(
        skills=shared_skills(root),
        hooks=root / ".codex/hooks.json",
        mcp=root / ".codex/config.toml",
    )


def _advice(options: Options) -> list[str]:
    lines = []
    if options.hooks:
        lines.append("Codex: review and trust the hooks. Until then Codex skips them without a message.")

    memory = claude_paths.projects_folder()
    roots = json.dumps([str(default_home()), str(memory)], ensure_ascii=False)
    lines.append(f"Codex: close with ${PROGRAM}. Its sandbox needs sandbox_workspace_write.writable_roots = {roots}.")
    if not memory.is_dir():
        lines.append(f"Codex: create {memory} first, since its sandbox ignores a folder that does not exist.")

    if options.mcp:
        lines.append(
            f"Codex: if the tools are missing on a first turn, add required = true under [mcp_servers.{PROGRAM}]."
        )
    return lines


AGENT = Agent(
    name="codex",
    title="Codex",
    program="codex",
    rank=2,
    folder=folder,
    transcripts=Transcripts(folder, _recognise, reader="codex"),
    session_variables=("CODEX_THREAD_ID", "CODEX_SESSION_ID"),
    hooks=Hooks(
        events={
            "start": HookEvent("SessionStart", timeout=10),
            "end": HookEvent("SessionEnd", timeout=3),  # the most that Codex allows
        },
        # Codex cannot ask, so it needs no hook before a tool. PostToolUse also runs after a failure.
        recall_events={
            "prompt": HookEvent("UserPromptSubmit", timeout=10),
            "after": HookEvent("PostToolUse", timeout=10),
        },
    ),
    setup=Setup(_user_files, _project_files, advice=_advice),
)
