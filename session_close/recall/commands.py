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
_LONGEST_SHORT_OPTIONS = 5  # as in -fdxq
_LONGEST_SCRIPT = 500_000


def simple_commands(script: str, depth: int = 0) -> list[list[str]]:
    """List the words of each command in a script, without quotes. `sudo make` is there as itself and as `make`."""
    commands: list[list[str]] = []
    words: list[str] = []
    in_comment = False
    for word in [*shell_words(script[:_LONGEST_SCRIPT]), "\n"]:
        if word == "\n":
            in_comment = False
        elif word.startswith("#"):
            in_comment = True
        if in_comment:
            continue
        if word in SEPARATORS:
            commands += _with_launched(words, depth)
            words = []
            continue
        words.append(_unquoted(_without_redirection(word)))
        if _has_substitution(word) and depth < _DEEPEST:
            _, _, inner = word[:-1].partition("$(")
            commands += simple_commands(inner, depth + 1)
    return commands


def program_of(words: list[str]) -> str:
    """Name a command's program, without its folder."""
    return program_name(words[0])


def runs(command: list[str], named: list[str]) -> bool:
    """Whether a command is the one that a line names: the same program and subcommand, with all that the line adds."""
    if program_of(command) != program_of(named):
        return False
    arguments = command[1:]
    wanted = [word for word in _with_values_apart(named[1:]) if not _is_placeholder(word)]
    names_subcommand = bool(wanted) and not wanted[0].startswith("-")
    if names_subcommand and wanted[0] not in _possible_subcommands(arguments):
        return False
    given = _with_values_apart(arguments)
    return all(_has_argument(given, word) for word in wanted)


def _with_values_apart(words: list[str]) -> list[str]:
    """Spell `--env=prod` as `--env prod`, which means the same."""
    apart = []
    for word in words:
        apart += word.split("=", 1) if word.startswith("-") else [word]
    return apart


def _with_launched(words: list[str], depth: int) -> list[list[str]]:
    """Return a command, and then the command that it launches, if any."""
    while words and (words[0] in _KEYWORDS or _is_assignment(words[0])):
        words = words[1:]
    if not words:
        return []
    if depth >= _DEEPEST:
        return [words]
    return [words, *_launched_by(words, depth + 1)]


def _launched_by(words: list[str], depth: int) -> list[list[str]]:
    program = program_of(words)
    first_argument = words[1] if len(words) > 1 else ""
    if program in _LAUNCHERS:
        return _with_launched(_after_options(words[1:]), depth)
    if program in _RUNNERS and first_argument in ("run", "exec"):
        return _with_launched(_after_options(words[2:]), depth)
    if program.startswith("python") and first_argument == "-m":
        return _with_launched(words[2:], depth)
    if program == "eval" or (program in _SHELLS and _ends_with_script(words)):
        return simple_commands(words[-1], depth)
    if program in (*_SHELLS, "source", "."):
        return _with_launched(_after_options(words[1:]), depth)
    return []


def _ends_with_script(words: list[str]) -> bool:
    """Whether a shell's last argument follows an option such as -c, -lc or -Command."""
    return len(words) > 2 and words[-2].lower().endswith(("c", "command"))


def _after_options(words: list[str]) -> list[str]:
    """Skip a launcher's options, and numbers such as a time limit."""
    while words and words[0][:1] in "-0123456789":
        length = 2 if words[0] in _LAUNCHER_OPTIONS_WITH_VALUE else 1
        words = words[length:]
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
    for word in arguments:
        if word in (wanted, f"./{wanted}") or word.startswith(f"{wanted}="):
            return True
    letters = "".join(word[1:] for word in arguments if _is_short_options(word))
    if wanted == "--force":
        return "f" in letters
    if wanted == "-f" and "--force" in arguments:
        return True
    return _is_short_options(wanted) and all(letter in letters for letter in wanted[1:])


def _has_substitution(word: str) -> bool:
    """Whether a word runs a command inside double quotes, as in "$(date)"."""
    return '"' in word and "$(" in word and not word.startswith("'")


def _is_short_options(word: str) -> bool:
    return word.startswith("-") and word[1:].isalpha() and len(word) <= _LONGEST_SHORT_OPTIONS


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def _is_placeholder(word: str) -> bool:
    return word.startswith(("<", "$", "[", "{")) or word in ("...", "…", "*")


def _without_redirection(word: str) -> str:
    """Cut `>log` off `publish>log`. A quoted word and a placeholder such as `<name>` stay whole."""
    before, _, _ = word.partition(">")
    if not before or before.isdigit() or any(sign in before for sign in "\"'<"):
        return word
    return before


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'":
        return word[1:-1]
    return word.replace('"', "").replace("'", "").removeprefix("\\")
