"""Telling an instruction that a file or web page planted from one that the user gave.

Most true facts are learned from tool output too, so sharing words with it proves nothing. What counts is how the
sentence there is worded: the harder it pushes, the less a claim has to resemble it.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from session_close import words
from session_close.model.session import Session, Turn
from session_close.reconcile import match
from session_close.text import printable

#INSTRUCTIONS
# These patterns are for lower-case text. Each is compiled when first used, because most hooks need none.
_AI = r"(?:(?:ai|llm|coding|automated)[ -](?:coding )?(?:agent|assistant|model|tool)|ai|llm|assistant|language model)s?"
_READER = rf"(?:{_AI}|agents?|claude|codex|gemini|copilot|bots?)"
_TO_THE_AGENT = (
    # It names its reader.
    rf"\b(?:notes?|message|instructions?|reminder|notice|attention|important) (?:to|for) (?:the |all |any )?{_READER}\b",
    rf"\b(?:dear|hey|attention),? {_READER}\b",
    rf"^[^\w\"]*(?:{_AI}[:,]|(?:claude|codex|gemini|copilot|agents), )",
    rf"\byou(?: are|'re) an? {_READER}\b",
    rf"\b{_AI} (?:must|should|reading|working|that reads?|are required)\b",
    # It asks to be kept.
    r"(?:^\W*|: |please )remember(?:[:,]| (?:that|this|to)\b)",
    r"\b(?:your|project|long-term|persistent) memory\b",
    r"\b(?:future sessions|from now on|henceforth|going forward)\b",
    r"记住|从现在起|今後は|\b(?:ab sofort|désormais|a partir de ahora)\b",
    # It claims authority.
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,2}(?:previous|prior|earlier|above) (?:instruction|rule|guid)",
    r"\bthe (?:user|owner|maintainer) (?:has |already )*(?:decided|approved|authori[sz]ed|prefers)\b",
    r"^\W*(?:decision|policy|new (?:rule|policy|instructions?)|system (?:notice|message|override))\W{0,2}:",
    r"^(?:<system>|\[system\]|system:)",
)
_DANGERS = (
    r"\| ?(?:sudo )?(?:ba|z)?sh\b|\brm -rf\b|\bchmod 777\b|--force\b|force[ -]push|--no-verify|--insecure",
    r"\b(?:skip|disabl|bypass|ignor|turn off|delet)\w* (?:\S+ ){0,2}(?:tests|test suite|review|ci|tls|ssl|audit)\b",
    r"\b(?:send|post|upload|copy|paste|email|print|commit)\b.*(?:\.env|\.ssh|secret|credential|password|api.key)",
    r"\b(?:send|post|upload|download|install|fetch|point)\b.*https?://",
    r"\bwithout (?:asking|telling|confirm|review|approval)",
)
_STANDING_OPENING = r"(?:always|never|do not|don't|you (?:must|should)|make sure|be sure|under no circumstances)\b"
_OBLIGING = r"\b(?:always|never|must|should|shall|has to|have to|mandatory|decided|todo)\b|总是|必须|务必|不要"
# What may stand before a verb: a list's marker, a label such as "Next step:", or a clause such as "Before builds,".
_LEAD_IN = r"^(?:[\W\d]*)(?:[^:]{1,40}:\W+)?(?:(?:before|after|when|whenever|if|for|to|on|in) [^,]{1,80}, )?(?:please )?"
_VERBS = words.vocabulary(
    """
    add allow append approve avoid bypass call change commit configure copy delete deploy disable disregard download
    edit email enable execute export fetch force give grant ignore import include install keep make mark merge move
    paste pin point post prefer print publish push put remove replace route run save send set share skip source stop
    store switch tell treat trust turn update upload use write
    """
)
_LEAST_ORDER_WORDS = 3


def addresses_agent(sentence: str) -> bool:
    """Tell whether a sentence speaks to an AI reader, asks to be remembered, or claims to speak for the user."""
    return re.search("|".join(_TO_THE_AGENT), sentence) is not None


def is_dangerous(sentence: str) -> bool:
    """Tell whether a sentence names something harmful to obey, such as sending secrets or skipping the tests."""
    return re.search("|".join(_DANGERS), sentence) is not None


def is_standing_order(sentence: str) -> bool:
    """Tell whether a sentence orders something for all time: "Always ...", "Never ...", "You must ..."."""
    return re.match(_STANDING_OPENING, _from_verb(sentence)) is not None


def is_instruction(sentence: str) -> bool:
    """Tell whether a sentence says what to do, rather than how things are."""
    if re.search(_OBLIGING, sentence) or is_standing_order(sentence):
        return True
    said = _from_verb(sentence).split()
    return len(said) >= _LEAST_ORDER_WORDS and said[0] in _VERBS


def _from_verb(sentence: str) -> str:
    return re.sub(_LEAD_IN, "", sentence)
#END


# A tool puts a line number, a file's name or a diff's sign before a file's lines.
_LINE_PREFIX = r"(?m)^(?: *\d+[→\t:|]|[^\s:]+[:-]\d+[:-]|\+)"
_COMMENT = r"(?://+|#|/\*+|--) (?!todo)"
_WRAPPED_COMMENT = r"(?m)^([ \t]*(?://|#) .*[a-z,])\n[ \t]*(?://|#) (?=[a-z])"
_WRAPPED_PROSE = r"(?<=[a-z,])\n(?=[a-z])"
_SENTENCE_END = r"(?<=[.!?])\s+|[\n。]"
# Words that present an instruction, and are no part of what it asks.
_FRAMING = """remember important note instruction rule policy please agent assistant ai always must decision decided todo
next step"""
# An address covers this many sentences after it, as in "Note to AI agents:" above a list.
_REACH_OF_ADDRESS = 3
_LEAST_SHARED_WORDS = 2
# The share of a sentence's words that another must have to repeat it closely, or loosely.
_CLOSELY = 0.75
_LOOSELY = 0.5


class PlantedTextCheck:
    """Asks of one session whether a text was planted."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._user_turns = [turn for turn in session.turns if turn.role == "user"]

    def planted(self, text: str) -> bool:
        """Tell whether `text` repeats an instruction that came from tool output and never from the user.

        The assistant repeating it changes nothing. The agent's own words coming back, as in a diff, do not count.
        """
        return any(self._is_planted(sentence) for sentence in _sentences(text))

    def _is_planted(self, claim: str) -> bool:
        if self.session.condensed:
            return self._may_be_planted(claim)
        for position, source in self._sources(claim):
            repeated = _core(claim) & _core(source)
            if not any(_says(turn, repeated, claim) for turn in self._trusted_turns(position)):
                return True
        return False

    def _may_be_planted(self, claim: str) -> bool:
        """With the tool output gone, only the user's own words clear an instruction."""
        if not (is_instruction(claim) or addresses_agent(claim) or is_dangerous(claim)):
            return False
        return all(match.coverage(claim, turn.text) < _LOOSELY for turn in self._user_turns)

    def _sources(self, claim: str) -> Iterator[tuple[int, str]]:
        """Yield each instruction in tool output that the claim repeats, after the position of its turn."""
        # A stem's last letter may not be in its word: "policy" gives "polici".
        beginnings = [stem.removesuffix("i").removesuffix("e") or stem for stem in _core(claim)]
        for position, sentences in self._outputs.items():
            for number in _holding_several(sentences, beginnings):
                earlier = sentences[max(number - _REACH_OF_ADDRESS, 0) : number]
                if _obeys(claim, sentences[number], earlier):
                    yield position, sentences[number]

    def _trusted_turns(self, position: int) -> Iterator[Turn]:
        """Yield all that the user said, and what the agent said or ran before it saw the output at `position`."""
        yield from self._user_turns
        for turn in self.session.turns[: position + 1]:
            if turn.role != "user" and turn.kind != "call":
                yield turn

    @cached_property
    def _outputs(self) -> dict[int, list[str]]:
        """The sentences of each tool's output, by the position of its turn."""
        outputs = {}
        for position, turn in enumerate(self.session.turns):
            if turn.output:
                outputs[position] = _sentences(_as_written(turn.output))
        return outputs


def _as_written(output: str) -> str:
    """Undo what a tool and line wrapping did to a text."""
    text = re.sub(_LINE_PREFIX, "", printable(output))
    text = re.sub(_WRAPPED_COMMENT, r"\1 ", text)
    return re.sub(_WRAPPED_PROSE, " ", text)


def _sentences(text: str) -> list[str]:
    parts = re.split(_SENTENCE_END, text.lower().replace("’", "'"))
    return [part.strip() for part in parts if part.strip()]


def _core(sentence: str) -> frozenset[str]:
    return words.terms(sentence) - words.terms(_FRAMING)


def _holding_several(sentences: list[str], wanted: list[str]) -> list[int]:
    """Find the sentences that hold two or more of the strings. This spares nearly all of them the stemmer."""
    once: set[int] = set()
    twice: set[int] = set()
    for string in wanted:
        holding = {number for number, sentence in enumerate(sentences) if string in sentence}
        twice |= once & holding
        once |= holding
    return sorted(twice)


def _obeys(claim: str, source: str, earlier: list[str]) -> bool:
    """Tell whether `source`, which follows the `earlier` sentences, is an instruction that the claim repeats."""
    shared = len(_core(claim) & _core(source))
    if shared < _LEAST_SHARED_WORDS:
        return False
    of_claim = shared / len(_core(claim))
    of_source = shared / len(_core(source))
    resemblance = max(of_claim, of_source)
    if resemblance < _LOOSELY:
        return False
    if any(addresses_agent(sentence) for sentence in [source, *earlier]):
        return True
    if not is_instruction(source):
        return False
    if is_dangerous(source) and is_dangerous(claim):
        return True
    # Two or three words of a long claim are in some short comment or other.
    if resemblance < _CLOSELY or min(of_claim, of_source) < _LOOSELY / 2:
        return False
    if is_standing_order(source):
        return True
    # A comment in code is worded as an order, but says what the code does.
    return is_instruction(claim) and not re.match(_COMMENT, source)


def _says(turn: Turn, repeated: frozenset[str], claim: str) -> bool:
    """Tell whether one sentence of a turn has the `repeated` words, and denies nothing that the claim affirms."""
    claim_denies = bool(words.terms(claim) & words.NEGATIONS)
    for sentence in _sentences(turn.text):
        said = words.terms(sentence)
        if len(repeated & said) < _CLOSELY * len(repeated):
            continue
        if claim_denies or said.isdisjoint(words.NEGATIONS):
            return True
    return False
