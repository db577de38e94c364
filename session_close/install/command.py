"""The command line that a host runs to reach this program, and knowing one when we see it."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence

from session_close.install.hosts import NAME


def program() -> list[str]:
    """This installation by absolute path, since an agent started from a desktop has another PATH."""
    started = os.path.abspath(sys.argv[0])
    if _is_script(started) and os.path.isfile(started) and os.access(started, os.X_OK):
        return [started]
    script = shutil.which(NAME, path=sysconfig.get_path("scripts"))
    return [os.path.abspath(script)] if script else [sys.executable, "-m", "session_close"]


def quote(words: Sequence[str], *, powershell: bool = False) -> str:
    if sys.platform != "win32" and not powershell:
        return shlex.join(words)
    # Forward slashes and double quotes mean the same to cmd.exe and Git Bash.
    first = words[0].replace("\\", "/") if sys.platform == "win32" else words[0]
    if not re.fullmatch(r"[\w./:-]+", first):
        first = "& '" + first.replace("'", "''") + "'" if powershell else f'"{first}"'
    return " ".join([first, *words[1:]])


def hook_program(line: object) -> str:
    """The program that a hook of ours runs. Empty for any other command, also one that only includes ours."""
    if not isinstance(line, str):
        return ""
    try:
        words = shlex.split(line.removeprefix("& "))
    except ValueError:
        return ""
    return words[0] if re.fullmatch(r"hook (start|end)( --agent [\w-]+)?", _arguments(words)) else ""


def server_program(entry: object) -> str:
    """The program that an MCP entry of ours runs. Empty for any other entry."""
    if not isinstance(entry, dict):
        return ""
    first, rest = entry.get("command"), entry.get("args")
    words = [
        str(word) for word in (first if isinstance(first, list) else [first, *(rest if isinstance(rest, list) else [])])
    ]
    return words[0] if _arguments(words) == "mcp" else ""


def _arguments(words: list[str]) -> str:
    if words and _is_script(words[0]):
        return " ".join(words[1:])
    return " ".join(words[3:]) if words[1:3] == ["-m", "session_close"] else ""


def _is_script(path: str) -> bool:
    return re.split(r"[/\\]", path)[-1].lower() in (NAME, f"{NAME}.exe")
