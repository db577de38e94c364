"""The git and forge commands that a session ran. Text in quotes or in a here-document is not a command."""

import re

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import shell
from session_close.model.project import TRUNKS
from session_close.model.session import Session, Turn

# What git prints after a commit: `[main 1a2b3c4] Add login`.
RECEIPT = re.compile(r"^\[(?P<branch>\S+)[^\]\n]* (?P<sha>[0-9a-f]{7,40})\] (?P<subject>.+)", re.MULTILINE)

_WORTH_PARSING = re.compile(r"\b(?:git|gh|glab) .*\b(?:commit|revert|reset|merge|checkout|switch|pr|mr|release)\b")
_LONGEST_QUOTE = 200


class Command(Struct, frozen=True):
    """One simple command of a shell call, with its quotes removed."""

    words: tuple[str, ...]
    heredoc: str
    call: Turn  # one call may hold several commands, which share its output
    position: int  # of the call among the session's turns
    branch: str = ""  # checked out when it ran; empty if unknown

    @property
    def message(self) -> str:
        """The message that a `git commit` was given."""
        message = "\n\n".join(self.values("m", "--message")) or self.heredoc
        return message.strip().replace("\\n", "\n")

    def runs(self, *names: str) -> bool:
        return self.words[: len(names)] == names

    def values(self, short: str, long: str) -> list[str]:
        """List the values of an option, given as `-m X`, `-am X`, `--message X` or `--message=X`."""
        found = []
        for index, word in enumerate(self.words):
            if word == long or re.fullmatch(f"-[a-z]*{short}", word):
                found.append(self.word(index + 1))
            elif word.startswith(f"{long}="):
                found.append(word.partition("=")[2])
        return found

    def value(self, short: str, long: str) -> str:
        """Return the first value of an option, or nothing."""
        values = self.values(short, long)
        return values[0] if values else ""

    def word(self, index: int) -> str:
        """Return one word of the command, or nothing if it is shorter."""
        return self.words[index] if index < len(self.words) else ""

    def quote(self, text: str) -> str:
        """Return `text` as the call spells it, which may be with escapes, or else the start of the call."""
        escaped = re.sub(r'(["`$])', r"\\\1", text)
        for spelling in (text, escaped):
            if spelling and spelling in self.call.text:
                return spelling
        return self.call.text[:_LONGEST_QUOTE]


def commands_of(session: Session) -> list[Command]:
    """List the commands of every call that has to do with commits, branches, pull requests or releases."""
    commands = []
    for position, turn in enumerate(session.turns):
        if turn.kind == "shell" and _WORTH_PARSING.search(turn.text):
            for parsed in shell.commands(turn.text):
                commands.append(Command(_without_preamble(parsed), parsed.input, turn, position))

    # The session knows only its last branch, which says nothing of the time before a switch.
    branch = session.branch
    if any(map(_switches_to, commands)):
        branch = ""
    placed = []
    for command in commands:
        branch = _switches_to(command) or _committed_on(command) or branch
        placed.append(replace(command, branch=branch))
    return placed


def is_work_branch(branch: str) -> bool:
    """Tell whether a name is that of a branch which has yet to be merged somewhere."""
    return branch not in ("", "HEAD", "detached", *TRUNKS)


def _switches_to(command: Command) -> str:
    """Return the branch that a command checks out, or nothing."""
    switches = command.runs("git", "checkout") or command.runs("git", "switch")
    if command.call.failed or not switches:
        return ""
    created = command.value("b", "-B") or command.value("c", "--create")
    if created or "--" in command.words:
        return created
    # A name may as well be a file, so git has to confirm it.
    for name in command.words[2:]:
        if name in TRUNKS or f"branch '{name}'" in command.call.output:
            return name
    return ""


def _committed_on(command: Command) -> str:
    """Return the branch that git names in its receipt for a commit, or nothing."""
    receipt = RECEIPT.search(command.call.output)
    if receipt and command.runs("git", "commit"):
        return receipt["branch"]
    return ""


def _without_preamble(command: shell.Command) -> tuple[str, ...]:
    """Reduce `env A=1 git -C x commit` to `git commit`."""
    name, *arguments = command.launched()[-1]
    while name == "git" and arguments[:1] in (["-C"], ["-c"]):
        del arguments[:2]
    return (name, *arguments)
