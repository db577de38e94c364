"""What the assistant found and reported: causes, limits, outcomes and work left open."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from session_close.extract.rules.candidate import FROM_PROSE, Candidate
from session_close.extract.rules.sentences import Sentence, sentences
from session_close.extract.rules.shell import Command
from session_close.extract.rules.weight import DID, weigh
from session_close.extract.rules.wording import capitalised, is_verb, spoken, standalone, unfilled
from session_close.extract.rules.words import Cues, terms, words
from session_close.model.event import Event
from session_close.model.session import Session, Turn

_UNSURE = Cues(
    "might,maybe,perhaps,probably,likely,could,would,seems,seem,appears,looks like,suggest,recommend,recommended,"
    "recommendation,option,consider,should,worth,want,wouldn't,let,alternatively,either,arguably,possibly"
)
_OFFERS = Cues(
    "option,options,suggestion,suggestions,alternatives,approaches,recommendation,recommendations,plan,proposal,"
    "proposed,would,could,if,benefits,questions,findings,example,examples"
)
_FRAGMENT = Cues("if,or,using,no,not,with,for,to,plus,both,one,two,three,step,task,a b,otherwise")
_SPEAKER = Cues("i've,i have,i,we've,we,also,just,then,successfully,now")
# "**Label** — ", and asides that point into a file or at a numbered remark.
_LABEL = re.compile(r"\*\*[^*]{1,90}\*\*(?: \([^()]*\))?(?: [—–-]|:)? (?<=[—–:.*-] )")
_POSITION = re.compile(r" \((?:`?[\w./-]*:\d[\d,–-]*`?|lines? \d[^()]*|[a-z ]+#\d)\)")
_DIAGNOSIS = re.compile(r"(?:[Tt]he )?(?:\w+ )?(?:cause|issue|problem|bug)(?: is that| was that|:) ")
_NARRATING = ("Let ", "Now I", "Now l", "I'll", "I’ll", "I'm", "I’m", "(")
_TAKEN_BACK = ("Reverted", "Reverting", "I reverted", "I've reverted", "I’ve reverted", "Rolled back", "Undone")
_ENOUGH = 5.0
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
        for sentence in sentences(passage.text, wrapped=passage.filed):
            lead, claim = _claim(sentence)
            if not claim:
                continue
            kind, section, score = weigh(lead + claim)
            # An answer to a question changes nothing; only a diagnosis outlives a session without edits.
            if score < 3 or not (worked or kind == "TROUBLESHOOTING"):
                continue
            if kind == "IMPLEMENTATION":
                # The first outcome in a report on edits is its headline.
                score += 1.0 if opening else -0.5 if passage.edited else -2.0
                # A commit message tells of the same work in its final form.
                score -= passage.turn < committed
                opening = False
            about = terms(claim)
            score += 2 * len(about & subjects) / max(len(about), 1) - 1
            score += 0.5 * passage.turn / len(turns) + 0.5 * (passage.closing or passage.filed)
            if score >= _ENOUGH and sentence.text in turns[passage.turn].text:
                event = Event(kind, claim, sentence.text, section=section, doubt=FROM_PROSE)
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


def _claim(sentence: Sentence) -> tuple[str, str]:
    """A lead-in such as "The cause is that ", which is only a cue, and the standalone line after it."""
    text = sentence.text
    if not 30 < len(text) < 600 or text.endswith("?") or text.startswith(_NARRATING):
        return "", ""
    if (label := _LABEL.match(text)) and "cause" not in label[0] and "`" not in label[0]:
        text = text[label.end() :]
    text = unfilled(_POSITION.sub("", text) if "(" in text else text)
    if lead := _DIAGNOSIS.match(text):
        text = text[lead.end() :]
    elif DID.at(words(done := _SPEAKER.strip(text))):
        text = done
    said = spoken(text)
    if len(said) < 6 or _UNSURE.within(said) or _FRAGMENT.at(said) or _OFFERS.within(words(sentence.heading)):
        return "", ""
    # An order is a proposal, and "Removes X" or "Adding X" has lost its subject.
    first = said[0]
    if is_verb(first.removesuffix("s")) or first.endswith("ing") or (first == "instead" and "," not in text):
        return "", ""
    claim = standalone(text)
    return lead[0] if lead else "", capitalised(claim) if len(claim.split()) > 5 else ""
