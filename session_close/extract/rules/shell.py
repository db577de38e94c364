"""The git and forge commands that a session ran. Text in quotes or in a here-document is not a command."""

import re
from typing import NamedTuple

from session_close.model.session import Session, Turn
from session_close.model.trunks import TRUNKS

# What git prints after a commit: `[main 1a2b3c4] Add login`.
RECEIPT = re.compile(r"^\[(?P<branch>\S+)[^\]\n]* (?P<sha>[0-9a-f]{7,40})\] (?P<subject>.+)", re.MULTILINE)

_WORTH_PARSING = re.compile(r"\b(?:git|gh|glab) .*\b(?:commit|revert|reset|merge|checkout|switch|pr|mr|release)\b")
# Also matches the `$(cat <<EOF ... EOF)` around a message, which is how agents pass several lines.
_HEREDOC = re.compile(
    r"""(?:\$\(cat\s*)? <<-?\s*['"\\]?(?P<end>\w+)['"]? (?P<rest>[^\n]*)\n
    (?P<body>.*?) (?:^[ \t]*(?P=end)$(?:\n\s*\))?|\Z)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# A word with its quoted parts, or one separator. Unlike `shlex`, this survives a call that was cut short.
_TOKEN = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[^\s;&|"'\\])++|[;&|\n]""", re.DOTALL)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'|\\(.)""", re.DOTALL)
_SEPARATORS = (";", "&", "|", "\n")
_HEREDOC_MARK = "\0"
_LONGEST_QUOTE = 200


class Command(NamedTuple):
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
            commands += _parse(turn, position)

    # The session knows only its last branch, which says nothing of the time before a switch.
    branch = session.branch
    if any(map(_switches_to, commands)):
        branch = ""
    placed = []
    for command in commands:
        branch = _switches_to(command) or _committed_on(command) or branch
        placed.append(command._replace(branch=branch))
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


def _parse(call: Turn, position: int) -> list[Command]:
    """Split a call into its commands. Here-documents are set aside first, since quotes mean nothing in them."""
    heredocs = []

    def set_aside(match: re.Match[str]) -> str:
        heredocs.append(match["body"].strip())
        return f"{_HEREDOC_MARK}{len(heredocs) - 1}{_HEREDOC_MARK}{match['rest']}"

    script = _HEREDOC.sub(set_aside, call.text.replace(_HEREDOC_MARK, ""))
    commands = []
    words: list[str] = []
    heredoc = ""
    joined_lines = script.replace("\\\n", " ")
    for token in _TOKEN.findall(joined_lines + "\n"):
        if token in _SEPARATORS:
            if words:
                commands.append(Command(_without_preamble(words), heredoc, call, position))
            words = []
        elif _HEREDOC_MARK in token:
            before, number, *_ = token.split(_HEREDOC_MARK)
            heredoc = heredocs[int(number)] if number.isdecimal() else ""
            words.append(before.strip('"') + heredoc)
        else:
            words.append(_QUOTED.sub(_unquote, token))
    return commands


def _unquote(match: re.Match[str]) -> str:
    in_double_quotes, in_single_quotes, escaped = match.groups("")
    return re.sub(r'\\(["`$])', r"\1", in_double_quotes) + in_single_quotes + escaped


def _without_preamble(words: list[str]) -> tuple[str, ...]:
    """Reduce `A=1 git -C x commit` to `git commit`."""
    name, *arguments = words
    while arguments and ("=" in name or name in ("env", "then")):
        name = arguments.pop(0)
    while name == "git" and arguments[:1] in (["-C"], ["-c"]):
        del arguments[:2]
    return (name, *arguments)
