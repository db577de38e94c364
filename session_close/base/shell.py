"""The one reader of shell scripts: which simple commands a script runs, and in which folder.

It takes linear time, and never fails. A quote that is left open, as in a call that was cut short, runs to the end.
"""

import os
import re
from itertools import pairwise, takewhile

# A command of these reads the files that it names, which is how some agents read at all.
READERS = ("cat", "sed", "head", "tail", "nl", "less", "bat", "awk", "Get-Content", "type")
# These print their arguments or what files hold, and run neither.
ONLY_SHOWING = (*READERS, "grep", "rg", "ls", "cd", "echo", "printf", "wc", "sort", "diff", "which", "man")
_SHOWING_IN_GIT = ("diff", "log", "show", "grep", "blame", "status")
_KEYWORDS = ("if", "then", "else", "elif", "do", "while", "until", "!", "{", "}", "fi", "done")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell", "su")
_EVALUATORS = ("eval", "ssh", "watch", "tmux")  # they hand their arguments to a shell
# Programs that are known to run the rest of their command line, and those that do so after "run" or "exec".
_LAUNCHERS = ("sudo", "env", "time", "timeout", "exec", "nohup", "nice", "xargs", "npx", "bunx", "uvx", "command")
_INTERPRETERS = ("bash", "py", "node", "tsx", "ruby", "php")  # and any Python
_LAUNCHERS_OF_SCRIPTS = (*_SHELLS, *_INTERPRETERS, "source", ".", "rtk")
_RUNNERS = ("uv", "poetry", "pipx", "pdm", "pipenv", "bundle", "pnpm", "mise", "conda", "bun", "deno")
STARTERS = (*_INTERPRETERS, *_RUNNERS, "python", "python3", "npx", "docker")  # the ways to start a script
_ONLY_CHECKING = ("command -v", "command -V", "bash -n", "sh -n", "zsh -n", "node --check", "ruby -c", "php -l")
_FLAGS_OF_LAUNCHERS = ("-E", "-H", "-i", "-m", "-x", "-e", "-y", "--yes", "--")  # any other option may take a value
_FOLDER_OPTIONS = ("-C", "--directory", "--cwd", "--prefix")
_IN_PLACE = r"-(?![IM])[a-zA-Z0]{0,2}i|--in-place"
LATEST_PROGRAM = 64  # the position in a command after which no word is taken for a program
_DEEPEST = 8  # scripts within scripts

_OPERATOR = re.compile(
    r"(?P<blank>(?:[^\S\n]|\\\r?\n)+|#[^\n]*)|(?P<redirection>[0-9]?(?:<<<|<<-?|&?>>?[&|]?|<[&>]?)(?!\())"
    r"|(?P<end>\|\||[;&|\n)]|\((?!\([^()\n]*+\)\)))"
    r"""|(?P<plain>[^\s;&|()<>`"'\\$]++)[ \t]++"""  # most words, which need no closer look
)
_ARITHMETIC = r"\$?\(\([^()\n]*+\)\)"
_SINGLE_QUOTED = r"'[^']*+'?|\$'(?:\\.|[^'\\])*+'?"
_UNQUOTED = re.compile(rf"""(?s){_ARITHMETIC}|[$<>]\(|{_SINGLE_QUOTED}|\\\r?.|[^\s;&|()<>`"'\\$]++|["`$\\]""")
_IN_QUOTES = re.compile(rf"""(?s){_ARITHMETIC}|\$\(|\\["`$\\\n]|[^"`$\\]++|.""")


class Command:
    """One simple command, without its quotes, redirections, keywords and assignments."""

    def __init__(self, words: list[str], folder: str = "") -> None:
        self.words = words
        self.folder = folder  # where earlier `cd`s led, from where the script began
        self.input = ""  # its here-document
        self.assigned: list[str] = []  # the variables that are set for it, as NAME=value
        self.piped_from: Command | None = None
        self.redirected: list[str] = []  # the files that it writes to or reads from
        self.written: list[str] = []  # those of them that it writes to
        self._positions: list[int] = []

    def launched(self) -> list[list[str]]:
        """List the command, and what known launchers in it run: `sudo make` is there as itself and as `make`."""
        return [self.words[start:] for start in self.program_positions()]

    def program_positions(self) -> list[int]:
        if not self._positions:
            self._positions = [0]
            for start in self._positions:
                launched = self._launched_by(program_name(self.words[start]), start + 1)
                self._positions += [position for position in launched if position not in self._positions]
        return self._positions

    def _launched_by(self, program: str, start: int) -> list[int]:
        words = self.words[:LATEST_PROGRAM]
        if program in _RUNNERS:
            for position in range(start, min(start + 2, len(words))):
                if words[position] in ("run", "exec"):
                    return first_operands(words, position + 1)
        has_script = program == "bun" and "." in "".join(words[start : start + 1])
        if program in _LAUNCHERS or program in _LAUNCHERS_OF_SCRIPTS or program.startswith("python") or has_script:
            return [] if only_checks(words[start - 1 :]) else first_operands(words, start)
        return []

    def script(self) -> list[str]:
        """Give the file that an interpreter runs, with its arguments; nothing for any other command."""
        program = program_name(self.words[0])
        if program not in (*_INTERPRETERS, "bun", "deno") and not program.startswith("python"):
            return []
        words = self.words[2:] if self.words[1:2] == ["run"] else self.words[1:]
        return words if words and "." in words[0] and not words[0].startswith("-") else []

    def edited(self) -> list[str]:
        """List the files that the command writes, as far as its words tell. One can be a glob."""
        files = list(self.written)
        editor = next((at for at, word in enumerate(self.words) if program_name(word) in ("sed", "perl")), None)
        is_in_place = editor is not None and any(re.match(_IN_PLACE, word) for word in self.words[editor:])
        for words in self.launched():
            program = program_name(words[0])
            operands = [_expanded(word) for word in words[1:] if word and not word.startswith("-")]
            if program == "tee":
                files += operands
            elif program in ("sed", "perl") and is_in_place:
                files += [file for file in operands[1:] if file != "{}"]
        files = [file for file in files if not file.startswith("/dev/")]
        return files or ((self.piped_from or self)._found() if is_in_place else [])

    def _found(self) -> list[str]:
        """Give what `find` finds as globs. Of any other list of files, only the folder is known."""
        if self.words[:1] != ["find"]:
            return ["*"]
        folders = takewhile(lambda word: word[:1] not in "-(!", self.words[1:])
        names = [name for test, name in pairwise(self.words) if test == "-name"]
        if not names or {"!", "-not", "-prune"}.intersection(self.words):
            names = ["*"]
        return [os.path.join(_expanded(folder), name) for folder in list(folders) or ["."] for name in names]

    def git(self) -> tuple[str, str, list[str]]:
        """Return the folder that git works in, its subcommand, and that one's arguments. Without git, there is none."""
        words = next((words[1:] for words in self.launched() if program_name(words[0]) == "git"), [])
        folder = self.folder
        at = 0
        while at < len(words) - 1 and words[at].startswith("-"):
            if words[at] == "-C":
                folder = os.path.join(folder, _expanded(words[at + 1]))
            at += 2 if words[at] in ("-C", "-c") else 1
        subcommand, *arguments = words[at:] or [""]
        return folder, subcommand, arguments

    def only_looks(self) -> bool:
        """Whether it shows files or a repository, and changes neither."""
        _, subcommand, _ = self.git()
        return subcommand in _SHOWING_IN_GIT or only_shows(self.launched()[-1])

    def acts_in(self, cwd: str) -> str:
        """Name the folder that the command works in, given the one where its script began."""
        folder = os.path.join(cwd, self.folder)
        for option, value in pairwise(self.words[:LATEST_PROGRAM]):
            if option in _FOLDER_OPTIONS and os.path.isdir(os.path.join(folder, _expanded(value))):
                folder = os.path.join(folder, _expanded(value))
        return os.path.normpath(folder)


def commands(script: str, folder: str = "", depth: int = 0) -> list[Command]:
    """List a script's commands, with those of its substitutions and of the scripts that it hands to a shell."""
    reader = _Reader(script)
    reader.read(folder, "", depth)
    found = []
    for command in reader.found:
        found.append(command)
        for inner in _scripts_of(command) if depth < _DEEPEST else ():
            found += commands(inner, command.folder, depth + 1)
    return found


def programs(script: str) -> list[list[str]]:
    """List the words of each command in a script, and of each that a known launcher in it runs."""
    return [words for command in commands(script) for words in command.launched()]


def only_shows(words: list[str]) -> bool:
    """Whether what a command prints is the content of files or of memory, in which error text is only quoted."""
    return program_name(words[0]) in (*ONLY_SHOWING, "find", "session-close")


def only_checks(words: list[str]) -> bool:
    """Whether a launcher is told not to run what it is given."""
    return " ".join(map(program_name, words[:2])) in _ONLY_CHECKING


def program_name(word: str) -> str:
    """Name the program that a word runs, without its folder."""
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def first_operands(words: list[str], start: int) -> list[int]:
    """Find the words up to the first that cannot be an option's value: in `-C x push`, both `x` and `push`."""
    positions = []
    follows_option = False
    for position in range(start, len(words)):
        word = words[position]
        if not (word[:1] in "-+0123456789" or _is_assignment(word)):
            positions.append(position)
            may_be_options = word.startswith("$") and "/" not in word
            if not (follows_option or may_be_options) or word in ONLY_SHOWING:
                break
        follows_option = word.startswith("-") and "=" not in word and word not in _FLAGS_OF_LAUNCHERS
    return positions


def _scripts_of(command: Command) -> list[str]:
    """Find the text that a command has a shell run."""
    for position, word in enumerate(command.words[:LATEST_PROGRAM]):
        program = program_name(word)
        if program in ONLY_SHOWING:
            break
        if program not in _EVALUATORS and program not in _SHELLS:
            continue
        arguments = command.words[position + 1 :]
        if program in _EVALUATORS:
            return [*(argument for argument in arguments if " " in argument), command.input]
        for at, option in enumerate(arguments):
            if option.startswith("-") and option.lower().endswith(("c", "command")):
                return [argument for argument in arguments[at + 1 :] if not argument.startswith("-")][:1]
        if not first_operands(arguments, 0):
            return [command.input or printed_by(command.piped_from)]
    return []


def printed_by(command: Command | None) -> str:
    """Return what a command prints, where the script alone tells."""
    if command is None or not command.words:
        return ""
    if command.words[0] in ("echo", "printf"):
        return " ".join(command.words[1:])
    return command.input if command.words[0] == "cat" else ""


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def _expanded(path: str) -> str:
    return os.path.expanduser(path.replace("${HOME}", "~").replace("$HOME", "~").replace("\0", ""))


class _Reader:
    def __init__(self, script: str) -> None:
        self.script = script
        self.at = 0
        self.found: list[Command] = []
        self._heredocs: list[tuple[Command, str]] = []  # each with the line that ends it; they begin at the line's end

    def read(self, folder: str, closer: str, depth: int) -> None:
        """Read commands up to `closer`, which ends a subshell or a substitution."""
        command = Command([], folder)
        while self.at < len(self.script):
            if closer and self.script[self.at] == closer:
                self.at += 1
                break
            operator = _OPERATOR.match(self.script, self.at)
            self.at = operator.end() if operator else self.at
            if operator is None or operator["plain"]:
                word = operator["plain"] if operator else self._word(folder, closer, depth)
                if command.words or word not in _KEYWORDS:
                    is_assigned = not command.words and _is_assignment(word)
                    (command.assigned if is_assigned else command.words).append(word)
            elif operator["redirection"]:
                self._redirection(command, operator[0], closer, depth)
            elif operator["end"]:
                folder = self._finish(command)
                earlier, command = command, Command([], folder)
                if operator[0] == "|":
                    command.piped_from = earlier
                elif operator[0] == "\n":
                    self._read_heredocs()
                elif operator[0] == "(" and depth < _DEEPEST:
                    self.read(folder, ")", depth + 1)
        self._finish(command)

    def _finish(self, command: Command) -> str:
        """Keep a command. Returns the folder of the next one."""
        if command.written and not command.words:
            command.words.append("echo")  # for whatever is redirected, as by `{ a; b; } > file`
        if not command.words:
            return command.folder
        self.found.append(command)
        if command.words[0] in ("cd", "pushd", "Set-Location") and len(command.words) > 1:
            folder = os.path.join(command.folder, _expanded(command.words[-1]))
            return folder[-4096:]  # no path is longer, and the time must stay linear
        return command.folder

    def _redirection(self, command: Command, operator: str, closer: str, depth: int) -> None:
        while self.script.startswith((" ", "\t"), self.at):
            self.at += 1
        target = self._word(command.folder, closer, depth)
        if "<<<" in operator:
            command.input = target
        elif "<<" in operator:
            self._heredocs.append((command, target))
        else:
            command.redirected.append(target)
            if ">" in operator and not operator.endswith("&"):
                command.written.append(_expanded(target))

    def _read_heredocs(self) -> None:
        for command, last_line in self._heredocs:
            lines = []
            while self.at < len(self.script):
                end = self.script.find("\n", self.at) + 1 or len(self.script)
                line = self.script[self.at : end]
                self.at = end
                if line.strip() == last_line:
                    break
                lines.append(line)
            command.input = "".join(lines).strip()
        self._heredocs = []

    def _word(self, folder: str, closer: str, depth: int) -> str:
        pieces: list[str] = []
        in_quotes = False
        while found := (_IN_QUOTES if in_quotes else _UNQUOTED).match(self.script, self.at):
            piece = found[0]
            if piece == closer and not in_quotes:
                break
            self.at = found.end()
            if piece == '"':
                in_quotes = not in_quotes
            elif piece in ("$(", "<(", ">(", "`") and depth < _DEEPEST:
                pieces.append(self._substitution(folder, "`" if piece == "`" else ")", depth + 1))
            elif piece.startswith("\\") and len(piece) > 1:
                is_in_windows_path = bool(pieces) and (piece[1].isalnum() or piece[1] == ".")
                pieces.append(piece if is_in_windows_path else piece[1:].strip("\r\n"))
            elif piece.startswith(("'", "$'")) and not in_quotes:
                pieces.append(piece.removeprefix("$")[1:].removesuffix("'"))
            else:
                pieces.append(piece)
        return "".join(pieces)

    def _substitution(self, folder: str, closer: str, depth: int) -> str:
        """Read a command within a word. Agents pass several lines as `$(cat <<EOF)`, and no other value is known."""
        known = len(self.found)
        self.read(folder, closer, depth)
        is_cat = len(self.found) == known + 1 and self.found[-1].words == ["cat"]
        return self.found[-1].input if is_cat else "$(…)"
