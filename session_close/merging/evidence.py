"""Finding a claim's quote in the session, and its numbers, versions and commit ids in digits or English words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property

from msgspec import Struct

from session_close.base.text import iso_date, long_date, printable, shorten
from session_close.memory.likeness import plain, plain_quote
from session_close.merging.planted import PlantedTextCheck
from session_close.model.proposal import Evidence, Excerpt
from session_close.model.session import Session, Turn

_COMMIT_ID = r"(?<![0-9a-z])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![0-9a-z])"
_FIGURE = rf"{_COMMIT_ID}|\d+(?:\.\d+)*"
_THOUSANDS_SEPARATOR = r"(?<=\d)[,_](?=\d{3}(?!\d))"
# From this length a figure may be a commit id, and then the short one stands for the long one.
_SHORT_COMMIT_ID = 7

_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_BELOW_TWENTY.split())}
_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALED_DIGITS = rf"\b(\d{{1,9}}(?:\.\d{{1,3}})?) ?({'|'.join(_SCALES)})\b"
_SCALE = "(?:hundred|thousand|million|billion)"
_BELOW_HUNDRED = (
    rf"(?:(?:{'|'.join(_TENS.split())})[ -](?:{'|'.join(_BELOW_TWENTY.split()[1:10])})|{'|'.join(_VALUES)})"
)
_SPELLED = rf"\b(?:{_BELOW_HUNDRED}|a(?= {_SCALE}))\b(?:[ -]{_SCALE}\b(?:(?: and)?[ -]{_BELOW_HUNDRED}\b)?){{0,8}}"

# The agent wrote its own commit messages, commands and task lists, so they rank above what a tool printed.
_MOST_TRUSTED_FIRST = ("user", "assistant", "git", "command", "tool")
_SHORT_QUOTE = 24
# The context of a quote: this many messages on each side, if they are within that many turns.
_CONTEXT_MESSAGES = 2
_CONTEXT_TURNS = 40
_CONTEXT_CHARACTERS = 400
# The excerpt of the turn that holds the quote.
_QUOTED_CHARACTERS = 800
_WORDS_BEFORE_QUOTE = 40
# A quote is placed by its first characters, which are taken to lie within a few words, early in the turn.
_OPENING_CHARACTERS = 30
_OPENING_WORDS = 12
_MOST_WORDS_SEARCHED = 20_000


def figures_of(claim: str) -> list[str]:
    """List the figures that a claim writes in digits, once each."""
    return list(dict.fromkeys(re.findall(_FIGURE, _normalised(claim))))


class FigureFinder:
    """A text, ready to be asked whether it shows a figure."""

    def __init__(self, text: str) -> None:
        self._written = printable(text).lower()
        self._text = _normalised(text)

    def missing(self, claim: str) -> list[str]:
        """List a claim's figures that the text does not show."""
        return [figure for figure in figures_of(claim) if not self.shows(figure)]

    def shows(self, figure: str) -> bool:
        """Tell whether the text has the figure as it is, or the same number in another spelling."""
        if len(figure) >= _SHORT_COMMIT_ID and figure in self._text:
            return True
        # "1,200" is one number, but "100,200" may be two. "2.5" does not show 5.
        digits = re.escape(figure)
        standing_alone = re.compile(rf"{digits}(?<!\d{digits})(?<!\d\.{digits})(?!\d)")
        if standing_alone.search(self._text) or standing_alone.search(self._written):
            return True
        return _is_number(figure) and Decimal(figure) in self._numbers

    @cached_property
    def _numbers(self) -> set[Decimal | int]:
        """The value of each number, however it is written: 05, 5.0, five or 5k."""
        numbers: set[Decimal | int] = set()
        for figure in set(re.findall(_FIGURE, self._text)):
            # 3.1 is not the version 3.10.
            if figure.removesuffix(".0").isdecimal():
                numbers.add(Decimal(figure))
        numbers.update(_spelled_numbers(self._text))
        return numbers


def _spelled_numbers(text: str) -> Iterator[Decimal | int]:
    """Yield the value of each whole phrase: "two hundred and five" is 205, and neither 2 nor 200."""
    for amount, scale in re.findall(_SCALED_DIGITS, text):
        yield Decimal(amount) * _SCALES[scale]
    for phrase in set(re.findall(_SPELLED, text)):
        total = 0  # of the thousands and millions so far
        group = 0  # what has come since
        for word in re.split("[ -]", phrase):
            if word == "hundred":
                group = max(group, 1) * _SCALES[word]
            elif word in _SCALES:
                total += max(group, 1) * _SCALES[word]
                group = 0
            else:
                group += _VALUES.get(word, 0)
        yield total + group


def _normalised(text: str) -> str:
    return re.sub(_THOUSANDS_SEPARATOR, "", printable(text).lower())


def _is_number(figure: str) -> bool:
    return figure.replace(".", "", 1).isdecimal()


class _Passage(Struct, frozen=True):
    text: str  # made plain
    position: int | None  # of its turn; a line from git has none


class QuoteFinder:
    """A session and its git facts, ready to be asked who said what."""

    def __init__(self, session: Session, git_lines: Iterable[str]) -> None:
        self.session = session
        self.planted_check = PlantedTextCheck(session)
        self._git_lines = list(git_lines)
        self._passages: dict[str, list[_Passage]] = {}

    def find(self, quote: str) -> Evidence | None:
        """Find the most trusted place, and within that the latest, that holds the quote."""
        wanted = plain_quote(quote)
        if not wanted:
            return None
        for speaker in _MOST_TRUSTED_FIRST:
            if speaker not in self._passages:
                self._passages[speaker] = self._passages_of(speaker)
            for passage in reversed(self._passages[speaker]):
                if holds(passage.text, wanted):
                    return self._evidence(quote, speaker, passage.position)
        return None

    def unseen(self, claim: str, known: str = "") -> list[str]:
        """List the numbers, versions and commit ids of a claim that are neither in the session nor in `known`."""
        claim = claim.lower()
        for date in self._dates:
            claim = claim.replace(date, "")
        return [figure for figure in FigureFinder(known).missing(claim) if not self._figures.shows(figure)]

    @cached_property
    def _dates(self) -> set[str]:
        """The days on which the session ran, as a claim would write them. Nobody has to say what day it is."""
        moments = {self.session.started, self.session.ended}
        moments.update(turn.at for turn in self.session.turns if turn.role == "user" and turn.at)
        dates = set()
        for moment in moments:
            dates.add(iso_date(moment))
            dates.add(long_date(moment).lower())
        return dates

    @cached_property
    def _figures(self) -> FigureFinder:
        # "March 5" is in the session's year.
        year = iso_date(self.session.ended).partition("-")[0]
        texts = [*self._git_lines, self.session.branch, year]
        for turn in self.session.turns:
            texts += [turn.text, turn.output]
        return FigureFinder("\n".join(texts))

    def _passages_of(self, speaker: str) -> list[_Passage]:
        if speaker == "git":
            return [_Passage(plain(line), None) for line in self._git_lines]
        passages = []
        for position, turn in enumerate(self.session.turns):
            text = _said_by(speaker, turn)
            if text:
                passages.append(_Passage(plain(text), position))
        return passages

    def _evidence(self, quote: str, speaker: str, position: int | None) -> Evidence:
        if position is None:
            return Evidence(quote, speaker, self.session.ended)
        turns = self.session.turns
        turn = turns[position]
        start = max(position - _CONTEXT_TURNS, 0)
        earlier = _excerpts(turns[start:position])[-_CONTEXT_MESSAGES:]
        later = _excerpts(turns[position + 1 : position + _CONTEXT_TURNS])[:_CONTEXT_MESSAGES]
        quoted = Excerpt(turn.role, _around(_said_by(speaker, turn), quote), quoted=True)
        if speaker == "command":
            speaker = "assistant"
        return Evidence(quote, speaker, turn.at or self.session.ended, turn.id, (*earlier, quoted, *later))


def _said_by(speaker: str, turn: Turn) -> str:
    """Return the speaker's part of a turn. A tool's turn has two: the agent's command, and the tool's output."""
    if speaker == "tool":
        return turn.output
    role = "tool" if speaker == "command" else speaker
    if turn.role == role:
        return turn.text
    return ""


def holds(text: str, quote: str) -> bool:
    if quote not in text:
        return False
    if len(quote) > _SHORT_QUOTE or not quote.isascii():
        return True
    # A short quote must be whole words, or "use" would be found in "because".
    return re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", text) is not None


def _excerpts(turns: Sequence[Turn]) -> list[Excerpt]:
    messages = [turn for turn in turns if turn.role != "tool"]
    return [Excerpt(turn.role, shorten(turn.text, _CONTEXT_CHARACTERS)) for turn in messages]


def _around(text: str, quote: str) -> str:
    """Cut out the part of a text that starts a little before the quote."""
    said = text.split()[:_MOST_WORDS_SEARCHED]
    start = max(_position_of(quote, said) - _WORDS_BEFORE_QUOTE, 0)
    excerpt = shorten(" ".join(said[start:]), _QUOTED_CHARACTERS)
    if start:
        return f"… {excerpt}"
    return excerpt


def _position_of(quote: str, said: list[str]) -> int:
    opening = plain(quote)[:_OPENING_CHARACTERS]
    for position in range(len(said)):
        following = " ".join(said[position : position + _OPENING_WORDS])
        if plain(following).startswith(opening):
            return position
    return 0
