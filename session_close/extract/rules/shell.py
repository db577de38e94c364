"""The git, forge and package commands that a session ran. Text in a quote or a here-document is not a command."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from session_close.model.session import Session

TRUNKS = ("main", "master", "trunk", "develop", "HEAD")
_WANTED = (
    *("commit", "git tag", "git re", "git merge", "git checkout", "git switch", " pr ", " mr ", " release "),
    *(" add ", "install ", "remove ", "go get ", "npm i ", "require "),
)
_RECEIPT = re.compile(r"^\[(\S+)(?: \(root-commit\)| HEAD)? ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)
_HEREDOC = re.compile(r"""(?:\$\(cat\s*)?<<-?\s*['"\\]?(\w+)['"]?""")
_TOKEN = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[^\s;&|"'\\])++|[;&|\n]""", re.DOTALL)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'|\\(.)""", re.DOTALL)


class Command(NamedTuple):
    words: tuple[str, ...]
    stdin: str  # the here-document of the same call, if any
    turn: int
    output: str  # of the whole call, which may hold several commands
    failed: bool
    branch: str = ""  # checked out when it ran; empty if unknown

    def receipts(self) -> list[tuple[str, str, str]]:
        """The branch, id and subject of each commit that git confirmed in the output."""
        return _RECEIPT.findall(self.output) if self.runs("git", "commit") else []

    def value(self, short: str, long: str) -> str:
        return next(iter(self.values(short, long)), "")

    def runs(self, *names: str) -> bool:
        return self.words[: len(names)] == names

    def values(self, short: str, long: str) -> list[str]:
        """Every value of an option, given as `-m X`, `-am X`, `--message X` or `--message=X`."""
        found = []
        for word, following in zip(self.words, (*self.words[1:], ""), strict=False):
            if word == long or (word[:1] == "-" and word[1:].isalpha() and word.endswith(short)):
                found.append(following)
            elif word.startswith(f"{long}="):
                found.append(word[len(long) + 1 :])
        return found


def commands_of(session: Session) -> list[Command]:
    commands = [
        Command(words, stdin, index, turn.output, turn.failed)
        for index, turn in enumerate(session.turns)
        if turn.kind == "shell" and any(mark in turn.text for mark in _WANTED)
        for words, stdin in _parse(turn.text)
    ]
    # The session knows only its last branch, which says nothing of the time before a switch.
    branch = "" if any(map(_switches_to, commands)) else session.branch
    for position, command in enumerate(commands):
        branch = _switches_to(command) or next((receipt[0] for receipt in command.receipts()), branch)
        commands[position] = command._replace(branch="HEAD" if branch == "detached" else branch)
    return commands


def _switches_to(command: Command) -> str:
    if (
        command.failed
        or "--" in command.words
        or not (command.runs("git", "checkout") or command.runs("git", "switch"))
    ):
        return ""
    if created := command.value("b", "-B") or command.value("c", "--create"):
        return created
    names = [word for word in command.words[2:] if word[:1] != "-" and ">" not in word]
    confirmed = len(names) == 1 and (names[0] in TRUNKS or f"branch '{names[0]}'" in command.output)
    return names[0] if confirmed else ""


def verbatim(text: str, source: str) -> str:
    """`text` as `source` spells it, for a quote: a command may have escaped some of its characters."""
    escaped = text.replace('"', '\\"').replace("`", "\\`").replace("$", "\\$")
    return next((form for form in (text, escaped) if form in source), source[:200])


def _parse(script: str) -> Iterator[tuple[tuple[str, ...], str]]:
    script, documents = _lift_heredocs(script.replace("\0", ""))
    words: list[str] = []
    stdin = ""
    for token in (*_TOKEN.findall(script.replace("\\\n", " ")), ";"):
        if token in ";&|\n":
            if words:
                yield _without_preamble(words), stdin
            words = []
        elif "\0" in token:
            before, number, _ = token.split("\0", 2)
            stdin = documents[int(number)]
            words.append(before.strip('"') + stdin)
        else:
            words.append(_QUOTED.sub(_unquote, token))


def _unquote(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[2] or match[3] or ""
    return match[1].replace('\\"', '"').replace("\\`", "`").replace("\\$", "$")


def _lift_heredocs(script: str) -> tuple[str, list[str]]:
    """The script with a numbered mark in place of each here-document, and their texts."""
    kept: list[str] = []
    documents: list[str] = []
    lines = iter(script.split("\n"))
    for line in lines:
        opening = _HEREDOC.search(line) if "<<" in line else None
        if not opening:
            kept.append(line + "\n")
            continue
        body = []
        for inner in lines:
            if inner.strip() == opening[1]:
                break
            body.append(inner)
        # A substitution goes on after the document, with its closing bracket.
        rest = "" if opening[0].startswith("$") else line[opening.end() :] + "\n"
        kept.append(f"{line[: opening.start()]}\0{len(documents)}\0{rest}")
        documents.append("\n".join(body))
    return "".join(kept), documents


def _without_preamble(words: list[str]) -> tuple[str, ...]:
    """`A=1 git -C x commit` as `git commit`."""
    start = next((at for at, word in enumerate(words) if "=" not in word and word not in ("env", "sudo", "then")), 0)
    name, rest = words[start].lstrip("("), start + 1
    while name == "git" and rest < len(words) and words[rest].startswith("-"):
        rest += 2 if words[rest] in ("-C", "-c") else 1
    return (name, *words[rest:])
