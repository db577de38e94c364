"""The one place that starts git."""

import os
import subprocess
from pathlib import Path

from msgspec import Struct

QUICK = 2.0  # seconds; what a hook can wait for
PATIENT = 30.0  # for a command that a person has asked for
NOT_RUN = -1  # the status when git is missing, or was stopped for taking too long

# Git sets these for its hooks and aliases. Inherited, they would point every call at that other repository.
_REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CEILING_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
# These change what our arguments mean.
_OPTION_VARIABLES = (
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
)
# Reading a repository must not take its locks, prompt, fetch or start its file monitor.
_OUR_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}
_NO_PASSWORD_WINDOWS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_OUR_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "log.showSignature=false")


class GitResult(Struct, frozen=True):
    status: int
    stdout: bytes
    stderr: str  # not redacted: it can hold a remote's address

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def output(self) -> str:
        """Stdout as text, with its white space. It is empty if git failed."""
        if not self.ok:
            return ""
        return self.stdout.decode("utf-8", "replace")


def run_git(
    folder: Path | str, *arguments: str, stdin: bytes = b"", timeout: float = QUICK, may_prompt: bool | None = None
) -> GitResult:
    """Run git in a folder. Every failure is a result, never an exception.

    A command that contacts a remote says with `may_prompt` whether someone is there to type a password.
    """
    try:
        done = subprocess.run(
            ["git", *_OUR_OPTIONS, *arguments],
            cwd=folder,
            env=_environment(may_prompt),
            input=stdin,
            capture_output=True,
            timeout=timeout,
            start_new_session=may_prompt is False,  # ssh asks on the terminal if it has one, whatever stdin is
        )
    except subprocess.TimeoutExpired:
        return GitResult(NOT_RUN, b"", f"git gave no answer within {timeout:g} seconds")
    except (OSError, ValueError) as error:
        return GitResult(NOT_RUN, b"", f"git could not be started: {error}")
    stderr = done.stderr.decode("utf-8", "replace")
    return GitResult(done.returncode, done.stdout, stderr.strip())


def git_output(folder: Path | str, *arguments: str, timeout: float = QUICK) -> str:
    """Return git's output, stripped. It is empty if git is missing, fails or is too slow."""
    return run_git(folder, *arguments, timeout=timeout).output.strip()


def git_entries(folder: Path | str, *arguments: str, timeout: float = QUICK) -> list[str]:
    """Return the entries of a command that was given -z."""
    return [entry for entry in run_git(folder, *arguments, timeout=timeout).output.split("\0") if entry]


def git_rows(folder: Path | str, *arguments: str, timeout: float = QUICK) -> list[list[str]]:
    """Return the fields of each line, for a format that puts NUL between them."""
    output = run_git(folder, *arguments, timeout=timeout).output
    return [line.split("\0") for line in output.split("\n") if line]


def _environment(may_prompt: bool | None) -> dict[str, str]:
    environment = dict(os.environ)
    for name in _REPOSITORY_VARIABLES + _OPTION_VARIABLES:
        environment.pop(name, None)
    environment |= _OUR_VARIABLES
    if may_prompt:
        environment["GIT_TERMINAL_PROMPT"] = os.environ.get("GIT_TERMINAL_PROMPT", "1")
    elif may_prompt is False:
        environment |= _NO_PASSWORD_WINDOWS
    return environment
