"""The one place that runs git."""

import os
from pathlib import Path

# Reading a repository must not take its locks, prompt, fetch or start its file monitor.
GIT_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
GIT_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "log.showSignature=false")


def git_output(folder: Path | str, *arguments: str, timeout: float = 2.0) -> str:
    """Git's output; empty if git is missing, fails or is too slow."""
    import subprocess

    try:
        done = subprocess.run(
            ["git", *GIT_OPTIONS, *arguments],
            cwd=folder,
            env=os.environ | GIT_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode("utf-8", "replace").strip() if done.returncode == 0 else ""
