"""The date that a heading carries: reading it, and writing another day in the same form."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from session_close.base.text import MONTHS, iso_date, long_date
from session_close.markdown.languages import ENGLISH, LANGUAGES, Language
from session_close.model import session

_MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|['’]\d\d)"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d{{4}}-\d\d|20\d\d[01]\d[0-3]\d"
    rf"|\d{{4}}[年년] ?\d\d?[月월] ?\d\d?[日일]|\d{{4}}[ -]{_MONTH}[ -]\d\d?"
    rf"|{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -](?:{_YEAR}|\d\d))?|{_MONTH},? (?:{_DAY}(?:, ?| ))?{_YEAR}|{_MONTH} {_DAY}"
    rf"|{_DAY} (?:de )?[^\W\d]{{3,10}}\.? (?:de )?\d{{4}}"  # a month in any language
)
_TRAILING_DATE = (
    rf"(?i)[\s,:@|·–—-]{{0,4}}[(（\[]?(?:(?:as of|(?:last )?updated|on):? )?"
    r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
    rf"\b(?P<date>{_DATE})(?P<time>(?:[T, ]+| at )\d\d?:\d\d[\w:. +-]{{0,16}})?[)）\]]?(?=[*_:\s]*$)"
)
_ANY_DATE = rf"(?i)(?<![\d.])(?:{_DATE}|\d{{4}}年\d\d?月)"
_ISO_DATE = r"\b\d{4}-\d\d-\d\d\b"
# A number with its English ending, or a word that can be a month.
_FIELD = r"(?i)\d{1,4}(?:st|nd|rd|th)?|[^\W\d_]{3,}"
_PACKED_DATE = r"(\d{4})(\d\d)(\d\d)"
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ENDINGS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_DAY_ENDING_LETTERS = "stndrh"  # those of "st", "nd", "rd" and "th"
_FIELDS_OF_A_FULL_DATE = 3
_YEAR_DIGITS = 4
_SHORT_NAME = 3
_CENTURY = 2000
_FEWEST_DATES_FOR_A_HABIT = 2


def undated(title: str) -> str:
    return re.sub(_TRAILING_DATE, "", title, count=1).strip() or title


def holds_date(title: str) -> bool:
    """Whether a heading names a day or a month anywhere."""
    return bool(re.search(_ANY_DATE, title))


def date_of(title: str) -> float:
    """Return the start of the day that a heading names.

    It is 0 if the heading names none, one as ambiguous as 01/02/2026, or one that has not begun.
    """
    found = re.search(_TRAILING_DATE, title)
    if not found:
        return 0.0
    days = set(_readings(found["date"]).values())
    if len(days) != 1:
        return 0.0
    day = days.pop()
    try:
        start = datetime(day.year, day.month, day.day).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0
    return 0.0 if session.is_future(start, time.time()) else start


def first_date_in(text: str) -> float:
    """Return the start of the first day that a text names anywhere; 0 as for `date_of`."""
    found = re.search(_ANY_DATE, text)
    return date_of(found[0]) if found else 0.0


def dated(title: str, at: float, language: Language, titles: Sequence[str], text: str) -> str:
    """Give a heading the date of `at`. A later date stays, since it belongs to a newer session.

    A date takes the form of the one that it replaces, or else of those in the file's `titles` and `text`.
    """
    if date_of(title) > at:
        return title
    old = re.search(_TRAILING_DATE, title)
    if old:
        return _redated(title, old, at, language)

    stamp = _first_date(at, language, titles, text)
    return title + (f"（{stamp}）" if language.colon == "：" else f" ({stamp})")


def _first_date(at: float, language: Language, titles: Sequence[str], text: str) -> str:
    for title in titles:
        model = re.search(_TRAILING_DATE, title)
        if model and len(_fields(model["date"])) == _FIELDS_OF_A_FULL_DATE:
            return _in_form_of(model["date"], at, language)
    if language is ENGLISH and len(re.findall(_ISO_DATE, text)) < _FEWEST_DATES_FOR_A_HABIT:
        return long_date(at)
    return iso_date(at)


def _redated(title: str, old: re.Match[str], at: float, language: Language) -> str:
    """Replace the date and its weekday. A time of day goes, since we cannot tell its zone."""
    before = title[: old.start("date")]
    if old["weekday"]:
        weekday = _WEEKDAYS[date.fromtimestamp(at).weekday()]
        if not old["weekday"].lower().endswith("day"):
            weekday = weekday[:_SHORT_NAME]
        before = title[: old.start("weekday")] + weekday + title[old.end("weekday") : old.start("date")]
    after = title[max(old.end("date"), old.end("time")) :]
    return before + _in_form_of(old["date"], at, language) + after


def _fields(written: str) -> list[str]:
    packed = re.fullmatch(_PACKED_DATE, written)
    return list(packed.groups()) if packed else re.findall(_FIELD, written)


def _orders(written: str) -> list[str]:
    """List the orders that a date's fields can have, such as "ymd" for year, month and day."""
    fields = _fields(written)
    is_word = [field.isalpha() for field in fields]
    is_year = [field.isdigit() and len(field) == _YEAR_DIGITS for field in fields]
    if is_year[0]:
        return ["ymd"[: len(fields)]]
    if is_word[0] and len(fields) == 2:
        has_year = is_year[1] or "'" in written or "’" in written
        return ["my" if has_year else "md"]
    if is_word[0]:
        return ["mdy"]
    if any(is_word) or "." in written:
        return ["dmy"[: len(fields)]]
    return ["mdy", "dmy"]


def _readings(written: str) -> dict[str, date]:
    """Find the days that a date can mean, by the order of its fields. One without a year means none."""
    days = {}
    for order in _orders(written):
        fields = dict(zip(order, _fields(written), strict=False))
        try:
            year = int(fields["y"])
            if len(fields["y"]) < _YEAR_DIGITS:
                year += _CENTURY
            day = int(fields.get("d", "1").lower().rstrip(_DAY_ENDING_LETTERS))
            days[order] = date(year, _month_number(fields["m"]), day)
        except (KeyError, ValueError):
            continue
    return days


def _month_number(field: str) -> int:
    """Read a month in any language; 0 if it is none."""
    if field.isdigit():
        return int(field)
    found = _find_month(field, ENGLISH)
    if not found:
        return 0
    _, position = found
    return position + 1


def _find_month(word: str, preferred: Language) -> tuple[Sequence[str], int] | None:
    """Find the list of months that has a name or its short form, and its position there."""
    for language in (preferred, *LANGUAGES):
        for position, name in enumerate(language.months):
            if name.lower().startswith(word.lower()):
                return language.months, position
    return None


def _in_form_of(written: str, at: float, language: Language) -> str:
    """Write the day of `at` as another date is written. ISO stands in for a form that we cannot follow."""
    today = date.fromtimestamp(at)
    if re.fullmatch(_PACKED_DATE, written):
        return today.strftime("%Y%m%d")
    fields = _fields(written)
    order = _likely_order(written, today, language)
    month = fields[order.index("m")]
    if len(order) != len(fields) or (month.isalpha() and not _find_month(month, language)):
        return iso_date(at)

    width = 2 if _is_padded(written) else 1
    new_fields = []
    for kind, field in zip(order, fields, strict=True):
        if kind == "y":
            new_fields.append(str(today.year)[-len(field) :])
        elif kind == "d":
            ending = "" if field.isdigit() else _ENDINGS.get(today.day, "th")
            new_fields.append(str(today.day).zfill(width) + ending)
        elif field.isdigit():
            new_fields.append(str(today.month).zfill(width))
        else:
            new_fields.append(_month_like(field, today.month, language))
    return re.sub(_FIELD, lambda _: new_fields.pop(0), written)


def _likely_order(written: str, today: date, language: Language) -> str:
    """Settle a date such as 01/02/2026: the day comes first outside English, and else Status is likely recent."""
    readings = _readings(written)
    if not readings:
        return _orders(written)[0]
    if "dmy" in readings and language is not ENGLISH:
        return "dmy"

    def past_then_nearest(order: str) -> tuple[bool, timedelta]:
        day = readings[order]
        return day > today, abs(today - day)

    return min(readings, key=past_then_nearest)


def _is_padded(written: str) -> bool:
    """Whether a date would write the fifth as 05. Where it does not show, only a date of plain numbers does."""
    numbers = re.findall(r"\d+", written)
    if any(number.startswith("0") for number in numbers):
        return True
    if any(len(number) == 1 for number in numbers):
        return False
    return not any(char.isalpha() for char in written)


def _month_like(model: str, month: int, language: Language) -> str:
    """Name a month in the language, length and case of another."""
    names, position = _find_month(model, language) or (ENGLISH.months, 0)
    name = names[month - 1]
    # "May" is taken for a short form, as in our own dates.
    is_short = len(model) < len(names[position]) or model.capitalize() in MONTHS
    if is_short:
        name = _short_form(name, names)
    if model.isupper():
        return name.upper()
    return name.lower() if model.islower() else name.capitalize()


def _short_form(name: str, names: Sequence[str]) -> str:
    """Shorten a month's name, unless it would then be another's too: juin and juillet."""
    short = name[:_SHORT_NAME]
    alike = [other for other in names if other.startswith(short)]
    return short if len(alike) == 1 else name
