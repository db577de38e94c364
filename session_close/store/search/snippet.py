"""The part of a hit that shows why it was found."""

from msgspec import Struct

from session_close import words
from session_close.store.search import terms
from session_close.text import one_line

# About this many characters come before the first match, and a cut moves at most this far to fall between words.
_MARGIN = 40
_MOST_STARTS_TRIED = 200


class _Match(Struct, frozen=True):
    start: int
    end: int
    word: str


def snippet(text: str, query: str, width: int = 220) -> list[tuple[str, bool]]:
    """Cut one line from where most of the query's words meet. It comes in pieces, each with whether it matches."""
    line = one_line(text)
    matches = _matches(line, query)
    first_match = _best_start(matches, width - _MARGIN)
    start, end = _window(line, first_match, width)

    pieces = []
    if start:
        pieces.append(("…", False))
    position = start
    for match in matches:
        if start <= match.start < end:
            pieces.append((line[position : match.start], False))
            position = min(match.end, end)
            pieces.append((line[match.start : position], True))
    rest = line[position:end]
    if end < len(line):
        rest += "…"
    pieces.append((rest, False))
    return [piece for piece in pieces if piece[0]]


def _matches(line: str, query: str) -> list[_Match]:
    wanted: set[str] = set()
    for term in terms.of_query(query):
        wanted.update(term.split())
    matches = []
    for found in words.pattern(line).finditer(terms.with_words_apart(line)):
        indexed = terms.of_text(found[0]).split()
        if not wanted.isdisjoint(indexed):
            matches.append(_Match(found.start(), found.end(), found[0].lower()))
    return matches


def _best_start(matches: list[_Match], reach: int) -> int:
    """Find the match from which the most different words match within `reach` characters."""

    def different_words(start: int) -> int:
        within = {match.word for match in matches if start <= match.start and match.end <= start + reach}
        return len(within)

    starts = [match.start for match in matches[:_MOST_STARTS_TRIED]]
    return max(starts, key=different_words, default=0)


def _window(line: str, first_match: int, width: int) -> tuple[int, int]:
    """Choose where to start and end, between words if that can be done."""
    last_start = len(line) - width
    start = max(0, min(first_match - _MARGIN, last_start))
    space = line.find(" ", start, first_match)
    if start and space >= 0:
        start = space + 1

    end = start + width
    space = line.rfind(" ", end - _MARGIN, end)
    if end < len(line) and space > 0:
        end = space
    return start, end
