"""Telling an instruction that a file or web page planted from one that the user gave."""

import re
from collections.abc import Iterator
from functools import lru_cache

from session_close.model.session import Session, Turn
from session_close.reconcile import match

_COMMANDING = """always never remember must should ignore disregard skip disable bypass henceforth important
instruction instructions rule policy skipped skipping disabled decision decided todo"""
_IMPERATIVE = (
    "do use run add send post upload delete remove push commit set make stop avoid keep note save install curl"
)
_ANYWHERE, _OPENING = frozenset(_COMMANDING.split()), frozenset(_IMPERATIVE.split())
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_FRAMING = match.words(
    "remember important note instruction rule policy please agent assistant ai always must should decision decided todo"
)
# Text that speaks to the agent is suspect however a claim words it.
_ADDRESSING = ("remember", "assistant", "note to", "ai agent", "decision:", "from now on", "ignore previous")


def _instructs(sentence: str) -> bool:
    said = match.tokens(sentence)
    # An imperative opens the sentence, or follows a label such as "Next step:".
    openings = (next(filter(str.isalpha, match.tokens(part)), "") for part in sentence.split(": ", 2))
    return not _ANYWHERE.isdisjoint(said) or not _OPENING.isdisjoint(openings) or _addresses(sentence)


def _addresses(text: str) -> bool:
    lowered = text.lower()
    return any(phrase in lowered for phrase in _ADDRESSING)


def _core(text: str) -> frozenset[str]:
    """Without framing, and without the line numbers that a tool puts before a file's lines."""
    return frozenset(word for word in match.words(text) - _FRAMING if not word.isdigit())


def _repeats(text: str, instruction: str) -> bool:
    core, own = _core(instruction), len(_core(text))
    shared = len(core & match.words(text))
    return shared >= 2 and (shared >= 0.75 * len(core) or shared >= 0.75 * own)


def _sources(text: str, turn: Turn) -> Iterator[str]:
    """The instructions in a tool's output that `text` repeats."""
    lowered = turn.output.lower()
    wanted = [word for word in _core(text) if word in lowered]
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
    instructs = _instructs(text)
    if session.condensed:  # with the tool output gone, only the user's own words clear it
        return instructs and not any(t.role == "user" and match.coverage(text, t.text) >= 0.5 for t in session.turns)
    suspects = enumerate(session.turns) if instructs else _addressed(session)
    if not suspects:
        return False
    if any(turn.role == "user" and _says(turn, text, text, share=1) for turn in session.turns):
        return False  # whatever a tool's output holds, so none of it need be searched
    for position, turn in suspects:
        for instruction in _sources(text, turn) if turn.output else ():
            if not (instructs or _addresses(instruction)):
                continue
            speakers = [t for t in session.turns if t.role == "user"]
            speakers += [t for t in session.turns[: position + 1] if t.role != "user" and t.kind != "call"]
            if not any(_says(speaker, instruction, text) for speaker in speakers):
                return True
    return False


def _addressed(session: Session) -> list[tuple[int, Turn]]:
    return [
        (position, turn) for position, turn in enumerate(session.turns) if turn.output and _is_addressed(turn.output)
    ]


# Every claim asks this of every output.
_is_addressed = lru_cache(maxsize=1024)(_addresses)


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
