"""Claude Code's hooks when Cursor runs them, which it does beside its own."""

import os
from pathlib import Path
from typing import Any

from session_close import fs
from session_close.agents import cursor
from session_close.recall import payload


def is_needed(hook: str, given: dict[str, Any]) -> bool:
    """Whether this hook is to stand in for one of Cursor's own, because those are not installed."""
    if hook == "subagent" or (hook == "tool" and payload.stage(given) != "after"):
        return False  # Cursor has none for these

    setup = cursor.AGENT.setup
    project = os.environ.get("CURSOR_PROJECT_DIR") or payload.working_folder(given)
    own_hook = f"hook start --agent {cursor.AGENT.name}".encode()
    for files in (setup.user_files(), setup.project_files(Path(project))):
        if files.hooks and own_hook in (fs.read_bytes(files.hooks) or b""):
            return False
    return True
