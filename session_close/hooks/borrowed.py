"""Claude Code's hooks when Cursor or Copilot CLI runs them, which they do beside their own."""

import os
from pathlib import Path
from typing import Any

from session_close import agents, fs
from session_close.git import checkout
from session_close.recall import payload


def is_needed(host: str, hook: str, given: dict[str, Any]) -> bool:
    """Whether this hook is to stand in for one of the host's own, because those are not installed."""
    agent = agents.named(host)
    stage = payload.stage(given) if hook == "tool" else hook
    if agent is None or stage not in (*agents.hooks_of(host).events, *agents.hooks_of(host).recall_events):
        return False

    folder = Path(os.environ.get("CURSOR_PROJECT_DIR") or payload.working_folder(given))
    repository = checkout.find(folder)
    own_hook = f"hook start --agent {host}".encode()
    for files in (agent.setup.user_files(), agent.setup.project_files(repository.top if repository else folder)):
        if files.hooks and own_hook in (fs.read_bytes(files.hooks) or b""):
            return False
    return True
