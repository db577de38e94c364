"""From text to index words, and from a query to terms. No character of a query is ever syntax."""

import re
import time
import unicodedata
from itertools import pairwise

from session_close.text import digest

_MOST_TERMS = 5000
# Scripts without spaces between words, and Hangul, whose particles join them: each character is an index word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_WORD = re.compile(r"[^\W_]+")
TOKEN = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+"
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|d|m|ll|re|ve)\b|\b[a-z]+n['’]t\b", re.IGNORECASE)
_ISO_DATE = re.compile(r"\b\d{4}-(0[1-9]|1[0-2])(?:-(\d\d))?\b")
_MAY_THE_MONTH = re.compile(r"(?i:\b(?:in|of|last|since|\d+)\s+may\b|\bmay,?\s+\d)|\sMay\b")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {form: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3])}
_STOP_TEXT = """
a about above after again against all also am an and any are as at be because been before being below between both but
by can could did do does doing during each for from further had has have having he her here hers herself him himself
his how i if in into is it its itself just many may me might more most much must my myself no nor not of off on once
only or other our ours ourselves out over own same shall she should so some such than that the their theirs them
themselves then there these they this those through to too under until up us very was we were what when where which
while who whom whose why will with would you your yours yourself yourselves
"""
_STOP_WORDS = frozenset(_STOP_TEXT.split())


def indexed(text: str, at: float) -> str:
    """The words under which a text of that date is found. `getUser` is there both whole and in its parts."""
    words = []
    for word in _words(text):
        words.append(word)
        if not word[1:].islower() and len(parts := _HUMP.split(word)) > 1:
            words += parts
    if at:
        day = time.localtime(at)
        words += [_dated("y", day.tm_year), _dated("m", day.tm_mon), _dated("d", day.tm_mday)]
    return " ".join(words)


def of_project(key: str) -> str:
    """A word that each of a project's entries is given, because FTS5 narrows by a word faster than SQL by a column."""
    return f"0project{digest(key)}0"


def terms(query: str) -> list[str]:
    """Words and phrases, any of which makes a match. Stop words count only if there is nothing else."""
    found: list[str] = []
    for chunk in _CONTRACTION.sub(" ", query).split():
        words = _words(chunk)
        parts = [part for word in words for part in _HUMP.split(word)]
        if any(map(_is_unspaced, words)):
            found += [word for word in words if not _is_unspaced(word)]
            pairs = [f"{a} {b}" for a, b in pairwise(words) if _is_unspaced(a) and _is_unspaced(b)]
            found += pairs or words
        else:
            # The phrase puts `auth/jwt.py` above a text that only has its three words.
            found += [*words, *parts, " ".join(words), " ".join(parts)]
    lowered = dict.fromkeys(term.lower() for term in found if term)
    stop_words = _STOP_WORDS - {"may"} if _MAY_THE_MONTH.search(query) else _STOP_WORDS
    telling = [term for term in lowered if term not in stop_words][:_MOST_TERMS]
    return [*telling, *_dates(query, telling)] or [word.lower() for word in dict.fromkeys(_words(query))][:_MOST_TERMS]


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = re.sub(f"[{_UNSPACED}]", r" \g<0> ", unicodedata.normalize("NFKC", text))
    return _WORD.findall(text)


def _is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(f"[{_UNSPACED}]", word))


def _dates(query: str, words: list[str]) -> list[str]:
    """A small number is a day only beside a month."""
    written = _ISO_DATE.findall(query)
    months = [_MONTHS[word] for word in words if word in _MONTHS] + [int(month) for month, _ in written]
    days = [int(day) for _, day in written if day]
    if months and not written:
        days = [int(day[1]) for word in words if (day := re.fullmatch(r"([0-3]?[0-9])(?:st|nd|rd|th)?", word))]
    years = [int(word) for word in words if re.fullmatch(r"20[0-9][0-9]", word)]
    parts = (("y", years), ("m", months), ("d", days))
    return list(dict.fromkeys(_dated(unit, number) for unit, numbers in parts for number in numbers))


def _dated(unit: str, number: int) -> str:
    """Apart from the text's own words, so that "May" in a text stays rare in a store that was filled in May."""
    return f"0date{unit}{number}"
