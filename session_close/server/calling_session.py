"""Telling from an MCP call's `_meta` which session made it.

The server's environment cannot tell: Codex sets no variable, and Claude Code's is stale after `/clear`.
"""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from session_close import fs
from session_close.sources import transcripts

_SESSION_ID_KEYS = ("threadId", "sessionId")  # Codex's
_TOOL_USE_KEY = "claudecode/toolUseId"
_MOST_TRANSCRIPTS = 10
_TAIL_BYTES = fs.MB
_WAIT_SECONDS = 2
_POLL_SECONDS = 0.2


def find(meta: Mapping[str, Any], folder: Path) -> str:
    """Return the id of the calling session, or nothing if its transcript is not found."""
    for key in _SESSION_ID_KEYS:
        session_id = meta.get(key)
        if session_id and isinstance(session_id, str) and transcripts.find(session_id):
            return session_id

    tool_use_id = meta.get(_TOOL_USE_KEY)
    if tool_use_id and isinstance(tool_use_id, str):
        return _session_with_tool_use(tool_use_id, folder)
    return ""


def _session_with_tool_use(tool_use_id: str, folder: Path) -> str:
    """Wait for the call to reach a transcript. Until it has, the latest turns, and their quotes, are missing too."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        for transcript in transcripts.discover(most=_MOST_TRANSCRIPTS, under=[str(folder)]):
            if f'"{tool_use_id}"' in _tail(transcript.path):
                return transcript.id
        # A subagent's call is in no session's own transcript.
        if time.monotonic() > deadline:
            return ""
        time.sleep(_POLL_SECONDS)


def _tail(path: str) -> str:
    try:
        with open(path, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _TAIL_BYTES))
            return file.read().decode("utf-8", "replace")
    except OSError:
        return ""
