"""A line's cues: the path, identifier or command that it is about, and the error text that it quotes."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from session_close.base import shell, words
from session_close.base.text import clauses
from session_close.hook import guards, keys, source_file
from session_close.markdown.bullet import without_reason
from session_close.memory.likeness import QUOTED_CODE

# A cue that more lines share tells none of them apart.
_MOST_LINES = 8
_MOST_LINES_FOR_A_WORD = 5
# Nor does the name of this many files, or as an ordinary word that of a folder with more files than this.
_MOST_FILES_OF_A_NAME = 3
_MOST_FILES_IN_A_FOLDER = 25
_SUBJECT_WORDS = 8  # a line's subject starts within them
_SHORTEST_WORD = 3
_SHORTEST_PHRASE = 10
_LONGEST_TEXT = 4000  # a hook gives only a line's start, so what stands this far in is not its subject

_URL = r"\b\w++://\S+"
_WORD_OR_SPAN = r"(?:`[^`]+`|\S)+"
_MAY_BE_PROSE = r"[a-z]+|[A-Z][a-z][A-Za-z]*(?:\.[a-z]+)?"  # such as idle, PostgreSQL and Next.js
_MANIFESTS = words.vocabulary(
    "package.json pyproject.toml setup.py Cargo.toml go.mod composer.json pom.xml build.gradle"
)
_QUOTED = r"\"([^\"]+)\"|“([^“”]+)”|(?<!\w)'([^']+)'(?!\w)|((?<![\w-])[\w-]++: command not found)"
_PLACEHOLDER = r"<[^<>]*>|\{[^{}]*\}|\.\.\.|…|%\w|\b[NX]\b|\*"
_FILE_NAME = r"[\w.$\[\]-]*[\w\]-]\.[a-z][a-z0-9]{0,7}|\.[a-z][\w.-]+|[A-Z][a-z]+file"
_ANY_NAME = r"(?<![\w/*.-])(?:\*\*/)?\*$"  # as before `.proto`, in any folder
_SPACE_IN_A_PATH = "\u02b9"  # a letter, so that the path is one word while it is read
_ENDING = r"(?:[_-][\w-]+)?\.[\w.-]+$"
_HUMPS = r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}"
_ERROR_CODE = r"E[A-Z]{4,}|[A-Z]{1,4}\d{3,}"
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
    detail: str = ""  # what must fit besides the key: a whole path, a package and a command, or a phrase


class TrackedFiles:
    """Where cues would be met. `usual` has the marks of what most of the project's sessions meet."""

    def __init__(self, checkout: str, tracked_files: Sequence[str], usual: Collection[int]) -> None:
        self._usual = set(usual)
        self.asked = set(map(keys.mark, tracked_files))  # no other mark has had a say
        self.files: Counter[str] = Counter()  # by the end of a path, or the key of a word
        self._folders: Counter[str] = Counter()  # by the whole path, or the key of a word
        self.packages = set()
        self._with_spaces = set()  # the ends of folders' paths, if they may have any
        for path in tracked_files:
            *folders, name = parts = path.split("/")
            self.files.update([*keys.endings(parts), keys.word(name.partition(".")[0])])
            self._folders.update({*map(keys.word, folders), *accumulate(f"/{folder}" for folder in folders)})
            for depth in range(len(folders) if " " in path else 0):
                self._with_spaces.update(keys.endings(folders[: depth + 1]))
            if name in _MANIFESTS:
                self.packages.update(keys.endings(folders))
            if usual and keys.mark(path) in usual:
                defined = source_file.defined_names(source_file.read(os.path.join(checkout, path)))
                self._usual.update(map(keys.mark, defined))

    def has(self, path: str) -> bool:
        path = path.removeprefix("./").strip("/")
        return path in self.files or path in self._with_spaces

    def anchored(self, folder: str) -> str:
        """If the root has such a folder, that one is meant, and none of its name further down."""
        return f"/{folder}" if f"/{folder}" in self._folders else folder

    def is_common(self, cue: Cue) -> bool:
        """Whether a cue stands for many files, or most sessions meet it."""
        kind = cue.key.partition(":")[0]
        met = [cue.detail.strip("/") or cue.text.removeprefix("*.")]
        if kind == "command":
            package, *command = cue.detail.split(keys.BETWEEN_WORDS)
            met = keys.pairs(command) + [package.strip("/")] * bool(package)
        elif kind == "phrase":
            # It may also be a command, and no error's text.
            met = keys.neighbours(cue.detail) if keys.tells_of_failure(cue.text) else keys.pairs(cue.text.split())
        files = self.files[cue.key if kind == "word" else cue.text]
        is_spread = files > _MOST_FILES_OF_A_NAME or self._folders[cue.key] > _MOST_FILES_IN_A_FOLDER
        marks = set(map(keys.mark, met))
        self.asked |= marks
        return is_spread or marks <= self._usual


def telling_cues(cues_by_line: Sequence[list[Cue]], repository: TrackedFiles) -> list[list[Cue]]:
    """Leave out the cues that many lines, many files or most sessions share."""
    lines_with = Counter(shared for own in cues_by_line for shared in {(cue.key, cue.detail) for cue in own})

    def is_telling(cue: Cue) -> bool:
        most = _MOST_LINES_FOR_A_WORD if cue.key.startswith("word:") else _MOST_LINES
        return lines_with[cue.key, cue.detail] <= most and not repository.is_common(cue)

    return [list(filter(is_telling, own)) for own in cues_by_line]


def cues(text: str, role: str, caveat: str, repository: TrackedFiles) -> list[Cue]:
    """Derive the cues of a line. `caveat` is its mark, which has the new name of a file that was renamed."""
    text = text[:_LONGEST_TEXT]
    for span in QUOTED_CODE.findall(text):
        if " " in span and repository.has(span):
            text = text.replace(span, span.replace(" ", _SPACE_IN_A_PATH))
    clause = _first_clause(text)
    quoted = list(_phrases(text))
    failures = [cue for cue in quoted if keys.tells_of_failure(cue.text)]
    # Further on, two quoted words are more likely a name than an error.
    others = [cue for cue in quoted if role in keys.ON_ERRORS and (cue.text in clause or cue.detail.count(" ") > 1)]
    errors = failures + others
    found = _of_subject(clause, repository)
    if any(clause[1:].startswith(cue.text) for cue in failures):
        # It is about that error, and not about the names in it.
        found = [cue for cue in found if re.fullmatch(_ERROR_CODE, cue.text)]
    elif failures:
        # A line comes after its command has run, so one that says how the command fails can wait for that.
        found = [cue for cue in found if not cue.key.startswith("command:")]
    if not has_subject(text, found + errors):
        found += [*_words(text), *(cue for cue in names(text) if cue.key.startswith("file:") and "/" in cue.text)]
    if any(cue.text in caveat for cue in found):
        found += names(caveat)
    # A file shows what it does to whoever reads it.
    if role == "features":
        found = [cue for cue in found if not cue.detail and keys.word(cue.text) not in repository.files]
    return [Cue(*(part.replace(_SPACE_IN_A_PATH, " ") for part in cue)) for cue in dict.fromkeys(found + errors)]


def _of_subject(clause: str, repository: TrackedFiles) -> list[Cue]:
    subject = _subject(clause)
    packages = [cue.detail for cue in names(clause) if cue.detail in repository.packages]
    found = list(_commands(subject, repository.anchored(packages[0]) if len(packages) == 1 else ""))
    # `npm test --watch src/` is not about each use of that option or folder, nor `Cart.tsx` about `Cart`.
    arguments = {word.partition("=")[0] for cue in found for word in cue.text.split()}
    named = list(names(subject))
    parts = {part for cue in named if cue.detail in repository.files for part in cue.text.split(".")}
    for cue in named:
        if cue.key.startswith(("folder:", "name:--")) and cue.text in arguments:
            continue
        if cue.key.startswith("folder:"):
            found.append(cue._replace(detail=repository.anchored(cue.detail)))
        elif cue.detail or cue.text not in parts:
            found.append(cue)
    return found


def has_subject(text: str, own_cues: Sequence[tuple[str, str, str]]) -> bool:
    """Whether a line quotes an error, or opens with something that an action can meet. Then that will bring it."""
    opening = " ".join(_first_clause(text).split()[:_SUBJECT_WORDS])
    return any(key.startswith("phrase:") or _is_code(key, written, opening) for key, written, _ in own_cues)


def _is_code(key: str, written: str, text: str) -> bool:
    if key.startswith(("word:", "proper:", "ending:")) or written.partition(" ")[0] not in text:
        return False
    return not re.fullmatch(_MAY_BE_PROSE, written) or (f"`{written}" in text and not written.islower())


def _first_clause(text: str) -> str:
    return "".join(clauses(without_reason(text))[:1])


def _subject(clause: str) -> str:
    """Cut a clause after the first thing that it names, and the others that are joined to it by "and", "in" or so."""
    has_begun = False
    for found in re.finditer(_WORD_OR_SPAN, clause):
        word = found[0].strip(",:()")
        if any(_is_code(cue.key, cue.text, word) for cue in (*names(word), *_commands(word, ""))):
            has_begun = True
        elif has_begun and word.isalpha() and word.lower() not in words.STOP_WORDS:
            return clause[: found.start()]
    return clause


def names(text: str) -> Iterator[Cue]:
    """Yield the files, folders and identifiers of a text."""
    text = keys.with_spaces(re.sub(_URL, " ", text[:_LONGEST_TEXT].replace("\\", "/")))
    whole_spans = {span.strip().removesuffix("()") for span in QUOTED_CODE.findall(text)}
    for found in re.finditer(keys.TOKEN, text):
        token = found[0].rstrip(".-").removeprefix("./")
        is_called = text.startswith("(", found.end()) and not text.startswith("(s)", found.end())
        if re.search(_ANY_NAME, text[max(found.start() - 5, 0) : found.start()]) and re.match(_ENDING, token):
            yield Cue(keys.ending(token), f"*{token}")
            continue
        # Neither `User.save()` nor `src/*.py` is one file.
        if not is_called and not text.endswith("*", 0, found.start()):
            yield from _paths(token)
        yield from _identifiers(token, is_marked_as_code=is_called or token in whole_spans)


def _paths(token: str) -> Iterator[Cue]:
    """Yield the file or the folder that a token names, if it does."""
    last_part = token.rpartition("/")[2]
    if re.fullmatch(_FILE_NAME, last_part) and last_part not in ("e.g", "i.e"):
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
    if slash and re.fullmatch(_FILE_NAME, last_part):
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
    return bool(re.search(_HUMPS, word) or re.fullmatch(_ERROR_CODE, word))


def _commands(text: str, package: str) -> Iterator[Cue]:
    """Yield the commands in backticks, and those of well-known programs in the prose. They hold only in `package`."""
    for span in QUOTED_CODE.findall(text):
        for named in guards.named_in(span):
            for command in named.launched():
                if re.fullmatch(r"[a-z][\w.-]+", shell.program_name(command[0])) and not _is_everyday(command):
                    yield _command_cue(command, package or named.folder.strip("./"))
    prose = QUOTED_CODE.sub(";", text).split()
    for word, next_word in pairwise(prose):
        program = word.lstrip("(")
        argument = next_word.rstrip(".,;:)")
        if program not in _PROGRAMS or not argument or argument in words.STOP_WORDS:
            continue
        command = [program, argument]
        if not _is_everyday(command):
            yield _command_cue(command, package)


def _is_everyday(command: list[str]) -> bool:
    if len(command) == 1:
        return command[0] in _EVERYDAY_PROGRAMS
    return command[0] == "cd" or " ".join(command) in _EVERYDAY_COMMANDS


def _command_cue(command: list[str], package: str) -> Cue:
    key = keys.command(shell.program_name(command[0]))
    return Cue(key, text=" ".join(command), detail=keys.BETWEEN_WORDS.join([package, *command]))


def _phrases(text: str) -> Iterator[Cue]:
    """Yield quoted text that an error could hold. Of one with a placeholder, the longest part stands for it."""
    spans = QUOTED_CODE.findall(text)
    spans += ["".join(groups) for groups in re.findall(_QUOTED, text)]
    for span in spans:
        longest = max(re.split(_PLACEHOLDER, span), key=len)
        phrase = keys.plain_phrase(longest)
        has_several_words = " " in longest.strip() and " " in phrase
        is_command = " -" in f" {span}" or span.partition(" ")[0] in _PROGRAMS
        if has_several_words and len(phrase) >= _SHORTEST_PHRASE and (not is_command or keys.tells_of_failure(span)):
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
