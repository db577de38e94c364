"""What the assistant found and reported: causes, limits, outcomes and work left open."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from session_close.extract.rules.candidate import Candidate
from session_close.extract.rules.reports import reported
from session_close.extract.rules.sentences import sentences
from session_close.extract.rules.shell import Command
from session_close.extract.rules.words import terms, words
from session_close.model.session import Session, Turn

_TAKEN_BACK = ("Reverted", "Reverting", "I reverted", "I've reverted", "I’ve reverted", "Rolled back", "Undone")
_ENOUGH = 4.8
_MOST_READ = 120  # replies; in a longer session the earlier ones count only when they close an exchange


class _Passage(NamedTuple):
    text: str
    turn: int
    closing: bool  # the last word before the user spoke again, rather than a remark between tool calls
    edited: bool  # files changed since the user last spoke
    filed: bool = False  # written into a commit or a pull request


def candidates(session: Session, commands: Sequence[Command]) -> Iterator[Candidate]:
    turns = session.turns
    worked = any(map(_edits, turns)) or any(command.runs("git", "commit") for command in commands)
    if not worked and not any(turn.role == "tool" for turn in turns):
        return
    subjects = _subjects(turns)
    committed = max(
        (command.turn for command in commands if command.runs("git", "commit") and not command.failed), default=-1
    )
    for passage in (*_replies(turns), *_descriptions(commands)):
        opening = passage.closing and passage.edited
        for sentence, following in pairwise([*sentences(passage.text, wrapped=passage.filed), None]):
            if sentence is None or not (found := reported(sentence, following)):
                continue
            event, score = found
            # An answer to a question changes nothing; only a diagnosis outlives a session without edits.
            if not worked and event.type != "TROUBLESHOOTING":
                continue
            if passage.filed and event.quote not in turns[passage.turn].text:
                continue  # the command spells it with escapes
            if event.type == "IMPLEMENTATION":
                # The first outcome in a report on edits is its headline.
                score += 1.0 if opening else -0.5 if passage.edited else -2.0
                # A commit message tells of the same work in its final form.
                score -= (passage.turn < committed) / 2
                opening = False
            about = terms(event.claim)
            score += 2 * len(about & subjects) / max(len(about), 1) - 1
            score += 0.5 * passage.turn / len(turns) + 0.5 * (passage.closing or passage.filed)
            if score >= _ENOUGH:
                yield Candidate(event, min(score, 7 + score / 10), passage.turn, "assistant")


def _edits(turn: Turn) -> bool:
    return turn.kind == "write" and not turn.failed


def _subjects(turns: Sequence[Turn]) -> frozenset[str]:
    """The terms that the conversation keeps coming back to."""
    spoken_turns = [turn.text for turn in turns if turn.role != "tool"]
    spread: Counter[str] = Counter()
    for text in spoken_turns:
        spread.update(set(words(text[:2000])))
    usual = max(2, len(spoken_turns) / 12)
    return terms(" ".join(word for word, times in spread.items() if times >= usual))


def _replies(turns: Sequence[Turn]) -> list[_Passage]:
    replies: list[_Passage] = []
    edited = False
    for index, turn in enumerate(turns):
        edited = turn.role != "user" and (edited or _edits(turn))
        if (turn.role, turn.kind) == ("assistant", "prose"):
            following = turns[index + 1 : index + 2]
            closing = not following or following[0].role == "user" or following[0].kind in ("recap", "pr")
            if turn.text.startswith(_TAKEN_BACK):
                last = max((reply.turn for reply in replies[-20:] if reply.edited and reply.closing), default=index)
                replies[-20:] = [reply for reply in replies[-20:] if reply.turn < last]
            replies.append(_Passage(turn.text, index, closing, edited))
    return [reply for reply in replies[:-_MOST_READ] if reply.closing] + replies[-_MOST_READ:]


def _descriptions(commands: Sequence[Command]) -> Iterator[_Passage]:
    for command in commands:
        if command.runs("gh", "pr", "create") and not command.failed:
            body = command.value("b", "--body") or command.stdin
            yield _Passage(body, command.turn, closing=False, edited=True, filed=True)
