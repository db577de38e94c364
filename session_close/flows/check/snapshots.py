"""What a repository holds now and held at a commit, asked of git within a time limit."""

import os
import time
from collections.abc import Collection

from session_close.git.run import run_git

NOW = ""  # in place of a commit: the working tree
# Prose does not count as having a name: a changelog keeps it for good, and the memory file has it too.
_PROSE = ("*.md", "*.mdx", "*.mdc", "*.markdown", "*.rst", "*.adoc", "*CHANGELOG*", "*CHANGES*", "*NEWS*")
_ONLY_CODE = [f":(exclude){pattern}" for pattern in _PROSE]
# These override the user's own settings for `git grep`.
_PLAIN_OUTPUT = ("--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
_NOTHING_MATCHED = 1  # git's exit status
# A command line has room for about 32,000 characters on Windows.
NAMES_AT_ONCE = 200


class NoAnswerError(Exception):
    """Git failed or the time ran out, so nothing may be concluded from its silence."""


class Snapshots:
    """Answers questions about the working tree or a commit, until `seconds` have passed in all."""

    def __init__(self, folder: str, seconds: float) -> None:
        self.folder = folder
        self._deadline = time.monotonic() + seconds
        self._paths: dict[str, dict[str, list[str]]] = {}  # by commit, and then by last part

    def git(self, *arguments: str, stdin: str = "") -> str:
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise NoAnswerError("the time ran out")
        input_bytes = stdin.encode("utf-8", "replace")
        result = run_git(self.folder, *arguments, stdin=input_bytes, timeout=seconds_left)
        if not result.ok and result.status != _NOTHING_MATCHED:
            first_line, _, _ = result.stderr.partition("\n")
            raise NoAnswerError(first_line)
        return result.output

    def listed(self, *arguments: str, stdin: str = "") -> list[str]:
        """Run a command that ends each of its answers with NUL."""
        output = self.git(*arguments, stdin=stdin)
        return _split_at_nul(output)

    def paths_ending(self, ending: str, commit: str) -> list[str]:
        """List the files and folders that a path can mean, since people leave out its first folders."""
        if commit not in self._paths:
            self._paths[commit] = _by_last_part(self._files(commit))
        _, _, last_part = ending.rpartition("/")
        same_name = self._paths[commit].get(last_part, [])
        return [path for path in same_name if path == ending or path.endswith(f"/{ending}")]

    def is_kept_out_of_git(self, path: str) -> bool:
        """Whether a path is on disk after all, or is ignored, and so may be on other people's disks."""
        if os.path.lexists(os.path.join(self.folder, path)):
            return True
        as_file_and_folder = f"./{path}\0./{path}/\0"
        ignored = self.listed("check-ignore", "-z", "--stdin", stdin=as_file_and_folder)
        return bool(ignored)

    def in_code(self, names: Collection[str], commit: str) -> set[str]:
        """Find which of the names some file has as a whole word."""
        ordered = sorted(names)
        found: set[str] = set()
        for start in range(0, len(ordered), NAMES_AT_ONCE):
            batch = ordered[start : start + NAMES_AT_ONCE]
            output = self._grep(batch, commit, "-h", "-o")
            found.update(output.splitlines())
        return found

    def lines_with(self, name: str, commit: str) -> list[str]:
        return self._grep([name], commit, "-h").splitlines()

    def files_with(self, name: str, commit: str) -> list[str]:
        output = self._grep([name], commit, "-l", "-z")
        return [path.removeprefix(f"{commit}:") for path in _split_at_nul(output)]

    def _grep(self, names: list[str], commit: str, *options: str) -> str:
        # One pattern is many times faster than one for each name.
        escaped = [name.replace(".", "[.]").replace("+", "[+]") for name in names]
        pattern = "|".join(escaped)
        where = commit or "--untracked"
        return self.git("grep", "-I", "-w", "-E", *options, *_PLAIN_OUTPUT, "-e", pattern, where, "--", *_ONLY_CODE)

    def _files(self, commit: str) -> list[str]:
        if commit != NOW:
            return self.listed("ls-tree", "-r", "-z", "--name-only", commit)
        deleted = set(self.listed("ls-files", "-z", "--deleted"))
        files = self.listed("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [file for file in files if file not in deleted]


def _split_at_nul(output: str) -> list[str]:
    """Split output in which every answer, the last one too, ends with NUL."""
    return output.split("\0")[:-1]


def _by_last_part(files: list[str]) -> dict[str, list[str]]:
    """Group the files, and the folders above them, by the last part of their paths."""
    seen: set[str] = set()
    paths: dict[str, list[str]] = {}
    for file in files:
        path = file.rstrip("/")
        while path and path not in seen:
            seen.add(path)
            folder, _, name = path.rpartition("/")
            paths.setdefault(name, []).append(path)
            path = folder
    return paths
