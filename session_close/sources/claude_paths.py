"""Where Claude Code keeps its transcripts and its auto memory."""

import json
import os
from pathlib import Path
from typing import Any

from session_close import fs
from session_close.config import agent_home
from session_close.errors import SessionCloseError

LONGEST_NAME = 200


def config_dir() -> Path:
    return agent_home("CLAUDE_CONFIG_DIR", ".claude")


def encode(path: str) -> str:
    """The folder name for a path. Claude Code works in UTF-16 units, so an emoji gives two dashes."""
    raw = path.encode("utf-16-le", "surrogatepass")
    units = [raw[at] | raw[at + 1] << 8 for at in range(0, len(raw), 2)]
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= LONGEST_NAME:
        return name
    code = 0
    for unit in units:
        code = (code * 31 + unit) % 2**32
    code, digits = min(code, 2**32 - code), ""
    while code:
        code, digit = divmod(code, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:LONGEST_NAME]}-{digits or 0}"


def fixed_folder_name() -> str:
    """The name that replaces every encoded one. Claude Code honours it only beside CLAUDE_CONFIG_DIR."""
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME", "") if os.environ.get("CLAUDE_CONFIG_DIR") else ""
    return name if os.path.basename(name) == name and name.strip(".") else ""


def memory_dir(root: Path) -> Path:
    """The auto-memory folder of the project whose main checkout is `root`."""
    for chosen in _settings(root, "autoMemoryDirectory"):
        if isinstance(chosen, str) and "\0" not in chosen:
            folder = Path.home() / chosen[2:] if chosen.startswith(("~/", "~\\")) else Path(chosen)
            if folder.is_absolute():
                return folder
    return config_dir() / "projects" / (fixed_folder_name() or encode(os.path.realpath(root))) / "memory"


def memory_enabled(root: Path) -> bool:
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").strip().lower() in ("1", "true", "yes", "on"):
        return False
    return next((value for value in _settings(root, "autoMemoryEnabled") if isinstance(value, bool)), True)


def _settings(root: Path, key: str) -> list[Any]:
    """The values of a setting, strongest first. A broken file counts as absent."""
    values = []
    for path in (root / ".claude/settings.local.json", root / ".claude/settings.json", config_dir() / "settings.json"):
        try:
            table = json.loads(fs.decode(fs.read_bytes(path, 4 * fs.MB) or b"{}", path))
        except (SessionCloseError, ValueError, RecursionError):
            continue
        if isinstance(table, dict) and key in table:
            values.append(table[key])
    return values
