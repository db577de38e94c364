"""Finding the lines that name something which was in the repository when they were written, and is not now."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from session_close.flows.check import removals
from session_close.flows.check.dating import LineDates
from session_close.flows.check.mentions import Mention, mentions, whole
from session_close.flows.check.removals import Removal
from session_close.flows.check.snapshots import NOW, NoAnswerError, Snapshots
from session_close.memory.document import Document, Item
from session_close.reconcile import status
from session_close.reconcile.write_history import WriteHistory
from session_close.redact import redact
from session_close.text import one_line

_COMMENT_START = re.compile(r"(?:^|\s)(?://|/\*|#\s|--\s)|^\s*\*\s")


class Passage(NamedTuple):
    """An item, or one line of a heading, a table, a quotation or a code block."""

    document: Document
    text: str
    lines: range  # counted from 0
    item: Item | None = None


class Gone(NamedTuple):
    passage: Passage
    line: int  # the one that has the name, counted from 0
    removal: Removal


class Search(NamedTuple):
    found: list[Gone]
    undated: int = 0  # lines that name something missing, and whose age nobody knows
    problem: str = ""  # why the search stopped early


class _Named(NamedTuple):
    passage: Passage
    mention: Mention


class _Suspect(NamedTuple):
    passage: Passage
    line: int
    mention: Mention
    written_at: list[str]  # commits


def search(
    folder: str, passages: Sequence[Passage], seconds: float, project_key: str = "", history: WriteHistory | None = None
) -> Search:
    """Search a checkout for at most `seconds`. What was found by then is still right."""
    paths: list[_Named] = []
    identifiers: list[_Named] = []
    for passage in passages:
        for mention in mentions(passage.text, folder):
            of_its_kind = paths if mention.is_path else identifiers
            of_its_kind.append(_Named(passage, mention))
    if not paths and not identifiers:
        return Search([])

    snapshots = Snapshots(folder, seconds)
    dates = LineDates(snapshots, project_key, history)
    found: list[Gone] = []
    undated = set()
    problem = ""
    try:
        has_commits = snapshots.git("rev-parse", "-q", "--verify", "HEAD")
        if not has_commits:
            return Search([])
        # Paths come first, because they take git far less time.
        for named in (paths, identifiers):
            suspects = [_dated(one, dates) for one in _missing(snapshots, named)]
            for suspect in suspects:
                if not suspect.written_at:
                    undated.add((suspect.passage.document.path, suspect.line))
            for gone in _gone(snapshots, suspects):
                if gone not in found:
                    found.append(gone)
    except NoAnswerError as error:
        problem = redact(str(error)) or "git failed"
    return Search(found, len(undated), problem)


def not_in_code(folder: str, passages: Sequence[Passage], seconds: float) -> dict[str, list[str]]:
    """Map item ids to their names that the checkout lacks, whether or not it ever had them. Empty if git fails."""
    named = [_Named(passage, mention) for passage in passages for mention in mentions(passage.text, folder)]
    try:
        missing = _missing(Snapshots(folder, seconds), named)
    except NoAnswerError:
        return {}
    names: dict[str, list[str]] = {}
    for passage, mention in missing:
        if passage.item:
            names.setdefault(passage.item.id, []).append(mention.name)
    return names


def item_passages(document: Document) -> list[Passage]:
    """List the items that speak of the present. A log entry, a finished item and a list of changed files do not."""
    passages = []
    for item in document.items:
        is_log_entry = item.section.closed and not document.is_generated(item)
        if not (is_log_entry or item.is_finished or status.from_git(item)):
            passages.append(Passage(document, item.text, range(item.line.start, item.line.end), item))
    return passages


def all_passages(document: Document) -> list[Passage]:
    """List the items that speak of the present, and each other line that is in no conflict or log entry."""
    left_out = list(document.conflicts)
    for item in document.items:
        left_out.append(range(item.line.start, item.line.end))
    for section in document.sections:
        if section.closed:
            left_out += [range(block.start, block.end) for block in section.blocks]
    left_out_lines = set(chain.from_iterable(left_out))

    passages = item_passages(document)
    for number in range(document.body, len(document.lines)):
        if number in left_out_lines or document.is_blank(number):
            continue
        text = text_at(document, number)
        passages.append(Passage(document, text, range(number, number + 1)))
    return passages


def text_at(document: Document, number: int) -> str:
    return one_line(redact(document.text_at(number)))


def _missing(snapshots: Snapshots, named: list[_Named]) -> list[_Named]:
    present = _present(snapshots, {one.mention for one in named}, NOW)
    missing = []
    for one in named:
        if one.mention not in present and not _is_beside_its_file(one):
            missing.append(one)
    return missing


def _is_beside_its_file(named: _Named) -> bool:
    """Whether a path is a link from one memory file to another, which git need not know."""
    folder = os.path.dirname(named.passage.document.path)
    path = os.path.join(folder, named.mention.name)
    return named.mention.is_path and os.path.lexists(path)


def _present(snapshots: Snapshots, wanted: set[Mention], commit: str) -> set[Mention]:
    present = set()
    identifiers = []
    for mention in wanted:
        if not mention.is_path:
            identifiers.append(mention.name)
        elif snapshots.paths_ending(mention.name, commit):
            present.add(mention)
    for name in snapshots.in_code(identifiers, commit):
        present.add(Mention(name, is_path=False))
    return present


def _dated(named: _Named, dates: LineDates) -> _Suspect:
    """Find the line of a passage that has the name, and when that was written."""
    passage, mention = named
    line = _line_with(passage, mention.name)
    commits = dates.commits_of(passage.document, passage.text, line)
    return _Suspect(passage, line, mention, commits)


def _line_with(passage: Passage, name: str) -> int:
    if len(passage.lines) > 1:
        pattern = whole(name)
        for number in passage.lines:
            if pattern.search(passage.document.lines[number]):
                return number
    return passage.lines.start


def _gone(snapshots: Snapshots, suspects: list[_Suspect]) -> Iterator[Gone]:
    by_commit: dict[str, list[_Suspect]] = {}
    for suspect in suspects:
        for commit in suspect.written_at:
            if commit != NOW:
                by_commit.setdefault(commit, []).append(suspect)

    for commit, written_then in by_commit.items():
        present_then = _present(snapshots, {suspect.mention for suspect in written_then}, commit)
        known: dict[Mention, Removal | None] = {}
        for passage, line, mention, _ in written_then:
            if mention in present_then and mention not in known:
                known[mention] = _removal(snapshots, mention, commit)
            removal = known.get(mention)
            if removal and not _tells_of_the_rename(passage, removal):
                yield Gone(passage, line, removal)


def _tells_of_the_rename(passage: Passage, removal: Removal) -> bool:
    """Whether a passage has the new name as well as the old."""
    if not removal.new_name:
        return False
    return whole(removal.new_name).search(passage.text) is not None


def _removal(snapshots: Snapshots, mention: Mention, written_at: str) -> Removal | None:
    name = mention.name
    if not mention.is_path:
        # An ordinary word can stand in a comment by chance, and its going means nothing.
        is_only_in_comments = all(_is_comment(line, name) for line in snapshots.lines_with(name, written_at))
        return None if is_only_in_comments else removals.of_identifier(snapshots, name, written_at)
    paths = snapshots.paths_ending(name, written_at)
    if any(snapshots.is_kept_out_of_git(path) for path in paths):
        return None
    removal = removals.of_path(snapshots, name, written_at)
    # A bare name that the code still uses is that of a file which it writes, and what went was only a sample of one.
    is_bare = "/" not in name and name not in paths
    if removal and is_bare and not removal.new_name and snapshots.in_code([name], NOW):
        return None
    return removal


def _is_comment(line: str, name: str) -> bool:
    return bool(_COMMENT_START.search(line[: line.find(name)]))
