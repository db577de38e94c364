"""The errors that failed a session's commands, in a form that is equal when one comes back in another session."""

import re
from collections.abc import Sequence

from msgspec import Struct

from session_close.base import shell
from session_close.base.text import shorten
from session_close.hook import keys
from session_close.model.session import Turn

_SAYS_ERROR = re.compile(
    r"(?i)error|fatal|not found|not recognized|cannot|can't|could not|couldn't|unable to|denied|refused|no such|"
    r"no module|missing|invalid|unknown|unsupported|timed out|already (?:in use|exists|allocated)|"
    r"exception|not installed|undefined|not defined|undeclared|unresolved|unexpected|unrecognized|failed to|panic|"
    r"not (?:set|allowed|permitted|supported)|(?:is|are) required|does not exist|"
    r"^\S+\.\w+:\d+:\d+: "  # a compiler's message, whatever its words
)
# What a runner adds to any failure, and a test's own verdict, tell nothing of the cause.
_SAYS_NOTHING = re.compile(
    r"(?i)exit(?:ed with)? (?:code|status)|task failed|tool_use_error|^\W*(?:FAIL|E {2}|ok\b|assert)|"
    r"\d+ (?:errors?|issues?)\b|\*\*\* .*Error \d|^\W*(?:make|npm|yarn).*(?:complete log|ELIFECYCLE)"
)
_SHELL_PREFIX = re.compile(r"^(?:\S*/)?(?:ba|z)?sh: (?:eval: )?(?:line \d+: )?")
_FEWEST_WORDS = 3
_MOST_LINES = 60  # of a command's output, half from each end
_MOST_OF_A_COMMAND = 3
_COMMANDS_TO_A_FIX = 8
_SHOWN_CHARACTERS = 160


class Failure(Struct, frozen=True):
    key: str
    line: str  # the error, as it was printed
    command: str
    worked: str = ""  # the command that got past it


class RepeatedError(Struct, frozen=True):
    """An error of this session that earlier ones had too."""

    failure: Failure
    earlier_sessions: int

    def is_quoted_by(self, quote: str) -> bool:
        quoted = key_of(quote)
        return self.failure.key in quoted or (len(quoted.split()) >= _FEWEST_WORDS and quoted in self.failure.key)


def failures(turns: Sequence[Turn]) -> list[Failure]:
    """List each different error once, with the first way past it that the session found."""
    shell_turns = [turn for turn in turns if turn.kind == "shell" and not turn.refused]
    found: dict[str, Failure] = {}
    for position, turn in enumerate(shell_turns):
        for line in _error_lines(turn.output) if turn.failed else ():
            key = key_of(line)
            if key not in found or not found[key].worked:
                worked = _what_worked(turn, shell_turns[position + 1 : position + 1 + _COMMANDS_TO_A_FIX])
                found[key] = Failure(key, _shown(line), _shown(turn.text), _shown(worked))
    return list(found.values())


def key_of(line: str) -> str:
    """Reduce an error to its words, without the shell's prefix, folders, numbers and ids."""
    line = re.sub(r"(?:[\w.~-]*/)+(?=[\w.-])", "", line.strip())
    words = keys.plain_phrase(line if line.startswith("zsh") else _SHELL_PREFIX.sub("", line)).split()
    return " ".join(word for word in words if not re.fullmatch(r"\d\w*|[0-9a-f]{7,}", word))


def _error_lines(output: str) -> list[str]:
    lines = output.splitlines()
    if len(lines) > _MOST_LINES:
        lines = lines[: _MOST_LINES // 2] + lines[-_MOST_LINES // 2 :]
    telling = []
    for line in lines:
        start = line[: _SHOWN_CHARACTERS * 2]
        if (
            _SAYS_ERROR.search(start)
            and not _SAYS_NOTHING.search(start)
            and len(key_of(start).split()) >= _FEWEST_WORDS
        ):
            telling.append(start)
    return telling[:_MOST_OF_A_COMMAND]


def _what_worked(failed: Turn, later: Sequence[Turn]) -> str:
    """Find the next run of that program which succeeded or, if it is the very same command, what came before it."""
    programs = _programs(failed.text)
    previous = ""
    for turn in later:
        own_programs = _programs(turn.text)
        if turn.failed or not own_programs:
            continue
        if programs & own_programs and turn.text != failed.text:
            return turn.text
        if turn.text == failed.text:
            return previous
        previous = turn.text
    return ""


def _programs(script: str) -> set[str]:
    return {shell.program_name(words[0]) for words in shell.programs(script) if not shell.only_shows(words)}


def _shown(text: str) -> str:
    return shorten(text, _SHOWN_CHARACTERS)
