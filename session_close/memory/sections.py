"""Which heading plays which role, and the date that a heading carries."""

import re
import time
import unicodedata
from collections.abc import Mapping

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

_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d{{4}}-\d\d|\d{{4}}年\d\d?月\d\d?日"
    rf"|{_DAY}[ -]{_MONTH}(?:,?[ -]\d{{4}})?|{_MONTH} (?:{_DAY},? )?\d{{4}}|{_MONTH} {_DAY}"
)
_TRAILING_DATE = re.compile(
    rf"[\s,:@–—-]{{0,4}}[(\[]?(?:(?:as of|(?:last )?updated|on):? )?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"\b(?P<date>{_DATE})(?:[T, ]+\d\d?:\d\d[\w: +]{{0,12}})?[)\]]?(?=[*_:\s]*$)",
    re.IGNORECASE,
)
_NUMBERING = re.compile(r"^\W*(?:\d+(?:\.\d+)*[.)]?|[IVX]+[.)])\W*\s")


def undated(title: str) -> str:
    return _TRAILING_DATE.sub("", title, count=1).strip() or title


def name_key(title: str) -> str:
    """A heading without case, emoji, emphasis, numbering or a trailing date."""
    name = unicodedata.normalize("NFKC", _NUMBERING.sub("", undated(title)).replace("ℹ", "")).casefold()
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
    return _TRAILING_DATE.sub(stamp, title, count=1) if _TRAILING_DATE.search(title) else title + stamp


def date_of(title: str) -> float:
    """The start of the day that a heading names; 0 if it names none, or one as ambiguous as 01/02/2026."""
    found = _TRAILING_DATE.search(title)
    written = found["date"].lower() if found else ""
    numbers = re.findall(r"\d+", written)
    years = [int(number) for number in numbers if len(number) == 4]
    rest = [int(number) for number in numbers if len(number) < 4]
    named = [index for index, name in enumerate(MONTHS, 1) if name.lower() in written]
    if not years:
        return 0.0
    if named or len(numbers[0]) == 4:
        month, day = [*named, *rest, 1][:2]
    elif max(rest) > 12 or rest[0] == rest[1]:
        month, day = sorted(rest)
    else:
        return 0.0
    try:
        return time.mktime(time.strptime(f"{years[0]} {month} {day}", "%Y %m %d"))
    except (ValueError, OverflowError):
        return 0.0
