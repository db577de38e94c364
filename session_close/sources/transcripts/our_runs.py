"""Finding the places where a shell script runs our program, as opposed to mentioning it."""

import re
from collections.abc import Iterator

from session_close.agents import PROGRAM
from session_close.shell import SEPARATORS, program_name, shell_words

# Words that can stand before the program that a command runs.
_KEYWORDS = {"if", "then", "else", "do", "!", "{"}
_WRAPPERS = {"env", "sudo", "time", "timeout", "exec", "command", "nohup", "xargs"}
_PYTHON_LAUNCHERS = {"uvx", "uv", "pipx", "poetry", "pdm", "tool", "run", "py"}
_LAUNCHERS = _KEYWORDS | _WRAPPERS | _PYTHON_LAUNCHERS
_OPTIONS_WITH_VALUE = ("--from", "--with", "--spec", "--project", "--directory")
_SHELLS = {"sh", "bash", "zsh", "pwsh", "powershell", "tmux"}
_SUBSTITUTION = '"$('
_DEEPEST = 2  # scripts within scripts


def runs_in(script: str) -> list[list[str]]:
    """The arguments of each run of our program."""
    return list(_runs(script, depth=0))


def _runs(script: str, depth: int) -> Iterator[list[str]]:
    command: list[str] = []
    for word in shell_words(script):
        if word in SEPARATORS:
            yield from _runs_in_command(command, depth)
            command = []
            continue
        command.append(word)
        if depth < _DEEPEST and _SUBSTITUTION in word:
            substituted = word.partition(_SUBSTITUTION)[2]
            yield from _runs(substituted[:-1], depth + 1)
    yield from _runs_in_command(command, depth)


def _runs_in_command(words: list[str], depth: int) -> Iterator[list[str]]:
    """Go past assignments, launchers and their options to the program, and see whether it is ours."""
    for position, word in enumerate(words):
        previous = words[position - 1] if position else ""
        if previous in ("-v", "-V"):
            return  # `command -v` only looks for it
        if previous in _OPTIONS_WITH_VALUE or re.match(r"\w+=", word):
            continue

        program = program_name(word)
        arguments = words[position + 1 :]
        is_our_module = previous == "-m" and program == "session_close"
        if is_our_module or program.partition("@")[0] == PROGRAM:
            yield arguments
            return
        if program in _SHELLS and depth < _DEEPEST:
            for argument in arguments:
                if argument[0] in "\"'":
                    yield from _runs(argument[1:-1], depth + 1)

        is_option_or_number = word[0] in "-0123456789"
        if not (program in _LAUNCHERS or program.startswith("python") or is_option_or_number):
            return
