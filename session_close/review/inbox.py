"""The folder in which the skill hands over its events file, which is not redacted and so never stays.

The folder outlasts the file, because the skill writes that again to mend an event. One in a workspace holds a marker
for each session that was given it, and goes with the last of them.
"""

import contextlib
import os
import time
from pathlib import Path

from session_close.agents import discovery
from session_close.agents.known import agent_named
from session_close.base import config, fs
from session_close.base.home import WORKSPACE_INBOX
from session_close.base.text import DAY, slug

_IGNORE_FILE = ".gitignore"
_MARKER_SUFFIX = ".in-use"


def folder() -> Path:
    """Our own inbox, or one in the session's folder if the calling agent keeps its tools to that."""
    calling = discovery.find(discovery.calling_session())
    if calling is None or not os.path.isdir(calling.cwd):
        return config.inbox()
    agent = agent_named(calling.agent)
    in_workspace = Path(calling.cwd, WORKSPACE_INBOX)
    # A link may have come with a clone, and could lead anywhere.
    if agent and agent.keeps_to_workspace and not in_workspace.is_symlink():
        return in_workspace
    return config.inbox()


def make() -> None:
    """Create the folder, which some agents' file tools will not. A sandbox may forbid it."""
    inbox = folder()
    with contextlib.suppress(OSError):
        fs.make_private(inbox)
        _sweep(inbox)
        if inbox.name == WORKSPACE_INBOX:
            marker = inbox / f"{slug(discovery.calling_session())}{_MARKER_SUFFIX}"
            marker.unlink(missing_ok=True)  # a link is not followed
            marker.touch()
            with open(inbox / _IGNORE_FILE, "x", encoding="ascii") as file:
                file.write("*\n")


def clear(path: Path) -> None:
    """Delete an events file that is in an inbox. Any other file stays."""
    inbox = path.parent
    is_our_own = os.path.realpath(inbox) == os.path.realpath(config.inbox())
    if is_our_own or (inbox.name == WORKSPACE_INBOX and not inbox.is_symlink()):
        fs.remove(path)


def leave(workspace: str, session_id: str) -> None:
    """Delete what a session that is done has left, and the workspace's inbox unless another session uses it."""
    _sweep(config.inbox(), session_id)
    inbox = Path(workspace, WORKSPACE_INBOX)
    with contextlib.suppress(OSError):
        if workspace and not inbox.is_symlink():
            _sweep(inbox, session_id)
            if os.listdir(inbox) == [_IGNORE_FILE]:
                os.unlink(inbox / _IGNORE_FILE)
            inbox.rmdir()


def _sweep(inbox: Path, session_id: str = "") -> None:
    """Delete a session's events and marker, and those that a session which crashed left over a day ago."""
    with contextlib.suppress(OSError):
        for path in inbox.iterdir():
            is_done = (session_id and path.stem == slug(session_id)) or fs.modified_at(path) < time.time() - DAY
            if is_done and path.suffix in (".json", _MARKER_SUFFIX):
                path.unlink()
