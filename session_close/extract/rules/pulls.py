"""Pull requests, each in the state that the session left it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from session_close.extract.rules.candidate import FROM_PROSE, Candidate
from session_close.extract.rules.sentences import sentences
from session_close.extract.rules.shell import TRUNKS, Command, verbatim
from session_close.extract.rules.wording import plain
from session_close.extract.rules.words import Cues, words
from session_close.model.event import Event
from session_close.model.session import Session
from session_close.text import shorten

_MOST = 10
_NUMBER = re.compile(r"/(?:pull|merge_requests)/(\d+)")
_OPENED = re.compile(r"(?:[Cc]reated|[Oo]pened) PR `?#(\d+)")
_MERGED = Cues("is merged,was merged,been merged,got merged,i merged,i've merged,now merged,already merged")
_CONDITIONAL = Cues("once,when,after,until,if,before,unless,not,whether")


class Pull(NamedTuple):
    number: str
    quote: str
    turn: int  # when its state last changed
    branch: str = ""
    base: str = ""
    title: str = ""
    state: str = "open"
    doubt: str = ""


def pull_requests(session: Session, commands: Sequence[Command]) -> list[Pull]:
    found: dict[str, Pull] = {}
    links = {at: link[1] for at, t in enumerate(session.turns) if t.kind == "pr" and (link := _NUMBER.search(t.text))}
    for number, index in list({number: at for at, number in reversed(links.items())}.items())[:_MOST]:
        branch = next((command.branch for command in reversed(commands) if command.turn <= index), session.branch)
        found[number] = Pull(number, session.turns[index].text, index, branch)
    subject = ""
    for command in commands:
        if command.runs("git", "commit") and not command.failed:
            before, subject = subject, (command.value("m", "--message") or command.stdin).partition("\n")[0]
            # A title copied from a commit is out of date once that commit is reworded.
            stale = [
                pull for pull in found.values() if "--amend" in command.words and subject and pull.title == before != ""
            ]
            found.update((pull.number, pull._replace(title=subject)) for pull in stale)
        action, source = _action(command), session.turns[command.turn].text
        title = command.value("t", "--title")
        if action == "create":
            if number := _created(command, session) or links.get(command.turn - 1, ""):
                quote = verbatim(title or " ".join(command.words[:3]), source)
                branch = command.value("H", "--head") or command.branch
                found[number] = Pull(number, quote, command.turn, branch, command.value("B", "--base"), title)
        elif action in ("merge", "close", "edit") and (number := _target(command, found)):
            pull = found.get(number, Pull(number, "", command.turn))
            quote = verbatim(title or " ".join(command.words[:3]), source)
            if action != "edit":
                state = "merged" if action == "merge" else "closed"
                found[number] = pull._replace(state=state, quote=quote, turn=command.turn)
            elif title:
                found[number] = pull._replace(title=title, quote=quote)
    return [_as_reported(pull, session) if pull.state == "open" else pull for pull in list(found.values())[-_MOST:]]


def candidates(pulls: Sequence[Pull]) -> Iterator[Candidate]:
    for pull in pulls:
        claim = f"PR #{pull.number} {'is' if pull.state == 'open' else 'was'} {pull.state}"
        if pull.state == "open" and pull.branch not in ("", *TRUNKS):
            claim += f" from `{pull.branch}`" + (f" onto `{pull.base}`" if pull.base not in ("", *TRUNKS) else "")
        claim += f": {shorten(plain(pull.title), 140)}" if pull.title else ""
        yield Candidate(Event("STATUS_CHANGE", claim, pull.quote, doubt=pull.doubt), 10, pull.turn, "shipping")


def _action(command: Command) -> str:
    forge = command.runs("gh", "pr") or command.runs("glab", "mr")
    if not forge or len(command.words) < 3 or {"--auto", "--help", "--dry-run"} & set(command.words):
        return ""
    return "" if command.failed else command.words[2]


def _created(command: Command, session: Session) -> str:
    """The new number. When the output is cut or comes late, the host's link or the assistant's report has it."""
    for text in (command.output, *(turn.text for turn in session.turns[command.turn + 1 : command.turn + 4])):
        if "pr create" in text and text is not command.output:
            break
        if numbers := _NUMBER.findall(text) or (_OPENED.findall(text) if text is not command.output else []):
            return str(numbers[-1])
    return ""


def _target(command: Command, found: dict[str, Pull]) -> str:
    """The pull request that a command names, else the one of the current branch."""
    names = [word.rpartition("/")[2].lstrip("#") for word in command.words[3:]]
    earlier = [pull for pull in found.values() if pull.turn <= command.turn]
    own = [pull.number for pull in earlier if pull.branch in (command.branch, *command.words)]
    return next((name for name in names if name.isdecimal()), own[-1] if own else "")


def _as_reported(pull: Pull, session: Session) -> Pull:
    """Most merges happen in a browser, and reach the session only as a remark."""
    for index, turn in enumerate(session.turns[pull.turn :], pull.turn):
        if turn.role == "tool" or "merged" not in turn.text or pull.number not in turn.text:
            continue
        for sentence in sentences(turn.text):
            said = words(sentence.text)
            named = f"#{pull.number}" in said and not sentence.text.endswith("?")
            if named and _MERGED.within(said) and not _CONDITIONAL.within(said):
                return pull._replace(state="merged", quote=sentence.text, turn=index, doubt=FROM_PROSE)
    return pull
