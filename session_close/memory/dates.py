"""The date that a heading carries."""

import re
import time

from session_close.text import MONTHS, long_date

_MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|['’]\d\d)"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d{{4}}-\d\d|20\d\d[01]\d[0-3]\d"
    rf"|\d{{4}}[年년] ?\d\d?[月월] ?\d\d?[日일]|\d{{4}}[ -]{_MONTH}[ -]\d\d?"
    rf"|{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -](?:{_YEAR}|\d\d))?|{_MONTH},? (?:{_DAY}(?:, ?| ))?{_YEAR}|{_MONTH} {_DAY}"
    rf"|{_DAY} (?:de )?[^\W\d]{{3,10}}\.? (?:de )?\d{{4}}"  # a month in any language
)
_TRAILING_DATE = re.compile(
    rf"[\s,:@|·–—-]{{0,4}}[(（\[]?(?:(?:as of|(?:last )?updated|on):? )?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"\b(?P<date>{_DATE})(?:(?:[T, ]+| at )\d\d?:\d\d[\w:. +-]{{0,16}})?[)）\]]?(?=[*_:\s]*$)",
    re.IGNORECASE,
)
_PACKED_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_YEAR_DIGITS = 4


def undated(title: str) -> str:
    return _TRAILING_DATE.sub("", title, count=1).strip() or title


def dated(title: str, at: float) -> str:
    """Give a heading the date of `at`. A later date stays, since it belongs to a newer session."""
    if date_of(title) > at:
        return title
    stamp = f" ({long_date(at)})"
    if _TRAILING_DATE.search(title):
        return _TRAILING_DATE.sub(stamp, title, count=1)
    if title.endswith(":"):
        return f"{title[:-1]}{stamp}:"
    return title + stamp


def date_of(title: str) -> float:
    """Return the start of the day that a heading names; 0 if it names none, or one as ambiguous as 01/02/2026."""
    found = _TRAILING_DATE.search(title)
    if not found:
        return 0.0
    written = re.sub("['’]", "20", found["date"].lower())
    written = _PACKED_DATE.sub(r"\1-\2-\3", written)
    numbers = re.findall(r"\d+", written)
    years = [int(number) for number in numbers if len(number) == _YEAR_DIGITS]
    rest = [int(number) for number in numbers if len(number) < _YEAR_DIGITS]
    if not years:
        return 0.0

    named_months = []
    for month, name in enumerate(MONTHS, 1):
        if re.search(rf"\b{name.lower()}", written):
            named_months.append(month)
    if named_months or len(numbers[0]) == _YEAR_DIGITS:
        month, day = [*named_months, *rest, 1][:2]
    elif len(rest) == 2 and (max(rest) > len(MONTHS) or rest[0] == rest[1]):
        month, day = sorted(rest)
    else:
        return 0.0
    try:
        return time.mktime(time.strptime(f"{years[0]} {month} {day}", "%Y %m %d"))
    except (ValueError, OverflowError):
        return 0.0
