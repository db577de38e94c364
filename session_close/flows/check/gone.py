"""Finding the lines that name something which was in the repository when they were written, and is not now."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from session_close.flows.check import removals
from session_close.flows.check.dating import LineDates
from session_close.flows.check.mentions import Mention, mentions, whole
from session_close.flows.check.removals import Removal
from session_close.flows.check.snapshots import NOW, NoAnswerError, Snapshots
from session_close.memory import spans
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


class _Suspect(NamedTuple):
    passage: Passage
    line: int
    mention: Mention
    written_at: list[str]  # commits


def search(
    folder: str, passages: Sequence[Passage], seconds: float, project_key: str = "", history: WriteHistory | None = None
) -> Search:
    """Search a checkout for at most `seconds`. What was found by then is still right."""
    named = [(passage, mention) for passage in passages for mention in mentions(passage.text, folder)]
    snapshots = Snapshots(folder, seconds)
    dates = LineDates(snapshots, project_key, history)
    found: list[Gone] = []
    undated: set[tuple[str, int]] = set()
    try:
        head = snapshots.git("rev-parse", "-q", "--verify", "HEAD").strip() if named else ""
        # Paths come first, because they take git far less time.
        for is_path in (True, False) if head else ():
            missing = _missing(snapshots, [pair for pair in named if pair[1].is_path == is_path])
            suspects = [_dated(passage, mention, dates) for passage, mention in missing]
            undated.update((one.passage.document.path, one.line) for one in suspects if not one.written_at)
            for gone in _gone(snapshots, suspects):
                if gone not in found:
                    found.append(gone)
    except NoAnswerError as error:
        return Search(found, len(undated), redact(str(error)) or "git failed")
    return Search(found, len(undated))


def item_passages(document: Document) -> list[Passage]:
    """List the items that speak of the present. A log entry, a finished item and a list of changed files do not."""
    passages = []
    for item in document.items:
        is_log_entry = item.section.closed and not document.is_generated(item)
        if not (is_log_entry or item.done or status.from_git(item)):
            passages.append(Passage(document, item.text, range(item.line.start, item.line.end), item))
    return passages


def all_passages(document: Document) -> list[Passage]:
    in_items = {number for item in document.items for number in range(item.line.start, item.line.end)}
    in_log = [range(block.start, block.end) for one in document.sections if one.closed for block in one.blocks]
    passages = item_passages(document)
    for number in range(document.body, len(document.lines)):
        is_left_out = number in in_items or spans.holds([*document.conflicts, *in_log], number)
        if not is_left_out and not document.is_blank(number):
            passages.append(Passage(document, text_at(document, number), range(number, number + 1)))
    return passages


def text_at(document: Document, number: int) -> str:
    return one_line(redact(document.text_at(number)))


def _missing(snapshots: Snapshots, named: list[tuple[Passage, Mention]]) -> list[tuple[Passage, Mention]]:
    distinct = {mention for _, mention in named}
    present = _present(snapshots, distinct, NOW)
    missing = []
    for passage, mention in named:
        beside_the_file = os.path.join(os.path.dirname(passage.document.path), mention.name)
        if mention not in present and not (mention.is_path and os.path.lexists(beside_the_file)):
            missing.append((passage, mention))
    return missing


def _present(snapshots: Snapshots, wanted: set[Mention], commit: str) -> set[Mention]:
    in_code = snapshots.in_code([mention.name for mention in wanted if not mention.is_path], commit)
    present = {Mention(name, is_path=False) for name in in_code}
    return present | {mention for mention in wanted if mention.is_path and snapshots.paths_ending(mention.name, commit)}


def _dated(passage: Passage, mention: Mention, dates: LineDates) -> _Suspect:
    document = passage.document
    with_name = [number for number in passage.lines if whole(mention.name).search(document.lines[number])]
    line = with_name[0] if with_name else passage.lines.start
    return _Suspect(passage, line, mention, dates.commits_of(document, passage.text, line))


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
            # A line that has both names is about the rename.
            if removal and not (removal.new_name and whole(removal.new_name).search(passage.text)):
                yield Gone(passage, line, removal)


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
