"""Who last changed each line of a file, and in which commit."""

import re
from pathlib import Path

from session_close import fs
from session_close.git import checkout
from session_close.git.run import PATIENT, run_git
from session_close.model.project import Authorship
from session_close.redact import redact

_ENTRY = re.compile(
    r"(?m)^(?P<commit>[0-9a-f]{40,64}) \d+ (?P<line>\d+).*\n"
    r"author (?P<author>.*)\nauthor-mail .*\nauthor-time (?P<time>\d+)"
)
# A line that was moved, also to a topic file, keeps its author if it has this many letters and digits.
_FOLLOW_MOVES = ("-M10", "-C10")


def blame(path: Path, moved_from: Path | None = None) -> dict[int, Authorship]:
    """Find the authorship of each committed line of a file as it is now, by line number from 0.

    With `moved_from`, the lines are looked up in that file: git follows a move only once it is committed.
    """
    repository = checkout.find(path.parent)
    if repository is None:
        return {}
    output = run_git(path.parent, *arguments(path, moved_from), timeout=PATIENT).output
    # The oldest commit of a shallow clone seems to have written all that came before it.
    cut_off = (fs.read_bytes(repository.common / "shallow") or b"").decode("ascii", "replace").split()
    return {number: line for number, line in parse(output).items() if line.commit and line.commit not in cut_off}


def arguments(path: Path, moved_from: Path | None) -> list[str]:
    """Make the command for git to run in the file's folder. The user's list of commits to skip may not exist here."""
    subject = ["--contents", str(path), "--", str(moved_from)] if moved_from else ["--", path.name]
    return ["blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file", "-w", *_FOLLOW_MOVES, *subject]


def parse(output: str) -> dict[int, Authorship]:
    """Read git's answer. A line that is not committed has an empty commit."""
    found = {}
    for entry in _ENTRY.finditer(output):
        commit = entry["commit"] if entry["commit"].strip("0") else ""
        found[int(entry["line"]) - 1] = Authorship(redact(entry["author"]), commit, float(entry["time"]))
    return found
