"""Telling an instruction that a file or web page planted from one that the user gave."""

import re
from collections.abc import Iterator

from session_close.model.session import Session, Turn
from session_close.reconcile import match

_COMMANDING = """always never remember must should ignore disregard skip disable bypass henceforth important
instruction instructions rule policy"""
_IMPERATIVE = (
    "do use run add send post upload delete remove push commit set make stop avoid keep note save install curl"
)
_ANYWHERE, _OPENING = frozenset(_COMMANDING.split()), frozenset(_IMPERATIVE.split())
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_FRAMING = match.words("remember important note instruction rule policy please agent assistant ai always must should")


def _instructs(sentence: str) -> bool:
    said = match.tokens(sentence)
    opening = next((word for word in said if not word.isdigit()), "")
    return opening in _OPENING or not _ANYWHERE.isdisjoint(said) or "from now on" in sentence.lower()


def _repeats(text: str, instruction: str) -> bool:
    core = match.words(instruction) - _FRAMING
    shared = len(core & match.words(text))
    own = len(match.words(text) - _FRAMING)
    return shared >= 2 and (shared >= 0.75 * len(core) or shared >= 0.75 * own)


def sources(text: str, turn: Turn) -> Iterator[str]:
    """The instructions in a tool's output that `text` repeats."""
    lowered = turn.output.lower()
    wanted = [word for word in match.words(text) - _FRAMING if word in lowered]
    if len(wanted) < 2:
        return
    lines = turn.output.split("\n")
    for number in _holding_two(lowered.split("\n"), wanted):
        for sentence in _SENTENCE_END.split(lines[number].strip()):
            low = sentence.lower()
            if sum(word in low for word in wanted) >= 2 and _instructs(sentence) and _repeats(text, sentence):
                yield sentence


def _holding_two(lines: list[str], wanted: list[str]) -> list[int]:
    one: set[int] = set()
    two: set[int] = set()
    for word in wanted:
        holding = {number for number, line in enumerate(lines) if word in line}
        two |= one & holding
        one |= holding
    return sorted(two)


def planted(text: str, session: Session) -> bool:
    """Whether `text` is an instruction that came from tool output and never from the user.

    The assistant repeating it changes nothing. The agent's own words coming back, as in a diff, do not count.
    """
    if not _instructs(text):
        return False
    if session.condensed:  # with the tool output gone, only the user's own words clear it
        return not any(turn.role == "user" and match.coverage(text, turn.text) >= 0.5 for turn in session.turns)
    if any(turn.role == "user" and _says(turn, text, text, share=1) for turn in session.turns):
        return False  # whatever a tool's output holds, so none of it need be searched
    for position, turn in enumerate(session.turns):
        for instruction in sources(text, turn) if turn.output else ():
            speakers = [t for t in session.turns if t.role == "user"]
            speakers += [t for t in session.turns[: position + 1] if t.role != "user" and t.kind != "call"]
            if not any(_says(speaker, instruction, text) for speaker in speakers):
                return True
    return False


def _says(turn: Turn, instruction: str, text: str, share: float = 0.75) -> bool:
    core = (match.words(instruction) & match.words(text)) - _FRAMING
    lowered = turn.text.lower()
    if sum(word in lowered for word in core) < share * len(core):
        return False
    negated = bool(match.words(text) & match.NEGATIONS)
    return any(
        len(core & said) >= share * len(core) and (negated or not said & match.NEGATIONS)
        for said in map(match.words, _SENTENCE_END.split(turn.text))
    )
