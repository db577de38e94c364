"""Which lines an action brings up. An exact cue comes before an ordinary word."""

import os
import re

from session_close.base import shell
from session_close.base.shell import Command
from session_close.hook import guards, keys, source_file
from session_close.hook.snapshot import Line, Snapshot

_MOST_FILES = 8
_MOST_TEXT = 6000  # characters of an error or a prompt, half from each end
_FEWEST_TITLE_NAMES = 2


class Action:
    """What an agent does, or is told. `files` are absolute paths, and `folder` is the project's."""

    def __init__(self, folder: str, cwd: str) -> None:
        self.folder = folder
        self.cwd = cwd
        self.files: list[str] = []
        self.commands: list[Command] = []
        self.edits: list[guards.Edit] = []
        self.shown: str | slice | None = None  # of a file that was read: the text or the lines; None for any part
        self.error = ""  # what a call that failed said
        self.output = ""  # of a command that may or may not have failed
        self.has_passed = False  # its commands have run, with no sign of a failure
        self.prompt = ""
        self.may_read_files = True


class Match:
    def __init__(self, line: Line, cue: str, is_for_error: bool) -> None:
        self.line = line
        self.cue = cue
        self.is_for_error = is_for_error


def matches(index: Snapshot, action: Action) -> list[Match]:
    """Find the lines for an action, the most pressing first: those for an error, then rules."""
    if index.is_empty:
        return []
    search = _Search(index, action)
    search.in_error(action.error)
    for_errors = {position for position in search.exact if index.line(position).role in keys.ON_ERRORS}
    # A pipe hides a failure, and some agents tell of none, so any output may hold a quoted error.
    search.by_phrase(action.output)
    for command in action.commands:
        search.in_command(command)
    for file in action.files:
        search.in_file(file)
    search.in_prompt(action.prompt)

    found = {}
    for position, cue in (search.by_word | search.exact).items():
        found[position] = Match(index.line(position), cue, position in for_errors)

    def order(position: int) -> tuple[bool, bool, bool, int]:
        is_for_error = position in for_errors
        is_rule = found[position].line.role == "rules"
        is_exact = position in search.exact
        return not is_for_error, not is_rule, not is_exact, position

    return [found[position] for position in sorted(found, key=order)]


def guarding_rules(index: Snapshot, action: Action) -> dict[str, str]:
    """Find the rules whose guards an action meets, each with its form."""
    met = {}
    for rule, fields in index.header["guards"]:
        guard = guards.Guard(**fields)
        if guard.is_met(action.commands, action.edits, action.cwd, action.folder):
            met[rule] = guard.form
    return met


class _Search:
    """The lines found so far, by position, each with the cue that found it."""

    def __init__(self, index: Snapshot, action: Action) -> None:
        self.index = index
        self.action = action
        self.exact: dict[int, str] = {}
        self.by_word: dict[int, str] = {}
        self._files_read = 0

    def in_file(self, path: str) -> None:
        self._by_path(path.replace(os.sep, "/"))
        for ending in re.finditer(r"(?=([._-].+))", os.path.basename(path)):
            self._take(self.exact, keys.ending(ending[1]))
        folder = self._from_root(os.path.dirname(path))
        self._in_folder(folder)
        self._in_source_file(path, os.path.basename(folder))

    def _from_root(self, path: str) -> str:
        return path.removeprefix(self.action.folder).replace(os.sep, "/")

    def _in_folder(self, path: str) -> None:
        for folder in path.split("/"):
            for position, cue, named in self.index.entries(keys.folder(folder)):
                if _is_within(path, named):
                    self.exact.setdefault(position, cue)

    def _in_source_file(self, path: str, folder: str) -> None:
        """Look for what a file of code is called, what it defines and what its title says."""
        self._files_read += 1
        if not source_file.is_code(path) or self._files_read > _MOST_FILES:
            return
        text = source_file.read(path) if self.action.may_read_files else ""
        stem = os.path.basename(path).partition(".")[0]
        defined = source_file.defined_names(self._at_hand(text))
        for name in (stem, *defined):
            self._take(self.exact, keys.name(name))
        for name in (stem, folder):
            self._take(self.by_word, keys.word(name))
        self._by_plain_definitions(defined)
        self._by_title(source_file.title(text))

    def _at_hand(self, text: str) -> str:
        """Narrow a long file to the part that the call edits or shows."""
        shown = self.action.shown
        if len(text) <= source_file.LONG or shown is None:
            return text
        text = text.replace("\r\n", "\n")
        passages = [side or "" for edit in self.action.edits for side in (edit.old, edit.new)]
        passages.append("\n".join(text.split("\n")[shown]) if isinstance(shown, slice) else shown)
        return "\n".join(source_file.around(text, one) for one in passages if len(one) <= source_file.LONG)

    def in_command(self, command: Command) -> None:
        folder = self._from_root(command.acts_in(self.action.cwd))
        self._in_folder(folder)
        for word in dict.fromkeys(command.words[: shell.LATEST_PROGRAM]):
            for position, cue, named in self.index.entries(keys.command(shell.program_name(word))):
                package, *words = named.split(keys.BETWEEN_WORDS)
                # As in `pnpm --filter @shop/web test`, a command can also name the package that it is for.
                is_named = os.path.basename(package) in "/".join(command.words).split("/")
                is_met = (not package or is_named or _is_within(folder, package)) and guards.runs(command, words)
                if is_met and not (self.action.has_passed and _is_on_a_failure(self.index.line(position))):
                    self.exact.setdefault(position, cue)
            if word.startswith("--"):
                self._take(self.exact, keys.name(word.partition("=")[0]))
        for words in command.launched():
            program = shell.program_name(words[0])
            self._take(self.by_word, keys.word(program))
            # A script is the program itself, or an interpreter's first argument.
            for word in words[:2]:
                self._by_path(word.removeprefix("./"))
            if program in shell.READERS and self.action.may_read_files:
                self._in_files_among([*words[1:], *command.redirected], command.acts_in(self.action.cwd))

    def _in_files_among(self, arguments: list[str], folder: str) -> None:
        for word in arguments:
            path = os.path.normpath(os.path.join(folder, word))
            if os.path.isfile(path):
                self.in_file(path)

    def in_error(self, error: str) -> None:
        """Look for an error's text, and for gotchas on what it names. The code that it only lists does not count."""
        text = _both_ends(error)
        self._in_text("\n".join(filter(keys.tells_of_failure, text.splitlines())) or text)
        self.exact = {at: cue for at, cue in self.exact.items() if self.index.line(at).role in keys.ON_ERRORS}
        self.by_phrase(text)

    def in_prompt(self, prompt: str) -> None:
        self.by_phrase(prompt)
        start = prompt[: keys.PROMPT_START]
        self._in_text(start)
        for token in _tokens(start):
            if "/" in token:
                self._in_folder(self._from_root(os.path.join(self.action.folder, token)))

    def _in_text(self, text: str) -> None:
        for token in _tokens(text):
            self._by_path(token, may_be_shorter=True)
            for name in {token, *token.split(".")}:
                is_ordinary_word = name.isalpha() and name[1:].islower()
                if not is_ordinary_word:
                    self._take(self.exact, keys.name(name))

    def _take(self, found: dict[int, str], key: str) -> None:
        for position, cue, _ in self.index.entries(key):
            found.setdefault(position, cue)

    def _by_path(self, path: str, *, may_be_shorter: bool = False) -> None:
        for position, cue, named in self.index.entries(keys.file(path)):
            is_shortened = may_be_shorter and named.endswith(f"/{path}")
            if is_shortened or _ends_in(path, named.lstrip("~/")):
                self.exact.setdefault(position, cue)

    def _by_plain_definitions(self, defined: list[str]) -> None:
        """Take the lines that have a defined name such as `slugify` or `Retrier`, though not written as code."""
        for name in defined:
            for position, cue, _ in self.index.entries(keys.word(name)):
                if cue == name:
                    self.by_word.setdefault(position, cue)

    def _by_title(self, title: str) -> None:
        names_by_line: dict[int, list[str]] = {}
        for name in dict.fromkeys(keys.tokens(title)):
            for position, cue, _ in self.index.entries(keys.proper_name(name.rstrip("."))):
                names_by_line.setdefault(position, []).append(cue)
        for position, names in names_by_line.items():
            if len(names) >= _FEWEST_TITLE_NAMES:
                self.by_word.setdefault(position, " ".join(names))

    def by_phrase(self, text: str) -> None:
        if not text:
            return
        plain = f" {keys.plain_phrase(_both_ends(text))} "
        for word in dict.fromkeys(plain.split()):
            for position, cue, phrase in self.index.entries(keys.phrase(word)):
                if f" {phrase} " in plain:
                    self.exact.setdefault(position, cue)


def _is_on_a_failure(line: Line) -> bool:
    """How a command fails is of no use once it has passed."""
    return line.role == "gotchas" and keys.tells_of_failure(line.text)


def _is_within(path: str, folder: str) -> bool:
    """A folder that starts with a slash is the one at the project's root. Any other may be at any depth."""
    return f"{path}/".startswith(f"{folder}/") or f"/{folder}/" in f"{path}/"


def _ends_in(path: str, ending: str) -> bool:
    """Whether a path's last parts are these, whole."""
    return f"/{path}".endswith(f"/{ending}")


def _both_ends(text: str) -> str:
    if len(text) <= _MOST_TEXT:
        return text
    half = _MOST_TEXT // 2
    return f"{text[:half]}\n{text[-half:]}"


def _tokens(text: str) -> list[str]:
    """List a text's names and paths once each, without the punctuation around them."""
    with_slashes = keys.with_spaces(text).replace("\\", "/")
    tokens = []
    for token in keys.tokens(with_slashes):
        tokens.append(token.rstrip(".-").lstrip("@").removeprefix("./"))
    return list(dict.fromkeys(tokens))
