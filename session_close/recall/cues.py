"""A line's cues: the paths, identifiers, commands and error text that it names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from session_close import words
from session_close.recall import commands, keys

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

_CODE = re.compile(r"`([^`]+)`")
_QUOTED = re.compile(r"\"([^\"]+)\"|“([^”]+)”|(?<!\w)'([^']+)'(?!\w)|(\b[\w-]+: command not found)")
_PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}|\.\.\.|…|%\w|\b[NX]\b|\*")
_FILE_NAME = re.compile(r"[\w.-]*[\w-]\.[a-z][a-z0-9]{0,7}|\.[a-z][\w.-]+|[A-Z][a-z]+file")
_HUMPS = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_ERROR_CODE = re.compile(r"E[A-Z]{4,}|[A-Z]{1,4}\d{3,}")
_GUARD = re.compile(
    r"(?i)\W*(?:\*\*[^*]+\*\*:? )?(?:never run|ask before)\b[^`]*(`[^`]+`(?:(?:,| or| nor| and)+ `[^`]+`)*)"
)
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
    found = [*_names(text), *_commands(text), *_phrases(text)]
    # A line that names a file is about that file, whatever other words it has.
    if not any(cue.key.startswith("file:") and "/" in cue.detail for cue in found):
        # Nor is one that names `npm test` about every use of npm.
        programs = {cue.key for cue in found if cue.key.startswith("command:")}
        found += [cue for cue in _words(text) if keys.command(cue.text) not in programs]
    return list(dict.fromkeys(found))


def telling_cues(texts: Sequence[str], tracked_files: Sequence[str]) -> list[list[Cue]]:
    """Derive each line's cues, without those that many lines or many of the repository's files share."""
    all_cues = [cues(text) for text in texts]
    lines_with = Counter(shared for own in all_cues for shared in {(cue.key, cue.detail) for cue in own})
    common = _common_in_repository(tracked_files)

    def is_telling(cue: Cue) -> bool:
        is_word = cue.key.startswith("word:")
        if lines_with[cue.key, cue.detail] > (_MOST_LINES_FOR_A_WORD if is_word else _MOST_LINES):
            return False
        return (cue.key if is_word else cue.detail) not in common

    return [[cue for cue in own if is_telling(cue)] for own in all_cues]


def guarded_commands(rule: str) -> list[list[str]]:
    """List the commands that a rule says never to run, or to ask about. One that it recommends instead is not."""
    found = _GUARD.match(rule)
    guarded = []
    for span in _CODE.findall(found[1]) if found else ():
        guarded += commands.simple_commands(span)[:1]
    return guarded


def _names(text: str) -> Iterator[Cue]:
    """Yield the files, folders and identifiers of a text."""
    text = re.sub(r"\w+://\S+", " ", text.replace("\\", "/"))
    whole_spans = {span.strip().removesuffix("()") for span in _CODE.findall(text)}
    for found in keys.TOKEN.finditer(text):
        token = found[0].rstrip(".-").removeprefix("./")
        is_called = text[found.end() : found.end() + 1] == "(" and not text.startswith("(s)", found.end())
        last_part = token.rpartition("/")[2]
        if _FILE_NAME.fullmatch(last_part) and last_part not in ("e.g", "i.e"):
            yield Cue(keys.file(token), token, token)
        elif "/" in token.strip("/") or (token.endswith("/") and len(token) > 1):
            yield Cue(keys.folder(token.strip("/")), token, token.strip("/"))
        if token.startswith("--") and len(token) > len("--all"):
            yield Cue(keys.name(token), token)
        elif "/" not in token or not _FILE_NAME.fullmatch(last_part):
            parts = re.split(r"[./]", token)
            for part in parts:
                is_marked = part == parts[-1] and (is_called or token in whole_spans)
                if _is_identifier(part, is_marked):
                    yield Cue(keys.name(part), part)


def _is_identifier(word: str, is_marked_as_code: bool) -> bool:
    if not word.isidentifier() or len(word) < _SHORTEST_WORD or word.lower() in _GENERIC:
        return False
    return is_marked_as_code or "_" in word.strip("_") or bool(_HUMPS.search(word) or _ERROR_CODE.fullmatch(word))


def _commands(text: str) -> Iterator[Cue]:
    for span in _CODE.findall(text):
        for command in commands.simple_commands(span):
            program = commands.program_of(command)
            if re.fullmatch(r"[a-z][\w.-]+", program) and not _is_everyday(command):
                yield _command_cue(command)
    prose = _CODE.sub(";", text).split()
    for program, argument in pairwise(prose):
        command = [program.lstrip("("), argument.rstrip(".,;:)")]
        if command[0] in _PROGRAMS and command[1] and command[1] not in words.STOP_WORDS and not _is_everyday(command):
            yield _command_cue(command)


def _is_everyday(command: list[str]) -> bool:
    if len(command) == 1:
        return command[0] in _EVERYDAY_PROGRAMS
    return command[0] == "cd" or " ".join(command) in _EVERYDAY_COMMANDS


def _command_cue(command: list[str]) -> Cue:
    return Cue(keys.command(commands.program_of(command)), " ".join(command), "\x1f".join(command))


def _phrases(text: str) -> Iterator[Cue]:
    """Yield quoted text that an error could hold. Of one with a placeholder, the longest part stands for it."""
    spans = _CODE.findall(text) + ["".join(groups) for groups in _QUOTED.findall(text)]
    for span in spans:
        longest = max(_PLACEHOLDER.split(span), key=len)
        phrase = keys.plain_phrase(longest)
        if " " in longest.strip() and " " in phrase and len(phrase) >= _SHORTEST_PHRASE:
            yield Cue(keys.phrase(max(phrase.split(), key=len)), span, phrase)


def _words(text: str) -> Iterator[Cue]:
    for position, token in enumerate(keys.TOKEN.findall(text)[:_SUBJECT_WORDS]):
        word = token.rstrip(".-")
        if not word.replace("-", "").isalnum() or len(word) < _SHORTEST_WORD or not word[0].isalpha():
            continue
        if word.lower() in _GENERIC | _EVERYDAY_PROGRAMS or word.lower() in words.STOP_WORDS:
            continue
        yield Cue(keys.word(word), word)
        if word.isupper() or (word[0].isupper() and position):
            yield Cue(keys.proper_name(word), word)


def _common_in_repository(tracked_files: Sequence[str]) -> set[str]:
    """List the ends of paths, and the keys of words, that stand for many files."""
    files: Counter[str] = Counter()
    folders: Counter[str] = Counter()
    for path in tracked_files:
        parts = path.split("/")
        files.update(_endings(parts))
        files[keys.word(parts[-1].partition(".")[0])] += 1
        folders.update({keys.word(part) for part in parts[:-1]})
        for depth in range(1, len(parts)):
            folders.update(_endings(parts[:depth]))
    common = {ending for ending, number in files.items() if number > _MOST_FILES_OF_A_NAME}
    return common | {ending for ending, number in folders.items() if number > _MOST_FILES_IN_A_FOLDER}


def _endings(parts: list[str]) -> list[str]:
    return ["/".join(parts[start:]) for start in range(len(parts))]
