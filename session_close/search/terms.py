"""The terms of a text and of a query, and the part of a hit that shows them."""

import re
import time
import unicodedata
from functools import lru_cache
from itertools import pairwise

from session_close.base import words
from session_close.base.text import MONTH_NAMES, digest, one_line, shorten

_MOST_TERMS = 5000
_CAMEL_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
_CONTRACTION = r"(?i)(?<=\w)['’](?:s|d|m|ll|re|ve)\b|\b[a-z]+n['’]t\b"
_ISO_DATE = r"\b\d{4}-(0[1-9]|1[0-2])(?:-(\d\d))?\b"
_DAY = r"([0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"20[0-9][0-9]"
_MONTHS = {name.lower(): number for number, full in enumerate(MONTH_NAMES, 1) for name in (full, full[:3])}
_MAY_THE_MONTH = r"(?i:\b(?:in|of|last|since|\d+)\s+may\b|\bmay,?\s+\d)|\sMay\b"

_WIDTH = 220  # of a snippet
_MARGIN = 40  # about this many characters come before its first match
_MOST_STARTS_TRIED = 200


def of_text(text: str) -> str:
    """Return the words under which a text is found. `getUser` is there both whole and in its parts."""
    return " ".join(map(_indexed, _split(text)))


def of_date(at: float) -> str:
    """Return the words under which an entry's date is found."""
    if not at:
        return ""
    day = time.localtime(at)
    return " ".join(_date_words([day.tm_year], [day.tm_mon], [day.tm_mday]))


def of_project(key: str) -> str:
    """Return a word for each of a project's entries to have: FTS5 narrows by a word faster than SQL by a column."""
    return f"0project{digest(key)}0"


def of_query(query: str) -> list[str]:
    """List the words and phrases, any of which makes a match. Stop words count only if there is nothing else."""
    written = []
    for chunk in re.sub(_CONTRACTION, " ", query).split():
        written += _words_and_phrases(chunk)

    ignored = words.STOP_WORDS | words.QUALIFIERS
    if re.search(_MAY_THE_MONTH, query):
        ignored -= {"may"}
    telling = [term.lower() for term in written if term and term.lower() not in ignored]

    terms = []
    for term in telling or _split(query):
        terms.append(" ".join(map(_stem, term.split())))
    distinct = list(dict.fromkeys(terms))
    return distinct[:_MOST_TERMS] + _dates(query, telling)


def with_words_apart(text: str) -> str:
    """Put spaces where `auth.py` and `user's` join two words, so that each is found. Positions stay the same."""
    return text.replace(".", " ").replace("'", " ").replace("’", " ")


def _split(text: str) -> list[str]:
    """Split text into words that keep their case."""
    if text.isascii():
        return words.pattern(text).findall(with_words_apart(text))
    text = with_words_apart(unicodedata.normalize("NFKC", text))
    # SQLite has no word for a vowel mark or for punctuation within an unspaced script.
    return list(filter(str.isalnum, words.pattern(text).findall(text)))


@lru_cache(maxsize=65_536)
def _indexed(word: str) -> str:
    parts = re.split(_CAMEL_HUMP, word)
    if len(parts) == 1:
        return _stem(word)
    return " ".join(map(_stem, [word, *parts]))


def _stem(word: str) -> str:
    """Stem a word of any case. Its accents go, so that `cafe` finds `café`."""
    if not word.isascii() and not words.is_unspaced(word):
        letters = unicodedata.normalize("NFD", word)
        word = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return words.stem(word.lower())


def _words_and_phrases(chunk: str) -> list[str]:
    """List the terms for one run of a query that has no spaces."""
    whole = _split(chunk)
    if any(map(words.is_unspaced, whole)):
        spaced = [word for word in whole if not words.is_unspaced(word)]
        return spaced + (_character_pairs(whole) or whole)
    parts = []
    for word in whole:
        parts += re.split(_CAMEL_HUMP, word)
    # The phrase puts `auth/jwt.py` above a text that only has its three words.
    return [*whole, *parts, " ".join(whole), " ".join(parts)]


def _character_pairs(said: list[str]) -> list[str]:
    pairs = []
    for first, second in pairwise(said):
        if words.is_unspaced(first) and words.is_unspaced(second):
            pairs.append(f"{first} {second}")
    return pairs


def _dates(query: str, said: list[str]) -> list[str]:
    """List the date words for the years, months and days that a query names."""
    years = [int(word) for word in said if re.fullmatch(_YEAR, word)]
    months = [_MONTHS[word] for word in said if word in _MONTHS]
    days = []
    iso_dates = re.findall(_ISO_DATE, query)
    # A small number is a day only beside a month.
    if months and not iso_dates:
        for word in said:
            day = re.fullmatch(_DAY, word)
            if day:
                days.append(int(day[1]))
    for month, day_of_month in iso_dates:
        months.append(int(month))
        if day_of_month:
            days.append(int(day_of_month))
    return _date_words(years, months, days)


def _date_words(years: list[int], months: list[int], days: list[int]) -> list[str]:
    """These differ from any word of a text, so that "May" in a text stays rare in a store that was filled in May."""
    found = [f"0datey{year}" for year in years]
    found += [f"0datem{month}" for month in months]
    found += [f"0dated{day}" for day in days]
    return list(dict.fromkeys(found))


def snippet(text: str, query: str) -> list[tuple[str, bool]]:
    """Cut one line from where most of the query's words meet. It comes in pieces, each with whether it matches."""
    line = one_line(text)
    first_match = _best_start(_matches(line, query))
    start = min(first_match - _MARGIN, len(line) - _WIDTH)
    pieces = []
    if start > 0:
        pieces.append(("…", False))
        line = line[max(start, line.find(" ", start, first_match)) :]
    line = shorten(line, _WIDTH)

    position = 0
    for match in _matches(line, query):
        pieces += [(line[position : match.start()], False), (match[0], True)]
        position = match.end()
    return [*pieces, (line[position:], False)]


def _matches(line: str, query: str) -> list[re.Match[str]]:
    wanted = set(" ".join(of_query(query)).split())
    found = words.pattern(line).finditer(with_words_apart(line))
    return [word for word in found if not wanted.isdisjoint(of_text(word[0]).split())]


def _best_start(matches: list[re.Match[str]]) -> int:
    """Find the match from which the most different words match within one snippet."""

    def different_words(start: int) -> int:
        end = start + _WIDTH - _MARGIN
        return len({match[0].lower() for match in matches if start <= match.start() and match.end() <= end})

    starts = [match.start() for match in matches[:_MOST_STARTS_TRIED]]
    return max(starts, key=different_words, default=0)
