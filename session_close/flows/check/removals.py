"""Which commit took a path or an identifier away, and what it is called since."""

import re
from collections import Counter
from typing import NamedTuple

from session_close.flows.check.snapshots import NAMES_AT_ONCE, NOW, Snapshots
from session_close.redact import redact
from session_close.text import shorten

_MOST_STEPS = 10  # how often a name is followed to another file
_SHORT_ID = 8
_SUBJECT_CHARACTERS = 72
_TOKEN = re.compile(r"(?<![\w-])--\w[\w-]*|\w+|\S")
# The usual log shows nothing of a merge, so what a merge itself removed needs the second way of asking.
_LOG_OPTIONS = (("--full-history", "--no-merges"), ("--first-parent", "-m"))


class Removal(NamedTuple):
    name: str  # as the line has it
    commit: str = NOW
    subject: str = ""
    new_name: str = ""

    @property
    def what_happened(self) -> str:
        verb = f"renamed to `{self.new_name}`" if self.new_name else "removed"
        where = f"in {self.commit[:_SHORT_ID]}" if self.commit else "by a change that is not committed"
        return redact(f"`{self.name}` was {verb} {where}")

    def __str__(self) -> str:
        return f"{self.what_happened} ({self.subject})" if self.subject else self.what_happened


def of_path(snapshots: Snapshots, name: str, written_at: str) -> Removal | None:
    """None if nothing on this branch removed it, as when the line was written on another."""
    paths = snapshots.paths_ending(name, written_at)
    if snapshots.paths_ending(name, "HEAD"):
        removal = Removal(name)
    else:
        found = _last_commit(snapshots, name, written_at, paths, "--diff-filter=D")
        if found is None:
            return None
        removal = found
    if len(paths) > 1:
        return removal
    return removal._replace(new_name=_as_written(snapshots, _path_today(snapshots, paths[0], removal), paths[0], name))


def of_identifier(snapshots: Snapshots, name: str, written_at: str) -> Removal | None:
    """None if nothing on this branch removed it. Only the files that had it are searched, which is much faster."""
    as_word = f"-S(^|[^A-Za-z0-9_]){name}([^A-Za-z0-9_]|$)"
    files = snapshots.files_with(name, written_at)
    since = written_at
    for _ in range(_MOST_STEPS):
        removal = _last_commit(snapshots, name, since, files, "--pickaxe-regex", as_word)
        files_after = snapshots.files_with(name, removal.commit) if removal else files
        if removal and not files_after:
            return removal._replace(new_name=_new_identifier(snapshots, removal, files))
        if removal is None:
            break
        since = removal.commit
        files = files_after
    return Removal(name) if snapshots.in_code([name], "HEAD") else None


def _last_commit(snapshots: Snapshots, name: str, since: str, paths: list[str], *filters: str) -> Removal | None:
    pathspecs = [f":(literal){path}" for path in paths[:NAMES_AT_ONCE]]
    for options in _LOG_OPTIONS:
        log = ("log", "-1", "--format=%H %s", "--no-patch", "--no-renames", "--no-follow", "--no-textconv")
        output = snapshots.git(*log, *options, *filters, f"{since}..HEAD", "--", *pathspecs)
        if output.strip():
            commit, _, subject = output.strip().splitlines()[0].partition(" ")
            return Removal(name, commit, shorten(redact(subject), _SUBJECT_CHARACTERS))
    return None


def _path_today(snapshots: Snapshots, path: str, removal: Removal) -> str:
    """Follow a path through its renames. The answer is empty if it was removed in the end."""
    for _ in range(_MOST_STEPS):
        path = _renamed_path(snapshots, path, removal.commit)
        if not path or path in snapshots.paths_ending(path, NOW):
            return path
        later = _last_commit(snapshots, path, removal.commit, [path], "--diff-filter=D") if removal.commit else None
        if later is None:
            break
        removal = later
    return ""


def _renamed_path(snapshots: Snapshots, path: str, commit: str) -> str:
    """Find where a commit moved a file, or most of a folder's files."""
    compared = (f"{commit}^", commit) if commit else ("HEAD",)
    fields = iter(snapshots.listed("diff", "-z", "--name-status", "-M", "--diff-filter=DR", *compared, "--"))
    destinations: Counter[str] = Counter()
    for status in fields:
        old = next(fields)
        new = next(fields) if status.startswith("R") else ""
        if old == path or old.startswith(f"{path}/"):
            inner = old.removeprefix(path)
            destinations[new.removesuffix(inner) if new.endswith(inner) else ""] += 1
    return _majority(destinations)


def _as_written(snapshots: Snapshots, new_path: str, old_path: str, name: str) -> str:
    """Leave out of the new path the folders that the line left out of the old one."""
    short = new_path.removeprefix(old_path.removesuffix(name))
    return short if len(snapshots.paths_ending(short, NOW)) == 1 else new_path


def _new_identifier(snapshots: Snapshots, removal: Removal, files: list[str]) -> str:
    """Find the new word that took an identifier's place in lines which are otherwise the same."""
    before = f"{removal.commit}^"
    pathspecs = [f":(literal){path}" for path in files[:NAMES_AT_ONCE]]
    patch = snapshots.git("diff-tree", "-r", "-U0", before, removal.commit, "--", *pathspecs)
    successors: Counter[str] = Counter()
    for hunk in patch.split("\n@@"):
        if removal.name in hunk:
            successors.update(_successors_in(hunk.splitlines(), removal.name))
    new_name = _majority(successors)
    # A word that was there before is something else, which the callers now use instead.
    is_new = new_name.lstrip("-").replace("-", "_").isidentifier() and not snapshots.in_code([new_name], before)
    return new_name if is_new and snapshots.in_code([new_name], NOW) else ""


def _successors_in(hunk: list[str], name: str) -> list[str]:
    removed = [_TOKEN.findall(line[1:]) for line in hunk if line.startswith("-")]
    added = [_TOKEN.findall(line[1:]) for line in hunk if line.startswith("+")]
    return [_word_in_place_of(name, old, added) for old in removed if name in old]


def _word_in_place_of(name: str, old: list[str], added: list[list[str]]) -> str:
    position = old.index(name)
    candidates = set()
    for new in added:
        if len(new) == len(old) and new == [new[position] if token == name else token for token in old]:
            candidates.add(new[position])
    return candidates.pop() if len(candidates) == 1 else ""


def _majority(votes: Counter[str]) -> str:
    for candidate, number in votes.items():
        if candidate and number * 2 >= votes.total():
            return candidate
    return ""
