"""Finding a claim's quote and figures in the session."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct

from session_close.model.proposal import Evidence, Excerpt
from session_close.model.session import Session, Turn
from session_close.reconcile.figures import FigureFinder, figures_of
from session_close.reconcile.planted import PlantedTextCheck
from session_close.text import iso_date, long_date, one_line, shorten

_PLAIN = str.maketrans({"*": None, "_": None, "`": None, "’": "'", "‘": "'", "“": '"', "”": '"', "—": "-", "–": "-"})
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


def plain(text: str) -> str:
    """Remove the differences that a quote may have: terminal escapes, spacing, emphasis, case and quotation marks."""
    unmarked = one_line(text).translate(_PLAIN).replace("~~", "")
    return " ".join(unmarked.lower().split())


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
        wanted = plain(quote).strip(" .…\"'")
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
        known_figures = FigureFinder(known)
        unseen = []
        for figure in figures_of(claim):
            if not known_figures.shows(figure) and not self._figures.shows(figure):
                unseen.append(figure)
        return unseen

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
