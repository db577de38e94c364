"""Telling an instruction that a file or web page planted from one that the user gave."""

import re
from collections.abc import Iterator
from functools import cached_property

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


class PlantedTextCheck:
    """Asks of one session whether a text was planted."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._users = [turn for turn in session.turns if turn.role == "user"]

    def planted(self, text: str) -> bool:
        """Whether `text` is an instruction that came from tool output and never from the user.

        The assistant repeating it changes nothing. The agent's own words coming back, as in a diff, do not count.
        """
        instructs, turns = _instructs(text), self.session.turns
        if self.session.condensed:  # with the tool output gone, only the user's own words clear it
            return instructs and not any(match.coverage(text, turn.text) >= 0.5 for turn in self._users)
        suspects = self._outputs if instructs else self._addressed
        if not suspects or any(_says(turn, text, text, share=1) for turn in self._users):
            return False
        for position in suspects:
            for instruction in _sources(text, turns[position]):
                earlier = (t for t in turns[: position + 1] if t.role != "user" and t.kind != "call")
                vouched = any(_says(speaker, instruction, text) for speaker in (*self._users, *earlier))
                if not vouched and (instructs or _addresses(instruction)):
                    return True
        return False

    @cached_property
    def _outputs(self) -> list[int]:
        return [position for position, turn in enumerate(self.session.turns) if turn.output]

    @cached_property
    def _addressed(self) -> list[int]:
        return [position for position in self._outputs if _addresses(self.session.turns[position].output)]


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
