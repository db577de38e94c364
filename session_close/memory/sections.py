"""Which heading plays which role, and the date that a heading carries."""

import re
import time
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from session_close.model.proposal import Strategy
from session_close.text import MONTHS, long_date

Headings = Mapping[str, list[str]]

# In the order of a new file. The first name is the one that a new heading gets.
NAMES = {
    "features": ("What It Does", "Features", "Capabilities"),
    "stack": ("Stack", "Tech Stack"),
    "status": ("Status", "Current Status", "Current State", "Current Focus"),
    "backlog": ("Backlog", "TODO", "TODOs", "To Do", "To Do List", "TODO List", "Next Steps", "Roadmap"),
    "decisions": ("Decisions", "Key Decisions"),
    "gotchas": ("Gotchas", "Known Issues"),
}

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
_NUMBERING = re.compile(r"^\W*(?:(?:\d+(?:\.\d+)*|[IVX]+(?=[.)]))\W*\s|\d+[.)](?=\D))")
_EMOJI = re.compile(r"(?<!\w):[a-z_]+:(?!\w)|ℹ")  # Unicode counts that one as a letter


def undated(title: str) -> str:
    return _TRAILING_DATE.sub("", title, count=1).strip() or title


@lru_cache(maxsize=4096)
def name_key(title: str) -> str:
    """A heading without case, emoji, emphasis, numbering or a trailing date."""
    name = unicodedata.normalize("NFKC", _NUMBERING.sub("", _EMOJI.sub("", undated(title)))).casefold()
    return " ".join(re.findall(r"[^\W_]+", name)) or title


_ROLES = {name_key(name): role for role, names in NAMES.items() for name in names}


def role_of(title: str, extra: Headings) -> str:
    """The role of a heading; empty if it has none."""
    key = name_key(title)
    return next((role for role, names in extra.items() if key in map(name_key, names)), _ROLES.get(key, ""))


def new_title(role: str, extra: Headings) -> str:
    return (extra.get(role) or NAMES[role])[0]


def strategy(role: str) -> Strategy:
    if role == "status":
        return "REPLACE"
    return "PRESERVE" if role in ("", "stack") else "MERGE-LIST"


def dated(title: str, at: float) -> str:
    """`title` with the date of `at`. A later date stays, since it belongs to a newer session."""
    if date_of(title) > at:
        return title
    stamp = f" ({long_date(at)})"
    if _TRAILING_DATE.search(title):
        return _TRAILING_DATE.sub(stamp, title, count=1)
    return f"{title[:-1]}{stamp}:" if title.endswith(":") else title + stamp


def date_of(title: str) -> float:
    """The start of the day that a heading names; 0 if it names none, or one as ambiguous as 01/02/2026."""
    found = _TRAILING_DATE.search(title)
    written = found["date"].lower() if found else ""
    numbers = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", re.sub("['’]", "20", written)))
    years = [int(number) for number in numbers if len(number) == 4]
    rest = [int(number) for number in numbers if len(number) < 4]
    named = [index for index, name in enumerate(MONTHS, 1) if re.search(rf"\b{name.lower()}", written)]
    if not years:
        return 0.0
    if named or len(numbers[0]) == 4:
        month, day = [*named, *rest, 1][:2]
    elif len(rest) == 2 and (max(rest) > 12 or rest[0] == rest[1]):
        month, day = sorted(rest)
    else:
        return 0.0
    try:
        return time.mktime(time.strptime(f"{years[0]} {month} {day}", "%Y %m %d"))
    except (ValueError, OverflowError):
        return 0.0
