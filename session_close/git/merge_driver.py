"""What tells git to merge the shared files with `merge-file`: lines for .gitattributes and for its config."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from session_close.base.home import PROGRAM
from session_close.git.run import git_output

_HEADER = f'[merge "{PROGRAM}"]'
_FALLBACK = "exec git merge-file --marker-size %L -L ours -L base -L theirs %A %O %B"
# Git takes a driver that fails for a conflict, and leaves our side without markers. No exit status tells the two apart,
# so the program works on a copy, which counts only once it has given its verdict.
_ATTEMPT = (
    'attempt() { cp %A %A.new && case $("$@" merge-file --verdict --marker-size %L %O %A.new %B) in '
    "clean) mv %A.new %A && exit 0;; conflict) mv %A.new %A && exit 1;; esac; rm -f %A.new; }"
)
_BEFORE_PROGRAM = f"{_ATTEMPT}; attempt "
_AFTER_PROGRAM = f"; attempt {PROGRAM}; {_FALLBACK}"
# The header, and the indented settings below it.
_SECTION = rf"(?m)^{re.escape(_HEADER)}[ \t]*\r?\n(?:[ \t]+\w.*\n?)*"


def attributes(shared_file: str) -> list[str]:
    """Make the .gitattributes lines for a shared file and its topics."""
    lines = []
    for pattern in (shared_file, shared_file.removesuffix(".md") + "/*.md"):
        # A pattern without a slash would match in every folder.
        anchored = pattern if "/" in pattern else f"/{pattern}"
        quoted = f'"{anchored}"' if " " in anchored else anchored
        lines.append(f"{quoted} merge={PROGRAM}")
    return lines


def section(program: Sequence[str]) -> str:
    """Make the config section that runs `program`, else the one on the PATH, else git's own merge."""
    path, *arguments = program
    # Git runs the driver in the repository, whose own modules must not stand in for ours.
    safe_path = ["-P"] if arguments[:1] == ["-m"] else []
    # It uses sh on every system, and reads % as the start of a placeholder.
    command = shlex.join([path.replace(os.sep, "/"), *safe_path, *arguments]).replace("%", "%%")
    value = (_BEFORE_PROGRAM + command + _AFTER_PROGRAM).replace("\\", "\\\\").replace('"', '\\"')
    return f'{_HEADER}\n\tdriver = "{value}"'


def registered(folder: str | Path, *scope: str) -> str:
    """Read the driver that git's config files give a checkout; empty if they give none."""
    return git_output(folder, "config", *scope, f"merge.{PROGRAM}.driver")


def is_ours(driver: str) -> bool:
    """Whether this release or an earlier one wrote a driver."""
    return _FALLBACK in driver


def program_of(driver: str) -> str:
    """Name the program that a driver tries first; empty if the driver is not as `section` writes it."""
    if not (driver.startswith(_BEFORE_PROGRAM) and driver.endswith(_AFTER_PROGRAM)):
        return ""
    command = driver.removeprefix(_BEFORE_PROGRAM).removesuffix(_AFTER_PROGRAM).replace("%%", "%")
    try:
        return shlex.split(command)[0]
    except (ValueError, IndexError):
        return ""


def is_in(config: str) -> bool:
    return _HEADER in config


def is_the_users_own(config: str) -> bool:
    """Whether a config has a driver of this name that we did not write."""
    return is_in(config) and not any(map(is_ours, re.findall(_SECTION, config)))


def with_section(config: str, program: Sequence[str]) -> str:
    """Add the section to a config file's text, or point the one that is there at `program`."""
    line_end = "\r\n" if "\r\n" in config else "\n"
    text = section(program).replace("\n", line_end)
    if is_in(config):
        return re.sub(_SECTION, lambda old: text + line_end if old[0].endswith("\n") else text, config)
    if not config or config.endswith("\n"):
        return config + text + line_end
    # The file ends as it did, without a line end, so that taking the section out leaves no trace.
    return config + line_end + text


def without_section(config: str) -> str:
    rest = re.sub(_SECTION, "", config)
    if config.endswith(("\n", rest)):
        return rest
    return rest.removesuffix("\n").removesuffix("\r")


def user_config() -> Path:
    """Find the file that `git config --global` writes to."""
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    if chosen:
        return Path(chosen).absolute()
    classic = Path.home() / ".gitconfig"
    xdg = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "config")
    return xdg if os.path.isfile(xdg) and not os.path.lexists(classic) else classic
