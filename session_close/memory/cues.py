"""A line's cues: the paths, identifiers, commands and error text that it names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from session_close.base import shell, words
from session_close.hook import guards, keys

# A cue that more lines share tells none of them apart.
_MOST_LINES = 8
_MOST_LINES_FOR_A_WORD = 5
# Nor does the name of this many files, or a folder that holds more files than this.
_MOST_FILES_OF_A_NAME = 3
_MOST_FILES_IN_A_FOLDER = 25
# An ordinary word is a cue only among the first of a line, where its subject is.
_SUBJECT_WORDS = 8
_SHORTEST_WORD = 3
_SHORTEST_PHRASE = 10
_LONGEST_TEXT = 4000  # a hook gives only a line's start, so what stands this far in is not its subject

_URL = re.compile(r"\b\w++://\S+")
_CODE = re.compile(r"`([^`]+)`")
_QUOTED = re.compile(r"\"([^\"]+)\"|“([^“”]+)”|(?<!\w)'([^']+)'(?!\w)|((?<![\w-])[\w-]++: command not found)")
_PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}|\.\.\.|…|%\w|\b[NX]\b|\*")
_FILE_NAME = re.compile(r"[\w.$\[\]-]*[\w\]-]\.[a-z][a-z0-9]{0,7}|\.[a-z][\w.-]+|[A-Z][a-z]+file")
_HUMPS = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_ERROR_CODE = re.compile(r"E[A-Z]{4,}|[A-Z]{1,4}\d{3,}")
# Programs whose commands people write without backticks.
_PROGRAMS = words.vocabulary(
    "git gh npm pnpm yarn bun make just mise cargo go docker kubectl helm terraform pip uv poetry gradle mvn dotnet"
)
# Running one of these says nothing about the work, unless the line names more of the command.
_EVERYDAY_PROGRAMS = words.vocabulary(
    "git gh ls cd cat head tail sed awk grep rg find echo printf cp mv mkdir test true false wc sort sleep bash sh set"
)
_EVERYDAY_COMMANDS = ("git status", "git diff", "git log", "git show", "git add", "git branch")
_GENERIC = words.vocabulary(
    """
    main index init app core base common util utils helper helpers lib src pkg cmd internal test tests spec type types
    config setting settings model models api client server service handler error errors data file files code doc docs
    run get set new add use not all make build check update create delete list read write load save parse start stop
    open close call name value key item state status result string log format process handle true false none null nil
    setup default option options script scripts tool tools time user project version path root go find sort
    github gitlab javascript typescript macos ios oauth pr prs ci cli
    """
)


class Cue(NamedTuple):
    key: str
    text: str  # as the line has it
    detail: str = ""  # what must fit besides the key: a whole path, a command or a phrase


def cues(text: str) -> list[Cue]:
    """Derive a line's cues from its text alone."""
    text = text[:_LONGEST_TEXT]
    found = [*_names(text), *_commands(text), *_phrases(text)]
    # A line that names a file, or starts with a name in backticks, is about that, whatever other words it has.
    names_a_path = any(cue.key.startswith("file:") and "/" in cue.detail for cue in found)
    starts_with_a_name = bool(found) and text.startswith("`")
    if not names_a_path and not starts_with_a_name:
        # Nor is one that names `npm test` about every use of npm.
        programs = {cue.key for cue in found if cue.key.startswith("command:")}
        found += [cue for cue in _words(text) if keys.command(cue.text) not in programs]
    return list(dict.fromkeys(found))


def telling_cues(texts: Sequence[str], tracked_files: Sequence[str]) -> list[list[Cue]]:
    """Derive each line's cues, without those that many lines or many of the repository's files share."""
    cues_by_line = [cues(text) for text in texts]
    lines_with: Counter[tuple[str, str]] = Counter()
    for own in cues_by_line:
        lines_with.update({(cue.key, cue.detail) for cue in own})
    common = _common_in_repository(tracked_files)

    def is_telling(cue: Cue) -> bool:
        lines = lines_with[cue.key, cue.detail]
        if cue.key.startswith("word:"):
            return lines <= _MOST_LINES_FOR_A_WORD and cue.key not in common
        return lines <= _MOST_LINES and cue.detail not in common

    telling = []
    for own in cues_by_line:
        telling.append([cue for cue in own if is_telling(cue)])
    return telling


def _names(text: str) -> Iterator[Cue]:
    """Yield the files, folders and identifiers of a text."""
    text = keys.with_spaces(_URL.sub(" ", text.replace("\\", "/")))
    whole_spans = {span.strip().removesuffix("()") for span in _CODE.findall(text)}
    for found in re.finditer(keys.TOKEN, text):
        token = found[0].rstrip(".-").removeprefix("./")
        is_called = text.startswith("(", found.end()) and not text.startswith("(s)", found.end())
        yield from _paths(token)
        yield from _identifiers(token, is_marked_as_code=is_called or token in whole_spans)


def _paths(token: str) -> Iterator[Cue]:
    """Yield the file or the folder that a token names, if it does."""
    last_part = token.rpartition("/")[2]
    if _FILE_NAME.fullmatch(last_part) and last_part not in ("e.g", "i.e"):
        yield Cue(keys.file(token), token, token)
        return
    folder = token.strip("/")
    ends_in_slash = token.endswith("/") and token != "/"
    if "/" in folder or ends_in_slash:
        yield Cue(keys.folder(folder), token, folder)


def _identifiers(token: str, is_marked_as_code: bool) -> Iterator[Cue]:
    """Yield a long option, or the identifiers in a dotted name. A file's path has none."""
    if token.startswith("--") and len(token) > len("--all"):
        yield Cue(keys.name(token), token)
        return
    _, slash, last_part = token.rpartition("/")
    if slash and _FILE_NAME.fullmatch(last_part):
        return
    parts = re.split(r"[./]", token)
    for part in parts:
        is_last = part == parts[-1]
        if _is_identifier(part, is_marked_as_code and is_last):
            yield Cue(keys.name(part), part)


def _is_identifier(word: str, is_marked_as_code: bool) -> bool:
    if not word.isidentifier() or len(word) < _SHORTEST_WORD or word.lower() in _GENERIC:
        return False
    if is_marked_as_code or "_" in word.strip("_"):
        return True
    return bool(_HUMPS.search(word) or _ERROR_CODE.fullmatch(word))


def _commands(text: str) -> Iterator[Cue]:
    """Yield the commands in backticks, and those of well-known programs in the prose."""
    for span in _CODE.findall(text):
        for named in guards.named_in(span):
            for command in named.launched():
                if re.fullmatch(r"[a-z][\w.-]+", shell.program_name(command[0])) and not _is_everyday(command):
                    yield _command_cue(command)
    prose = _CODE.sub(";", text).split()
    for word, next_word in pairwise(prose):
        program = word.lstrip("(")
        argument = next_word.rstrip(".,;:)")
        if program not in _PROGRAMS or not argument or argument in words.STOP_WORDS:
            continue
        command = [program, argument]
        if not _is_everyday(command):
            yield _command_cue(command)


def _is_everyday(command: list[str]) -> bool:
    if len(command) == 1:
        return command[0] in _EVERYDAY_PROGRAMS
    return command[0] == "cd" or " ".join(command) in _EVERYDAY_COMMANDS


def _command_cue(command: list[str]) -> Cue:
    key = keys.command(shell.program_name(command[0]))
    return Cue(key, text=" ".join(command), detail=keys.BETWEEN_WORDS.join(command))


def _phrases(text: str) -> Iterator[Cue]:
    """Yield quoted text that an error could hold. Of one with a placeholder, the longest part stands for it."""
    spans = _CODE.findall(text)
    spans += ["".join(groups) for groups in _QUOTED.findall(text)]
    for span in spans:
        longest = max(_PLACEHOLDER.split(span), key=len)
        phrase = keys.plain_phrase(longest)
        has_several_words = " " in longest.strip() and " " in phrase
        if has_several_words and len(phrase) >= _SHORTEST_PHRASE:
            longest_word = max(phrase.split(), key=len)
            yield Cue(keys.phrase(longest_word), span, phrase)


def _words(text: str) -> Iterator[Cue]:
    """Yield the ordinary words of a line's subject. One with a capital is a proper name too."""
    subject = keys.tokens(text)[:_SUBJECT_WORDS]
    for position, token in enumerate(subject):
        word = token.rstrip(".-")
        if not _is_telling_word(word):
            continue
        yield Cue(keys.word(word), word)
        is_capitalised = position > 0 and word[0].isupper()
        if is_capitalised or word.isupper():
            yield Cue(keys.proper_name(word), word)


def _is_telling_word(word: str) -> bool:
    if len(word) < _SHORTEST_WORD or not word[0].isalpha():
        return False
    if not word.replace("-", "").isalnum():
        return False
    lowered = word.lower()
    is_program = lowered in _EVERYDAY_PROGRAMS or lowered.removesuffix("s") in _EVERYDAY_PROGRAMS
    return not (is_program or lowered in _GENERIC or lowered in words.STOP_WORDS)


def _common_in_repository(tracked_files: Sequence[str]) -> set[str]:
    """List the ends of paths, and the keys of words, that stand for many files."""
    files: Counter[str] = Counter()
    folders: Counter[str] = Counter()
    for path in tracked_files:
        parts = path.split("/")
        files.update(_endings(parts))
        stem = parts[-1].partition(".")[0]
        files[keys.word(stem)] += 1
        folders.update({keys.word(part) for part in parts[:-1]})
        for depth in range(1, len(parts)):
            folders.update(_endings(parts[:depth]))

    common_files = {ending for ending, number in files.items() if number > _MOST_FILES_OF_A_NAME}
    large_folders = {ending for ending, number in folders.items() if number > _MOST_FILES_IN_A_FOLDER}
    return common_files | large_folders


def _endings(parts: list[str]) -> list[str]:
    return ["/".join(parts[start:]) for start in range(len(parts))]
