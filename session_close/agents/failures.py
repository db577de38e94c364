"""The errors that failed a session's commands, in a form that is equal when one comes back in another session."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from msgspec import Struct

from session_close.base import shell
from session_close.base.text import shorten
from session_close.hook import keys
from session_close.model.session import Turn

_SAYS_ERROR = (
    r"(?i)error|fatal|not found|not recognized|cannot|can't|could not|couldn't|unable to|denied|refused|no such|"
    r"no module|missing|invalid|unknown|unsupported|timed out|already (?:in use|exists|allocated)|"
    r"exception|not installed|undefined|not defined|undeclared|unresolved|unexpected|unrecognized|failed to|panic|"
    r"not (?:set|allowed|permitted|supported)|(?:is|are) required|does not exist|"
    r"^\S+\.\w+:\d+:\d+: "  # a compiler's message, whatever its words
)
# What a runner adds to any failure, and a test's own verdict, tell nothing of the cause.
_SAYS_NOTHING = (
    r"(?i)exit(?:ed with)? (?:code|status)|exited \(|\(pass\)|✓|task failed|tool_use_error|"
    r"^\W*(?:FAIL|E {2}|ok\b|assert)|^\$ |\bwarning:|\d+ (?:errors?|issues?)\b|\*\*\* .*Error \d|"
    r"^\W*(?:make|npm|yarn).*(?:complete log|ELIFECYCLE)"
)
_TALLY = r"\b\d+ [a-z]|\d ?m?s\W*$"
_SHELL_PREFIX = r"^(?:\S*/)?(?:ba|z)?sh: (?:eval: )?(?:line \d+: )?"
_FEWEST_WORDS = 3
_LINES_FROM_EACH_END = 30
_LINES_OF_A_MESSAGE = 8  # a longer output that starts with no error is the log of a run
_COMMANDS_TO_A_FIX = 12
_MOST_PREPARATIONS = 2  # among more commands, nobody can tell which one helped
_SHOWN_CHARACTERS = 160


class Failure(Struct, frozen=True):
    lines: dict[str, str]  # by key: the error as it was printed, the most telling line first
    command: str
    worked: str = ""  # the command that got past it

    @property
    def line(self) -> str:
        return next(iter(self.lines.values()))


class RepeatedError(Struct, frozen=True):
    failure: Failure  # with only the lines that came back
    sessions: int  # that had one of them

    def is_quoted_by(self, quote: str) -> bool:
        quoted = key_of(quote)
        is_enough = len(quoted.split()) >= _FEWEST_WORDS
        return any(key in quoted or (is_enough and quoted in key) for key in map(key_of, self.failure.lines.values()))


class EarlierSessions(Struct, frozen=True):
    """What the session that is being closed has in common with a project's others."""

    repeated: Sequence[RepeatedError] = ()  # its own errors that they had too
    known_errors: Sequence[RepeatedError] = ()  # and any that several had: behind a pipe, one fails no command
    requests: Callable[[], list[list[str]]] = list  # the user's short messages, by session


def failures(turns: Sequence[Turn]) -> list[Failure]:
    """List each different failure once, with the first way past it that the session found."""
    actions = [turn for turn in turns if turn.kind in ("shell", "write") and not turn.refused]
    found: dict[tuple[str, ...], Failure] = {}
    for position, turn in enumerate(actions):
        lines = error_lines(turn) if turn.failed and turn.kind == "shell" else {}
        earlier = found.get(tuple(lines))
        if lines and not (earlier and earlier.worked):
            worked = _what_worked(turn, actions[position + 1 : position + 1 + _COMMANDS_TO_A_FIX])
            shown = [shorten(text, _SHOWN_CHARACTERS) for text in (turn.text, worked)]
            found[tuple(lines)] = Failure(lines, *shown)
    return list(found.values())


def key_of(line: str) -> str:
    """Reduce an error to its words, without the shell's prefix, folders, numbers and ids."""
    line = re.sub(r"(?:[\w.~-]*/)+(?=[\w.-])", "", line.strip())
    words = keys.plain_phrase(line if line.startswith("zsh") else re.sub(_SHELL_PREFIX, "", line)).split()
    return " ".join(word for word in words if not re.fullmatch(r"\d\w*|[0-9a-f]{7,}", word))


def error_lines(turn: Turn) -> dict[str, str]:
    """Pick the lines that say "error" and, whatever their words, a short message's first line and any output's last."""
    printed = [line[: _SHOWN_CHARACTERS * 2] for line in turn.output.strip().splitlines()]
    del printed[_LINES_FROM_EACH_END:-_LINES_FROM_EACH_END]
    usable = [
        line for line in printed if not re.search(_SAYS_NOTHING, line) and len(key_of(line).split()) >= _FEWEST_WORDS
    ]
    telling = [line for line in usable if re.search(_SAYS_ERROR, line)]
    picked = telling[:2] + telling[-1:]
    job = job_of(turn.text)
    plain = [line for line in usable if job and not re.search(_TALLY, line)]
    last = [line for line in plain[-1:] if line == printed[-1]]
    is_log = len(printed) > _LINES_OF_A_MESSAGE and not set(printed[:2]).intersection(telling)
    picked = last + picked if is_log else (picked or plain[:1]) + last
    # "Try --help" ends many a message, so such a line is the same error only from the same command.
    command = " ".join(["", *job[:1], *_operands(job)[:1]])
    return {key_of(line) + command * (line not in telling): shorten(line, _SHOWN_CHARACTERS) for line in picked}


def _jobs(script: str) -> list[list[str]]:
    return [one.words for one in shell.commands(script) if not any(map(shell.only_shows, one.launched()))]


def job_of(script: str) -> list[str]:
    """Give the words of a script's last command that does more than show something."""
    return next(reversed(_jobs(script)), [])


def _operands(words: list[str]) -> list[str]:
    """Leave out the program, its options and what may be their values."""
    return [word for before, word in pairwise(words) if not before.startswith("-") and not word.startswith("-")]


def does_job(script: str, job: list[str]) -> list[str]:
    """Find the command that has a job's first and last operand. Its program and its options may be others."""
    operands = _operands(job) or job[:1]
    return next((words for words in _jobs(script) if operands and {operands[0], operands[-1]} <= set(words)), [])


def _what_worked(failed: Turn, later: Sequence[Turn]) -> str:
    """Find the same job done in another way or, if the very same command then passed, what prepared that."""
    job = job_of(failed.text)
    between: list[str] = []
    was_edited = False
    for turn in later:
        was_edited |= turn.kind == "write"
        if turn.failed or turn.kind == "write":
            continue
        again = does_job(turn.text, job)
        if not again:
            between += [turn.text] * any(not command.only_looks() for command in shell.commands(turn.text))
        elif was_edited and again[0] == job[0]:
            return ""  # the code was wrong, and not the command
        elif _without_pipes(turn.text) != _without_pipes(failed.text):
            return turn.text
        else:
            return "; ".join(between) if len(between) <= _MOST_PREPARATIONS else ""
    return ""


def _without_pipes(script: str) -> str:
    return re.split(r" 2>&1| \|", script)[0]
