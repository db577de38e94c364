"""Our name, where our store is, and whether a file has changed. The hooks need these, so it imports next to nothing."""

import os
import sys

# Set for a model process that we start, so that our hooks inside it do nothing.
CHILD_MARKER = "SESSION_CLOSE_CHILD"
PROGRAM = "session-close"  # also the name of our skill, our MCP server and our plugin
WORKSPACE_INBOX = f".{PROGRAM}-inbox"  # for an agent that `keeps_to_workspace`


def store_folder() -> str:
    chosen = os.environ.get("SESSION_CLOSE_HOME")
    if chosen:
        return os.path.join(os.getcwd(), os.path.expanduser(chosen))
    return os.path.join(_data_folder(), "session-close")


def _data_folder() -> str:
    home = os.path.expanduser("~")
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local")
    if sys.platform == "darwin":
        return os.path.join(home, "Library", "Application Support")
    chosen = os.environ.get("XDG_DATA_HOME", "")
    return chosen if os.path.isabs(chosen) else os.path.join(home, ".local", "share")


def stamp(path: os.PathLike[str] | str) -> str:
    """Return a value that changes whenever the file does; empty if it is missing."""
    try:
        info = os.stat(path)
    except OSError:
        return ""
    return f"{info.st_mtime_ns}:{info.st_size}:{info.st_ino}"


def stamps(paths: list[str]) -> dict[str, str]:
    return {path: stamp(path) for path in paths}


def are_current(old_stamps: dict[str, str]) -> bool:
    return old_stamps == stamps(list(old_stamps))
