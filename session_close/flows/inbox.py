"""The folder in which the skill hands over its events file, which is not redacted and so never stays."""

import contextlib
import os
from pathlib import Path

from session_close import agents, config, fs
from session_close.agents import WORKSPACE_INBOX
from session_close.sources import transcripts

_IGNORE_FILE = ".gitignore"


def folder() -> Path:
    """Our own inbox, or one in the session's folder if the calling agent keeps its tools to that."""
    calling = transcripts.find(transcripts.calling_session())
    if calling is None or not os.path.isdir(calling.cwd):
        return config.inbox()
    agent = agents.named(calling.agent)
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
        if inbox.name == WORKSPACE_INBOX:
            with open(inbox / _IGNORE_FILE, "x", encoding="ascii") as file:
                file.write("*\n")


def clear(path: Path) -> None:
    """Delete an events file that is in an inbox, and the inbox if that empties it. Any other file stays."""
    inbox = path.parent
    if os.path.realpath(inbox) == os.path.realpath(config.inbox()):
        fs.remove(path)
        with contextlib.suppress(OSError):
            inbox.rmdir()
            inbox.parent.rmdir()
    elif inbox.name == WORKSPACE_INBOX and not inbox.is_symlink():
        fs.remove(path)
        with contextlib.suppress(OSError):
            if os.listdir(inbox) == [_IGNORE_FILE]:
                os.unlink(inbox / _IGNORE_FILE)
            inbox.rmdir()
