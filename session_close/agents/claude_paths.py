"""Where Claude Code keeps a project's transcripts and its auto memory."""

import json
import os
import re
import sys
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from session_close.base import fs
from session_close.base.config import agent_home
from session_close.git import checkout

LONGEST_NAME = 200
PROJECT_SETTINGS = (".claude/settings.local.json", ".claude/settings.json")  # the stronger first
_LARGEST_SETTINGS = 4 * fs.MB
_CLOUD_BACKUPS = ".cloud-memory-backups"
_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"


def config_dir() -> Path:
    return agent_home("CLAUDE_CONFIG_DIR", ".claude")


def projects_folder() -> Path:
    """The folder that holds each project's transcripts and memory."""
    return config_dir() / "projects"


def composed(path: str) -> str:
    """A path as Claude Code spells it. macOS can give an accent as a character of its own, which it joins up."""
    if sys.platform != "darwin" or path.isascii():
        return path
    return unicodedata.normalize("NFC", path)


def encode(path: str) -> str:
    """The folder name for a path. Claude Code works in UTF-16 units, so an emoji gives two dashes."""
    units = array("H", composed(path).encode("utf-16", "surrogatepass"))[1:]  # without the byte order mark
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[:LONGEST_NAME]}-{_short_hash(units)}"


def _short_hash(units: Iterable[int]) -> str:
    """The absolute value of Java's signed 32-bit string hash, in base 36."""
    code = 0
    for unit in units:
        code = (code * 31 + unit) % 2**32
    code = min(code, 2**32 - code)
    digits = ""
    while code:
        code, digit = divmod(code, 36)
        digits = _BASE_36[digit] + digits
    return digits or "0"


def fixed_folder_name() -> str:
    """The name that replaces every encoded one. Claude Code honours it only beside CLAUDE_CONFIG_DIR."""
    if not os.environ.get("CLAUDE_CONFIG_DIR"):
        return ""
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME", "")
    is_one_component = os.path.basename(name) == name and name.strip(".") != ""
    return name if is_one_component else ""


def memory_dir(root: Path) -> Path:
    """The user's own auto-memory folder for the project whose main checkout is `root`."""
    return memory_dirs(root)[0]


def memory_dirs(root: Path) -> tuple[Path, Path | None]:
    """That folder, and the one inside the repository that its tracked settings name, which holds the team's word."""
    chosen = list(_chosen_folders(root))
    own = [folder for folder, is_cloned in chosen if not is_cloned]
    teams = [folder for folder, is_cloned in chosen[:1] if is_cloned and checkout.is_inside(folder, root)]
    name = fixed_folder_name() or encode(os.path.realpath(root))
    return own[0] if own else projects_folder().joinpath(name, "memory"), teams[0] if teams else None


def memory_enabled(root: Path) -> bool:
    """Whether Claude Code loads its auto memory in this project."""
    disabled = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "")
    if disabled.strip().lower() in ("1", "true", "yes", "on"):
        return False
    for value in _settings(root, "autoMemoryEnabled").values():
        if isinstance(value, bool):
            return value
    return True


def cloud_backups(memory_file: Path) -> Path | None:
    """The folder in which Claude Code's cloud memory has set a memory file aside, if it has.

    Only that folder's name is known, so it is sought at each level from the file up to Claude Code's own folder.
    """
    for folder in memory_file.parents:
        backups = folder / _CLOUD_BACKUPS
        if os.path.isdir(backups) and any(memory_file.name in names for _, _, names in os.walk(backups)):
            return backups
        if folder == config_dir():
            break
    return None


def _chosen_folders(root: Path) -> Iterator[tuple[Path, bool]]:
    """Yield the memory folders that settings name, strongest first, and whether that setting came with a clone."""
    for file, chosen in _settings(root, "autoMemoryDirectory").items():
        if isinstance(chosen, str) and "\0" not in chosen:
            folder = Path.home() / chosen[2:] if chosen.startswith(("~/", "~\\")) else Path(chosen)
            if folder.is_absolute():
                yield folder, file.parent != config_dir() and checkout.may_be_cloned(file)


def _settings(root: Path, key: str) -> dict[Path, Any]:
    """The values of a setting by the file that sets it, strongest first."""
    values = {}
    for path in (*map(root.joinpath, PROJECT_SETTINGS), config_dir() / "settings.json"):
        settings = _load(path)
        if key in settings:
            values[path] = settings[key]
    return values


def _load(path: Path) -> dict[str, Any]:
    """A settings file. A broken one counts as empty."""
    try:
        settings = json.loads(fs.peek(path, _LARGEST_SETTINGS) or "{}")
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}
