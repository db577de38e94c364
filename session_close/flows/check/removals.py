"""Which commit took a path or an identifier away, and what it is called since."""

import re
from collections import Counter
from typing import NamedTuple

from session_close.flows.check.snapshots import NAMES_AT_ONCE, NOW, Snapshots
from session_close.redact import redact
from session_close.text import short_id, shorten

_MOST_STEPS = 10  # how often a name is followed to another file
_DELETED = "--diff-filter=D"
_LAST_COMMIT = ("log", "-1", "--format=%H %s", "--no-patch", "--no-renames", "--no-follow", "--no-textconv")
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
        where = f"in {short_id(self.commit)}" if self.commit else "by a change that is not committed"
        return redact(f"`{self.name}` was {verb} {where}")

    def __str__(self) -> str:
        return f"{self.what_happened} ({self.subject})" if self.subject else self.what_happened


def of_path(snapshots: Snapshots, name: str, written_at: str) -> Removal | None:
    """Find what removed a path. None if nothing on this branch did, as when the line was written on another."""
    paths = snapshots.paths_ending(name, written_at)
    removal: Removal | None = Removal(name)
    is_committed = not snapshots.paths_ending(name, "HEAD")
    if is_committed:
        removal = _last_commit(snapshots, name, written_at, paths, _DELETED)
    # A name that stood for several files has no one successor.
    if removal is None or len(paths) > 1:
        return removal

    old_path = paths[0]
    new_path = _path_today(snapshots, old_path, removal)
    new_name = _as_written(snapshots, new_path, old_path, name)
    return removal._replace(new_name=new_name)


def of_identifier(snapshots: Snapshots, name: str, written_at: str) -> Removal | None:
    """Find what removed an identifier. None if nothing on this branch did.

    Only the history of the files that had it is searched, which is much faster. If it moved, the search goes on there.
    """
    as_word = f"-S(^|[^A-Za-z0-9_]){name}([^A-Za-z0-9_]|$)"
    files = snapshots.files_with(name, written_at)
    since = written_at
    for _ in range(_MOST_STEPS):
        removal = _last_commit(snapshots, name, since, files, "--pickaxe-regex", as_word)
        if removal is None:
            break
        files_after = snapshots.files_with(name, removal.commit)
        if not files_after:
            new_name = _new_identifier(snapshots, removal, files)
            return removal._replace(new_name=new_name)
        since = removal.commit
        files = files_after

    if snapshots.in_code([name], "HEAD"):
        return Removal(name)
    return None


def _last_commit(snapshots: Snapshots, name: str, since: str, paths: list[str], *filters: str) -> Removal | None:
    """Find the latest commit after `since` that changed one of the paths in the way that the filters ask."""
    for options in _LOG_OPTIONS:
        output = snapshots.git(*_LAST_COMMIT, *options, *filters, f"{since}..HEAD", "--", *_literally(paths))
        lines = output.strip().splitlines()
        if lines:
            commit, _, subject = lines[0].partition(" ")
            subject = shorten(redact(subject), _SUBJECT_CHARACTERS)
            return Removal(name, commit, subject)
    return None


def _literally(paths: list[str]) -> list[str]:
    return [f":(literal){path}" for path in paths[:NAMES_AT_ONCE]]


def _path_today(snapshots: Snapshots, path: str, removal: Removal) -> str:
    """Follow a path through its renames. The answer is empty if it was removed in the end."""
    for _ in range(_MOST_STEPS):
        path = _renamed_path(snapshots, path, removal.commit)
        if path in snapshots.paths_ending(path, NOW):
            return path
        if not path or removal.commit == NOW:
            break
        later = _last_commit(snapshots, path, removal.commit, [path], _DELETED)
        if later is None:
            break
        removal = later
    return ""


def _renamed_path(snapshots: Snapshots, path: str, commit: str) -> str:
    """Find where a commit moved a file, or most of a folder's files."""
    compared = ["HEAD"]
    if commit != NOW:
        compared = [f"{commit}^", commit]
    listed = snapshots.listed("diff", "-z", "--name-status", "-M", "--diff-filter=DR", *compared, "--")

    # A deletion has two fields, and a rename three. Each file has one vote, which is empty if it went nowhere.
    fields = iter(listed)
    destinations: Counter[str] = Counter()
    for status in fields:
        old = next(fields)
        new = ""
        if status.startswith("R"):
            new = next(fields)
        if old != path and not old.startswith(f"{path}/"):
            continue
        inner = old.removeprefix(path)
        destination = ""
        if new.endswith(inner):
            destination = new.removesuffix(inner)
        destinations[destination] += 1
    return _majority(destinations)


def _as_written(snapshots: Snapshots, new_path: str, old_path: str, name: str) -> str:
    """Leave out of the new path the folders that the line left out of the old one."""
    left_out = old_path.removesuffix(name)
    short = new_path.removeprefix(left_out)
    is_unambiguous = len(snapshots.paths_ending(short, NOW)) == 1
    if is_unambiguous:
        return short
    return new_path


def _new_identifier(snapshots: Snapshots, removal: Removal, files: list[str]) -> str:
    """Find the new word that took an identifier's place in lines which are otherwise the same."""
    before = f"{removal.commit}^"
    patch = snapshots.git("diff-tree", "-r", "-U0", before, removal.commit, "--", *_literally(files))
    successors: Counter[str] = Counter()
    for hunk in patch.split("\n@@"):
        if removal.name in hunk:
            successors.update(_successors_in(hunk.splitlines(), removal.name))
    new_name = _majority(successors)
    as_word = new_name.lstrip("-").replace("-", "_")
    if not as_word.isidentifier():
        return ""
    # A word that was there before is something else, which the callers now use instead.
    if snapshots.in_code([new_name], before):
        return ""
    if not snapshots.in_code([new_name], NOW):
        return ""
    return new_name


def _successors_in(hunk: list[str], name: str) -> list[str]:
    """Give a vote to each removed line that had the name."""
    removed = []
    added = []
    for line in hunk:
        tokens = _TOKEN.findall(line[1:])
        if line.startswith("-") and name in tokens:
            removed.append(tokens)
        elif line.startswith("+"):
            added.append(tokens)
    return [_word_in_place_of(name, old, added) for old in removed]


def _word_in_place_of(name: str, old: list[str], added: list[list[str]]) -> str:
    """Find the one word that turns an old line into an added one, if there is such a word."""
    position = old.index(name)
    candidates = set()
    for new in added:
        if len(new) != len(old):
            continue
        word = new[position]
        renamed = [word if token == name else token for token in old]
        if renamed == new:
            candidates.add(word)
    if len(candidates) == 1:
        return candidates.pop()
    return ""


def _majority(votes: Counter[str]) -> str:
    for candidate, number in votes.items():
        if candidate and number * 2 >= votes.total():
            return candidate
    return ""
