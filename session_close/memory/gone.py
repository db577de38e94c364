"""Finding the paths and definitions that the repository had when a line named them, and no longer has."""

import os
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, takewhile
from pathlib import Path

from msgspec import Struct

from session_close.base.text import clauses, one_line, short_id, shorten
from session_close.git.snapshots import NOW, NoAnswerError, Removal, Snapshots
from session_close.hook import source_file
from session_close.markdown import bullet
from session_close.markdown.document import Document, Item
from session_close.memory import cues, status
from session_close.memory.history import WriteHistory
from session_close.redact import redact

# A sentence with one of these tells of the past, and is as true without the thing that it names. "Is removed"
# is left out, since that tells what a program does.
_ABOUT_THE_PAST = (
    r"(?i)\b(?:(?<!is )(?<!are )(?<!be )(?:removed|deleted|dropped|renamed|moved|replaced|retired|superseded)"
    r"|no longer|formerly|previously|used to be|(?:is|are) gone|re-?introduce|re-?add|bring back)\b"
)
_AGAINST_HAVING_IT = r"(?i)\W*(?:never|do not|don't) (?:commit|add|create)\b"
_CODE = r"`[^`]*`"
_OUTSIDE_THE_REPOSITORY = r"(?:~|\$\{?(?:HOME|XDG_\w+)\}?)/\S*"
_LEADING_STEPS = r"^(?:@|\.{0,2}/)+"
_SETTINGS = (".yml", ".yaml", ".toml", ".ini", ".cfg")  # their keys are defined by the tool that reads them
# Recall can afford to take these for definitions. Here each would make a library's name the repository's own.
_ONLY_USES = r"""(?x)\s*(?:
      type[ ]\w+(?:[ ]as[ ]\w+)?,?\s*$ | .*\b(?:require|import)\(  # an import
    | (?:export[ ]default[ ])?\w+\((?:[^()]|\([^()]*\))*$ | (?:await|new|match|throw|yield)[ ]  # a call
    | (?:struct|enum)[ ]\w+[ ]+[*\w]  # a variable of C
    )"""
_LONGEST_DEFINITION = 1000  # a longer line is minified
_COMMIT_ID = r"[0-9a-f]{40,64}"
_LATE_AFTER_SECONDS = 3600
_SUBJECT_CHARACTERS = 72


class Mention(Struct, frozen=True):
    """A path or an identifier, and where a file names it."""

    name: str  # a path is without its leading "/" or "../"
    is_path: bool
    document: Document
    line: int  # counted from 0
    text: str  # of the item, or else of the line
    item: Item | None
    folder: str  # where a path starts if not at the root; it ends in "/", or is empty


class Gone(Struct, frozen=True):
    mention: Mention
    commit: Removal
    new_name: str = ""

    @property
    def what_happened(self) -> str:
        verb = f"renamed to `{self.new_name}`" if self.new_name else "removed"
        where = f"in {short_id(self.commit.id)}" if self.commit.id else "by a change that is not committed"
        return redact(f"`{self.mention.name}` was {verb} {where}")

    def __str__(self) -> str:
        subject = shorten(redact(self.commit.subject), _SUBJECT_CHARACTERS)
        return f"{self.what_happened} ({subject})" if subject else self.what_happened


class Search(Struct, frozen=True):
    found: list[Gone]
    undated: int = 0  # lines that name something missing, and whose age nobody knows
    problem: str = ""  # the first reason why a name could not be judged


class _Close(Struct, frozen=True):
    at: float
    head: str = ""  # the commit that was checked out, if that is known
    had_uncommitted: bool = False
    session_end: float = 0.0


def item_mentions(document: Document, checkout: str, folder: Sequence[str] = ()) -> list[Mention]:
    """List what the items name, but for log entries, finished items and lists of changed files."""
    found: list[Mention] = []
    for item in document.items:
        is_log_entry = item.section.closed and not document.is_generated(item)
        if not (is_log_entry or item.is_finished or status.from_git(item)):
            found += _mentions(document, item.line.start, item, checkout, folder)
    return found


def all_mentions(document: Document, checkout: str) -> list[Mention]:
    """List what the items, headings, tables and code blocks of a file name. Its paths start from its own folder."""
    parent = Path(os.path.realpath(Path(document.path).parent))
    parts = parent.relative_to(checkout).parts if parent.is_relative_to(checkout) else ()
    folder = list(takewhile(lambda part: part != ".claude", parts))
    spans = [*document.conflicts, *(range(item.line.start, item.line.end) for item in document.items)]
    for section in document.sections:
        if section.closed:
            spans += [range(block.start, block.end) for block in section.blocks]
    other_lines = sorted(set(range(document.body, len(document.lines))).difference(*spans))

    found = item_mentions(document, checkout, folder)
    block_starts = [block.start for block in document.blocks]
    examples: set[str] = set()
    for _, numbers in groupby(other_lines, lambda number: bisect(block_starts, number)):
        named: list[Mention] = []
        defined = set()
        for number in numbers:
            named += _mentions(document, number, None, checkout, folder)
            defined.update(_defined_in(document.lines[number].strip()))
        # A code block that defines names of its own is an example, whose identifiers the repository need not have.
        identifiers = {mention.name for mention in named if not mention.is_path}
        if identifiers & defined:
            examples |= identifiers & defined
            named = [mention for mention in named if mention.is_path]
        found += named
    return [mention for mention in found if mention.name not in examples]


def text_at(document: Document, number: int) -> str:
    return one_line(redact(document.text_at(number)))


def whole(name: str) -> re.Pattern[str]:
    """Match a path or an identifier where it is not part of a longer name."""
    if "." in name or "/" in name:
        return re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-]|\.\w)")
    return re.compile(rf"(?<!\w){re.escape(name)}\b")


def _mentions(
    document: Document, start: int, item: Item | None, checkout: str, folder: Sequence[str]
) -> Iterator[Mention]:
    """Yield what an item, or else one line, names as present."""
    text = item.text if item else text_at(document, start)
    lines = range(start, item.line.end if item else start)
    inside = re.sub(_OUTSIDE_THE_REPOSITORY, " ", text.replace(f"{checkout}/", ""))
    # The words of a path with spaces are no paths of their own.
    for span in re.findall(_CODE, inside):
        if " " in span and os.path.exists(os.path.join(checkout, span.strip("`"))):
            inside = inside.replace(span, "")
    sentences = clauses(inside)
    current = [sentence for sentence in sentences if not re.search(_ABOUT_THE_PAST, re.sub(_CODE, " ", sentence))]
    found = list(cues.names("\n".join(current)))
    paths = {
        re.sub(_LEADING_STEPS, "", cue.detail): cue.text for cue in found if cue.key.startswith(("file:", "folder:"))
    }
    # Recall also takes "manual_commit" of "manual_commit.go" for an identifier.
    stems = {path.partition(".")[0] for path in paths}
    identifiers = [cue.text for cue in found if cue.key.startswith("name:") and cue.text not in stems]
    for name in filter(None, chain(paths, identifiers)):
        line = next((number for number in lines if name in document.lines[number]), start)
        depth = max(0, len(folder) - paths.get(name, "").count("../"))
        yield Mention(name, name in paths, document, line, text, item, "".join(f"{part}/" for part in folder[:depth]))


def search(
    checkout: str, mentions: Sequence[Mention], seconds: float, project_key: str, history: WriteHistory | None
) -> Search:
    """Search a checkout for at most `seconds`. What was found by then is still right."""
    snapshots = Snapshots(checkout, seconds)
    found: dict[Mention, Gone] = {}
    undated = set()
    problems: list[str] = []
    with _noting(problems):
        if not mentions or not snapshots.has_commit("HEAD"):
            return Search([])
        dates = _LineDates(snapshots, project_key, history)
        # Paths come first, because they take git far less time.
        for missing, gone_since in ((_missing_paths, _gone_paths), (_missing_identifiers, _gone_identifiers)):
            by_commit: dict[str, list[Mention]] = {}
            for mention in missing(snapshots, mentions):
                with _noting(problems):
                    commits = dates.commits_of(mention)
                    for commit in filter(None, commits):
                        by_commit.setdefault(commit, []).append(mention)
                    if not commits and not snapshots.paths_ending(mention.name, NOW):
                        undated.add((mention.document.path, mention.line))
            for commit, written_then in by_commit.items():
                with _noting(problems):
                    for gone in gone_since(snapshots, written_then, commit):
                        found.setdefault(gone.mention, gone)
    return Search(list(found.values()), len(undated), problems[0] if problems else "")


def not_in_code(checkout: str, mentions: Sequence[Mention], seconds: float) -> list[Mention]:
    """List the names that are in no path and no code, whether or not they ever were. Empty if git fails."""
    snapshots = Snapshots(checkout, seconds)
    parts = {one: _parts(one.name) for one in mentions}
    wanted = {spelling for own in parts.values() for spellings in own for spelling in spellings}
    try:
        had = snapshots.in_code(wanted)
        had |= snapshots.in_index(wanted - had)
        text = "\n".join([*had, *snapshots.files(NOW), *snapshots.ignored_on_disk()])
    except NoAnswerError:
        return []
    had |= {part for part in wanted - had if part in text and whole(part).search(text)}
    return [one for one in mentions if any(map(had.isdisjoint, parts[one])) and not _is_on_disk(checkout, one)]


def _parts(name: str) -> list[set[str]]:
    """Split a name into the parts that code would have, each with the ways in which it may spell them."""
    if "." in name.partition("/")[2]:
        return [{name}]
    # Whatever else looks like a path can be a host, a route, a selector or "this/that", and is seldom written in full.
    # A part that ends in "_" or "-" is what is left of a pattern.
    parts = [part for part in re.split(r"[./]", name) if re.search(r"[^\W\d_].*(?<![_-])$", part)]
    return [{part, part.lower(), part.lstrip("-"), part.lstrip("-").replace("-", "_")} for part in parts]


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    """Go on after a question that git could not answer: a partial clone can still answer others."""
    try:
        yield
    except NoAnswerError as error:
        problems.append(redact(str(error)))


def _is_on_disk(checkout: str, mention: Mention) -> bool:
    """Whether a path is there, even if git does not know it, as with a link from one memory file to another."""
    folders = (os.path.dirname(mention.document.path), os.path.join(checkout, mention.folder))
    return any(os.path.lexists(os.path.join(folder, mention.name)) for folder in folders)


def _missing_paths(snapshots: Snapshots, mentions: Sequence[Mention]) -> Iterator[Mention]:
    paths = [mention for mention in mentions if mention.is_path and not _is_on_disk(snapshots.folder, mention)]
    return (mention for mention in paths if not _paths_in(snapshots, mention.folder, mention.name, NOW))


def _gone_paths(snapshots: Snapshots, mentions: list[Mention], written_at: str) -> Iterator[Gone]:
    for mention in mentions:
        name = mention.name
        folder, paths = _meant(snapshots, mention, written_at)
        if not paths or _paths_in(snapshots, folder, name, NOW):
            continue
        # What git ignores can be on anybody's disk, and then what went was only a stray copy.
        if snapshots.ignores_any([*paths, name, mention.folder + name]):
            continue
        commit = snapshots.removal_of_paths(paths, written_at)
        if commit is None or (paths != [folder + name] and _is_made_at_run_time(snapshots, name)):
            continue
        # A name that stood for several files has no one successor.
        new_path = snapshots.path_today(paths[0], commit) if len(paths) == 1 else ""
        if new_path:
            # The new name leaves out the folders that the old one did, unless it could then mean another file.
            short = new_path.removeprefix(paths[0].removesuffix(name))
            is_clear = new_path == folder + short or _paths_in(snapshots, folder, short, NOW) == [new_path]
            new_name = short if is_clear else new_path
            # A line that has both names tells of the rename.
            if not whole(new_name).search(mention.text):
                yield Gone(mention, commit, new_name)
        elif not re.match(_AGAINST_HAVING_IT, mention.text):
            yield Gone(mention, commit)


def _meant(snapshots: Snapshots, mention: Mention, commit: str) -> tuple[str, list[str]]:
    """Find the folder that a path was about, and what it meant there. A whole path goes before a shortened one."""
    paths = snapshots.paths_ending(mention.name, commit)
    for folder in (mention.folder, ""):
        if folder + mention.name in paths:
            return folder, [folder + mention.name]
    nearby = _paths_in(snapshots, mention.folder, mention.name, commit)
    return (mention.folder, nearby) if nearby else ("", paths)


def _paths_in(snapshots: Snapshots, folder: str, ending: str, commit: str) -> list[str]:
    return [path for path in snapshots.paths_ending(ending, commit) if path.startswith(folder)]


def _is_made_at_run_time(snapshots: Snapshots, name: str) -> bool:
    """Whether the code or an ignored file still has a shortened path. Then what went was a sample or a namesake."""
    is_ignored = any(f"/{path}".endswith(f"/{name}") for path in snapshots.ignored_on_disk())
    return is_ignored or bool(snapshots.in_code([name]))


def _missing_identifiers(snapshots: Snapshots, mentions: Sequence[Mention]) -> Iterator[Mention]:
    identifiers = [mention for mention in mentions if not mention.is_path and mention.name.isidentifier()]
    present = snapshots.in_code({mention.name for mention in identifiers})
    return (mention for mention in identifiers if mention.name not in present)


def _gone_identifiers(snapshots: Snapshots, mentions: list[Mention], written_at: str) -> Iterator[Gone]:
    """Only a name that the repository defined can go. One that it merely used is still in its library."""
    names = {mention.name for mention in mentions}
    defining_files: dict[str, list[str]] = {}
    for file, line in snapshots.lines_with(names, written_at):
        if source_file.is_code(file) and not file.endswith(_SETTINGS):
            for name in names.intersection(_defined_in(line)):
                defining_files.setdefault(name, []).append(file)
    for name, files in defining_files.items():
        # Generated or vendored code that git now ignores still defines its names.
        commit = None if snapshots.ignores_any(files) else snapshots.removal_of_word(name, files, written_at)
        if commit:
            yield from (Gone(mention, commit) for mention in mentions if mention.name == name)


def _defined_in(line: str) -> list[str]:
    if len(line) > _LONGEST_DEFINITION or re.match(_ONLY_USES, line):
        return []
    return source_file.defined_names(f"{line}\n")


class _LineDates:
    """Finds the commits at which lines were written: by the journal, or else by `git blame`."""

    def __init__(self, snapshots: Snapshots, project_key: str, history: WriteHistory | None) -> None:
        self._snapshots = snapshots
        self._closes = _closes_by_line(project_key, history) if history else {}
        self._commits: dict[_Close, list[str]] = {}
        self._blames: dict[str, dict[int, str]] = {}

    def commits_of(self, mention: Mention) -> list[str]:
        """List the commits that show the code as a line knew it."""
        close = self._closes.get(bullet.key(mention.text))
        if close and close not in self._commits:
            self._commits[close] = self._commits_of_close(close)
        if close and self._commits[close]:
            return self._commits[close]

        document = mention.document
        if document.path not in self._blames:
            self._blames[document.path] = {}  # so that a blame which fails is not asked for again
            self._blames[document.path] = self._blame(document)
        commit = self._blames[document.path].get(mention.line)
        return [] if commit is None else [commit]

    def _commits_of_close(self, close: _Close) -> list[str]:
        snapshots = self._snapshots
        # A commit can be lost to a rebase, or be on another machine. Then the one of that time stands for it.
        is_here = re.fullmatch(_COMMIT_ID, close.head) and snapshots.has_commit(close.head)
        commits = [close.head] if is_here else snapshots.commit_at(close.at, "HEAD")
        if commits and close.had_uncommitted:
            commits += snapshots.commit_after(commits[0])
        # A session that is closed late, as in a catch-up, speaks of the code as it was then.
        if commits and close.session_end and close.at - close.session_end > _LATE_AFTER_SECONDS:
            commits += snapshots.commit_at(close.session_end, commits[0])
        return list(dict.fromkeys(commits))

    def _blame(self, document: Document) -> dict[int, str]:
        path = Path(os.path.realpath(document.path))
        if not path.is_relative_to(self._snapshots.folder):
            return {}
        commits = self._snapshots.commits_by_line(path)
        if not commits or NOW in commits.values():
            # Git follows a line to a topic file, `<stem>/<topic>.md`, only once the move is committed.
            moved = self._snapshots.commits_by_line(path, moved_from=Path(f"{path.parent}.md"))
            commits |= {number: commit for number, commit in moved.items() if not commits.get(number)}
        # For git, a carriage return alone does not end a line.
        by_our_line = {}
        git_line = 0
        for number, line in enumerate(document.lines):
            if git_line in commits:
                by_our_line[number] = commits[git_line]
            git_line += line.endswith("\n")
        return by_our_line


def _closes_by_line(project_key: str, history: WriteHistory) -> dict[str, _Close]:
    """Map the key of each line that we wrote to the close that wrote it."""
    closes = {}
    for write, change in history.applied:
        if change.op not in ("add", "revise", "merge") or not change.after or change.is_verbatim:
            continue
        close = _Close(write.at, write.head)
        for closed in write.sessions:
            if closed.source == change.source:
                head = closed.heads.get(project_key, write.head)
                close = _Close(write.at, head, closed.had_uncommitted, session_end=closed.source.at)
        closes[bullet.key(change.after)] = close
    return closes
