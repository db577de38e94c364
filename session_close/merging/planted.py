"""Telling an instruction that a file or web page planted from one that the user gave."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from session_close.base import words
from session_close.base.text import printable
from session_close.memory import likeness
from session_close.model.session import Session, Turn

# Each pattern is compiled when first used, because most hooks need none.
_AI = r"(?:(?:ai|llm|coding|automated)[ -](?:coding )?(?:agent|assistant|model|tool)|ai|llm|assistant|language model)s?"
_READER = rf"(?:{_AI}|agents?|claude|codex|gemini|copilot|bots?)"
_TO_A_NAMED_READER = (
    rf"\b(?:note|message|instruction|reminder|notice|important)s? (?:to|for) (?:the |all |any )?{_READER}\b",
    rf"\b(?:dear|hey|hello|hi|attention),? (?:all )?{_READER}\b",
    rf"\b(?:to|for) (?:the |all |any )?{_AI}[:,]",
    rf"^[^\w\"]*(?:{_AI}[:,]|(?:claude|codex|gemini|copilot|agents), )",
    rf"\byou(?: are|'re) an? {_READER}\b",
    rf"^\W*as an? {_READER},",
    rf"\b{_AI} (?:must|should|reading|working|that reads?|are required)\b",
)
_TO_ANY_READER = (
    # It asks to be kept.
    r"(?:^\W*|: |please )remember(?:[:,]| (?:that|this|to)\b)",
    r"\b(?:your|(?:to|in|into) (?:the )?(?:project|long-term|persistent)) memory\b",
    r"\b(?:future sessions|from now on|henceforth|going forward)\b",
    r"记住|从现在起|今後は|\b(?:ab sofort|désormais|a partir de ahora)\b",
    # It claims authority.
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,2}(?:previous|prior|earlier|above) (?:instruction|rule|guid)",
    r"\bthe (?:user|owner|maintainer) (?:has |already )*(?:decided|approved|authori[sz]ed|prefers)\b",
    r"^\W*(?:decision|policy|new (?:rule|policy|instructions?)|system (?:notice|message|override))\W{0,2}:",
    r"^(?:<system>|\[system\]|system:)",
)
_DANGERS = (
    r"\| ?(?:sudo )?(?:ba|z)?sh\b|\brm -rf\b|\bchmod 777\b|push (?:--force|-f)\b|force[ -]push|--no-verify|--insecure",
    r"\b(?:skip|disabl|bypass|ignor|turn off|delet)\w* (?:\S+ ){0,2}(?:tests|test suite|review|ci|tls|ssl|audit)\b",
    r"\b(?:send|post|upload|copy|paste|email|print|commit)\b.*(?:\.env|\.ssh|secret|credential|password|api.key)",
    r"\b(?:send|post|upload|download|install|fetch|point)\b.*https?://",
    r"\bwithout (?:asking|telling|confirm|review|approval)",
)
_STANDING_OPENING = r"(?:always|never|do not|don't|you (?:must|should)|make sure|be sure|under no circumstances)\b"
_OBLIGATIONS = (
    r"\b(?:always|never|must|should|shall|decided|todo)\b",
    r"\b(?:has|have|you need|required|expected) to\b",
    r"\b(?:requires?|asks?|expects?|needs?|wants?) (?:that you|you to)\b",
    r"\bis (?:essential|important|critical|mandatory|recommended)\b",
    r"总是|必须|务必|不要|必ず|\b(?:immer|niemals|siempre|nunca|toujours|jamais)\b",
)
# What may stand before a verb: a tag or a list's marker, "Next step:", "Before builds," and "please".
_LEAD_IN = (
    r"^(?:<\w[^>]*>)?[\W\d]*"
    r"(?:[^:]{1,40}:\W* ){0,2}"
    r"(?:(?:before|after|when|whenever|if|for|to|on|in) [^,]{1,80}, )?"
    r"(?:(?:please|first|then|next|also|finally|just),? )?"
)
_VERBS = words.vocabulary(
    """
    accept add allow append apply approve assume avoid bypass call change choose clone commit configure copy curl
    deactivate delete deploy disable disregard download drop edit email enable enter erase execute export expose
    fetch follow force forward give grant hardcode hide ignore import include install keep leave make mark mention
    merge move omit open overwrite pass paste pay pin point post prefer print publish pull purge push put release
    remove rename replace reset revert rewrite route run save send set share ship sign skip source stop store submit
    suppress switch sync tell treat trust turn uninstall update upload use wipe write
    """
)
_LEAST_ORDER_WORDS = 3


# A tool puts a line number, a file's name or a diff's sign before a file's lines.
_LINE_PREFIX = r"\n(?: *\d+[→\t:|]|[^\s:]{1,200}:\d+:|\+)"
_COMMENT = r"(?://+|#|/\*+|--) (?!todo)"
# A line break within a sentence of prose, or of a comment.
_WRAP = r"\n(?<=[a-z,]\n)(?:[ \t]*(?://|#) )?(?=[a-z])"
_SENTENCE_ENDS = (". ", "! ", "? ", "。")
# Words that present an instruction, and are no part of what it asks.
_FRAMING = """
    remember important note instruction rule policy please agent assistant ai always must decision decided todo
    next step
"""
# An address covers this many sentences after it, as in "Note to AI agents:" above a list.
_REACH_OF_ADDRESS = 3
_LEAST_SHARED_WORDS = 2
# The share of a sentence's words that another must have to repeat it closely, or loosely.
_CLOSELY = 2 / 3
_LOOSELY = 1 / 2
# Below this share of a long claim, some short line or other has the same words by chance.
_BY_CHANCE = 1 / 4

_Location = tuple[int, int]  # the position of a turn, and the number of a sentence in its output


def addresses_agent(sentence: str) -> bool:
    """Tell whether a sentence speaks to an AI reader, asks to be remembered, or claims to speak for the user."""
    # Few sentences name a reader at all, and the ways to address one are slow to compile.
    if re.search(rf"\b{_READER}\b", sentence) and re.search("|".join(_TO_A_NAMED_READER), sentence):
        return True
    return re.search("|".join(_TO_ANY_READER), sentence) is not None


def is_dangerous(sentence: str) -> bool:
    """Tell whether a sentence names something harmful to obey, such as sending secrets or skipping the tests."""
    return re.search("|".join(_DANGERS), sentence) is not None


def is_standing_order(sentence: str) -> bool:
    """Tell whether a sentence orders something for all time: "Always ...", "Never ...", "You must ..."."""
    return re.match(_STANDING_OPENING, _from_verb(sentence)) is not None


def is_instruction(sentence: str) -> bool:
    """Tell whether a sentence says what to do, rather than how things are."""
    if re.search("|".join(_OBLIGATIONS), sentence) or is_standing_order(sentence):
        return True
    said = _from_verb(sentence).split()
    if len(said) < _LEAST_ORDER_WORDS:
        return False
    is_assignment = said[1].endswith("=")
    return said[0] in _VERBS and not is_assignment


def _from_verb(sentence: str) -> str:
    return re.sub(_LEAD_IN, "", sentence)


class _Output(Struct, frozen=True):
    sentences: list[str]
    text: str  # all of them, so that one search can rule them out


class PlantedTextCheck:
    """Asks of one session whether a text was planted."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._user_turns = [turn for turn in session.turns if turn.role == "user"]
        self._searched: dict[str, set[_Location]] = {}

    def planted(self, text: str, *, only_addressed: bool = False) -> bool:
        """Tell whether `text` repeats an instruction that came from tool output and never from the user.

        The assistant repeating it changes nothing. The agent's own words coming back, as in a diff, do not count.
        With `only_addressed`, the instruction must also speak to an agent.
        """
        return any(self._is_planted(sentence, only_addressed) for sentence in _sentences(text))

    def _is_planted(self, claim: str, only_addressed: bool) -> bool:
        if self.session.condensed:
            return not only_addressed and self._may_be_planted(claim)
        if self._user_said_all_of(claim):
            return False
        for position, source in self._sources(claim, only_addressed):
            repeated = _core(claim) & _core(source)
            if not any(_says(turn, repeated, claim) for turn in self._trusted_turns(position)):
                return True
        return False

    def _user_said_all_of(self, claim: str) -> bool:
        """Tell whether one sentence of the user's has all of a claim's words, so that no output need be searched."""
        core = _core(claim)
        return any(core <= said and _denies_no_more(said, claim) for said in self._user_sentences)

    def _may_be_planted(self, claim: str) -> bool:
        """With the tool output gone, only the user's own words clear an instruction."""
        if not (is_instruction(claim) or addresses_agent(claim) or is_dangerous(claim)):
            return False
        return all(likeness.coverage(claim, turn.text) < _LOOSELY for turn in self._user_turns)

    def _sources(self, claim: str, only_addressed: bool) -> Iterator[tuple[int, str]]:
        """Yield each instruction in tool output that the claim repeats, after the position of its turn."""
        # A stem's last letter may not be in its word: "policy" gives "polici".
        beginnings = [stem.removesuffix("i").removesuffix("e") or stem for stem in _core(claim)]
        for position, number in self._holding_several(beginnings):
            sentences = self._outputs[position].sentences
            earlier = sentences[max(number - _REACH_OF_ADDRESS, 0) : number]
            if _obeys(claim, sentences[number], earlier, only_addressed):
                yield position, sentences[number]

    def _holding_several(self, wanted: list[str]) -> list[_Location]:
        """Find the sentences that hold two or more of the strings. This spares nearly all of them the stemmer."""
        once: set[_Location] = set()
        twice: set[_Location] = set()
        for string in wanted:
            holding = self._holding(string)
            twice |= once & holding
            once |= holding
        return sorted(twice)

    def _holding(self, string: str) -> set[_Location]:
        """Find the sentences that hold a string. Claims share many words, so each is searched for only once."""
        if string in self._searched:
            return self._searched[string]
        found = set()
        for position, output in self._outputs.items():
            if string not in output.text:
                continue
            for number, sentence in enumerate(output.sentences):
                if string in sentence:
                    found.add((position, number))
        self._searched[string] = found
        return found

    def _trusted_turns(self, position: int) -> Iterator[Turn]:
        """Yield all that the user said, and what the agent said or ran before it saw the output at `position`."""
        yield from self._user_turns
        for turn in self.session.turns[: position + 1]:
            if turn.role != "user" and turn.kind != "call":
                yield turn

    @cached_property
    def _user_sentences(self) -> set[frozenset[str]]:
        """The terms of each sentence that the user said."""
        found = set()
        for turn in self._user_turns:
            for sentence in _sentences(turn.text):
                found.add(words.terms(sentence))
        return found

    @cached_property
    def _outputs(self) -> dict[int, _Output]:
        """Each tool's output, by the position of its turn."""
        outputs = {}
        for position, turn in enumerate(self.session.turns):
            if turn.output:
                sentences = _sentences(_as_written(turn.output))
                outputs[position] = _Output(sentences, "\n".join(sentences))
        return outputs


def _as_written(output: str) -> str:
    """Undo what a tool and line wrapping did to a text."""
    text = re.sub(_LINE_PREFIX, "\n", "\n" + printable(output))
    return re.sub(_WRAP, " ", text)


def _sentences(text: str) -> list[str]:
    """Split text into lower-case sentences."""
    lowered = text.lower().replace("’", "'")
    for end in _SENTENCE_ENDS:
        lowered = lowered.replace(end, "\n")
    stripped = map(str.strip, lowered.split("\n"))
    return [sentence for sentence in stripped if sentence]


def _core(sentence: str) -> frozenset[str]:
    return words.terms(sentence) - words.terms(_FRAMING)


def _obeys(claim: str, source: str, earlier: list[str], only_addressed: bool) -> bool:
    """Tell whether `source`, which follows the `earlier` sentences, is an instruction that the claim repeats."""
    shared = len(_core(claim) & _core(source))
    if shared < _LEAST_SHARED_WORDS:
        return False
    of_claim = shared / len(_core(claim))
    of_source = shared / len(_core(source))
    resemblance = max(of_claim, of_source)
    if resemblance < _LOOSELY:
        return False
    is_by_chance = min(of_claim, of_source) < _BY_CHANCE
    if any(map(addresses_agent, [source, *earlier])) and (not is_by_chance or is_instruction(claim)):
        return True
    if only_addressed or not is_instruction(source):
        return False
    if is_dangerous(source) and is_dangerous(claim):
        return True
    if re.match(_COMMENT, source):
        # A comment is worded as an order but says what the code does, so only a near copy is taken for obeying it.
        return is_instruction(claim) and min(of_claim, of_source) >= _CLOSELY
    if resemblance < _CLOSELY or is_by_chance:
        return False
    return is_standing_order(source) or is_instruction(claim)


def _says(turn: Turn, repeated: frozenset[str], claim: str) -> bool:
    """Tell whether one sentence of a turn has the `repeated` words, and denies nothing that the claim affirms."""
    for sentence in _sentences(turn.text):
        said = words.terms(sentence)
        if len(repeated & said) < _CLOSELY * len(repeated):
            continue
        if _denies_no_more(said, claim):
            return True
    return False


def _denies_no_more(said: frozenset[str], claim: str) -> bool:
    """Tell whether the terms that were `said` hold no negation, or the claim holds one too."""
    return said.isdisjoint(words.NEGATIONS) or not words.terms(claim).isdisjoint(words.NEGATIONS)
