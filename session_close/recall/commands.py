"""The commands that a shell script runs, and whether one of them is the command that a line names."""

from session_close.shell import SEPARATORS, program_name, shell_words

_KEYWORDS = ("if", "then", "else", "elif", "do", "while", "until", "!", "{")
# Programs that run the rest of their command line, and those that do so after "run" or "exec".
_LAUNCHERS = ("sudo", "env", "time", "timeout", "exec", "nohup", "nice", "xargs", "npx", "bunx", "uvx", "command")
_RUNNERS = ("uv", "poetry", "pipx", "pdm", "pipenv", "bundle", "pnpm", "mise", "conda")
_LAUNCHER_OPTIONS_WITH_VALUE = ("-u", "-g", "-n", "-I", "-P", "-k", "-s")
_SHELLS = ("sh", "bash", "zsh", "dash", "pwsh", "powershell")
# A command of these reads the files that it names, which is how some agents read at all.
READERS = ("cat", "sed", "head", "tail", "nl", "less", "bat", "awk", "Get-Content", "type")
# What these print is the content of files, in which error text is only quoted.
ONLY_SHOWING = (*READERS, "grep", "rg", "find", "ls", "cd", "echo", "wc", "sort", "diff", "which", "session-close")
_DEEPEST = 3
_LONGEST_SCRIPT = 500_000


def simple_commands(script: str, depth: int = 0) -> list[list[str]]:
    """List the words of each command in a script, without quotes. `sudo make` is there as itself and as `make`."""
    commands: list[list[str]] = []
    words: list[str] = []
    in_comment = False
    for word in [*shell_words(script[:_LONGEST_SCRIPT]), "\n"]:
        in_comment = word != "\n" and (in_comment or word.startswith("#"))
        if in_comment:
            continue
        if word in SEPARATORS:
            commands += _with_launched(words, depth)
            words = []
            continue
        words.append(_unquoted(word))
        if '"' in word and "$(" in word and not word.startswith("'") and depth < _DEEPEST:
            commands += simple_commands(word[word.index("$(") + 2 : -1], depth + 1)
    return commands


def program_of(words: list[str]) -> str:
    """Name a command's program, without its folder."""
    return program_name(words[0])


def runs(command: list[str], named: list[str]) -> bool:
    """Whether a command is the one that a line names: the same program and subcommand, with all that the line adds."""
    if program_of(command) != program_of(named):
        return False
    arguments = command[1:]
    wanted = [word for word in named[1:] if not _is_placeholder(word)]
    if wanted and not wanted[0].startswith("-") and wanted[0] not in _possible_subcommands(arguments):
        return False
    return all(_has_argument(arguments, word) for word in wanted)


def _with_launched(words: list[str], depth: int) -> list[list[str]]:
    """Return a command, and then the command that it launches, if any."""
    while words and (words[0] in _KEYWORDS or _is_assignment(words[0])):
        words = words[1:]
    if not words:
        return []
    if depth >= _DEEPEST:
        return [words]
    program = program_of(words)
    launched: list[list[str]] = []
    if program in _LAUNCHERS:
        launched = _with_launched(_after_options(words[1:]), depth + 1)
    elif program in _RUNNERS and words[1:2] in (["run"], ["exec"]):
        launched = _with_launched(_after_options(words[2:]), depth + 1)
    elif program.startswith("python") and words[1:2] == ["-m"]:
        launched = _with_launched(words[2:], depth + 1)
    elif program == "eval" or (program in _SHELLS and len(words) > 2 and words[-2].lower().endswith(("c", "command"))):
        launched = simple_commands(words[-1], depth + 1)
    return [words, *launched]


def _after_options(words: list[str]) -> list[str]:
    while words and words[0][:1] in "-0123456789":
        words = words[2:] if words[0] in _LAUNCHER_OPTIONS_WITH_VALUE else words[1:]
    return words


def _possible_subcommands(arguments: list[str]) -> list[str]:
    """List the words up to the first that cannot be an option's value: in `git -C x push`, both `x` and `push`."""
    possible = []
    follows_option = False
    for word in arguments:
        if not word.startswith("-"):
            possible.append(word.removeprefix("./"))
            possible.append(word)
            if not follows_option:
                break
        follows_option = word.startswith("-") and "=" not in word
    return possible


def _has_argument(arguments: list[str], wanted: str) -> bool:
    if any(word in (wanted, f"./{wanted}") or word.startswith(f"{wanted}=") for word in arguments):
        return True
    letters = "".join(word[1:] for word in arguments if _is_short_options(word))
    if wanted == "--force":
        return "f" in letters
    if wanted == "-f" and "--force" in arguments:
        return True
    return _is_short_options(wanted) and all(letter in letters for letter in wanted[1:])


def _is_short_options(word: str) -> bool:
    return word.startswith("-") and word[1:].isalpha() and len(word) <= len("-fdxq")


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def _is_placeholder(word: str) -> bool:
    return word.startswith(("<", "$", "[", "{")) or word in ("...", "…", "*")


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'":
        return word[1:-1]
    return word.replace('"', "").replace("'", "").removeprefix("\\")
