"""Guards: the commands that a rule names, and whether a script runs them."""

import os
import re

from session_close.base import shell
from session_close.base.shell import Command

_SPANS = r"`[^`]++`(?:(?:,|/| /| or| nor| and)++ ?`[^`]++`)*+"
_START = rf"(?i)\W*+(?:[^*]++\*\*:? )?(?:never run|ask before)\b[^`]*+({_SPANS})"
_PLACEHOLDER = r"<[^<>]*+>"
# Options that the usual programs take in both spellings.
_SHORT_FORMS = {
    "--all": "-a",
    "--delete": "-d",
    "--force": "-f",
    "--global": "-g",
    "--no-verify": "-n",
    "--recursive": "-r",
    "--volumes": "-v",
    "--yes": "-y",
    "-A": "-a",
    "-R": "-r",
}
_LONGEST_SHORT_OPTIONS = 5  # as in -fdxq
# In `git rm` and `uv pip` the second word is no program, unless it follows a word such as these.
_HAVE_SUBCOMMANDS = ("git", "gh", "docker", "uv", "session-close")
_LAUNCHING_WORDS = ("run", "exec", "-exec", "foreach")


class Guard:
    """Commands that a rule forbids together. Nearly always it is one."""

    def __init__(self, named: list[list[str]], folder: str, instead: list[list[str]]) -> None:
        self.named = named
        self.folder = folder  # the name of the one that the rule changes into first
        self.instead = instead  # the rule's other commands, as in "Never run `pytest`; use `uv run pytest`"

    def is_met(self, script: list[Command], cwd: str) -> bool:
        return all(any(self._forbids(command, named, cwd) for command in script) for named in self.named)

    def _forbids(self, command: Command, named: list[str], cwd: str) -> bool:
        if not runs(command, named) or any(runs(command, other) for other in self.instead):
            return False
        return not self.folder or self.folder in command.acts_in(cwd).split(os.sep)


def guards_of(rule: str) -> list[Guard]:
    """List what a rule says never to run, or to ask about."""
    found = re.match(_START, rule)
    if not found:
        return []
    others = [command for span in rule[found.end() :].split("`")[1::2] for command in named_in(span)]
    guards = []
    for span in found[1].split("`")[1::2]:
        commands = named_in(span)
        # What leads up to the command is harmless by itself.
        commands = [command for command in commands if command.words[0] != "cd"] or commands
        if not commands:
            continue
        last = commands[-1]
        instead = [other.words for other in others if other.words[0] != last.words[0] and runs(other, last.words)]
        folder = os.path.basename(os.path.normpath(last.folder)).strip(".")
        guards.append(Guard([command.words for command in commands], folder, instead))
    return guards


def named_in(span: str) -> list[Command]:
    """Read the commands that a line gives in backticks. `<name>` there is no redirection."""
    return shell.commands(re.sub(_PLACEHOLDER, "…", span))


def runs(command: Command, named: list[str]) -> bool:
    """Whether a command runs the one that a line names, whatever launches it."""
    program = shell.program_name(named[0])
    for position, word in enumerate(command.words[: shell.LATEST_PROGRAM]):
        own = shell.program_name(word)
        if own == program and _may_run(command, position, named) and _has_all(command.words[position:], named):
            return True
        if own in shell.ONLY_SHOWING:
            break
    return False


def _may_run(command: Command, position: int, named: list[str]) -> bool:
    """Whether the word at `position` may be a program that is run, and not only an argument."""
    known = command.program_positions()
    if position in known or any(word in _LAUNCHING_WORDS for word in command.words[:position]):
        return True
    if any(shell.program_name(command.words[start]) in _HAVE_SUBCOMMANDS for start in known if start < position):
        return False
    # A name alone is weak evidence: `pip install pytest` and `chmod +x deploy.sh` run neither.
    is_file = "." in named[0] or "/" in named[0]
    return len(named) > 1 or (not is_file and position == known[-1] + 1)


def _has_all(words: list[str], named: list[str]) -> bool:
    """Whether a command has the subcommand that a line names, and each further word in some spelling."""
    wanted = [word for word in named[1:] if not _is_placeholder(word)]
    subcommands = [_plain(words[position]) for position in shell.first_operands(words, 1)]
    if shell.first_operands(wanted, 0)[:1] == [0] and _plain(wanted[0]) not in subcommands:
        return False
    return {word for word in _spelled_out(wanted) if not _is_placeholder(word)} <= _spelled_out(words[1:])


def _spelled_out(arguments: list[str]) -> set[str]:
    """Give arguments one spelling: `-rf` is `-r -f`, `--env=prod` is `--env prod`, and `./data/` is `data`."""
    parts = []
    for word in arguments:
        if word.startswith("-") and word[1:].isalpha() and len(word) <= _LONGEST_SHORT_OPTIONS:
            parts += [f"-{letter}" for letter in word[1:]]
        elif word.startswith("-"):
            parts += word.split("=", 1)
        else:
            parts += [word, word.partition("=")[0]]
    return {_SHORT_FORMS.get(part) or _plain(part) for part in parts}


def _plain(word: str) -> str:
    return word.removeprefix("./").removesuffix("/*").rstrip("/") or word


def _is_placeholder(word: str) -> bool:
    return word.startswith(("$", "[", "{", "…")) or word in ("...", "*", "")
