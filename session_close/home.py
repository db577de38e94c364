"""Where the store is. The tool hook asks this before it can afford to import `config`."""

import os
import sys

# Set for a model process that we start, so that our hooks inside it do nothing.
CHILD_MARKER = "SESSION_CLOSE_CHILD"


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
