"""Who last changed each line of a file, and in which commit."""

import re
from pathlib import Path

from session_close import fs
from session_close.git import checkout
from session_close.git.run import PATIENT, run_git
from session_close.model.project import Authorship
from session_close.redact import redact

_HEADER = re.compile(r"(?P<commit>[0-9a-f]{40,64}) \d+ (?P<line>\d+)")
# A line that was moved, also to a topic file, keeps its author if it has this many letters and digits.
_FOLLOW_MOVES = ("-M10", "-C10")


def blame(path: Path, moved_from: Path | None = None) -> dict[int, Authorship]:
    """Find the authorship of each committed line of a file as it is now, by line number from 0.

    With `moved_from`, the lines are looked up in that file: git follows a move only once it is committed.
    """
    repository = checkout.find(path.parent)
    if repository is None:
        return {}
    options = ("--line-porcelain", "--no-textconv", "--no-ignore-revs-file", "-w", *_FOLLOW_MOVES)
    subject = ["--contents", str(path), "--", str(moved_from)] if moved_from else ["--", path.name]
    output = run_git(path.parent, "blame", *options, *subject, timeout=PATIENT).output
    # The oldest commit of a shallow clone seems to have written all that came before it.
    cut_off = (fs.read_bytes(repository.common / "shallow") or b"").decode("ascii", "replace").split()

    found = {}
    # Each entry ends with the line itself, after a tab.
    for entry in re.split(r"(?m)^\t.*\n", output):
        header = _HEADER.match(entry)
        if header is None or header["commit"] in cut_off or not header["commit"].strip("0"):
            continue
        fields = {}
        for row in entry.split("\n"):
            name, _, value = row.partition(" ")
            fields[name] = value
        author = redact(fields["author"])
        found[int(header["line"]) - 1] = Authorship(author, header["commit"], float(fields["author-time"]))
    return found
