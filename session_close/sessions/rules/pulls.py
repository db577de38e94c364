"""Pull requests, each in the state that the session left it."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from session_close.base.text import shorten
from session_close.model.event import Event
from session_close.model.session import Session, Turn
from session_close.sessions.rules import shell, wording
from session_close.sessions.rules.shell import Command

_MOST_PULLS = 3
_LINK_WITHIN = 5  # turns
_ADDRESS = re.compile(r"/(?:pull|merge_requests)/(\d+)")
_OPTIONS_THAT_DO_NOTHING_YET = ("--auto", "--help", "--dry-run")
_STATE_AFTER = {"merge": "merged", "close": "closed"}
_SAID_MERGED = re.compile(r"\b(?:is|was|been|got|i|i've|now|just|already) merged\b")
_CONDITION = re.compile(r"\b(?:once|when|after|until|if|before|unless|not|whether)\b|\?")


class Pull(Struct, frozen=True):
    number: str
    quote: str
    position: int  # of the turn that opened it
    branch: str = ""
    title: str = ""
    state: str = "open"


def pull_requests(session: Session, commands: Sequence[Command]) -> list[Pull]:
    """List the pull requests that the session opened, merged or closed."""
    found: dict[str, Pull] = {}
    last_subject = ""
    for command in commands:
        if command.runs("git", "commit") and command.message and not command.call.failed:
            subject = command.message.partition("\n")[0]
            if "--amend" in command.words:
                _retitle(found, last_subject, subject)
            last_subject = subject
        action = _action(command)
        title = command.value("t", "--title")
        quote = command.quote(title or " ".join(command.words[:3]))
        if action == "create":
            number = _new_number(command, session)
            branch = command.value("H", "--head") or command.branch
            found[number] = Pull(number, quote, command.position, branch, title)
        elif action in _STATE_AFTER:
            pull = _target(command, found)
            found[pull.number] = replace(pull, state=_STATE_AFTER[action], quote=quote)
        elif action == "edit" and title:
            pull = _target(command, found)
            if pull.number in found:
                found[pull.number] = replace(pull, title=title, quote=quote)

    # Most merges happen in a browser and reach the session only as a remark, which proves neither state.
    pulls = []
    for pull in list(found.values())[-_MOST_PULLS:]:
        in_doubt = pull.state == "open" and _is_said_to_be_merged(pull, session.turns[pull.position :])
        if pull.number and not in_doubt:
            pulls.append(pull)
    return pulls


def event(pull: Pull) -> Event:
    """Word a pull request as a Status line."""
    if pull.state != "open":
        claim = f"PR #{pull.number} was {pull.state}"
    elif shell.is_work_branch(pull.branch):
        claim = f"PR #{pull.number} is open from `{shorten(pull.branch, 80)}`"
    else:
        claim = f"PR #{pull.number} is open"
    if pull.title:
        claim += f": {shorten(pull.title, wording.LONGEST_CLAIM)}"
    return Event("STATUS_CHANGE", claim, pull.quote)


def _retitle(found: dict[str, Pull], old_subject: str, new_subject: str) -> None:
    """Follow a reworded commit, since a title that was copied from it is out of date."""
    for number, pull in found.items():
        if pull.title and pull.title == old_subject:
            found[number] = replace(pull, title=new_subject)


def _action(command: Command) -> str:
    """Return what a command did to a pull request, such as "create", or nothing."""
    if command.call.failed or any(option in command.words for option in _OPTIONS_THAT_DO_NOTHING_YET):
        return ""
    if command.runs("gh", "pr") or command.runs("glab", "mr"):
        return command.word(2)
    return ""


def _new_number(command: Command, session: Session) -> str:
    """Find a new pull request's number in the command's output, or in the link that the host put beside it."""
    start = max(command.position - 1, 0)
    nearby = session.turns[start : start + _LINK_WITHIN]
    links = [turn.text for turn in nearby if turn.kind == "pr"]
    numbers = _ADDRESS.findall(command.call.output) or _ADDRESS.findall(" ".join(links))
    return numbers[-1] if numbers else ""


def _target(command: Command, found: dict[str, Pull]) -> Pull:
    """Find the pull request that a command names, else the one of its branch."""
    for word in command.words[3:]:
        number = word.rpartition("/")[2].lstrip("#")
        if number.isdecimal():
            return found.get(number) or Pull(number, "", command.position)
    for pull in reversed(found.values()):
        if pull.branch in (command.branch, *command.words):
            return pull
    return Pull("", "", command.position)


def _is_said_to_be_merged(pull: Pull, turns: Sequence[Turn]) -> bool:
    for turn in turns:
        if turn.role == "tool" or "merged" not in turn.text:
            continue
        for sentence in wording.sentences(turn.text.lower()):
            named = re.findall(r"#(\d+)", sentence)
            may_mean_it = pull.number in named or (turn.role == "user" and not named)
            if may_mean_it and _SAID_MERGED.search(sentence) and not _CONDITION.search(sentence):
                return True
    return False
