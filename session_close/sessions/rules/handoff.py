"""A session's record: its title, and what is left for whoever picks it up."""

import os
import re
from collections.abc import Iterator, Sequence

from session_close.base import words
from session_close.base.text import shorten
from session_close.model.event import Event, Handoff
from session_close.model.session import Session
from session_close.sessions.rules import pulls, wording
from session_close.sessions.rules.commit_commands import Commit
from session_close.sessions.rules.pulls import Pull

_LONGEST_LINE = 120
_MOST_LINES = 5
_MOST_PROMPTS = 10
_PROMPT_OPENING = 600  # characters; what follows is often pasted
_MOST_FILES = 3
_OPENING_SENTENCES = 2
_PLAN_HEADING = re.compile(r"^#{1,2} (?:[\w ]*[Pp]lan: )?(.+)", re.MULTILINE)
_REQUEST = re.compile(
    r"\b(?:(?:(?:can|could) (?:you|we)|please|let's|help me|i(?: want|'d like| need)(?: you)? to) )+(?P<task>.+)",
    re.IGNORECASE,
)
_PASTED = re.compile(r"\b\w*(?:error|exception|warning|panic|fatal):|traceback|\.\w+:\d|\d:\d\d:\d\d|^\W", re.I)
_EMPTY_WORDS = words.vocabulary(
    "yes ok okay thanks please continue go ahead commit push implementation plan new session take look again try"
)


def build(session: Session, events: Sequence[Event], requests: Sequence[Pull], made: Sequence[Commit]) -> Handoff:
    """Sum a session up with its title and the events that were found. Nothing else is guessed."""
    decisions = []
    to_dos = []
    for event in events:
        if event.type == "DECISION":
            decisions.append(f"{event.claim} — {event.why}" if event.why else event.claim)
        elif event.section == "backlog":
            to_dos.append(event.claim)

    threads = list(to_dos)
    actions = list(to_dos)
    for pull in requests:
        if pull.state == "open":
            threads.append(pulls.event(pull).claim)
            actions.append(f"Get PR #{pull.number} reviewed and merged")

    return Handoff(
        last_task=_title(session, requests, made),
        decisions=tuple(decisions[:_MOST_LINES]),
        open_threads=tuple(threads[:_MOST_LINES]),
        next_action=actions[0] if actions else "",
    )


def _title(session: Session, requests: Sequence[Pull], made: Sequence[Commit]) -> str:
    """Name a session by the best text that says something, else by the files that it edited."""
    for text in _possible_titles(session, requests, made):
        if _says_something(text):
            return shorten(text, _LONGEST_LINE)
    return _edited_files(session)


def _possible_titles(session: Session, requests: Sequence[Pull], made: Sequence[Commit]) -> Iterator[str]:
    """Yield what could name the session, best first."""
    yield session.title
    for turn in reversed(session.turns):
        if turn.kind == "recap":
            yield wording.first_sentence(turn.text)
    for turn in session.turns:
        heading = turn.kind == "plan" and _PLAN_HEADING.search(turn.text)
        if heading:
            yield wording.plain(heading[1])
    for pull in requests:
        yield pull.title
    for commit in made:
        yield commit.subject

    prompts = [turn.text for turn in session.turns if turn.role == "user" and turn.kind == "prose"]
    for number, prompt in enumerate(prompts[:_MOST_PROMPTS]):
        opening = prompt[:_PROMPT_OPENING]
        yield from _requests_in(opening)
        sentence = wording.first_sentence(opening)
        # A later question is about the answer before it, rather than the work.
        if number == 0 or not sentence.endswith("?"):
            yield wording.capitalised(sentence)


def _requests_in(prompt: str) -> Iterator[str]:
    """Yield "Add CSV export" for "Can you add CSV export?"."""
    for sentence in wording.sentences(prompt)[:_OPENING_SENTENCES]:
        request = _REQUEST.search(wording.plain(sentence))
        if request:
            yield wording.capitalised(request["task"].rstrip("?"))


def _says_something(title: str) -> bool:
    """Tell a title from "1", "yes, commit that" and a pasted error."""
    if title.endswith(":") or _PASTED.search(title.lstrip("`")):
        return False
    said = {word for word in words.split(title) if not word.isdecimal()}
    telling = said - words.STOP_WORDS - _EMPTY_WORDS
    return len(telling) > 1


def _edited_files(session: Session) -> str:
    paths: list[str] = []
    for turn in session.turns:
        if turn.kind == "write" and not turn.failed:
            paths += turn.paths
    names = list(dict.fromkeys(map(os.path.basename, paths)))
    if not names:
        return ""
    return shorten("Edited " + ", ".join(names[:_MOST_FILES]), _LONGEST_LINE)
