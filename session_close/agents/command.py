"""The command line by which an agent reaches this program, and knowing one when we see it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from typing import Any

from msgspec.structs import replace

from session_close.agents.record import HookCommand
from session_close.base.home import PROGRAM

_AS_MODULE = ["-m", "session_close"]
_SECONDS_TO_START = 20
_THEN_SUCCEED = "; exit 0"  # in sh and in PowerShell
_NEEDS_NO_QUOTES = r"[\w./:-]+"
_HOOK_ARGUMENTS = r"hook [a-z-]+( --agent [\w-]+)?"
# PowerShell also takes typographic apostrophes for single quotes. Inside quotes, each is written twice.
_QUOTES = "'‘’‚‛"
_POWERSHELL_CALL = rf"& '(?P<program>(?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*)'(?P<arguments>.*)"


def program() -> list[str]:
    """This installation by absolute path, since an agent started from a desktop has another PATH."""
    started = os.path.abspath(sys.argv[0])
    if _is_our_script(started) and os.path.isfile(started) and os.access(started, os.X_OK):
        return [started]
    script = shutil.which(PROGRAM, path=sysconfig.get_path("scripts"))
    if script:
        return [os.path.abspath(script)]
    return [sys.executable, *_AS_MODULE]


def starts(program: str) -> bool:
    """Whether our script, or a Python that should have our module, gets as far as a command's help."""
    words = [program] if _is_our_script(program) else [program, "-P", *_AS_MODULE]
    try:
        done = subprocess.run([*words, "doctor", "--help"], input=b"", capture_output=True, timeout=_SECONDS_TO_START)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and PROGRAM.encode() in done.stdout


def hook_command(words: list[str]) -> HookCommand:
    """A command in each form that an agent may need. Only its first word can need quotes."""
    path, *arguments = words
    if sys.platform == "win32":
        # Every Windows shell takes forward slashes, and Git Bash would drop backslashes.
        path = path.replace("\\", "/")
    if re.fullmatch(_NEEDS_NO_QUOTES, path):
        line = " ".join([path, *arguments])
        return HookCommand(words, posix=line, powershell=line)

    # To PowerShell a quoted path is only a string, unless `&` calls it.
    escaped = re.sub(f"([{_QUOTES}])", r"\1\1", path)
    return HookCommand(
        words,
        posix=shlex.join([path, *arguments]),
        powershell=" ".join([f"& '{escaped}'", *arguments]),
    )


def never_failing(command: HookCommand) -> HookCommand:
    """The command with status 0 even if the program is missing or too old, which would block a call or start a turn."""
    return replace(command, posix=command.posix + _THEN_SUCCEED, powershell=command.powershell + _THEN_SUCCEED)


def hook_program(entry: object) -> str:
    """The program that a hook of ours runs. Empty for any other hook, also one that only includes our command."""
    if not isinstance(entry, dict):
        return ""
    line = entry.get("command", entry.get("bash"))
    words = _listed_words(entry) if entry.get("args") else _shell_words(line)
    if re.fullmatch(_HOOK_ARGUMENTS, _our_arguments(words)):
        return words[0]
    return ""


def server_program(entry: object) -> str:
    """The program that an MCP entry of ours runs. Empty for any other entry."""
    if not isinstance(entry, dict):
        return ""
    words = _listed_words(entry)
    if _our_arguments(words) == "mcp":
        return words[0]
    return ""


def _listed_words(entry: dict[str, Any]) -> list[str]:
    """The words of an entry that lists them, all in `command` or the rest in `args`."""
    words = entry.get("command")
    if not isinstance(words, list):
        words = [words]
        if isinstance(entry.get("args"), list):
            words += entry["args"]
    return [str(word) for word in words]


def _shell_words(line: object) -> list[str]:
    """The words of a command line for sh or PowerShell."""
    if not isinstance(line, str):
        return []
    line = line.removesuffix(_THEN_SUCCEED)
    call = re.fullmatch(_POWERSHELL_CALL, line)
    if call:
        path = re.sub(f"([{_QUOTES}]).", r"\1", call["program"])
        return [path, *call["arguments"].split()]
    try:
        return shlex.split(line.removeprefix("& "))
    except ValueError:
        return []


def _our_arguments(words: list[str]) -> str:
    """What a command passes to this program. Empty if it runs another."""
    if words and _is_our_script(words[0]):
        return " ".join(words[1:])
    if words[1:3] == _AS_MODULE:
        return " ".join(words[3:])
    return ""


def _is_our_script(path: str) -> bool:
    name = re.split(r"[/\\]", path)[-1]
    return name.lower() in (PROGRAM, f"{PROGRAM}.exe")
