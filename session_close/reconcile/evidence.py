"""Finding a quote in the session, and the figures of a claim."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from session_close.model.proposal import Evidence, Excerpt
from session_close.model.session import Session, Turn
from session_close.reconcile.planted import PlantedTextCheck
from session_close.text import iso_date, long_date, shorten

_PLAIN = str.maketrans({"*": None, "_": None, "`": None, "’": "'", "‘": "'", "“": '"', "”": '"', "—": "-", "–": "-"})
_FIGURE = re.compile(r"(?<![0-9a-z])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![0-9a-z])|\d+(?:\.\d+)*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_SPELLED = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
# The agent wrote its own commit messages, commands and task lists, so they rank above what a tool printed.
_TRUST = ("user", "assistant", "git", "command", "tool")


def plain(text: str) -> str:
    """Text without the differences that a quote may have: spacing, emphasis, case and kinds of quotation mark."""
    return " ".join(text.translate(_PLAIN).replace("~~", "").lower().split())


class QuoteFinder:
    """A session and its git facts, ready to be asked who said what."""

    def __init__(self, session: Session, git_lines: Iterable[str]) -> None:
        self.session = session
        self.planted_check = PlantedTextCheck(session)
        self._git = list(git_lines)
        self._plain: dict[str, list[tuple[int, str]]] = {}

    def find(self, quote: str) -> Evidence | None:
        """The most trusted place, and within that the latest, that holds the quote."""
        wanted = plain(quote).strip(" .…\"'")
        for speaker in _TRUST if wanted else ():
            for position, text in self._texts(speaker):
                if _holds(text, wanted):
                    return self._evidence(quote, speaker, position)
        return None

    def unseen(self, claim: str, known: str = "") -> list[str]:
        """The numbers, versions and commit ids of a claim that are neither in the session nor in `known`."""
        extra = _THOUSANDS.sub("", known.lower())
        claim = claim.lower()
        for at in (self.session.started, self.session.ended):
            claim = claim.replace(iso_date(at), "").replace(long_date(at).lower(), "")
        figures = dict.fromkeys(_FIGURE.findall(_THOUSANDS.sub("", claim)))
        return [figure for figure in figures if not _shows(extra, figure) and not _shows(self._everything, figure)]

    @cached_property
    def _everything(self) -> str:
        parts = [part for turn in self.session.turns for part in (turn.text, turn.output)]
        text = "\n".join([*parts, *self._git, self.session.branch]).lower()
        return text + "\n" + " ".join(re.findall(r"\d{1,3}(?:[,_]\d{3})+", text)).replace(",", "").replace("_", "")

    def _texts(self, speaker: str) -> list[tuple[int, str]]:
        if speaker not in self._plain:
            self._plain[speaker] = [(position, plain(text)) for position, text in self._spoken(speaker)][::-1]
        return self._plain[speaker]

    def _spoken(self, speaker: str) -> Iterator[tuple[int, str]]:
        if speaker == "git":
            yield from ((-1, line) for line in self._git)
        for position, turn in enumerate(self.session.turns):
            if speaker == "tool" and turn.output:
                yield position, turn.output
            elif speaker == ("command" if turn.role == "tool" else turn.role):
                yield position, turn.text

    def _evidence(self, quote: str, speaker: str, position: int) -> Evidence:
        if position < 0:
            return Evidence(quote, speaker, self.session.ended)
        turns = self.session.turns
        turn = turns[position]
        earlier = [t for t in turns[max(0, position - 40) : position] if t.role != "tool"][-2:]
        later = [t for t in turns[position + 1 : position + 40] if t.role != "tool"][:2]
        here = Excerpt(turn.role, _around(turn.output if speaker == "tool" else turn.text, quote), quoted=True)
        context = (*map(_excerpt, earlier), here, *map(_excerpt, later))
        said_by = "assistant" if speaker == "command" else speaker
        return Evidence(quote, said_by, turn.at or self.session.ended, turn.id, context)


def _holds(text: str, quote: str) -> bool:
    """A short quote must be whole words, or "use" would be found in "because"."""
    if quote not in text:
        return False
    return len(quote) > 24 or not quote.isascii() or bool(re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", text))


def _shows(text: str, figure: str) -> bool:
    if not figure.replace(".", "").isdigit():
        # A short commit id stands for the long one.
        return figure in text
    if figure.isdigit() and len(figure) < 3 and int(figure) < len(_SPELLED) and f" {_SPELLED[int(figure)]} " in text:
        return True
    at = text.find(figure)
    while at >= 0:
        around = text[max(at - 1, 0) : at] + text[at + len(figure) : at + len(figure) + 1]
        if len(figure) >= 7 or not any(char.isdigit() for char in around):
            return True
        at = text.find(figure, at + 1)
    return False


def _excerpt(turn: Turn) -> Excerpt:
    return Excerpt(turn.role, shorten(turn.text, 400))


def _around(text: str, quote: str) -> str:
    words = text.split()[:20_000]
    opening = plain(quote)[:30]
    found = next((i for i in range(len(words)) if plain(" ".join(words[i : i + 12])).startswith(opening)), 0)
    start = max(found - 40, 0)
    return ("… " if start else "") + shorten(" ".join(words[start : start + 200]), 800)
