"""What a repository holds now and held at a commit, who wrote a line, and which commit took a name away."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from session_close.base import fs
from session_close.git import checkout
from session_close.git.run import PATIENT, run_git
from session_close.model.project import Authorship
from session_close.redact import redact

_ENTRY = (
    r"(?m)^(?P<commit>[0-9a-f]{40,64}) \d+ (?P<line>\d+).*\n"
    r"author (?P<author>.*)\nauthor-mail .*\nauthor-time (?P<time>\d+)"
)
# A line that was moved, also to a topic file, keeps its author if it has this many letters and digits.
_FOLLOW_MOVES = ("-M10", "-C10")


NOW = ""  # in place of a commit: the working tree
# Prose does not count as having a name: a changelog keeps it for good, and the memory file has it too.
_PROSE = ("*.md", "*.mdx", "*.mdc", "*.markdown", "*.rst", "*.adoc", "*CHANGELOG*", "*CHANGES*", "*NEWS*")
_ONLY_CODE = [f":(exclude){pattern}" for pattern in _PROSE]
# The options that start with --no override the user's own settings.
_GREP = ("grep", "-I", "-w", "-E", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
_LAST_COMMIT = ("log", "-1", "--format=%H %s", "--no-patch", "--no-renames", "--no-follow", "--no-textconv")
# The usual log shows nothing of a merge, so what a merge itself removed needs the second way of asking.
_LOG_OPTIONS = (("--full-history", "--no-merges"), ("--first-parent", "-m"))
# A git that is too old for GIT_NO_LAZY_FETCH would fetch what a partial clone lacks.
_NO_FETCH = ("-c", "protocol.allow=never")
_RENAMES = ("-M", "--no-rename-empty", "--diff-filter=DR")  # any two empty files are alike
_NOTHING_MATCHED = 1  # git's exit status
_NAMES_AT_ONCE = 200  # a command line has room for about 32,000 characters on Windows
_MOST_STEPS = 10  # how often a name is followed to another file


def blame(path: Path, moved_from: Path | None = None) -> dict[int, Authorship]:
    """Find the authorship of each committed line of a file as it is now, by line number from 0.

    With `moved_from`, the lines are looked up in that file: git follows a move only once it is committed.
    """
    repository = checkout.find(path.parent)
    if repository is None:
        return {}
    output = run_git(path.parent, *_blame_arguments(path, moved_from), timeout=PATIENT).output
    # The oldest commit of a shallow clone seems to have written all that came before it.
    cut_off = (fs.read_bytes(repository.common / "shallow") or b"").decode("ascii", "replace").split()
    return {
        number: line for number, line in _parsed_blame(output).items() if line.commit and line.commit not in cut_off
    }


def _blame_arguments(path: Path, moved_from: Path | None) -> list[str]:
    """Make the command for git to run in the file's folder. The user's list of commits to skip may not exist here."""
    subject = ["--contents", str(path), "--", str(moved_from)] if moved_from else ["--", path.name]
    return ["blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file", "-w", *_FOLLOW_MOVES, *subject]


def _parsed_blame(output: str) -> dict[int, Authorship]:
    """Read git's answer. A line that is not committed has an empty commit."""
    found = {}
    for entry in re.finditer(_ENTRY, output):
        commit = entry["commit"] if entry["commit"].strip("0") else ""
        found[int(entry["line"]) - 1] = Authorship(redact(entry["author"]), commit, float(entry["time"]))
    return found


class NoAnswerError(Exception):
    """Git failed or the time ran out, so nothing may be concluded from its silence."""


class Removal(Struct, frozen=True):
    id: str = NOW
    subject: str = ""  # not redacted


class Snapshots:
    """Answers questions about the working tree or a commit, until `seconds` have passed in all."""

    def __init__(self, folder: str, seconds: float) -> None:
        self.folder = folder
        self._deadline = time.monotonic() + seconds
        self._paths: dict[str, dict[str, list[str]]] = {}  # by commit, and then by last part

    def has_commit(self, commit: str) -> bool:
        return bool(self._git("rev-parse", "-q", "--verify", f"{commit}^{{commit}}"))

    def commit_at(self, when: float, start: str) -> list[str]:
        """Find the last commit up to `start` that was made by then. The list is empty if there is none."""
        return self._git("rev-list", "-1", "--first-parent", f"--before=@{when:.0f} +0000", start).split()

    def commit_after(self, commit: str) -> list[str]:
        """Find the next commit on the way to HEAD. The list is empty if there is none."""
        return self._git("rev-list", "--ancestry-path", "--topo-order", f"{commit}..HEAD").split()[-1:]

    def commits_by_line(self, path: Path, moved_from: Path | None = None) -> dict[int, str]:
        """Find the commit that wrote each line of a file, or NOW. Empty if the file is not committed."""
        relative = Path(os.path.relpath(moved_from or path, self.folder)).as_posix()
        if relative not in self.paths_ending(relative, "HEAD"):
            return {}
        output = self._git("-C", str(path.parent), *_blame_arguments(path, moved_from))
        return {number: line.commit for number, line in _parsed_blame(output).items()}

    def files(self, commit: str) -> list[str]:
        if commit != NOW:
            return self._listed("ls-tree", "-r", "-z", "--name-only", commit)
        deleted = set(self._listed("ls-files", "-z", "--deleted"))
        files = self._listed("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [file for file in files if file not in deleted]

    def paths_ending(self, ending: str, commit: str) -> list[str]:
        """List the files and folders that a path can mean, since people leave out its first folders."""
        if commit not in self._paths:
            self._paths[commit] = _by_last_part(self.files(commit))
        same_name = self._paths[commit].get(ending.rpartition("/")[2], [])
        return [path for path in same_name if f"/{path}".endswith(f"/{ending}")]

    def ignored_on_disk(self) -> list[str]:
        """List the ignored files and folders, without what is in those folders."""
        listed = self._listed("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return [path.rstrip("/") for path in listed]

    def ignores_any(self, paths: Collection[str]) -> bool:
        # Git refuses a path that leads through a link.
        real = [path for path in paths if os.path.realpath(Path(self.folder, path)) == str(Path(self.folder, path))]
        # A folder is asked for by a file in it: "path/" would match a blank line of a .gitignore with CRLF line ends.
        as_files_and_folders = "".join(f"./{path}\0./{path}/file\0" for path in real)
        return bool(self._git("check-ignore", "-z", "--no-index", "--stdin", stdin=as_files_and_folders))

    def in_code(self, names: Collection[str]) -> set[str]:
        """Find which of the names a file of the working tree has as a whole word."""
        return set(self._grep(names, "-h", "-o", "--untracked").splitlines())

    def in_index(self, names: Collection[str]) -> set[str]:
        """Find the same among all tracked files, with submodules and what a sparse checkout leaves out."""
        return set(self._grep(names, "-h", "-o", "--cached", "--recurse-submodules").splitlines())

    def lines_with(self, names: Collection[str], commit: str) -> Iterator[tuple[str, str]]:
        """Yield the file and the text of each line of code that has one of the names."""
        for row in self._grep(names, "-z", commit).split("\n")[:-1]:
            file, _, line = row.removeprefix(f"{commit}:").partition("\0")
            yield file, line

    def removal_of_paths(self, paths: list[str], since: str) -> Removal | None:
        """Find what removed these paths. None if nothing on this branch did, as when they were on another."""
        if any(path in self.paths_ending(path, "HEAD") for path in paths):
            return Removal()
        return self._last_commit(since, paths, "--diff-filter=D")

    def removal_of_word(self, word: str, files: list[str], since: str) -> Removal | None:
        """Find what removed a word that the working tree lacks. None if nothing on this branch did.

        Only the history of the files that had it is searched, which is much faster. If it moved, the search follows.
        """
        committed = self._files_with(word, "HEAD")
        if committed:
            # A file that is unchanged still has it, although a sparse checkout or an ignore rule hid that from grep.
            changed = self._listed("diff", "-z", "--name-only", "--no-renames", "HEAD", "--")
            return Removal() if set(committed) <= set(changed) else None
        as_word = f"-S(^|[^A-Za-z0-9_]){word}([^A-Za-z0-9_]|$)"
        for _ in range(_MOST_STEPS):
            commit = self._last_commit(since, files, "--pickaxe-regex", as_word)
            if commit is None:
                break
            since, files = commit.id, self._files_with(word, commit.id)
            if not files:
                return commit
        return None

    def path_today(self, path: str, removal: Removal) -> str:
        """Follow a path through git's renames, from the commit that removed it. Empty if it was removed in the end."""
        for _ in range(_MOST_STEPS):
            path = self._renamed(path, removal.id)
            if path in self.paths_ending(path, NOW):
                return path
            later = self.removal_of_paths([path], removal.id) if path and removal.id != NOW else None
            if later is None:
                break
            removal = later
        return ""

    def _renamed(self, path: str, commit: str) -> str:
        """Find where a commit moved a file, or at least half of a folder's files."""
        compared = ["HEAD"] if commit == NOW else [f"{commit}^", commit]
        # A deletion has two fields, and a rename three.
        fields = iter(self._listed("diff", "-z", "--name-status", *_RENAMES, *compared, "--"))
        destinations: Counter[str] = Counter()
        for status in fields:
            old = next(fields)
            new = next(fields) if status.startswith("R") else ""
            if f"{old}/".startswith(f"{path}/"):
                inner = old.removeprefix(path)
                destinations[new.removesuffix(inner) if new.endswith(inner) else ""] += 1
        return next((new for new, files in destinations.items() if new and files * 2 >= destinations.total()), "")

    def _last_commit(self, since: str, paths: list[str], *filters: str) -> Removal | None:
        """Find the latest commit after `since` that changed one of the paths in the way that the filters ask."""
        literal = [f":(literal){path}" for path in paths[:_NAMES_AT_ONCE]]
        for options in _LOG_OPTIONS:
            output = self._git(*_LAST_COMMIT, *options, *filters, f"{since}..HEAD", "--", *literal).strip()
            if output:
                commit, _, subject = output.splitlines()[0].partition(" ")
                return Removal(commit, subject)
        return None

    def _files_with(self, word: str, commit: str) -> list[str]:
        return list(dict.fromkeys(file for file, _ in self.lines_with([word], commit)))

    def _grep(self, names: Collection[str], *options: str) -> str:
        escaped = sorted(name.replace(".", "[.]").replace("+", "[+]") for name in names)
        output = ""
        for start in range(0, len(escaped), _NAMES_AT_ONCE):
            # One pattern is many times faster than one for each name.
            pattern = "|".join(escaped[start : start + _NAMES_AT_ONCE])
            output += self._git(*_GREP, "-e", pattern, *options, "--", *_ONLY_CODE)
        return output

    def _listed(self, *arguments: str) -> list[str]:
        """Run a command that ends each of its answers with NUL."""
        return self._git(*arguments).split("\0")[:-1]

    def _git(self, *arguments: str, stdin: str = "") -> str:
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise NoAnswerError("the time ran out")
        result = run_git(self.folder, *_NO_FETCH, *arguments, stdin=stdin.encode(), timeout=seconds_left)
        if not result.ok and result.status != _NOTHING_MATCHED:
            lines = [line for line in result.stderr.splitlines() if not line.startswith("warning:")]
            raise NoAnswerError(lines[0] if lines else "git failed")
        return result.output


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
